"""Channels with clocks of their own, and how they join into one event."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from swaynet.errors import InputError
from swaynet.records.event import Array, Channel, Event
from swaynet.records.limits import check_size
from swaynet.records.resampling import sample_at

_ON_GRID = 0.01  # of a step; closer than any recorder states its start
_STAMP = re.compile(
    r"(\d{1,4})[/-] ?(\d\d?)[/-] ?(\d{1,4}),?\s+(\d\d?): ?(\d\d?):\s*(\d*\.?\d+)\s*([A-Z]{3})?",
    re.IGNORECASE,
)
_HOURS_BEHIND_UTC = {"PST": 8, "PDT": 7}


@dataclass(frozen=True, eq=False)
class Trace:
    """One channel as recorded: `values` (steps,) in SI, from `start` [s since 1970, UTC].

    `recorder` tells apart channels that share a name.
    """

    channel: Channel
    values: Array
    dt: float
    start: float | None = None
    recorder: str = ""
    earthquake: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.dt < math.inf:
            raise InputError(f"the time step must be positive, not {self.dt}")
        if len(self.values) < 2:
            raise InputError(f"channel {self.channel.name} has fewer than two samples")


def header_time(text: str) -> float | None:
    """The first year/month/day or month/day/year and time in `text` [s since 1970, UTC]."""
    stamp = _STAMP.search(text)
    if stamp is None:
        return None
    year, month, day = stamp.group(1, 2, 3) if len(stamp[1]) == 4 else stamp.group(3, 1, 2)
    try:
        midnight = datetime(full_year(int(year)), int(month), int(day), tzinfo=UTC).timestamp()
    except ValueError:  # zeros stand for an unknown date
        return None
    hours = int(stamp[4]) + _HOURS_BEHIND_UTC.get((stamp[7] or "").upper(), 0)
    return midnight + 3600 * hours + 60 * int(stamp[5]) + float(stamp[6])


def full_year(year: int) -> int:
    """Four digits from two. The first strong-motion record dates from 1933."""
    return year if year > 99 else year + (1900 if year >= 33 else 2000)


def earthquake_at(time: float | None) -> str | None:
    """An earthquake's name from its time, to the minute, so that formats and agencies agree."""
    return f"{np.datetime64(int(time), 's').astype('M8[m]')} UTC" if time else None


def accelerations_first(traces: Sequence[Trace]) -> list[Trace]:
    """`traces` without the velocities and displacements that agencies integrate from them."""
    measured = [trace for trace in traces if trace.channel.quantity == "acceleration"]
    return measured or list(traces)


def distinct(traces: Sequence[Trace]) -> list[Trace]:
    """Each channel once, under a name of its own, in the order of the channels' numbers."""
    check_size(1, len(traces))
    namesakes: dict[str, list[Trace]] = {}
    for trace in traces:
        kept = namesakes.setdefault(trace.channel.name, [])
        if not any(_is_copy(trace, other) for other in kept):
            kept.append(trace)
    names = list(namesakes)
    if all(re.fullmatch(r"ch\d+", name) for name in names):
        names.sort(key=lambda name: int(name[2:]))
    return [trace for name in names for trace in _told_apart(namesakes[name])]


def aligned(name: str, traces: Sequence[Trace]) -> Event:
    """One event at the finest time step, from the first sample of any trace to the last.

    A channel is a gap before its own start and after its own end.
    """
    earthquakes = sorted({trace.earthquake for trace in traces if trace.earthquake})
    starts = _starts(traces)
    ends = starts + [trace.dt * (len(trace.values) - 1) for trace in traces]
    if starts.max() >= ends.min():
        early, late = (traces[int(i)].channel.name for i in (ends.argmin(), starts.argmax()))
        raise InputError(f"{early} ends before {late} starts; keep one event to a file")
    finest = int(np.argmin([trace.dt for trace in traces]))
    dt = traces[finest].dt
    first, last = (starts - starts[finest]) / dt, (ends - starts[finest]) / dt
    origin = math.ceil(first.min() - _ON_GRID)
    steps = math.floor(last.max() + _ON_GRID) - origin + 1
    check_size(steps, len(traces))
    values = np.full((steps, len(traces)), np.nan)
    for column, trace in enumerate(traces):
        rows = np.arange(
            math.ceil(first[column] - _ON_GRID), math.floor(last[column] + _ON_GRID) + 1
        )
        if len(rows) == len(trace.values) and abs(rows[0] - first[column]) <= _ON_GRID:
            values[rows - origin, column] = trace.values
        else:
            ratio = dt / trace.dt
            positions = ((rows - first[column]) * ratio).clip(0)
            values[rows - origin, column] = sample_at(trace.values[:, None], positions, ratio)[:, 0]
    # Components in separate files that name no earthquake still start in the same minute.
    unnamed = earthquake_at(traces[0].start) if len(traces) == 1 else None
    channels = tuple(trace.channel for trace in traces)
    return Event(name, dt, channels, values, earthquake=earthquakes[0] if earthquakes else unnamed)


def _starts(traces: Sequence[Trace]) -> Array:
    """Seconds after the earliest start."""
    stated = [trace.start for trace in traces if trace.start is not None]
    if len(stated) == len(traces):
        return (np.array(stated) - min(stated)).round(6)
    if len(set(stated)) > 1 or (stated and len({trace.recorder for trace in traces}) > 1):
        unknown = next(trace.channel.name for trace in traces if trace.start is None)
        raise InputError(f"{unknown} has no start time, so it cannot be aligned with the others")
    if len({trace.earthquake for trace in traces if trace.earthquake}) > 1:
        raise InputError("it holds several earthquakes; unpack it and give the folder")
    return np.zeros(len(traces))


def _is_copy(trace: Trace, other: Trace) -> bool:
    """Whether the two are one recording, perhaps printed to different digits."""
    first, second = ((t.recorder, t.dt, t.start, len(t.values)) for t in (trace, other))
    tolerance = 1e-3 * np.nanmax(np.abs(trace.values), initial=0)
    return first == second and np.allclose(trace.values, other.values, 0, tolerance, equal_nan=True)


def _told_apart(namesakes: list[Trace]) -> list[Trace]:
    """Traces that share a name, renamed for their recorders, or else numbered."""
    if len(namesakes) == 1:
        return namesakes
    suffixes = [trace.recorder for trace in namesakes]
    if len(set(suffixes)) < len(suffixes):
        suffixes = [str(number) for number in range(1, len(suffixes) + 1)]
    return [
        replace(trace, channel=replace(trace.channel, name=f"{trace.channel.name}_{suffix}"))
        for trace, suffix in zip(namesakes, suffixes, strict=True)
    ]
