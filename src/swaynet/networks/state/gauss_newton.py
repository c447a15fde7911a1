"""Levenberg-Marquardt steps on the state-space network's dynamics."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from swaynet.networks.state.kernel import in_threads, run
from swaynet.networks.state.misfits import Misfit, Solution
from swaynet.networks.state.system import Names, System
from swaynet.networks.state.tangent import Seeds, sensitivities
from swaynet.records.event import Array

_FIRST_DAMPING = 1e-2
_TRIALS = 10  # ever shorter steps, before a minimum is taken as reached
_FIRM = 30.0  # the pull on the compliances, in penalties
_RIDGE = 0.1  # on the read-out of elements and hidden units, as a share of the penalty


class Fit(NamedTuple):
    """Dynamics, and the read-out (outputs, signals + input columns) that goes with them."""

    system: System
    readout: Tensor

    def error(self, misfit: Misfit) -> float:
        return misfit.error(features_of(self.system, misfit), self.readout)


def _driving(system: System, inputs: Array) -> Array:
    """The leading input columns, which drive the modes. All columns reach the read-out."""
    return np.ascontiguousarray(inputs[:, : system.gain.shape[2]])


def features_of(system: System, misfit: Misfit) -> Tensor:
    """The signals and the input columns on the misfit's rows."""
    weights = system.weights().arrays()

    def features(inputs: Array, steps: np.ndarray) -> Array:
        return np.hstack([run(weights, _driving(system, inputs)).signals[steps], inputs[steps]])

    return torch.from_numpy(np.vstack(in_threads(features, misfit.inputs, misfit.steps)))


def ridge_of(system: System, features: Tensor, penalty: float) -> Tensor:
    """Each feature's ridge. Modes and inputs have none, so a linear fit can be exact."""
    ridge = features.new_zeros(features.shape[1])
    ridge[2 * len(system.gain) :][: len(system.drive) + len(system.mixing)] = _RIDGE * penalty
    return ridge


def jacobian_of(fit: Fit, names: Names, misfit: Misfit, elements: int) -> Tensor:
    """∂outputs / ∂parameters at a fixed read-out: (rows, outputs, parameters), in float32.

    Elements after the first `elements` must have neither softening nor read-out.
    """

    def flat_weights(vector: Tensor) -> Tensor:
        return torch.cat([part.flatten() for part in fit.system.assign(names, vector).weights()])

    seeds = Seeds.of(torch.func.jacrev(flat_weights)(fit.system.flatten(names)).numpy())
    weights = fit.system.weights().arrays()
    readout = fit.readout[:, : -misfit.inputs[0].shape[1]].float()
    counts = [len(steps) for steps in misfit.steps]
    jacobian = torch.empty(sum(counts), len(readout), seeds.parameters, dtype=torch.float32)

    def fill(rows: Tensor, inputs: Array, steps: np.ndarray) -> None:
        by_signal = sensitivities(weights, seeds, _driving(fit.system, inputs), steps, elements)
        torch.bmm(readout.expand(len(rows), -1, -1), torch.from_numpy(by_signal), out=rows)

    in_threads(fill, jacobian.split(counts), misfit.inputs, misfit.steps)
    return jacobian


def _prior(system: System, penalty: float) -> tuple[Tensor, Tensor]:
    """Where each parameter is held, and how firmly.

    The compliances stay near their first estimate: while some elements are still missing, they
    would otherwise be bent to stand in for those.
    """
    ones = System(*map(torch.ones_like, system))
    firmness = ones._replace(compliance=_FIRM * ones.compliance)
    anchor = system._replace(compliance=0 * system.compliance)
    names = system.dynamic_names
    return anchor.flatten(names), penalty * firmness.flatten(names)


def descend(
    system: System, misfit: Misfit, steps: int, settled: float = 0.0, penalty: float = 0.0
) -> Iterator[Fit]:
    """The fit of `system`, and then a better one after each of at most `steps`.

    It ends sooner when two steps running each remove less than the share `settled` of the cost.
    That cost is about 1, plus `penalty` times the parameters' squared distance from `system`.
    """
    names = system.dynamic_names
    vector = system.flatten(names)
    anchor, pull = _prior(system, penalty)
    low, high = system.bounds(names)
    features = features_of(system, misfit)
    ridge = ridge_of(system, features, penalty)
    solution, damping = misfit.solve(features, ridge), _FIRST_DAMPING

    def cost(solution: Solution, vector: Tensor) -> float:
        return solution.cost + float(pull @ (vector - anchor) ** 2)

    yield Fit(system, solution.readout)
    gained_before = math.inf
    for _ in range(steps):
        misfit.reweight(features, solution.readout)
        solution = misfit.solve(features, ridge)
        before = cost(solution, vector)
        hessian, downhill = misfit.curvature(
            features,
            ridge,
            solution.residual,
            jacobian_of(Fit(system, solution.readout), names, misfit, len(system.drive)),
        )
        downhill -= pull * (vector - anchor)
        free = torch.where(downhill < 0, vector > low, vector < high)
        hessian, downhill = hessian * free * free[:, None], downhill * free
        hessian.diagonal().add_(pull)
        for _ in range(_TRIALS):
            step = torch.linalg.solve_ex(hessian + damping * torch.eye(len(vector)), downhill)[0]
            moved = (vector + step.nan_to_num(0, 0, 0)).clamp(low, high)
            system = system.assign(names, moved)
            features = features_of(system, misfit)
            solution = misfit.solve(features, ridge)
            if (gained := before - cost(solution, moved)) > 0:
                break
            damping *= 4
        else:
            return
        step, vector = moved - vector, moved
        promised = max(float(step @ (2 * downhill - hessian @ step)), gained)
        damping *= max(0.2, 1 - (2 * gained / promised - 1) ** 3)
        yield Fit(system, solution.readout)
        if max(gained, gained_before) < settled * before:
            return
        gained_before = gained
