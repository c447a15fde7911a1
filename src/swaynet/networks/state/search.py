"""The search for a nonlinear model that validates better than the linear one.

It starts from the modes of the weak opening of each record, where the structure is still elastic.
It then follows the records to ever larger responses, so that each fit starts close to its answer.
"""

import copy
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from swaynet.networks.state.elements import in_energy_units, with_more_elements
from swaynet.networks.state.gauss_newton import Fit, descend, features_of
from swaynet.networks.state.histories import Histories
from swaynet.networks.state.identification import identify
from swaynet.networks.state.misfits import DataMisfit
from swaynet.networks.state.system import System

LINEAR_STEPS = 50_000
"""About how many time steps identify the modes."""
_RUNG_STEPS, _WHOLE_STEPS = 120_000, 400_000  # and how many the nonlinear stages run through
_WEAK = (0.25, 0.1, 0.03)  # where a record's opening may end, as shares of the median peak
_ELASTIC = 0.01  # a linear error that shows an opening to be weak enough
_RUNG = 1.35  # the ratio between the responses of two stages
_CLOSE = 5e-3  # an error that needs nothing more
_GOOD = 0.03  # an error that needs no other attempt
_PENALTY = 1e-3  # on the squared change of the parameters in one stage
_GAIN = 0.97  # a richer model must bring the validation error down to this share
_STRESS, _RUNAWAY = 3.0, 15.0  # shaking so much stronger must not make a response so much larger

Scored = tuple[Fit, float]
"""A fit and its validation error."""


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

    def improve(self, linear: Fit, attempts: int) -> Iterator[Scored]:
        """The best fit so far, after each stage of each attempt."""
        best, least = linear, linear.error(self._held_out)
        weak, level = self._elastic(linear)
        elastic, places = in_energy_units(weak, self.gauges, self.order, self._whole)
        enough = max(0.5 * least, _CLOSE)
        for _ in range(attempts):
            for fit, error in self._attempt(elastic, places, level, enough):
                richer = best is linear or len(fit.system.mixing) > len(best.system.mixing)
                if error < (_GAIN if richer else 1) * least and not self._runs_away(fit):
                    best, least = fit, error
                yield best, least
            if best is linear or least < _GOOD:
                return

    def _attempt(
        self, elastic: System, places: Tensor, level: float, enough: float
    ) -> Iterator[Scored]:
        """Elements; hidden units too; and hidden units alone if elements do not reach `enough`."""
        error = math.inf
        if self.elements:
            fit, error = yield from self._add_elements(self._climb(elastic, level, places), places)
            if self.hidden and len(fit.system.drive) and error > _CLOSE:
                yield self._settle(self._with_hidden_units(fit.system), 20)
        if self.hidden and error > enough:
            yield self._settle(self._climb(self._with_hidden_units(elastic), level), 30)

    def _elastic(self, linear: Fit) -> tuple[Fit, float]:
        """The modes of responses that are weak enough to be linear but not lost in noise, and the
        level that those stay below."""
        levels = [share * self.train.peak(0.5) for share in _WEAK]
        found, least, inputs = (linear, levels[1]), math.inf, linear.system.gain.shape[2]
        for level in levels:
            train, val = self.train.below(level), self.val.below(level)
            if not (train.inputs and val.inputs) or least < _ELASTIC:
                break
            held_out = val.misfit(LINEAR_STEPS)
            fit, error = identify(train.misfit(LINEAR_STEPS), held_out, inputs, self.modes, 1.1)
            if error < 0.8 * min(least, linear.error(held_out)):
                found, least = (fit, level), error
        return found

    def _climb(self, system: System, level: float, places: Tensor | None = None) -> System:
        """Fit ever larger responses from `level` up. Given `places`, add elements on the way."""
        top = self.train.peak(1.0)
        for rung in np.geomspace(1, _RUNG**24, 25)[1:] * level:
            train = self.train.below(rung)
            if rung >= top:
                break
            if not train.inputs:
                continue
            misfit = train.misfit(_RUNG_STEPS)
            if next(descend(system, misfit, 0, penalty=_PENALTY)).error(misfit) < _CLOSE:
                continue
            if places is not None:
                system = with_more_elements(system, places, misfit, _PENALTY, self.elements)
            *_, fit = descend(system, misfit, 15, settled=0.01, penalty=_PENALTY)
            system = fit.system
        return system

    def _add_elements(self, system: System, places: Tensor) -> Generator[Scored, None, Scored]:
        """Rounds on the whole records, for as long as they gain. Returns the last."""
        before = math.inf
        for _ in range(5):
            system = with_more_elements(system, places, self._whole, _PENALTY, self.elements)
            fit, error = self._settle(system, 8)
            yield fit, error
            system, after = fit.system, fit.error(self._whole)
            if error < _CLOSE or after > _GAIN * before:
                break
            before = after
        return fit, error

    def _settle(self, system: System, steps: int) -> Scored:
        """The fit that validates best in `steps` on the whole records."""
        fits = list(descend(system, self._whole, steps, settled=1e-3, penalty=_PENALTY))
        errors = np.nan_to_num([fit.error(self._held_out) for fit in fits], nan=math.inf)
        return fits[int(errors.argmin())], float(errors.min())

    def _with_hidden_units(self, system: System) -> System:
        """`system` with a network of forces that has no effect yet."""
        zeros, width = system.gain.new_zeros, system.mixing.shape[1]
        mixing = torch.randn_like(zeros(self.hidden, width)) * 0.5 / width**0.5
        force = zeros(len(system.gain), self.hidden)
        return system._replace(mixing=mixing, skew=zeros(self.hidden), force=force)

    def _runs_away(self, fit: Fit) -> bool:
        """Whether stronger shaking sets off hidden units that, unlike elements, can add energy."""
        if not len(fit.system.mixing):
            return False
        stronger = copy.copy(self._whole)
        stronger.inputs = [_STRESS * event for event in self._whole.inputs]
        usual, stressed = (
            (features_of(fit.system, misfit) @ fit.readout.T).square().mean(0).sqrt()
            for misfit in (self._whole, stronger)
        )
        return not (stressed <= _RUNAWAY * usual).all()
