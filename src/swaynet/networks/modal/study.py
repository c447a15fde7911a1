"""Training and validation events, with their gaps filled, in the forms that the filters learn from."""

import math
import statistics
from collections.abc import Sequence

import torch
from torch import Tensor

from swaynet.errors import InputError
from swaynet.networks.modal.blending import Trials
from swaynet.networks.modal.evidence import Evidence
from swaynet.records.event import Channel
from swaynet.scoring.wiener import completed

MOST_HISTORIES = 1200
"""Events × channels in the modal fit, unless that leaves fewer than four events."""


def loss_groups(channels: Sequence[Channel]) -> Tensor:
    """A number for each channel, shared within a building unless there is only one building."""
    keys = [channel.building or index for index, channel in enumerate(channels)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return torch.tensor([numbers[key] for key in keys] if len(numbers) > 1 else range(len(keys)))


class Study:
    """Made from (steps, channels) events with NaN. `groups` numbers the channels lost together."""

    def __init__(self, train: list[Tensor], val: list[Tensor], groups: Tensor) -> None:
        self.filled_train = _filled(train)
        self._filled_val = _filled(train + val)[len(train) :]
        self._usable_train, self._usable_val = _usable(train), _usable(val)
        self.trials = Trials(val, self._filled_val, self._usable_val, groups)
        shown = {
            "training": self._usable_train.sum(dim=1).max() > 1,
            "validation": self.trials.trials,
        }
        for part, enough in shown.items():
            if not enough:
                raise InputError(
                    f"no {part} event has two channels that move and are mostly free of gaps; "
                    "add one that has, since each channel is recovered from the others"
                )

    def evidence(self) -> tuple[Evidence, Evidence]:
        """The training and the validation events in the frequency domain."""
        steps = int(statistics.median(len(event) for event in self.filled_train))
        return (
            _evidence(self.filled_train, self._usable_train, steps),
            _evidence(self._filled_val, self._usable_val, steps),
        )


def _filled(events: list[Tensor]) -> list[Tensor]:
    return [torch.from_numpy(each) for each in completed([event.numpy() for event in events])]


def _usable(events: list[Tensor]) -> Tensor:
    """Which channels to learn from, (events, channels).

    A filled gap is less exact than a record. A channel with gaps is used only where it, or the
    event, would otherwise have too little to go on.
    """
    missing = torch.stack([event.isnan().double().mean(dim=0) for event in events])
    moving = torch.stack([event.nan_to_num().any(dim=0) for event in events])
    whole = moving & (missing == 0)
    scarce = (whole.sum(dim=0) < 3) | (whole.sum(dim=1, keepdim=True) < 2)
    return whole | (moving & scarce & (missing < 0.5))


def _evidence(events: list[Tensor], usable: Tensor, typical_steps: int) -> Evidence:
    """The events that show something, thinned evenly as far as that leaves every channel covered."""
    chosen = usable.any(dim=1).nonzero()[:, 0]
    thinned = chosen[:: math.ceil(len(chosen) / max(MOST_HISTORIES // usable.shape[1], 4))]
    uncovered = usable[thinned].sum(dim=0) < 2
    chosen = torch.cat([thinned, chosen[usable[chosen][:, uncovered].any(dim=1)]]).unique()
    return Evidence([events[index] for index in chosen], usable[chosen], typical_steps)
