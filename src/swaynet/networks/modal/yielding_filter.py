"""Recovery of buildings that yield: infer the ground motion, then run the lost building on it.

Each roof displacement is the top of a learned chain of yielding springs. The chains and the ground
motions of the training events are fitted together, from the roofs alone.
"""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from swaynet.networks.modal.chains import PARAMETERS, STORIES, Chains, stable_substeps
from swaynet.networks.modal.inversion import Inversion
from swaynet.networks.modal.quasi_newton import minimise
from swaynet.networks.modal.response import side_by_side
from swaynet.networks.protocol import FittedShapes
from swaynet.records.event import Channel

MOST_CHANNELS, MOST_EVENTS, MOST_SUBSTEPS = 24, 24, 6
FITTING = ((0.3, 50), (0.1, 50), (0.05, 50), (0.02, 60), (0.01, 60), (0.005, 60), (0.005, 60))
ESTIMATING = ((0.3, 25), (0.08, 40), (0.02, 70))
"""The slack and the most iterations in each stage of a search."""
_SPREAD = [0.5, 0.1, 0.3, 0.3, 0.3, 0.5, 0.7] + [0.05] * (3 * STORIES)
"""How far each parameter may stray from a typical building's at the cost of one observation."""


def may_yield(channels: Sequence[Channel], events: Sequence[Tensor]) -> bool:
    """Whether these may be the roofs of separate buildings, and some end with a lasting offset."""
    buildings = [channel.building for channel in channels if channel.building]
    if len(channels) > MOST_CHANNELS or len(set(buildings)) < len(buildings):
        return False
    if any(each.quantity != "displacement" or each.frame == "absolute" for each in channels):
        return False
    offsets = []
    for event in events:
        end = event[-(len(event) // 4 + 1) :]
        window = torch.hann_window(len(end) + 2, periodic=False, dtype=end.dtype)[1:-1]
        offsets.append((window @ end / window.sum()).abs() / event.square().nanmean(dim=0).sqrt())
    return bool((torch.stack(offsets) > 0.15).double().mean() > 0.05)


class YieldingFilter(FittedShapes):
    """Holds the `Chains`, and the log spectrum of their misfit, (bands, channels)."""

    chain_parameters: Tensor
    frequency: Tensor
    yielding: Tensor
    misfit_level: Tensor
    typical_steps: Tensor

    def __init__(self, dt: float) -> None:
        super().__init__()
        self.dt = dt
        for name in ("chain_parameters", "frequency", "yielding", "misfit_level"):
            self.register_buffer(name, torch.zeros(0))
        self.register_buffer("typical_steps", torch.tensor(1))

    def fit(self, events: Sequence[Tensor], scale: Tensor, frequency: Tensor) -> bool:
        """Fit to (steps, channels) events with NaN. False if the time step is too coarse for it.

        `scale` is each channel's metres per unit, and `frequency` [cycles per step] is a guess.
        """
        if stable_substeps(frequency) > MOST_SUBSTEPS:
            return False
        steps = int(statistics.median(len(event) for event in events))
        # The chains are causal, so a long event can be cut short.
        events = [event[: steps * 5 // 4] for event in events[:: -(-len(events) // MOST_EVENTS)]]
        signals = pad_sequence([event.nan_to_num() for event in events])
        known = pad_sequence([~event.isnan() for event in events])
        inversion = Inversion(signals, known, self.dt, steps)
        parameters = torch.zeros(len(scale), PARAMETERS)
        parameters[:, 0] = scale.log().mean() - scale.log()
        peaks = torch.where(inversion.seen, signals.abs().amax(dim=0), torch.nan).nanmedian(dim=0)
        yielding = peaks.values.nan_to_num(1.0).float() / 2 / parameters[:, 0].exp()
        chains = typical = Chains(
            parameters, frequency.float(), yielding, stable_substeps(frequency)
        )
        level = torch.full((inversion.bands.shape[1], len(scale)), -6.0)
        spectra = _likeliest_ground(inversion, chains, level, ((FITTING[0][0], 15),))
        for slack, iterations in FITTING:
            inversion.weigh(chains, level, slack)
            chains, spectra = _improve(inversion, chains, typical, spectra, iterations)
            level = inversion.misfit_level(chains, spectra)
        self.chain_parameters, self.misfit_level = chains.parameters, level
        self.frequency, self.yielding = chains.frequency, chains.yielding
        self.typical_steps = torch.tensor(steps)
        return True

    def forward(self, signals: Tensor, lost: Tensor) -> Tensor:
        """The `lost` channels of `signals` (steps, channels), as (steps, lost channels)."""
        with torch.inference_mode(False), torch.no_grad():  # The search needs its own gradients.
            signals, lost = signals.detach().clone(), lost.clone()
            stored = self.chain_parameters, self.frequency, self.yielding, self.misfit_level
            parameters, frequency, yielding, level = (part.float().clone() for part in stored)
            chains = Chains(parameters, frequency, yielding, stable_substeps(frequency))
            seen = signals[:, None, ~lost]
            inversion = Inversion(seen, torch.ones_like(seen), self.dt, int(self.typical_steps))
            survivors = chains.of_channels(~lost)
            spectra = _likeliest_ground(inversion, survivors, level[:, ~lost], ESTIMATING)
            return chains.of_channels(lost).response(inversion.ground(spectra))[:, 0].to(signals)


def _likeliest_ground(
    inversion: Inversion, chains: Chains, level: Tensor, stages: Sequence[tuple[float, int]]
) -> Tensor:
    spectra = inversion.weigh(chains, level, stages[0][0])
    for slack, iterations in stages:
        inversion.weigh(chains, level, slack)
        best = minimise(partial(inversion.cost, chains), inversion.unknowns(spectra), iterations)
        spectra = inversion.spectra(best)
    return spectra


def _improve(
    inversion: Inversion, chains: Chains, typical: Chains, spectra: Tensor, iterations: int
) -> tuple[Chains, Tensor]:
    """Search the chains and the ground motions together, each chain scaled by its own curvature."""
    spread, nudge = torch.tensor(_SPREAD), 2e-3
    misfit = inversion.misfit(chains, spectra)
    changes = (
        inversion.misfit(replace(chains, parameters=chains.parameters + unit), spectra) - misfit
        for unit in nudge * torch.eye(PARAMETERS)
    )
    rows = [(change * inversion.weight / nudge).permute(2, 0, 1).flatten(1) for change in changes]
    jacobian = side_by_side(torch.stack(rows, dim=1)).nan_to_num().double()
    curvature = jacobian @ jacobian.mT / 2 + torch.diag(3 / spread**2)
    root = torch.linalg.inv(torch.linalg.cholesky(curvature)).float()
    ground = inversion.unknowns(spectra)

    def moved(unknowns: Tensor) -> Chains:
        step = unknowns[len(ground) :].view(-1, 1, PARAMETERS) @ root
        return replace(chains, parameters=chains.parameters + step[:, 0])

    def cost(unknowns: Tensor) -> Tensor:
        trial = moved(unknowns)
        strayed = trial.parameters - typical.parameters
        # Gains could all grow as the ground motions shrink, so their mean is held.
        prior = (strayed / spread).square().sum() / 2 + 1e5 * strayed[:, 0].mean() ** 2
        return inversion.cost(trial, unknowns[: len(ground)]) + prior

    best = minimise(cost, torch.cat([ground, torch.zeros(chains.parameters.numel())]), iterations)
    return moved(best), inversion.spectra(best[: len(ground)])
