"""Recovering the lost channels and gaps of an event."""

from dataclasses import replace

import numpy as np

from swaynet.errors import InputError
from swaynet.inference.agreement import TOLERATED, Agreement, check
from swaynet.inference.drifts import Doubt
from swaynet.inference.estimate import Estimate, FilledSpan, cautions, peak_of, unusable_channels
from swaynet.inference.faults import clipped, flat_samples, opening_share
from swaynet.inference.gaps import bridging_error, fill, long_gaps, spans
from swaynet.inference.model import TrainedModel
from swaynet.inference.regridding import coarse_sampling, on_model_grid, regridding_error
from swaynet.inference.running import Mask, rebuild
from swaynet.inference.scaling import columns, peaks
from swaynet.records.event import Array, Channel, Event

_LATE = 0.2  # the share of the strongest shaking from which a record's start counts as missed


class RecoveryModel(TrainedModel):
    """A trained network of sensors or buildings."""

    task = "recovery"

    def recover(self, event: Event) -> Estimate:
        """All of the model's channels, on the event's time grid and in its names and units.

        Measured samples come back unchanged. A flat-lined sensor counts as lost.
        """
        if not isinstance(event, Event):
            raise InputError(f"recover takes an Event, such as read_event gives, not {event!r}")
        layout, scale = self.layout, self.scaling.inputs
        channels = tuple(_as_given(channel, event) for channel in layout.inputs)
        given = columns(event, layout.inputs)
        flat = flat_samples(given, event.dt)
        missing = np.isnan(given) | flat
        if missing.all():
            raise InputError(self._nothing_to_use(event))
        scaled = Event(event.name, event.dt, channels, np.where(missing, np.nan, given / scale))

        def estimate_lost(signals: Array, lost: Mask) -> Array:
            def run(values: Array) -> Array:
                return self._finite(rebuild(self.network, values, lost), event)

            return on_model_grid(replace(scaled, values=signals), layout.dt, "sinc", run)

        filled = fill(scaled.values, event.dt, estimate_lost)
        agreement = check(filled, missing, estimate_lost, self.calibration)
        if agreement.suspects.any():
            trusted = np.where(agreement.suspects, np.nan, scaled.values)
            filled = fill(trusted, event.dt, estimate_lost)
        values = np.where(missing, filled * scale, given)
        opening = opening_share(scaled)
        extra_error = (
            regridding_error(scaled, layout.dt, "sinc")
            + bridging_error(scaled.values, filled)
            + agreement.excess
            + (opening if opening > _LATE else 0)
        )
        notes = cautions(self.calibration, peaks(values) / self.strongest[: len(scale)], channels)
        notes += _conditions(agreement, opening) + coarse_sampling(event, layout.dt)
        long, found = long_gaps(missing, event.dt) | agreement.suspects, []
        for index in np.flatnonzero(missing.any(axis=0)).tolist():
            # The channels that were out at the same time could not help.
            lost = long[missing[:, index]].any(axis=0) | (np.arange(len(scale)) == index)
            uncertainty = self.calibration.uncertainty(lost, extra_error)
            history, estimated = values[:, index], missing[:, index]
            found.append(peak_of(channels[index], history, estimated, uncertainty, index, notes))
        estimate = Estimate(
            event.name,
            event.dt,
            channels,
            values,
            event.start,
            peaks=tuple(found),
            filled=_filled_spans(event.time, channels, missing, flat, np.isnan(values)),
        )
        doubts = _doubts(scaled, filled, agreement)
        remarks = [*dict.fromkeys(doubt.note for doubt in doubts), *_remarks(event, estimate)]
        warnings = (*unusable_channels(found), *notes, *remarks)
        return self._assessed(replace(estimate, warnings=warnings), doubts)

    def _nothing_to_use(self, event: Event) -> str:
        names = [channel.name for channel in self.layout.inputs]
        if any(event.find(name) is not None for name in names):
            return (
                f"{event.name}: every channel is lost or flat, so there is nothing to recover from"
            )
        return f"{event.name} has none of the channels that the model knows: {', '.join(names)}"


def _conditions(agreement: Agreement, opening: float) -> list[str]:
    notes = []
    if agreement.excess > TOLERATED:
        notes.append(
            "the surviving channels disagree with each other far more than in training "
            "(a faulty sensor, unit or clock, or damage), so the intervals are widened"
        )
    if opening > _LATE:
        notes.append("the record starts during the shaking, so the intervals are widened")
    return notes


def _doubts(scaled: Event, filled: Array, agreement: Agreement) -> list[Doubt]:
    """`filled` has the suspects as the other channels see them."""
    doubts = []
    ratios = peaks(scaled.values) / np.maximum(peaks(filled), 1e-300)
    for index in np.flatnonzero(agreement.suspects):
        name = scaled.names[index]
        note = (
            f"'{name}' disagrees with the other channels, and peaks at {ratios[index]:.2g} times "
            "what they imply (a faulty sensor, unit or clock, or damage); it was not used to "
            "recover them"
        )
        doubts.append(Doubt(name, note, understated=bool(ratios[index] < 0.5)))
    for index in np.flatnonzero(clipped(scaled.values)):
        name = scaled.names[index]
        doubts.append(Doubt(name, f"'{name}' is clipped, so its true peak is higher", True))
    return doubts


def _remarks(event: Event, estimate: Estimate) -> list[str]:
    remarks = []
    if flat := dict.fromkeys(span.channel for span in estimate.filled if span.cause == "flat"):
        remarks.append(f"flat-lined, so counted as lost: {', '.join(flat)}")
    if unknown := [name for name in event.names if estimate.find(name) is None]:
        remarks.append(f"not known to the model, so left out: {', '.join(unknown)}")
    if blackouts := spans(np.isnan(estimate.values.sum(axis=1))):
        start, stop = blackouts[0]
        remarks.append(
            f"no usable channel was recording in {len(blackouts)} span(s), first from "
            f"{event.time[start]:g} to {event.time[stop - 1]:g} s; these stay empty"
        )
    return remarks


def _as_given(channel: Channel, event: Event) -> Channel:
    """The model's channel, in the event's spelling and unit if it has a column for it."""
    column = event.find(channel.name)
    if column is None or event.channels[column].quantity != channel.quantity:
        return channel
    return replace(channel, name=event.channels[column].name, unit=event.channels[column].unit)


def _filled_spans(
    time: Array, channels: tuple[Channel, ...], missing: Mask, flat: Mask, empty: Mask
) -> tuple[FilledSpan, ...]:
    found = []
    for index, channel in enumerate(channels):
        for start, stop in spans(missing[:, index]):
            whole = "absent" if stop - start == len(time) else "gap"
            cause = "flat" if flat[start:stop, index].any() else whole
            note = "left empty where no channel recorded" if empty[start:stop, index].any() else ""
            first, last = float(time[start]), float(time[stop - 1])
            found.append(FilledSpan(channel.name, first, last, cause, note))
    return tuple(found)
