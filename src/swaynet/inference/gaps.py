"""Filling the samples that sensors lost."""

import numpy as np

from swaynet.inference.running import Mask, Rebuild
from swaynet.records.event import Array

SHORT_GAP = 0.1
"""A gap up to this long [s] can be bridged from its own two ends."""
_NEIGHBOURS = 50
_MOST_PASSES = 16


def spans(mask: Mask) -> list[tuple[int, int]]:
    """The start and stop of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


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
    steps, known = len(signal), np.flatnonzero(~missing)
    long = long_gaps(missing[:, None], dt)[:, 0]
    # Fading in and out at long gaps keeps their cut ends from passing for white noise.
    inside = np.convolve(~long, np.ones(21) / 21, "full")[10 : steps + 10]
    fade = ~long * np.maximum(2 * inside - 1, 1e-3) ** 2
    filled = straight_across(signal)
    for _ in range(2 if (missing & ~long).any() else 1):  # short gaps shape the covariance too
        covariance = np.fft.irfft(np.abs(np.fft.rfft(filled * fade, 2 * steps)) ** 2)[:steps]
        covariance *= np.exp(-0.5 * (np.arange(steps) * dt / 1.5) ** 2)
        covariance[0] *= 1 + 1e-6
        for start, stop in spans(missing):
            middle = int(np.searchsorted(known, start))
            reach = _NEIGHBOURS if long[start] else _NEIGHBOURS // 4
            near = known[max(0, middle - reach) : middle + reach]
            weights = np.linalg.solve(covariance[np.abs(near[:, None] - near)], signal[near])
            lags = np.abs(np.arange(start, stop)[:, None] - near)
            filled[start:stop] = covariance[lags] @ weights
    return filled


def straight_across(signal: Array) -> Array:
    """A history with straight lines across its NaNs."""
    known = np.flatnonzero(~np.isnan(signal))
    return np.interp(np.arange(len(signal)), known, signal[known])


def bridging_error(values: Array, filled: Array) -> float:
    """A bound on the relative L2 error from rows that every channel dropped: the distance between
    their bridges and straight lines, in the worst channel."""
    missing = np.isnan(values)
    dropped = missing.all(axis=1) & ~np.isnan(filled).any(axis=1)
    if not dropped.any():
        return 0.0
    return max(
        float(np.linalg.norm((filled[:, c] - straight_across(values[:, c]))[dropped]))
        / float(np.linalg.norm(np.nan_to_num(filled[:, c])))
        for c in np.flatnonzero(~missing.all(axis=0))
    )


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
        shared = (long[:, gapped].sum(axis=1) > 1) & ~long.all(axis=1)
        overlaps, lengths = np.unique(long[shared], axis=0, return_counts=True)
        for _ in range(2):
            for lost in overlaps[np.argsort(-lengths)[:_MOST_PASSES]]:
                together = (long == lost).all(axis=1)[:, None] & lost
                filled[together] = rebuild(filled, lost)[together]
            for channels in np.array_split(gapped, min(gapped.size, _MOST_PASSES)):
                if channels.size < (~absent).sum():
                    estimate_again(channels)
    if absent.any():
        filled[:, absent] = rebuild(filled, absent)[:, absent]
    filled[long.all(axis=1)] = np.nan
    return filled
