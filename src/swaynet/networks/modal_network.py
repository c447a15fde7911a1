"""Recovery by learned modes that unobserved, shared inputs drive. See docs/modal-network.md."""

import copy
import math
import statistics

import torch
from torch import Tensor, nn

from swaynet.errors import InputError
from swaynet.networks.modal import autoregression
from swaynet.networks.modal.blending import Filter, Trials, typical
from swaynet.networks.modal.evidence import Evidence
from swaynet.networks.modal.modal_filter import ModalFilter
from swaynet.networks.modal.yielding_filter import YieldingFilter, may_yield
from swaynet.networks.protocol import Examples, Layout, Mode
from swaynet.networks.wiener import WienerNetwork
from swaynet.records.event import Channel
from swaynet.scoring.wiener import completed

DERIVATIVES = {"displacement": 0, "velocity": 1, "acceleration": 2}
MOST_MODES, MOST_INPUTS = 30, 6
FILTERS = ("modal", "autoregression", "wiener", "yielding")
MOST_HISTORIES = 1200
"""Events × channels in the modal fit. With many channels, a few events fix the inputs well."""


class ModalNetwork(nn.Module):
    """A modal filter, blended with others where the validation events prefer them.

    Args:
        modes: The most modes that a channel may have.
        inputs: The most shared inputs, such as directions of ground motion.

    Attributes:
        shares: (filters, channels): how much each channel leans on each of `FILTERS`.
    """

    dtype = torch.float64
    shares: Tensor

    def __init__(self, layout: Layout, modes: int = 10, inputs: int = 3) -> None:
        super().__init__()
        for key, value, most in (("modes", modes, MOST_MODES), ("inputs", inputs, MOST_INPUTS)):
            if type(value) is not int or not 1 <= value <= most:
                raise InputError(
                    f"model.network.{key} must be a whole number from 1 to {most}, not {value!r}"
                )
        self.layout, self.most_modes, self.most_inputs = layout, modes, inputs
        self.modal = ModalFilter(_derivative_orders(layout.inputs))
        self.autoregression = autoregression.Autoregression()
        self.wiener = WienerNetwork(layout, robust=True)
        self.yielding = YieldingFilter(layout.dt)
        self.register_buffer(
            "shares", torch.zeros(len(FILTERS), len(layout.inputs), dtype=self.dtype)
        )
        self.shares[0] = 1

    def forward(self, signals: Tensor, lost: Tensor) -> Tensor:
        # The zero keeps the result differentiable where no channel leans on the modal filter.
        result = torch.where(lost[:, None], 0, signals) + 0 * self.modal.log_damping.sum()
        for index, (event, gone) in enumerate(zip(signals, lost, strict=True)):
            event = torch.where(gone, 0, event)
            moving = event.any(dim=1).nonzero()
            if not len(moving) or not gone.any():
                continue
            steps = int(moving[-1]) + 1  # A shorter event ends where its padding begins.
            for share, estimate in zip(self.shares[:, gone], self._filters(), strict=True):
                if share.any():
                    result[index, :steps, gone] += share * estimate(event[:steps], gone)
        return result

    def modes(self) -> list[Mode]:
        """The resonances of each channel. A building is listed once, by its highest sensor."""
        channels = self.layout.inputs
        rising = sorted(range(len(channels)), key=lambda c: channels[c].story or 0)
        highest = dict(zip(_groups(channels)[rising].tolist(), rising, strict=True))
        return [
            Mode(frequency / self.layout.dt, damping_ratio, channels[c].name)
            for c in sorted(highest.values())
            for frequency, damping_ratio in self.modal.evident_modes(c)
        ]

    @torch.no_grad()
    def initialise(self, train: Examples, val: Examples) -> None:
        """Fit every filter on `train`, and choose among them on `val`."""
        recorded = [*train.inputs, *(val.inputs or train.inputs)]
        count, groups = len(train.inputs), _groups(self.layout.inputs)
        filled = [
            torch.from_numpy(event)
            for events in (recorded[:count], recorded)
            for event in completed([event.numpy() for event in events])
        ]
        filled = filled[:count] + filled[2 * count :]
        usable = torch.cat([_usable(recorded[:count]), _usable(recorded[count:])])
        trials = Trials(recorded[count:], filled[count:], usable[count:], groups)
        if not trials.trials:
            raise InputError(
                "no validation event has two channels that move, so recovery cannot be checked; "
                "add an event that has"
            )
        self.wiener.initialise(train, val)
        misfits = {"wiener": trials.misfits(self._wiener)}
        if len(groups) <= autoregression.MOST_CHANNELS:
            self.autoregression.fit(filled[:count])
            misfits["autoregression"] = trials.misfits(self.autoregression)
        rivals = torch.stack([trials.by_channel(each) for each in misfits.values()]).amin(dim=0)
        steps = int(statistics.median(len(event) for event in train.inputs))
        parts = slice(count), slice(count, None)
        evidence = [_evidence(filled[part], usable[part], steps) for part in parts]
        misfits["modal"] = self._fit_modal(evidence[0], evidence[1], trials, rivals)
        linear = min(typical(trials.by_channel(each)) for each in misfits.values())
        if linear > 0.02 and may_yield(self.layout.inputs, train.inputs):
            frequency = self.modal.sway_frequency(evidence[0])
            if self.yielding.fit(train.inputs, train.output_scale, frequency):
                misfits["yielding"] = trials.misfits(self.yielding)
        self.shares.zero_()
        self.shares[[FILTERS.index(name) for name in misfits]] = trials.shares([*misfits.values()])
        if not self.shares[FILTERS.index("wiener")].any():
            self.wiener = WienerNetwork(self.layout, robust=True)
        if DEBUG:
            print(
                {k: round(typical(trials.by_channel(v)), 5) for k, v in misfits.items()},
                self.shares.mean(1),
            )

    def _fit_modal(
        self, train: Evidence, val: Evidence, trials: Trials, rivals: Tensor
    ) -> list[Tensor]:
        """Add inputs while that helps and other filters still do better on some channels."""
        least, best = math.inf, []
        for inputs in range(1, max(min(self.most_inputs, len(rivals) - 1), 1) + 1):
            candidate = copy.deepcopy(self.modal)
            candidate.fit(train, val, inputs, self.most_modes, typical(rivals))
            misfits = trials.misfits(candidate)
            errors = trials.by_channel(misfits)
            if best and not typical(errors) < 0.95 * least:
                break
            self.modal, least, best = candidate, typical(errors), misfits
            if (errors > 1.1 * rivals).double().mean() < 0.1:
                break
        return best

    def _filters(self) -> tuple[Filter, ...]:
        return self.modal, self.autoregression, self._wiener, self.yielding

    def _wiener(self, signals: Tensor, lost: Tensor) -> Tensor:
        return self.wiener(signals[None], lost[None])[0][:, lost]


DEBUG = False


def _derivative_orders(channels: tuple[Channel, ...]) -> Tensor:
    """How many time derivatives each channel is above the lowest kinematic quantity among them."""
    lowest = min(DERIVATIVES.get(channel.quantity, 2) for channel in channels)
    return torch.tensor(
        [DERIVATIVES.get(channel.quantity, lowest) - lowest for channel in channels]
    )


def _groups(channels: tuple[Channel, ...]) -> Tensor:
    """A number for each channel, shared within a building unless there is only one."""
    keys = [channel.building or index for index, channel in enumerate(channels)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return torch.tensor([numbers[key] for key in keys] if len(numbers) > 1 else range(len(keys)))


def _evidence(events: list[Tensor], usable: Tensor, typical_steps: int) -> Evidence:
    """The events that show something, thinned evenly if that leaves every channel covered."""
    chosen = usable.any(dim=1).nonzero()[:, 0]
    stride = math.ceil(len(chosen) / max(MOST_HISTORIES // usable.shape[1], 4))
    thinned = chosen[::stride]
    uncovered = usable[thinned].sum(dim=0) < 2
    chosen = torch.cat([thinned, chosen[usable[chosen][:, uncovered].any(dim=1)]]).unique()
    return Evidence([events[index] for index in chosen], usable[chosen], typical_steps)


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
