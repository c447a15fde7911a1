"""Finding records that are related: one earthquake, or one waveform under two names."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from swaynet.records.event import Array, Event
from swaynet.records.motion import GroundMotion

Record = TypeVar("Record", GroundMotion, Event)

_SKETCH_SIZE = 64
_BLOCK = 64  # records compared with all others at once
_PROJECTION = np.random.default_rng(0).uniform(-1, 1, size=(2039, _SKETCH_SIZE))
_SAME_WAVEFORM = 0.999  # correlation; leaves room for a rounded copy


def related_groups(items: Sequence[Record]) -> list[list[Record]]:
    """`items` in groups, each in the order given.

    Two records are related if they name one earthquake, or if the first channel of one is a
    channel of the other: in any unit, at any scale, rounded, or with a quiet tail cut.
    """
    if not items:
        return []
    labels = np.arange(len(items))
    first_of: dict[str, int] = {}
    pairs: list[tuple[int, int]] = [
        (index, first_of.setdefault(item.earthquake.casefold(), index))
        for index, item in enumerate(items)
        if item.earthquake
    ]
    for one, other in [*pairs, *_copies(items)]:
        if labels[one] != labels[other]:
            labels[labels == labels[one]] = labels[other]
    groups: dict[int, list[Record]] = {}
    for label, item in zip(labels.tolist(), items, strict=True):
        groups.setdefault(label, []).append(item)
    return list(groups.values())


def _copies(items: Sequence[Record]) -> Iterator[tuple[int, int]]:
    """The places of every two records whose sketches match."""
    sketches = [_sketches(item).astype(np.float32) for item in items]
    owners = np.repeat(np.arange(len(items)), [len(sketch) for sketch in sketches])
    channels = np.concatenate(sketches)
    firsts = np.unique(owners, return_index=True)[1]
    for block in np.array_split(firsts, len(firsts) // _BLOCK + 1):
        ones, others = np.nonzero(np.abs(channels[block] @ channels.T) > _SAME_WAVEFORM)
        yield from zip(owners[block[ones]].tolist(), owners[others].tolist(), strict=True)


def _sketches(item: GroundMotion | Event) -> Array:
    """A short unit vector per channel that moves, whose dot products estimate correlations.

    It is a fixed random projection of the samples, less their mean.
    """
    values = (item.to_event() if isinstance(item, GroundMotion) else item).values
    known = ~np.isnan(values)
    means = np.sum(values, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    moving = np.where(known & ~np.isclose(values, means, 1e-9, 0), values - means, 0)
    sketches = np.zeros((values.shape[1], _SKETCH_SIZE))
    for start in range(0, len(moving), len(_PROJECTION)):
        part = moving[start : start + len(_PROJECTION)]
        sketches += part.T @ _PROJECTION[: len(part)]
    norms = np.linalg.norm(sketches, axis=1)
    return sketches[norms > 0] / norms[norms > 0, None]
