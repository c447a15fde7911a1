"""Recovery by learned modes that unobserved, shared inputs drive. See docs/modal-network.md."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from swaynet.networks.modal import autoregression
from swaynet.networks.modal.blending import Filter, Trials, typical
from swaynet.networks.modal.evidence import Evidence
from swaynet.networks.modal.modal_filter import ModalFilter
from swaynet.networks.modal.study import Study, loss_groups
from swaynet.networks.modal.yielding_filter import YieldingFilter, may_yield
from swaynet.networks.protocol import Examples, Layout, Mode
from swaynet.networks.settings import require_counts
from swaynet.networks.wiener import WienerNetwork
from swaynet.records.event import Channel

DERIVATIVES = {"displacement": 0, "velocity": 1, "acceleration": 2}
FILTERS = ("modal", "autoregression", "wiener", "yielding")
GOOD = 0.15
"""If no channel's relative L2 on validation is above this, the modal filter fills the gaps."""
UNRIVALLED = 0.003
"""If no channel's relative L2 on validation is above this, no other filter is tried."""

Misfits = dict[str, list[Tensor]]


class ModalNetwork(nn.Module):
    """A modal filter, blended with others where the validation events prefer them.

    Args:
        modes: The most modes that a channel may have.
        inputs: The most shared inputs, such as directions of ground motion.

    Attributes:
        shares: (filters, channels): how much each channel leans on each of `FILTERS`. They sum
            to 1, or to less in a channel that none of the filters recovers.
    """

    dtype = torch.float64
    shares: Tensor

    def __init__(self, layout: Layout, modes: int = 10, inputs: int = 3) -> None:
        super().__init__()
        require_counts(modes=modes, inputs=inputs)
        self.layout, self.most_modes, self.most_inputs = layout, modes, inputs
        self.modal = ModalFilter(_derivative_orders(layout.inputs))
        self.autoregression = autoregression.Autoregression()
        self.wiener = WienerNetwork(layout, robust=True)
        self.yielding = YieldingFilter(layout.dt)
        shares = torch.eye(len(FILTERS), 1, dtype=self.dtype).repeat(1, len(layout.inputs))
        self.register_buffer("shares", shares)

    def forward(self, signals: Tensor, lost: Tensor) -> Tensor:
        known = torch.where(lost[:, None], 0, signals)
        # The zero keeps the result differentiable where no channel leans on the modal filter.
        result = known + 0 * self.modal.log_damping.sum()
        filters: list[Filter] = [self.modal, self.autoregression, self._wiener, self.yielding]
        for index, (event, gone) in enumerate(zip(known, lost, strict=True)):
            moving = event.any(dim=1).nonzero()
            if not len(moving):
                continue
            steps = int(moving[-1]) + 1  # A shorter event ends where its padding begins.
            for share, estimate in zip(self.shares[:, gone], filters, strict=True):
                if share.any():
                    result[index, :steps, gone] += share * estimate(event[:steps], gone)
        return result

    def modes(self) -> list[Mode]:
        """The resonances of each channel. A building is listed once, by its highest sensor."""
        channels = self.layout.inputs
        rising = sorted(range(len(channels)), key=lambda c: channels[c].story or 0)
        highest = {channels[c].building or c: c for c in rising}
        return [
            Mode(frequency / self.layout.dt, damping_ratio, channels[c].name)
            for c in sorted(highest.values())
            for frequency, damping_ratio in self.modal.evident_modes(c)
        ]

    @torch.no_grad()
    def initialise(self, train: Examples, val: Examples) -> None:
        """Fit the filters on `train`, and choose among them on `val`."""
        study = Study(train.inputs, val.inputs, loss_groups(self.layout.inputs))
        misfits = {"modal": self._fit_one_input(study)}
        trials, evidence = study.trials, study.evidence()
        if (trials.by_channel(misfits["modal"]) > UNRIVALLED).any():
            misfits |= self._fit_rivals(train, val, study, evidence[0])
            self._add_inputs(evidence, trials, misfits)
        self.shares.zero_()
        self.shares[[FILTERS.index(name) for name in misfits]] = trials.shares([*misfits.values()])
        if not self.shares[FILTERS.index("wiener")].any():
            self.wiener = WienerNetwork(self.layout, robust=True)  # It is large.

    def _fit_one_input(self, study: Study) -> list[Tensor]:
        """A good modal filter fills the gaps that it learns from, and learns again."""
        for refills_left in (2, 1, 0):
            self.modal.fit(*study.evidence(), inputs=1, modes=self.most_modes, rival=math.inf)
            misfits = study.trials.misfits(self.modal)
            good = study.trials.by_channel(misfits).nan_to_num().max() < GOOD
            if not (refills_left and good and study.refill(self.modal)):
                break
        return misfits

    def _fit_rivals(
        self, train: Examples, val: Examples, study: Study, evidence: Evidence
    ) -> Misfits:
        self.wiener.initialise(train, val)
        fitted: dict[str, Filter] = {"wiener": self._wiener}
        if len(self.layout.inputs) <= autoregression.MOST_CHANNELS:
            self.autoregression.fit(study.filled_train)
            fitted["autoregression"] = self.autoregression
        if may_yield(self.layout.inputs, train.inputs) and self.yielding.fit(
            train.inputs, train.output_scale, self.modal.sway_frequency(evidence)
        ):
            fitted["yielding"] = self.yielding
        return {name: study.trials.misfits(estimate) for name, estimate in fitted.items()}

    def _add_inputs(
        self, evidence: tuple[Evidence, Evidence], trials: Trials, misfits: Misfits
    ) -> None:
        """Refit with one more input while that helps and other filters win on some channels."""
        errors = {name: trials.by_channel(each) for name, each in misfits.items()}
        if min(errors, key=lambda name: typical(errors[name])) == "yielding":
            return
        own = errors.pop("modal")
        rivals = torch.stack([*errors.values()]).amin(dim=0)
        for inputs in range(2, min(self.most_inputs, len(own) - 1) + 1):
            if (own > 1.1 * rivals).double().mean() < 0.1:
                return
            candidate = ModalFilter(self.modal.order)
            candidate.fit(*evidence, inputs=inputs, modes=self.most_modes, rival=typical(rivals))
            tried = trials.misfits(candidate)
            if not typical(trials.by_channel(tried)) < 0.95 * typical(own):
                return
            self.modal, misfits["modal"], own = candidate, tried, trials.by_channel(tried)

    def _wiener(self, signals: Tensor, lost: Tensor) -> Tensor:
        return self.wiener(signals[None], lost[None])[0][:, lost]


def _derivative_orders(channels: Sequence[Channel]) -> Tensor:
    """How many time derivatives each channel is above the lowest kinematic quantity among them."""
    lowest = min(DERIVATIVES.get(channel.quantity, 2) for channel in channels)
    return torch.tensor([DERIVATIVES.get(each.quantity, lowest) - lowest for each in channels])
