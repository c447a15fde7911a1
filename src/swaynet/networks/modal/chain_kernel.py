"""Chains of masses on yielding springs, stepped side by side, with the adjoint for gradients.

Time is in steps, and the scheme is central differences. With w the change of a story's drift d,

    z     follows w / yield_drift up to `onset`, and from there saturates at ±1 along a tanh curve
    shear = elastic · d + strength · z + dashpot · w
    v⁺    = v + (shear above − shear below) / mass − drag · v − ground acceleration

Every story of every chain lies in one flat float32 row, so the inner loops use the vector units.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

Floats = NDArray[np.float32]

PROPERTIES = ("elastic", "strength", "dashpot", "per_yield_drift", "onset", "per_mass", "drag")
_ZERO, _ONE = np.float32(0), np.float32(1)
_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath=True)


@njit(inline="always", error_model="numpy", fastmath=True)
def _hysteresis(z: Any, change: Any, onset: Any) -> tuple[Any, Any, Any, Any]:
    """z after a `change` of drift in yield drifts, and its derivative by each argument."""
    sign = _ONE if change >= _ZERO else -_ONE
    width = _ONE - onset
    excess = sign * z - onset
    start, trial = max(excess, _ZERO) / width, max(excess + abs(change), _ZERO) / width
    divisor = _ONE / (_ONE + start * (trial - start))
    end = min(trial * divisor, _ONE)
    slope = divisor * divisor if end < _ONE else _ZERO
    by_trial = _ONE - slope * (_ONE - start * start)
    by_start = slope * trial * (trial - start - start) if excess > _ZERO else _ZERO
    by_width = trial - end - by_trial * trial - by_start * start
    by_onset = sign * (by_trial + by_start + by_width)
    after = z + change - sign * width * (trial - end)
    return after, _ONE - by_trial - by_start, _ONE - by_trial, by_onset


@_compiled
def _advance(properties: Floats, ground: Floats, history: Floats, roof: Floats) -> None:
    """`history` (steps + 1, 3, lanes + stories × lanes) holds v, d and z after a row of ground."""
    lanes, size = np.uint64(ground.shape[1]), np.uint64(properties.shape[1])
    elastic, strength, dashpot, per_yield = (
        properties[0],
        properties[1],
        properties[2],
        properties[3],
    )
    onset, per_mass, drag = properties[4], properties[5], properties[6]
    shear, shaking = np.zeros(size + lanes, np.float32), np.zeros(size, np.float32)
    for t in range(len(ground)):
        v, d, z = history[t, 0], history[t, 1], history[t, 2]
        next_v, next_d, next_z = history[t + 1, 0], history[t + 1, 1], history[t + 1, 2]
        for i in range(size):
            next_d[i] = d[i] + v[i + lanes] - v[i]
        for i in range(size):
            next_z[i] = _hysteresis(z[i], (v[i + lanes] - v[i]) * per_yield[i], onset[i])[0]
        for i in range(size):
            change = v[i + lanes] - v[i]
            shear[i] = elastic[i] * next_d[i] + strength[i] * next_z[i] + dashpot[i] * change
        for story in range(size // lanes):
            for lane in range(lanes):
                shaking[story * lanes + lane] = ground[t, lane]
                roof[t, lane] += next_d[story * lanes + lane]
        for i in range(size):
            push = per_mass[i] * (shear[i + lanes] - shear[i]) - shaking[i]
            next_v[i + lanes] = v[i + lanes] * (_ONE - drag[i]) + push


@_compiled
def _retreat(
    properties: Floats, history: Floats, by_roof: Floats, by_properties: Floats, by_ground: Floats
) -> None:
    """The adjoint of `_advance`: adds to `by_properties` and `by_ground`."""
    lanes, size = np.uint64(by_roof.shape[1]), np.uint64(properties.shape[1])
    elastic, strength, dashpot, per_yield = (
        properties[0],
        properties[1],
        properties[2],
        properties[3],
    )
    onset, per_mass, drag = properties[4], properties[5], properties[6]
    work = np.zeros((10, size + lanes), np.float32)
    by_v, by_d, by_z, by_shear, by_change = work[0], work[1], work[2], work[3], work[4]
    shear, pulled, keep, follow, shift = work[5], work[6], work[7], work[8], work[9]
    for t in range(len(by_roof) - 1, -1, -1):
        v, z, next_d, next_z = history[t, 0], history[t, 2], history[t + 1, 1], history[t + 1, 2]
        for story in range(size // lanes):
            for lane in range(lanes):
                by_ground[t, lane] -= by_v[story * lanes + lane]
                by_d[story * lanes + lane] += by_roof[t, lane]
        for i in range(size):
            change = v[i + lanes] - v[i]
            shear[i] = elastic[i] * next_d[i] + strength[i] * next_z[i] + dashpot[i] * change
        for i in range(size):
            pulled[i + lanes] = by_v[i] * per_mass[i]
        for i in range(size):
            by_shear[i] = pulled[i] - pulled[i + lanes]
        for i in range(size):
            change = (v[i + lanes] - v[i]) * per_yield[i]
            _, keep[i], follow[i], shift[i] = _hysteresis(z[i], change, onset[i])
        for i in range(size):
            by_d[i] += by_shear[i] * elastic[i]
            by_z[i] += by_shear[i] * strength[i]
        for i in range(size):
            by_change[i] = by_shear[i] * dashpot[i] + by_d[i] + by_z[i] * follow[i] * per_yield[i]
        for i in range(size):
            by_properties[0, i] += by_shear[i] * next_d[i]
        for i in range(size):
            by_properties[1, i] += by_shear[i] * next_z[i]
        for i in range(size):
            by_properties[2, i] += by_shear[i] * (v[i + lanes] - v[i])
        for i in range(size):
            by_properties[3, i] += by_z[i] * follow[i] * (v[i + lanes] - v[i])
        for i in range(size):
            by_properties[4, i] += by_z[i] * shift[i]
        for i in range(size):
            by_properties[5, i] += by_v[i] * (shear[i + lanes] - shear[i])
        for i in range(size):
            by_properties[6, i] -= by_v[i] * v[i + lanes]
        for i in range(size):
            by_z[i] *= keep[i]
            by_v[i] = by_v[i] * (_ONE - drag[i]) + by_change[i] - by_change[i + lanes]


def _floats(tensor: Tensor) -> Floats:
    return tensor.detach().to("cpu", torch.float32).contiguous().numpy()


class _Chains(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, properties: Tensor, ground: Tensor) -> Tensor:
        flat, shaking = _floats(properties.flatten(1)), _floats(ground)
        steps, lanes = shaking.shape
        history = np.zeros((steps + 1, 3, flat.shape[1] + lanes), np.float32)
        roof = np.zeros_like(shaking)
        _advance(flat, shaking, history, roof)
        context.arrays, context.shape = (flat, history), properties.shape
        return torch.from_numpy(roof).to(ground)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, by_roof: Tensor) -> tuple[Tensor, Tensor]:
        flat, history = context.arrays
        by_properties, by_ground = np.zeros_like(flat), np.zeros(by_roof.shape, np.float32)
        _retreat(flat, history, _floats(by_roof), by_properties, by_ground)
        return (
            torch.from_numpy(by_properties).view(context.shape).to(by_roof),
            torch.from_numpy(by_ground).to(by_roof),
        )


def roof_displacement(properties: Tensor, ground: Tensor) -> Tensor:
    """The top of each chain relative to its base, (steps, chains), from rest.

    `properties` is (len(PROPERTIES), stories, chains), from the bottom up, and `ground` is the base
    acceleration, (steps, chains). The loop runs on the CPU, wherever the tensors are.
    """
    return _Chains.apply(properties, ground)
