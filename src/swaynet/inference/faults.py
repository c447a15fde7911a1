"""Signs in a record itself that a sensor failed, or that part of the shaking is missing."""

import numpy as np

from swaynet.inference.gaps import spans
from swaynet.inference.running import Mask
from swaynet.inference.scaling import peaks, ranges
from swaynet.records.event import Array, Event

_FLAT_SPAN = 1.0  # s
_OPENING = 0.25  # s


def flat_samples(values: Array, dt: float) -> Mask:
    """Where a sensor gave one constant value: throughout, or for a second or more of shaking.

    Quiet lead-ins and padding are not flat-lining. A constant span counts if the channel shakes on
    both sides of it; if it shakes on one side and the others shake inside; or if the others are
    near their strongest inside.
    """
    known = ~np.isnan(values)
    flat = known & (ranges(values) == 0)
    live = known.any(axis=0) & ~flat.any(axis=0)
    second = max(20, round(_FLAT_SPAN / dt))
    repeats = np.diff(values, axis=0) == 0
    whole = ranges(values)
    for channel in np.flatnonzero(live & (repeats.sum(axis=0) >= second)):
        for start, last in spans(repeats[:, channel]):
            if last - start < second:
                continue
            sides = (values[max(0, start - second) : start], values[last + 1 : last + 1 + second])
            shaking = sum(ranges(side)[channel] > 0.1 * whole[channel] for side in sides)
            inside = ranges(values[start : last + 1])
            moving = inside > 0
            others = float(np.median(inside[moving] / whole[moving])) if moving.any() else 0
            if shaking == 2 or others > (0.1 if shaking else 0.5):
                flat[start : last + 1, channel] = True
    return flat


def clipped(values: Array) -> Mask:
    """The channels that rest at their largest magnitude more than once."""
    at_limit = (np.abs(values) == peaks(values)) & (values != 0)
    rests = [sum(stop - start >= 3 for start, stop in spans(column)) for column in at_limit.T]
    return np.array(rests) > 1


def opening_share(event: Event) -> float:
    """How hard the typical channel shakes as the record starts, as a share of its hardest."""
    whole = ranges(event.values)
    opening = ranges(event.values[: max(3, round(_OPENING / event.dt))])
    return float(np.median(opening[whole > 0] / whole[whole > 0])) if whole.any() else 0.0


def stuck_from(signal: Array, dt: float) -> int | None:
    """The first sample of a constant second that follows strong shaking without a pause."""
    second = max(20, round(_FLAT_SPAN / dt))
    for start, last in spans(np.diff(signal) == 0):
        before = signal[max(0, start - second // 4) : start + 1]
        if last - start >= second and np.ptp(before) > 0.15 * np.ptp(signal):
            return start
    return None
