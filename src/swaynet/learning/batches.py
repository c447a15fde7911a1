"""Batches, and the order in which an epoch serves them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from swaynet.records.event import Array

Indices = NDArray[np.int64]


class Batch(NamedTuple):
    """`network(inputs, context)` should equal `targets` wherever `weights` is 1.

    `context` is the time for response and the lost channels for recovery. `weights` broadcasts to
    the shape of `targets`, which is (items, steps, channels). `lengths` are the unpadded steps.
    """

    inputs: Tensor
    context: Tensor
    targets: Tensor
    weights: Tensor
    lengths: Tensor


@dataclass(frozen=True)
class Batches:
    """A loader. `plan` groups the items of one epoch, and `make` turns a group into a batch.

    The order depends on the seed and the epoch alone, so a resumed run sees the same batches.
    With several processes, each takes every `world`th batch, and all take equally many.
    """

    plan: Callable[[np.random.Generator], Sequence[Indices]]
    make: Callable[[Indices], Batch]
    seed: int = 0
    epoch: Callable[[], int] = int
    rank: int = 0
    world: int = 1

    def __len__(self) -> int:
        return -(-len(self.plan(np.random.default_rng(0))) // self.world)

    def __iter__(self) -> Iterator[Batch]:
        groups = self.plan(np.random.default_rng([self.seed, self.epoch()]))
        for turn in range(0, len(groups), self.world):
            yield self.make(groups[(turn + self.rank) % len(groups)])


def in_groups(items: Indices, size: int) -> list[Indices]:
    """`items` in order, at most `size` at a time."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def padded(records: Sequence[Array], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """(records, steps, channels) with zeros for NaN and padding, and a mask of the known values."""
    stacked = pad_sequence(
        [torch.as_tensor(record, dtype=dtype) for record in records],
        batch_first=True,
        padding_value=torch.nan,
    )
    return stacked.nan_to_num(), (~stacked.isnan()).to(dtype)
