"""Finding the samples that a sensor lost, and filling them."""

import numpy as np

from swaynet.inference.running import Mask, Rebuild
from swaynet.records.event import Array

SHORT_GAP = 0.1
"""A gap up to this long [s] can be bridged from its own two ends."""
_FLAT_SPAN = 1.0  # s
_NEIGHBOURS = 50
_MOST_PASSES = 16


def spans(mask: Mask) -> list[tuple[int, int]]:
    """The start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def flat_samples(values: Array, dt: float) -> Mask:
    """Where a sensor gave one constant value: throughout, or for a second or more of shaking.

    Quiet lead-ins and padding are not flat-lining: a constant span counts only if the channel
    shakes next to it, and the other channels shake inside it.
    """
    known = ~np.isnan(values)
    flat = known & (np.fmax.reduce(values, axis=0) == np.fmin.reduce(values, axis=0))
    live = known.any(axis=0) & ~flat.any(axis=0)
    second = max(20, round(_FLAT_SPAN / dt))
    repeats = np.diff(values, axis=0) == 0
    usual = _spread(values)

    def shaking(start: int, stop: int) -> Mask:
        return _spread(values[max(0, start) : stop]) > 0.25 * usual

    for channel in np.flatnonzero(live & (repeats.sum(axis=0) >= second)):
        others = live & (np.arange(len(live)) != channel)
        for start, last in spans(repeats[:, channel]):
            if last - start < second or not others.any():
                continue
            beside = shaking(start - second, start) | shaking(last + 1, last + 1 + second)
            inside = shaking(start, start + second) | shaking(last - second, last)
            if beside[channel] and inside[others].mean() >= 0.5:
                flat[start : last + 1, channel] = True
    return flat


def long_gaps(missing: Mask, dt: float) -> Mask:
    """The part of a (steps, channels) mask that lies in gaps longer than `SHORT_GAP`."""
    long = missing.copy()
    for channel in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)):
        for start, stop in spans(missing[:, channel]):
            long[start:stop, channel] = (stop - start) * dt > SHORT_GAP * (1 + 1e-9)
    return long


def bridge(signal: Array, dt: float) -> Array:
    """Fill a history's NaNs with their expected value, given its own autocovariance (kriging).

    The result joins the known samples without a step, and fades to zero far from them.
    """
    missing = np.isnan(signal)
    filled = np.where(missing, 0.0, signal)
    if not missing.any() or not filled.any():
        return filled
    steps = len(signal)
    # Fading the known stretches in and out keeps their cut ends from passing for white noise.
    inside = np.convolve(~missing, np.ones(21) / 21, "full")[10 : steps + 10]
    faded = filled * np.maximum(2 * inside - 1, 1e-3) ** 2
    covariance = np.fft.irfft(np.abs(np.fft.rfft(faded, 2 * steps)) ** 2)[:steps]
    covariance *= np.exp(-0.5 * (np.arange(steps) * dt / 1.5) ** 2)
    covariance[0] *= 1 + 1e-6
    known = np.flatnonzero(~missing)
    for start, stop in spans(missing):
        middle = int(np.searchsorted(known, start))
        near = known[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
        weights = np.linalg.solve(covariance[np.abs(near[:, None] - near)], signal[near])
        filled[start:stop] = covariance[np.abs(np.arange(start, stop)[:, None] - near)] @ weights
    return filled


def bridge_short_gaps(values: Array, dt: float) -> Array:
    """(steps, channels) values in which only the long gaps are still NaN."""
    missing = np.isnan(values)
    short = missing & ~long_gaps(missing, dt)
    result = values.copy()
    for channel in np.flatnonzero(short.any(axis=0)):
        result[short[:, channel], channel] = bridge(values[:, channel], dt)[short[:, channel]]
    return result


def fill(values: Array, dt: float, rebuild: Rebuild) -> Array:
    """Fill the lost channels and gaps of (steps, channels) values; known samples stay as they are.

    A channel with gaps is estimated as if it were wholly lost, and the estimate's error, known on
    either side, is bridged across each gap. Where no channel is known, the result stays NaN.
    """
    missing = np.isnan(values)
    absent = np.asarray(missing.all(axis=0))
    gapped = np.flatnonzero(missing.any(axis=0) & ~absent)
    long = long_gaps(missing, dt)
    filled = np.where(missing, 0.0, values)

    def estimate_again(channels: np.ndarray) -> None:
        lost = absent.copy()
        lost[channels] = True
        estimate = np.zeros_like(filled) if lost.all() else rebuild(filled, lost)
        for c in channels:
            corrected = estimate[:, c] + bridge(values[:, c] - estimate[:, c], dt)
            filled[:, c] = np.where(missing[:, c], corrected, values[:, c])

    if gapped.size:
        estimate_again(gapped)
    if gapped.size > 1:
        overlaps = np.unique(long[long[:, gapped].sum(axis=1) > 1], axis=0)
        for _ in range(2):
            for lost in overlaps[~overlaps.all(axis=1)]:
                together = (long == lost).all(axis=1)[:, None] & lost
                filled[together] = rebuild(filled, lost)[together]
            for channels in np.array_split(gapped, min(gapped.size, _MOST_PASSES)):
                if channels.size < (~absent).sum():
                    estimate_again(channels)
    if absent.any():
        filled[:, absent] = rebuild(filled, absent)[:, absent]
    filled[long.all(axis=1)] = np.nan
    return filled


def _spread(values: Array) -> Array:
    return np.ma.masked_invalid(values).std(axis=0).filled(0.0) if len(values) else values.sum(0)
