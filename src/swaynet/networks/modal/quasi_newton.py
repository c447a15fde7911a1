"""Limited-memory BFGS. Importing `torch.optim` or `scipy.optimize` would take longer than a run."""

from collections import deque
from collections.abc import Callable

import torch
from torch import Tensor

MEMORY = 12
ENOUGH = 0.5


def minimise(cost: Callable[[Tensor], Tensor], start: Tensor, iterations: int) -> Tensor:
    """The vector that lowers `cost`, whose Hessian should be scaled to about the identity.

    It stops when ten iterations together gain less than `ENOUGH`.
    """

    def evaluate(at: Tensor) -> tuple[float, Tensor]:
        with torch.enable_grad():
            at = at.clone().requires_grad_()
            value = cost(at)
            return float(value.detach()), torch.autograd.grad(value, at)[0]

    point, (value, slope) = start, evaluate(start)
    memory: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=MEMORY)
    recent = deque([value], maxlen=11)
    for _ in range(iterations):
        step = -_times_inverse_hessian(slope, memory)
        for _ in range(12):
            new_value, new_slope = evaluate(point + step)
            if new_value <= value + 1e-4 * float(slope @ step):
                break
            step = step / 3
        else:
            break
        curvature = float(step @ (new_slope - slope))
        if curvature > 0:
            memory.append((step, new_slope - slope, curvature))
        point, value, slope = point + step, new_value, new_slope
        recent.append(value)
        if len(recent) == recent.maxlen and recent[0] - value < ENOUGH:
            break
    return point


def _times_inverse_hessian(vector: Tensor, memory: deque[tuple[Tensor, Tensor, float]]) -> Tensor:
    if not memory:
        return vector / 4
    vector, weights = vector.clone(), []
    for step, change, curvature in reversed(memory):
        weights.append(float(step @ vector) / curvature)
        vector.sub_(change, alpha=weights[-1])
    vector *= memory[-1][2] / float(memory[-1][1].square().sum())
    for (step, change, curvature), weight in zip(memory, reversed(weights), strict=True):
        vector.add_(step, alpha=weight - float(change @ vector) / curvature)
    return vector
