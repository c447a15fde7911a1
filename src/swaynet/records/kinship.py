"""Finding records that are related: one earthquake, or one waveform under two names."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from swaynet.records.event import Array, Event
from swaynet.records.motion import GroundMotion

Record = TypeVar("Record", GroundMotion, Event)

_SKETCH_SIZE = 64
_SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], size=2**16)
_SAME_WAVEFORM = 0.9999  # correlation; leaves room for a copy rounded to three digits


def related_groups(items: Sequence[Record]) -> list[list[Record]]:
    """`items` in groups, each in the order given.

    Two records are related if they name one earthquake, or if the first channel of one is a
    channel of the other: in any unit, at any scale, rounded, or padded at its end.
    """
    if not items:
        return []
    labels = np.arange(len(items))
    sketches = [_sketches(item) for item in items]
    owners = np.repeat(labels, [len(sketch) for sketch in sketches])
    every_channel = np.concatenate(sketches)
    first_of: dict[str, int] = {}
    for index, (item, sketch) in enumerate(zip(items, sketches, strict=True)):
        matches = np.abs(sketch[:1] @ every_channel.T) > _SAME_WAVEFORM
        relatives = [index, *owners[matches.any(axis=0)]]
        if item.earthquake:
            relatives.append(first_of.setdefault(item.earthquake.casefold(), index))
        labels[np.isin(labels, labels[relatives])] = labels[index]
    groups: dict[int, list[Record]] = {}
    for label, item in zip(labels.tolist(), items, strict=True):
        groups.setdefault(label, []).append(item)
    return list(groups.values())


def _sketches(item: GroundMotion | Event) -> Array:
    """A short unit vector per channel that moves, whose dot products estimate correlations.

    This is a count sketch: samples get fixed random signs and are summed into a few bins.
    """
    values = (item.to_event() if isinstance(item, GroundMotion) else item).values
    values = values[:, ~np.isnan(values).all(axis=0)]
    resting = np.nanmedian(values[:: len(values) // 500 + 1], axis=0) if values.size else 0.0
    moving = np.nan_to_num(values - resting, copy=False)
    moving *= np.resize(_SIGNS, len(values))[:, None]
    padded = np.pad(moving, ((0, -len(values) % _SKETCH_SIZE), (0, 0)))
    sketches = padded.reshape(len(padded) // _SKETCH_SIZE, _SKETCH_SIZE, -1 if values.size else 0)
    sketches = sketches.sum(axis=0).T
    norms = np.linalg.norm(sketches, axis=1)
    return sketches[norms > 0] / norms[norms > 0, None]
