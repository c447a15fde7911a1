"""The state-space network's time loop and its adjoint, compiled, behind an autograd function.

At each step the signals are [q, v, slip, hidden]: every mode's displacement q and scaled velocity
v = q̇/ω, every hysteretic element's slip, and every hidden unit's output.

    slip   = the slip so far, plus what `slip_step` adds as the deformation drive · q changes
    hidden = activation(mixing · [q, v, slip], skew)
    [q, v] at the next step = step · [q, v + kick · [slip, hidden], input, next input]

Modes decay, and slips and hidden units are bounded, so a bounded input has a bounded response.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numba import njit
from torch import Tensor

from swaynet.records.event import Array

SLIP_LIMIT = 200.0
"""The largest slip, in yield deformations."""
_REACH = 4.0  # a hidden unit is nearly a polynomial well inside this, and saturates beyond it
_NEGLIGIBLE = 1e-100  # a mode that has decayed to this stops, before denormals slow it

T = TypeVar("T")
compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


class Weights(NamedTuple):
    """The weights of the time loop, all tensors or all float64 arrays."""

    step: Any  # (modes, 2, 2 + 2 × inputs)
    drive: Any  # (elements, modes)
    onset: Any  # (elements, 3)
    mixing: Any  # (hidden, 2 × modes + elements)
    skew: Any  # (hidden,)
    kick: Any  # (modes, elements + hidden)

    def arrays(self) -> "Weights":
        return Weights(*map(_array, self))


def _array(tensor: Tensor) -> Array:
    return tensor.detach().to("cpu", torch.float64).contiguous().numpy()


def in_threads(work: Callable[..., T], *jobs: Iterable[Any]) -> list[T]:
    """`map`, on as many threads as torch uses."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, *jobs))


@compiled
def slip_step(elastic: float, change: float, onset: float) -> tuple[float, float, float, float]:
    """The slip that a `change` of deformation adds, and its derivative by each argument.

    `elastic` is the deformation less the slip, in yield deformations. In the direction of loading
    it follows the deformation up to `onset`, and from there saturates at 1 along a tanh curve.
    """
    sign = 1.0 if change >= 0 else -1.0
    excess, travel, width = sign * elastic - onset, sign * change, 1 - onset
    if excess + travel <= 0:
        return 0.0, 0.0, 0.0, 0.0
    start, advance = max(excess, 0.0) / width, (travel + min(excess, 0.0)) / width
    rest = 1 / (1 + advance * (1 + advance * (1 + advance * 2 / 3)))  # 1 − tanh(advance)
    added, divisor = 1 - rest, 1 / (1 + start * (1 - rest))
    slip = width * (start + advance - (start + added) * divisor)
    by_travel = 1 - (1 - start**2) * (divisor * rest) ** 2 * (1 + 2 * advance * (1 + advance))
    by_excess = 1 - (1 - added**2) * divisor**2 if excess > 0 else by_travel
    by_onset = (excess * by_excess + travel * by_travel - slip) / width - by_excess
    return sign * slip, by_excess, by_travel, sign * by_onset


@compiled
def activation(total: float, skew: float) -> tuple[float, float, float]:
    """m²(m + skew) with m = total / √(1 + (total / 4)²), and its derivative by each argument.

    It is bounded, and flat at zero, so that weak shaking leaves the modes as they are.
    """
    scale = 1 / math.sqrt(1 + (total / _REACH) ** 2)
    m = total * scale
    return m * m * (m + skew), m * (3 * m + 2 * skew) * scale**3, m * m


@compiled
def dot(matrix: Array, row: int, signals: Array, t: int, first: int) -> float:
    """A row of `matrix` times the signals of step `t` from column `first` on."""
    total = 0.0
    for k in range(np.uint64(matrix.shape[1])):
        total += matrix[row, k] * signals[t, np.uint64(first) + k]
    return total


@compiled
def onset_after(peak: float, onset: Array, j: int) -> tuple[float, float, float, float]:
    """Element j's onset once it has slipped by `peak`, and its derivative by `peak`, the worn
    onset and the rate. `onset[j]` is the fresh onset, the worn one, and the rate of wear."""
    fresh, span = 1 / (1 + onset[j, 2] * peak), onset[j, 1] - onset[j, 0]
    slope = span * fresh * fresh
    return onset[j, 1] - span * fresh, slope * onset[j, 2], 1 - fresh, slope * peak


@compiled
def slip_at(
    weights: Weights, signals: Array, t: int, j: int, onset: float
) -> tuple[float, float, float, float]:
    """The derivatives of element j's slip at step t: by its slip and its deformation a step
    earlier, by its deformation now, and by its onset."""
    column = 2 * len(weights.step) + j
    if abs(signals[t, column]) == SLIP_LIMIT:
        return 0.0, 0.0, 0.0, 0.0
    before = dot(weights.drive, j, signals, t - 1, 0)
    change = dot(weights.drive, j, signals, t, 0) - before
    parts = slip_step(before - signals[t - 1, column], change, onset)
    return 1 - parts[1], parts[1] - parts[2], parts[2], parts[3]


@compiled
def _run(weights: Weights, inputs: Array, signals: Array) -> None:
    step, drive, onset, mixing, skew, kick = weights
    deformation, peak, onset_now = np.zeros(len(drive)), np.zeros(len(drive)), onset[:, 0].copy()
    modes, width = len(step), inputs.shape[1]
    slips, hidden = 2 * modes, 2 * modes + len(drive)
    for t in range(1, len(inputs)):
        for i in range(modes):
            q = signals[t - 1, i]
            v = signals[t - 1, modes + i] + dot(kick, i, signals, t - 1, slips)
            for row in range(2):
                total = step[i, row, 0] * q + step[i, row, 1] * v
                for k in range(width):
                    total += step[i, row, 2 + k] * inputs[t - 1, k]
                    total += step[i, row, 2 + width + k] * inputs[t, k]
                signals[t, row * modes + i] = 0.0 if abs(total) < _NEGLIGIBLE else total
        for j in range(len(drive)):
            now, slip = dot(drive, j, signals, t, 0), signals[t - 1, slips + j]
            slip += slip_step(deformation[j] - slip, now - deformation[j], onset_now[j])[0]
            slip = min(max(slip, -SLIP_LIMIT), SLIP_LIMIT)
            signals[t, slips + j], deformation[j] = slip, now
            if abs(slip) > peak[j]:
                peak[j] = abs(slip)
                onset_now[j] = onset_after(peak[j], onset, j)[0]
        for j in range(len(mixing)):
            signals[t, hidden + j] = activation(dot(mixing, j, signals, t, 0), skew[j])[0]


def run(weights: Weights, inputs: Array) -> Array:
    """The signals, (steps, 2 × modes + elements + hidden), of one event that starts at rest."""
    signals = np.zeros((len(inputs), 2 * len(weights.step) + weights.kick.shape[1]))
    _run(weights, inputs, signals)
    return signals


@compiled
def _pull(
    matrix: Array,
    by_matrix: Array,
    row: int,
    signals: Array,
    by_signals: Array,
    t: int,
    first: int,
    by_total: float,
) -> None:
    """The adjoint of `dot`."""
    for k in range(matrix.shape[1]):
        by_matrix[row, k] += by_total * signals[t, first + k]
        by_signals[t, first + k] += by_total * matrix[row, k]


@compiled
def _run_back(
    weights: Weights, inputs: Array, signals: Array, by: Weights, by_inputs: Array, adjoint: Array
) -> None:
    """Add the gradients to `by` and `by_inputs`. `adjoint` comes in as that by `signals`."""
    step, drive, onset, mixing, skew, kick = weights
    modes, width = len(step), inputs.shape[1]
    slips, hidden = 2 * modes, 2 * modes + len(drive)
    peak_step = np.zeros((len(inputs), len(drive)), np.intp)  # of the largest slip so far
    for t in range(1, len(inputs)):
        for j in range(len(drive)):
            last = peak_step[t - 1, j]
            larger = abs(signals[t, slips + j]) > abs(signals[last, slips + j])
            peak_step[t, j] = t if larger else last
    for t in range(len(inputs) - 1, 0, -1):
        for j in range(len(mixing)):
            _, by_total, by_skew = activation(dot(mixing, j, signals, t, 0), skew[j])
            by.skew[j] += adjoint[t, hidden + j] * by_skew
            _pull(mixing, by.mixing, j, signals, adjoint, t, 0, adjoint[t, hidden + j] * by_total)
        for j in range(len(drive)):
            peak = signals[peak_step[t - 1, j], slips + j]
            onset_now, by_peak, by_worn, by_rate = onset_after(abs(peak), onset, j)
            by_slip, by_before, by_now, by_onset = slip_at(weights, signals, t, j, onset_now)
            pulled = adjoint[t, slips + j]
            adjoint[t - 1, slips + j] += pulled * by_slip
            if by_now != 0:
                by_onset *= pulled
                by.onset[j, 0] += by_onset * (1 - by_worn)
                by.onset[j, 1] += by_onset * by_worn
                by.onset[j, 2] += by_onset * by_rate
                adjoint[peak_step[t - 1, j], slips + j] += by_onset * by_peak * np.sign(peak)
                _pull(drive, by.drive, j, signals, adjoint, t, 0, pulled * by_now)
                _pull(drive, by.drive, j, signals, adjoint, t - 1, 0, pulled * by_before)
        for i in range(modes):
            v = signals[t - 1, modes + i] + dot(kick, i, signals, t - 1, slips)
            by_v = 0.0
            for row in range(2):
                pulled = adjoint[t, row * modes + i]
                by.step[i, row, 0] += pulled * signals[t - 1, i]
                by.step[i, row, 1] += pulled * v
                adjoint[t - 1, i] += pulled * step[i, row, 0]
                by_v += pulled * step[i, row, 1]
                for k in range(2 * width):
                    by.step[i, row, 2 + k] += pulled * inputs[t - 1 + k // width, k % width]
                    by_inputs[t - 1 + k // width, k % width] += pulled * step[i, row, 2 + k]
            adjoint[t - 1, modes + i] += by_v
            _pull(kick, by.kick, i, signals, adjoint, t - 1, slips, by_v)


class _TimeLoop(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, *tensors: Tensor) -> Tensor:
        weights = Weights(*tensors).arrays()
        events = in_threads(lambda event: run(weights, event), _array(inputs))
        signals = torch.from_numpy(np.stack(events)).to(inputs)
        context.save_for_backward(inputs, signals, *tensors)
        return signals

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, by_signals: Tensor) -> tuple[Tensor, ...]:
        inputs, signals, *tensors = context.saved_tensors
        weights = Weights(*tensors).arrays()

        def gradients(event: Array, history: Array, adjoint: Array) -> tuple[Array, ...]:
            by, by_event = Weights(*map(np.zeros_like, weights)), np.zeros_like(event)
            _run_back(weights, event, history, by, by_event, adjoint.copy())
            return by_event, *by

        events = in_threads(gradients, *map(_array, (inputs, signals, by_signals)))
        by_inputs, *by_weights = (
            torch.from_numpy(np.stack(part)).to(inputs) for part in zip(*events, strict=True)
        )
        return by_inputs, *(part.sum(0) for part in by_weights)


def signals_of(weights: Weights, inputs: Tensor) -> Tensor:
    """The differentiable signals, (events, steps, ·), for inputs of shape (events, steps, inputs).

    The loop runs on the CPU, wherever the tensors are.
    """
    return _TimeLoop.apply(inputs, *weights)
