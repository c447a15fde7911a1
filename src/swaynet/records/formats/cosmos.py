"""COSMOS V2c: corrected time series, any number of channels to a file."""

import re
from itertools import pairwise

import numpy as np

from swaynet.errors import InputError
from swaynet.records.event import Channel
from swaynet.records.formats.numbers import read_numbers
from swaynet.records.formats.source import Source
from swaynet.records.formats.traces import (
    Trace,
    accelerations_first,
    earthquake_at,
    header_time,
)

_FIRST_ROW = re.compile(r".{0,60}\(Format v ?\d+\.\d+ with +\d+ text lines", re.IGNORECASE)
_REALS = r"\s*(\d+) +Real[- ]header values follow on +(\d+) lines"
_DATA = r"\s*(\d+) .*?(?:pts|points), *approx\.? *([\d.]+) *sec.*?units *= *([^(,]+)"
_UNKNOWN = -999.0
_RAW_STEP, _PROCESSED_STEP = 33, 61  # places in the real header, in s and in ms


def recognises(head: Source) -> bool:
    return bool(_FIRST_ROW.match(head.text.lstrip()))


def read(source: Source) -> list[Trace]:
    firsts = [row for row, line in enumerate(source.lines) if _FIRST_ROW.match(line)]
    traces = [_channel(source, *rows) for rows in pairwise([*firsts, len(source.lines)])]
    return accelerations_first(traces)


def _channel(source: Source, first: int, stop: int) -> Trace:
    lines = source.lines

    def find(pattern: str, what: str) -> tuple[int, re.Match[str]]:
        matches = map(re.compile(pattern, re.IGNORECASE).match, lines[first:stop])
        for row, match in enumerate(matches, start=first):
            if match:
                return row, match
        raise InputError(
            f"the channel at row {first + 1} has no {what}; it is cut short or damaged"
        )

    row, sizes = find(_REALS, "real header")
    end = min(row + 1 + int(sizes[2]), stop)
    reals = read_numbers(lines, row + 1, end, int(sizes[1]), _width(lines[row]))
    row, sizes = find(_DATA, "data")
    end = find(r"\s*end.of.data", "'End-of-data' row")[0]
    values = read_numbers(lines, row + 1, end, int(sizes[1]), _width(lines[row]))

    # Processing may have resampled the record, so the raw step counts only if it fits the length.
    steps = np.pad(reals, (0, _PROCESSED_STEP + 1))
    dt = float(steps[_PROCESSED_STEP]) / 1000
    if dt <= 0:
        dt = float(steps[_RAW_STEP])
        if abs(dt * len(values) - float(sizes[2])) > 1.5:
            raise InputError(f"the channel at row {first + 1} states no time step for its data")

    header = "\n".join(lines[first:row])
    number = re.search(r"^Sta Chan?:? *(\d+)", header, re.MULTILINE)
    code = re.search(r"SCNL[>:] *\w+\.(\w+)", header)
    direction = re.search(r"^Sta Chan?:? *[\d?]* *:?(.*?)\(", header, re.MULTILINE)
    station = re.search(r"Code: *(\S+)", header)
    (unit,) = source.settled_units([sizes[3].strip().replace("sec", "s")])
    channel = Channel(
        f"ch{int(number[1])}" if number else code[1] if code else "ground",
        unit,
        label=direction[1].strip() if direction else "",
    )
    start, origin = (
        header_time("".join(re.findall(rf"^{label}(.*)", header, re.IGNORECASE | re.MULTILINE)))
        for label in ("Rcrd start time", "Origin")
    )
    return Trace(
        channel,
        np.where(values == _UNKNOWN, np.nan, values) * channel.to_si,
        dt,
        start,
        recorder=station[1] if station else "",
        earthquake=earthquake_at(origin),
    )


def _width(line: str) -> int | None:
    layout = re.search(r"Format *= *\(\d*[A-Z](\d+)", line, re.IGNORECASE)
    return int(layout[1]) if layout else None
