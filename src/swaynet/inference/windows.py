"""Cutting records into windows, and joining windows into records."""

import numpy as np
from numpy.typing import NDArray

from swaynet.records.event import Array


def pad_to_window(values: Array, window: int) -> Array:
    """(steps, channels) values, with zeros appended if they are shorter than one window."""
    return np.pad(values, ((0, max(0, window - len(values))), (0, 0)))


def window_starts(steps: int, window: int, stride: int) -> NDArray[np.int64]:
    """The first sample of each whole window; a record shorter than a window has one."""
    return np.arange(0, max(0, steps - window) + 1, stride)


def covering_starts(steps: int, window: int) -> NDArray[np.int64]:
    """Starts of windows that overlap by three quarters and reach the record's last sample."""
    return np.union1d(window_starts(steps, window, max(1, window // 4)), [max(0, steps - window)])


def overlap_add(windows: Array, starts: NDArray[np.int64]) -> Array:
    """Join (windows, window, channels) into (steps, channels).

    A window's weight rises slowly, because a recurrent network starts each one knowing nothing,
    and falls at its end so that the joints show no step.
    """
    window = windows.shape[1]
    position = (np.arange(window)[:, None] + 0.5) / window
    weight = position**4 * np.minimum(1, 10 * (1 - position))
    total = np.zeros((starts[-1] + window, windows.shape[2]))
    weights = np.zeros((len(total), 1))
    for start, values in zip(starts, windows, strict=True):
        total[start : start + window] += weight * values
        weights[start : start + window] += weight
    return total / weights
