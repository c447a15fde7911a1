"""The response baseline: a causal linear filter fitted by least squares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg

from swaynet.records.event import Array

LONGEST = 16384
"""The most taps that a filter may have."""
UNKNOWNS = 1400
"""About how many coefficients each output has, over all inputs."""
ROWS = 30_000
"""The most time steps that enter a fit. Larger data sets are thinned evenly."""
RIDGES = 10.0 ** np.array([-12, -10, -8, -6.5, -5, -4, -3, -2, -1, 0])


@dataclass(frozen=True, eq=False)
class LinearFilter:
    """output[t] = Σ input[t − lag] @ taps[lag], with `taps` of shape (lags, inputs, outputs)."""

    taps: Array

    @classmethod
    def fit(
        cls,
        train_inputs: Sequence[Array],
        train_targets: Sequence[Array],
        val_inputs: Sequence[Array],
        val_targets: Sequence[Array],
    ) -> "LinearFilter":
        """Fit events of shape (steps, channels) that start at rest. Targets may hold NaN.

        Weak and strong events count alike. Each output takes the length and the ridge penalty
        that do best on the validation events.
        """
        inputs, outputs = train_inputs[0].shape[1], train_targets[0].shape[1]
        basis = _Basis.spanning(min(max(map(len, train_inputs)), LONGEST), inputs)
        train = _Regression(basis, train_inputs, train_targets, ROWS)
        val = _Regression(basis, val_inputs, val_targets, ROWS // 3)
        gaps = np.packbits(np.vstack([train.lost, val.lost]), axis=0)
        groups: dict[bytes, list[int]] = {}
        for output in range(outputs):
            groups.setdefault(gaps[:, output].tobytes(), []).append(output)
        coefficients = np.zeros((len(basis.lags) * inputs, outputs))
        for group in groups.values():
            fitted = train.normal_equations(group)
            held_out = fitted if val.lost[:, group].all() else val.normal_equations(group)
            coefficients[:, group] = _best_solution(*fitted, *held_out, inputs)
        return cls(basis.taps(coefficients.reshape(-1, inputs, outputs)))

    def predict(self, inputs: Array) -> Array:
        """The outputs, (steps, outputs), for inputs of shape (steps, inputs)."""
        taps = self.taps[: len(inputs)]
        size = fft.next_fast_len(len(inputs) + len(taps), real=True)
        spectra = fft.rfft(inputs, size, axis=0), fft.rfft(taps, size, axis=0)
        return fft.irfft(np.einsum("fi,fio->fo", *spectra), size, axis=0)[: len(inputs)]


@dataclass(frozen=True, eq=False)
class _Basis:
    """Single taps at short lags, then cubic B-splines whose spacing doubles with every octave.

    Only slow modes ring for long, so a thousand coefficients can describe minutes of response.
    Function k is `shapes[levels[k]]`, delayed by `lags[k]`; lags ascend.
    """

    shapes: list[Array]
    levels: np.ndarray
    lags: np.ndarray

    @classmethod
    def spanning(cls, length: int, inputs: int) -> "_Basis":
        per_octave = max(UNKNOWNS // (8 * inputs), 8)
        shapes: list[Array] = []
        functions: list[tuple[int, int]] = []
        start, spacing = 0, 1
        while start < length:
            box = np.ones(spacing)
            spline = np.convolve(np.convolve(box, box), np.convolve(box, box))
            end = 2 * per_octave * spacing
            # Three more functions overlap the next octave, so that the join can be smooth.
            lags = range(start, min(end + 3 * spacing, length), spacing)
            functions += [(lag, len(shapes)) for lag in lags]
            shapes.append(spline / np.linalg.norm(spline))
            start, spacing = end, 2 * spacing
        ordered = np.array(sorted(functions))
        return cls(shapes, ordered[:, 1], ordered[:, 0])

    def regressors(self, inputs: Array, steps: np.ndarray) -> Array:
        """Each function's response to each input at `steps`: (steps, functions × inputs)."""
        lead = self.lags[-1]
        filtered = np.zeros((len(self.shapes), lead + len(inputs), inputs.shape[1]))
        for level, shape in enumerate(self.shapes):
            for column, signal in enumerate(inputs.T):
                filtered[level, lead:, column] = np.convolve(signal, shape)[: len(inputs)]
        places = steps[:, None] + (self.levels * filtered.shape[1] + lead - self.lags)
        picked = filtered.reshape(-1, inputs.shape[1]).take(places, axis=0)
        return picked.reshape(len(steps), len(self.lags) * inputs.shape[1])

    def taps(self, coefficients: Array) -> Array:
        """The impulse response that (functions, inputs, outputs) coefficients describe."""
        taps = np.zeros((self.lags[-1] + len(self.shapes[-1]), *coefficients.shape[1:]))
        for lag, level, coefficient in zip(self.lags, self.levels, coefficients, strict=True):
            shape = self.shapes[level]
            taps[lag : lag + len(shape)] += shape[:, None, None] * coefficient
        return taps[: np.flatnonzero(taps.any(axis=(1, 2))).max(initial=0) + 1]


class _Regression:
    """The rows of the least-squares problem, with each event divided by its input's norm."""

    def __init__(
        self, basis: _Basis, inputs: Sequence[Array], targets: Sequence[Array], rows: int
    ) -> None:
        stride = -(-sum(map(len, inputs)) // rows)
        picks = [np.arange(index % stride, len(each), stride) for index, each in enumerate(inputs)]
        self.design = np.empty((sum(map(len, picks)), len(basis.lags) * inputs[0].shape[1]))
        self.targets = np.empty((len(self.design), targets[0].shape[1]))
        start = 0
        for signal, target, steps in zip(inputs, targets, picks, strict=True):
            norm = np.linalg.norm(signal) or 1.0
            self.design[start : start + len(steps)] = basis.regressors(signal / norm, steps)
            self.targets[start : start + len(steps)] = target[steps] / norm
            start += len(steps)
        self.lost = np.isnan(self.targets)
        self.gram = self.design.T @ self.design

    def normal_equations(self, outputs: list[int]) -> tuple[Array, Array]:
        """XᵀX and Xᵀy over the known samples of outputs that have the same gaps."""
        lost = self.lost[:, outputs[0]]
        if lost.mean() < 0.5:
            rows = self.design[lost]
            gram = self.gram - rows.T @ rows
        else:
            rows = self.design[~lost]
            gram = rows.T @ rows
        return gram, self.design.T @ np.nan_to_num(self.targets[:, outputs])


def _best_solution(
    gram: Array, moments: Array, val_gram: Array, val_moments: Array, inputs: int
) -> Array:
    """Each output's coefficients for the length and ridge with the least validation error."""
    best = np.zeros_like(moments)
    least = np.zeros(moments.shape[1])  # squared error, less that of predicting zero
    power = gram.diagonal()[:inputs].mean()
    if power <= 0:
        return best
    sizes = inputs * np.unique(np.geomspace(1, len(gram) // inputs, 20).round().astype(int))
    for ridge in RIDGES:
        try:
            factor = linalg.cholesky(gram + ridge * power * np.eye(len(gram)), lower=True)
        except linalg.LinAlgError:
            continue  # rounding outweighs so small a ridge
        # The factor of a shorter filter is a leading block of the longest one's.
        projected = linalg.solve_triangular(factor, moments, lower=True)
        for size in sizes:
            trial = linalg.solve_triangular(
                factor[:size, :size], projected[:size], lower=True, trans="T", check_finite=False
            )
            error = np.sum(trial * (val_gram[:size, :size] @ trial - 2 * val_moments[:size]), 0)
            better = error < least
            least[better] = error[better]
            best[:, better] = 0
            best[:size, better] = trial[:, better]
    return best
