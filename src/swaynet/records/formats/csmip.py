"""CSMIP Volume 2: corrected accelerograms, any number of channels to a file."""

import re
from itertools import pairwise

from swaynet.errors import InputError
from swaynet.records.event import Channel
from swaynet.records.formats.numbers import NUMBER, read_numbers
from swaynet.records.formats.source import Source
from swaynet.records.formats.traces import Trace, earthquake_at, header_time

_FIRST_ROW = re.compile(r"\W*corrected accelerogram", re.IGNORECASE)
_ACCELERATION = re.compile(
    rf"\s*(\d+) points of accel data equally spaced at\s*({NUMBER})\s*sec", re.IGNORECASE
)
_BLOCK_END = re.compile(r"/&|.*(?:points of|end of data)", re.IGNORECASE)
_REAL_HEADER_ROWS = 13


def recognises(head: Source) -> bool:
    return bool(_FIRST_ROW.match(head.text))


def read(source: Source) -> list[Trace]:
    firsts = [row for row, line in enumerate(source.lines) if _FIRST_ROW.match(line)]
    return [_channel(source, *rows) for rows in pairwise([*firsts, len(source.lines)])]


def _channel(source: Source, first: int, stop: int) -> Trace:
    lines = source.lines
    found = [
        (row, sizes) for row in range(first, stop) if (sizes := _ACCELERATION.match(lines[row]))
    ]
    if len(found) != 1:
        raise InputError(
            f"the channel at row {first + 1} has {len(found)} blocks of acceleration, not one; "
            "the file is cut short or damaged"
        )
    row, sizes = found[0]
    header = "\n".join(lines[first:row])
    number = _field(r"sta\s*chn\s*:?\s*(\d+)", header) or _field(r"chan\s*(\d+)", header)
    if not number:
        raise InputError(f"the channel at row {first + 1} has no number; the header is damaged")
    stated = _field(r"(?:,\s*in|units\s*:)\s*([^\s().]+)", lines[row]) or _field(
        r"peak acceleration\s*=\s*\S+\s+(\S+)", header
    )
    (unit,) = source.settled_units(
        [stated.lower().replace("sec", "s").replace("s/s", "s2") or None]
    )
    direction = _field(r"^chan\s*\d+\s*:\s*(\d+ *deg\w*|\w+)", header)
    location = _field(r"location:(.*)", header)
    channel = Channel(
        f"ch{int(number)}", unit, label=", ".join(filter(None, [direction, location]))
    )

    end = next((end for end in range(row + 1, stop) if _BLOCK_END.match(lines[end])), stop)
    width = int(_field(r"\(\d+[fe](\d+)\.\d+\)", lines[row]) or 10)
    values = read_numbers(lines, row + 1, end, int(sizes[1]), width)
    if not any(map(re.compile("/&|.*end of data", re.IGNORECASE).match, reversed(lines[end:stop]))):
        raise InputError(f"{channel.name} lacks its 'End of data' row; the file is cut short")
    station = _field(r"station (?:no|id)\.?\s*(\w+)", header)
    title = "".join(lines[first + 2 : first + 3])[:40].strip()
    return Trace(
        channel,
        values * channel.to_si,
        dt=_time_step(float(sizes[2]), lines[first:row]),
        start=header_time(_field(r"(?:start|trigger) time\s*:(.*)", header)),
        recorder="-".join(filter(None, [station, _field(r"s/n *(\w+)", header)])),
        earthquake=earthquake_at(header_time(_field(r"\(origin(.*)", header)))
        or (title.title() if re.search("earthquake", title, re.IGNORECASE) else None),
    )


def _field(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
    return match[1].strip() if match else ""


def _time_step(printed: float, header: list[str]) -> float:
    """The text rounds the step to milliseconds; the 61st real of the header has it in full."""
    field = "".join(header[-_REAL_HEADER_ROWS:][7:8])[40:50].strip()
    if re.fullmatch(NUMBER, field) and abs(float(field) - printed) < 0.00051:
        return float(field)
    return printed
