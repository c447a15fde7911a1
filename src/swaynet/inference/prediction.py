"""Predicting a structure's response to a record."""

from collections.abc import Sequence
from dataclasses import replace
from typing import overload

import numpy as np

from swaynet.errors import InputError
from swaynet.inference.estimate import Estimate, cautions, peak_of, unusable_channels
from swaynet.inference.faults import opening_share, stuck_from
from swaynet.inference.intervals import Uncertainty
from swaynet.inference.model import Record, TrainedModel
from swaynet.inference.regridding import coarse_sampling, on_model_grid, regridding_error
from swaynet.inference.running import respond
from swaynet.inference.scaling import peaks, require_quantity
from swaynet.networks.protocol import Traits
from swaynet.records.event import Array, Event
from swaynet.records.motion import GroundMotion
from swaynet.records.reading import chosen_channel
from swaynet.records.resampling import resample

_FINGERPRINT_PARTS = 32


class ResponseModel(TrainedModel):
    """A trained surrogate."""

    task = "response"

    @overload
    def predict(self, motion: Record, channel: str | int | None = None) -> Estimate: ...
    @overload
    def predict(
        self, motion: Sequence[Record], channel: str | int | None = None
    ) -> list[Estimate]: ...
    def predict(
        self, motion: Record | Sequence[Record], channel: str | int | None = None
    ) -> Estimate | list[Estimate]:
        """The inputs and the predicted channels, on the record's own time grid.

        Inputs are matched by name. For a model with one input, `channel` (a name, or a number
        from 1) picks it instead, and a record with one channel needs neither.
        """
        if isinstance(motion, GroundMotion):
            return self.predict(motion.to_event())
        if isinstance(motion, Event):
            return self._predict(self._inputs(motion, channel))
        if isinstance(motion, list | tuple):
            return [self.predict(each, channel) for each in motion]
        raise InputError(
            f"predict takes a GroundMotion, an Event or a list of them, not {motion!r}"
        )

    def _inputs(self, event: Event, channel: str | int | None) -> Event:
        expected = self.layout.inputs
        if channel is not None and len(expected) > 1:
            listed = ", ".join(each.name for each in expected)
            raise InputError(f"this model's inputs are {listed}, matched by name; drop `channel`")
        if channel is not None:
            names = [event.names[chosen_channel(event.channels, channel)]]
        elif len(expected) == len(event.channels) == 1:
            names = event.names
        elif len(expected) == 1 and event.find(expected[0].name) is None:
            raise InputError(
                f"{event.name} has no channel '{expected[0].name}'; "
                f"set `channel` to one of {', '.join(event.names)}"
            )
        else:
            names = [each.name for each in expected]
        inputs = event.select(names)
        outputs = {output.name.casefold() for output in self.layout.outputs}
        for given, wanted in zip(inputs.channels, expected, strict=True):
            require_quantity(event, given, wanted)
            if given.name.casefold() in outputs:
                raise InputError(f"{event.name}: '{given.name}' is an output of this model")
        require_whole(inputs)
        return inputs

    def _predict(self, inputs: Event) -> Estimate:
        layout, scaling = self.layout, self.scaling
        foreign = self.record is not None and not self._is_own_record(inputs)
        if foreign and Traits.of(self.network).time_only:
            raise InputError(
                f"{inputs.name}: {self.name} takes only time as its input, "
                "so it holds for the record that it was fitted to and no other"
            )

        def run(values: Array) -> Array:
            outputs = respond(self.network, values / scaling.inputs, layout.dt)
            return self._finite(outputs, inputs) * scaling.outputs

        channels = (*inputs.channels, *layout.outputs)
        outputs = on_model_grid(inputs, layout.dt, "linear", run)
        values = np.column_stack([inputs.values, outputs])
        notes = cautions(self.calibration, peaks(values) / self.strongest, channels)
        notes += coarse_sampling(inputs, layout.dt) + _incomplete(inputs)
        uncertainty = self.calibration.uncertainty(
            np.ones(len(layout.outputs), dtype=bool), regridding_error(inputs, layout.dt, "linear")
        )
        if foreign:
            notes = [f"{self.name} was fitted to one other record, and never tested on a new one"]
            unbounded = np.full(len(layout.outputs), np.inf)
            uncertainty = Uncertainty(unbounded * np.nan, unbounded, unbounded)
        everywhere = np.ones(inputs.steps, dtype=bool)
        found = tuple(
            peak_of(output, outputs[:, index], everywhere, uncertainty, index, notes)
            for index, output in enumerate(layout.outputs)
        )
        estimate = Estimate(inputs.name, inputs.dt, channels, values, inputs.start, peaks=found)
        return self._assessed(replace(estimate, warnings=(*unusable_channels(found), *notes)))

    def _is_own_record(self, inputs: Event) -> bool:
        assert self.record is not None
        given = fingerprint(resample(inputs, self.layout.dt, upsample="linear").values)
        return given[0] == self.record[0] and bool(
            np.linalg.norm(given - self.record) <= 1e-3 * np.linalg.norm(self.record[1:])
        )


def _incomplete(inputs: Event) -> list[str]:
    """The prediction is for the record as given, from rest; say if it seems to lack a part."""
    notes = []
    if opening_share(inputs) > 0.4:
        notes.append("the record starts during the shaking, but the structure starts at rest")
    for name in inputs.names:
        if (step := stuck_from(inputs[name], inputs.dt)) is not None:
            notes.append(f"'{name}' turns constant during the shaking, at {inputs.time[step]:g} s")
    return notes


def fingerprint(inputs: Array) -> Array:
    """A record's length, then the sums of its 32 parts: enough to tell it from any other."""
    return np.array([len(inputs), *map(np.sum, np.array_split(inputs, _FINGERPRINT_PARTS))])


def require_whole(inputs: Event) -> None:
    """Refuse inputs with a lost sample, after which no response is known."""
    rows, columns = np.nonzero(~np.isfinite(inputs.values))
    if rows.size:
        raise InputError(
            f"{inputs.name}: the input '{inputs.names[columns[0]]}' has no value at "
            f"{inputs.time[rows[0]]:g} s; fill or trim the record"
        )
