"""The ASCII files of the Engineering Strong Motion database and ITACA (DYNA headers)."""

import re

from swaynet.errors import InputError
from swaynet.records.event import Channel
from swaynet.records.formats.numbers import (
    NUMBER,
    check_last_number,
    read_numbers,
    starts_with_number,
)
from swaynet.records.formats.source import Source
from swaynet.records.formats.traces import Trace, earthquake_at, header_time


def recognises(head: Source) -> bool:
    return head.text.lstrip().startswith("EVENT_NAME:")


def read(source: Source) -> list[Trace]:
    lines = source.lines
    start = next((row for row, line in enumerate(lines) if starts_with_number(line)), len(lines))
    fields = (line.partition(":") for line in lines[:start])
    header = {key.strip(): value.strip() for key, _, value in fields}
    for key, form in [("NDATA", r"\d+"), ("SAMPLING_INTERVAL_S", NUMBER)]:
        if not re.fullmatch(form, header.get(key, "")):
            raise InputError(f"the header has no number for {key}; it is cut short or damaged")
    (unit,) = source.settled_units([header.get("UNITS") or None])
    channel = Channel(header.get("STREAM") or "ground", unit)
    kind = header.get("DATA_TYPE", "").lower()
    if kind in ("acceleration", "velocity", "displacement") and kind != channel.quantity:
        raise InputError(f"DATA_TYPE says {kind}, but {unit} is a unit of {channel.quantity}")
    values = read_numbers(lines, start, len(lines), int(header["NDATA"]))
    check_last_number(source.text, lines[start:][-64:-1], lines[-1].strip())
    origin = f"{header.get('EVENT_DATE_YYYYMMDD')}_{header.get('EVENT_TIME_HHMMSS')}"
    trace = Trace(
        channel,
        values * channel.to_si,
        dt=float(header["SAMPLING_INTERVAL_S"]),
        start=_time(header.get("DATE_TIME_FIRST_SAMPLE_YYYYMMDD_HHMMSS", "")),
        recorder=".".join(filter(None, map(header.get, ["STATION_CODE", "LOCATION"]))),
        earthquake=earthquake_at(_time(origin)) or header.get("EVENT_ID") or None,
    )
    return [trace]


def _time(stamp: str) -> float | None:
    return header_time(re.sub(r"(\d{4})(\d\d)(\d\d)_(\d\d)(\d\d)", r"\1/\2/\3 \4:\5:", stamp))
