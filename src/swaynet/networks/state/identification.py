"""Identifies the linear modes of a structure, one at a time, for as long as validation gains."""

import math

import torch

from swaynet.networks.state.gauss_newton import Fit, descend, features_of
from swaynet.networks.state.misfits import Misfit
from swaynet.networks.state.system import System

_EXACT = 1e-11  # an error that more modes could not improve on
_GAIN = 0.98  # a further mode must bring the validation error down to this share
_PATIENCE = 3  # further modes that may fail to
_STEPS = 30
_SETTLED = 3e-3  # the share of the cost that a last step removes


def identify(
    train: Misfit, val: Misfit, inputs: int, most_modes: int, slack: float = 1.0
) -> tuple[Fit, float]:
    """The fewest modes within `slack` times the best validation error, and their error."""
    candidates = _candidates(max(map(len, train.inputs)), inputs)
    responses = features_of(candidates, train)[:, : 2 * len(candidates.gain)]
    system = _chosen(candidates, [])
    fits: list[tuple[Fit, float]] = []
    best, least = 0, math.inf
    for count in range(most_modes):
        chosen = train.best_addition(features_of(system, train), responses.unflatten(1, (2, -1)))
        parts = zip(system[:3], _chosen(candidates, [chosen])[:3], strict=True)
        system = System.linear(*map(torch.cat, parts))
        *_, fit = descend(system, train, _STEPS, _SETTLED)
        system, error = fit.system, fit.error(val)
        fits.append((fit, error))
        if error < _GAIN * least:
            best, least = count, error
        if least < _EXACT or count - best >= _PATIENCE:
            break
    return next((pair for pair in fits if pair[1] <= slack * least), fits[0])


def _candidates(steps: int, inputs: int) -> System:
    """Modes from one cycle per record to near the Nyquist frequency, each on a single input."""
    log_angle, log_damping, source = torch.cartesian_prod(
        torch.linspace(math.log(2 * math.pi / steps), math.log(2.5), 48, dtype=torch.float64),
        torch.tensor([0.05, 0.4], dtype=torch.float64).log(),
        torch.arange(inputs, dtype=torch.float64),
    ).T
    gain = log_angle.new_zeros(len(source), 2, inputs)
    gain[:, 0] = torch.eye(inputs)[source.long()]
    return System.linear(log_angle, log_damping, gain)


def _chosen(system: System, modes: list[int]) -> System:
    return System.linear(system.log_angle[modes], system.log_damping[modes], system.gain[modes])
