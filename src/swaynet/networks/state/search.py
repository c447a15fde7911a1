"""The search for a nonlinear model that validates better than the linear one.

It starts from the modes of the weak opening of each record, where the structure is still elastic.
It then follows the records to ever larger responses, so that each fit starts close to its answer.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from swaynet.networks.state.elements import in_energy_units, with_more_elements
from swaynet.networks.state.gauss_newton import Fit, descend, features_of
from swaynet.networks.state.histories import Histories
from swaynet.networks.state.identification import identify
from swaynet.networks.state.misfits import DataMisfit, Misfit
from swaynet.networks.state.system import System

LINEAR_STEPS = 50_000
"""How many time steps identify the modes."""
_RUNG_STEPS, _WHOLE_STEPS = 120_000, 400_000  # and how many the nonlinear stages run through
_WEAK = (0.1, 0.25)  # the opening of a record, as a share of the median peak; attempts alternate
_RUNG = 1.35  # the ratio between the responses of two stages
_CLOSE = 5e-3  # an error that needs no more elements
_PENALTY = 1e-3
_GAIN = 0.97  # a richer model must bring the validation error down to this share
_STRESS, _RUNAWAY = 3.0, 5.0
V = [0]


@dataclass(frozen=True)
class Search:
    """`gauges` and `order` are those of `in_energy_units`. The counts are upper limits."""

    train: Histories
    val: Histories
    gauges: Tensor
    order: int
    modes: int
    elements: int
    hidden: int

    @cached_property
    def _whole(self) -> DataMisfit:
        return self.train.misfit(_WHOLE_STEPS)

    @cached_property
    def _held_out(self) -> DataMisfit:
        return self.val.misfit(_WHOLE_STEPS)

    def improve(self, linear: Fit, attempts: int) -> Iterator[tuple[Fit, float]]:
        """The best fit so far and its validation error, after each stage of each attempt."""
        best, least = linear, linear.error(self._held_out)
        for attempt in range(attempts):
            for fit, error in self._attempt(linear, attempt):
                richer = best is linear or len(fit.system.mixing) > len(best.system.mixing)
                if V[0]:
                    print(
                        attempt,
                        "M",
                        len(fit.system.gain),
                        "H",
                        len(fit.system.drive),
                        "S",
                        len(fit.system.mixing),
                        f"train {fit.error(self._whole):.4f} val {error:.4f}",
                        self._withstands(fit),
                        flush=True,
                    )
                if error < (_GAIN if richer else 1) * least and self._withstands(fit):
                    best, least = fit, error
                yield best, least
                if least < _CLOSE / 5:
                    return
            if least < _CLOSE or (best is linear and attempt):
                return

    def _attempt(self, linear: Fit, attempt: int) -> Iterator[tuple[Fit, float]]:
        level = _WEAK[attempt % len(_WEAK)] * self.train.peak(0.5)
        elastic, places = in_energy_units(
            self._elastic(linear, level), self.gauges, self.order, self._whole
        )
        if self.elements:
            system = self._climb(elastic, level, places)
            for _ in range(4):
                system = with_more_elements(system, places, self._whole, _PENALTY, self.elements)
                fit, error = self._settle(system, 8)
                yield fit, error
                system = fit.system
                if error < _CLOSE:
                    return
            if self.hidden and len(system.drive):
                yield self._settle(self._with_hidden_units(system), 20)
        if self.hidden:
            yield self._settle(self._climb(self._with_hidden_units(elastic), level), 40)

    def _elastic(self, linear: Fit, level: float) -> Fit:
        """The modes of responses below `level`, unless noise hides them there."""
        train, val = self.train.below(level), self.val.below(level)
        if not (train.inputs and val.inputs):
            return linear
        held_out, inputs = val.misfit(LINEAR_STEPS), linear.system.gain.shape[2]
        fit, error = identify(train.misfit(LINEAR_STEPS), held_out, inputs, self.modes, slack=1.1)
        return fit if error < 0.8 * linear.error(held_out) else linear

    def _climb(self, system: System, level: float, places: Tensor | None = None) -> System:
        """Fit ever larger responses from `level` up. Given `places`, add elements on the way."""
        top = self.train.peak(0.85)
        for rung in range(1, 16):
            train = self.train.below(level * _RUNG**rung)
            if level * _RUNG ** (rung - 1) >= top:
                break
            if not train.inputs:
                continue
            misfit = train.misfit(_RUNG_STEPS)
            if next(descend(system, misfit, _PENALTY))[0].error(misfit) < _CLOSE:
                continue
            if places is not None:
                system = with_more_elements(system, places, misfit, _PENALTY, self.elements)
            *_, (fit, _) = islice(descend(system, misfit, _PENALTY), 7)
            system = fit.system
        return system

    def _settle(self, system: System, steps: int) -> tuple[Fit, float]:
        """The fit that validates best in `steps` on the whole records, and its error."""
        fits = [fit for fit, _ in islice(descend(system, self._whole, _PENALTY), steps + 1)]
        errors = np.nan_to_num([fit.error(self._held_out) for fit in fits], nan=math.inf)
        return fits[int(errors.argmin())], float(errors.min())

    def _with_hidden_units(self, system: System) -> System:
        """`system` with a network of forces that has no effect yet."""
        zeros, width = system.gain.new_zeros, system.mixing.shape[1]
        mixing = torch.randn_like(zeros(self.hidden, width)) * 0.5 / width**0.5
        force = zeros(len(system.gain), self.hidden)
        return system._replace(mixing=mixing, skew=zeros(self.hidden), force=force)

    def _withstands(self, fit: Fit) -> bool:
        return True
