"""What `predict` and `recover` return: an event, and what an engineer must know about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swaynet.inference.intervals import UNRECOVERABLE, Calibration, Uncertainty
from swaynet.inference.running import Mask
from swaynet.inference.scaling import peaks
from swaynet.records.event import Array, Channel, Event


@dataclass(frozen=True)
class Peak:
    """An estimated channel's largest magnitude and its 90% interval, in `unit`.

    `high` is infinite where nothing bounds the peak. `band` is the half-width that holds 90% of the
    history's samples, and `held_out_error` the relative L2 error to expect.
    """

    channel: str
    unit: str
    peak: float
    low: float
    high: float
    band: float
    held_out_error: float
    note: str


@dataclass(frozen=True)
class FilledSpan:
    """The first and last time [s] of lost samples; `cause` is "absent", "gap" or "flat"."""

    channel: str
    start: float
    end: float
    cause: str
    note: str = ""


@dataclass(frozen=True)
class Damage:
    """The peak drift ratio of a building or story, its range, and each damage state's probability.

    `channel` is the displacement at its top. `estimated` says that a model took part.
    """

    name: str
    channel: str
    drift_ratio: float
    low: float
    high: float
    residual_drift_ratio: float | None
    estimated: bool
    probabilities: dict[str, float] | None
    note: str


@dataclass(frozen=True, eq=False)
class Estimate(Event):
    """An event with estimated channels, on the input's time grid."""

    peaks: tuple[Peak, ...] = ()
    filled: tuple[FilledSpan, ...] = ()
    damage: tuple[Damage, ...] = ()
    warnings: tuple[str, ...] = ()

    def peak(self, channel: str) -> Peak:
        """The peak of one estimated channel."""
        name = self.names[self.index(channel)]
        return {peak.channel: peak for peak in self.peaks}[name]


def peak_of(
    channel: Channel,
    values: Array,
    estimated: Mask,
    uncertainty: Uncertainty,
    index: int,
    notes: Sequence[str],
) -> Peak:
    """The peak of an SI history, of which the `estimated` samples are as uncertain as `index`."""
    values = values / channel.to_si
    measured, guessed = float(peaks(values[~estimated])), float(peaks(values[estimated]))
    peak, error = max(measured, guessed), float(uncertainty.error[index])
    half_width = uncertainty.half_width[index]
    low, high, band = measured, np.inf, np.inf
    if np.isfinite(half_width):
        low = max(measured, guessed + peak * np.expm1(-half_width))
        band = uncertainty.band[index] * np.sqrt(np.nanmean(values**2))
        if not np.isnan(values).any():
            high = max(measured, guessed + peak * np.expm1(min(half_width, 50)))
    if np.isnan(error):
        notes = ["not tested on any held-out event: do not use", *notes]
    elif error >= UNRECOVERABLE:
        notes = [
            f"cannot be recovered or predicted: held-out error {error:.2f}, where zero scores 1",
            *notes,
        ]
    return Peak(
        channel.name,
        channel.unit,
        peak,
        float(low),
        float(high),
        float(band),
        error,
        "; ".join(notes),
    )


def cautions(calibration: Calibration, strength: Array, channels: Sequence[Channel]) -> list[str]:
    """What qualifies all of an event's peaks. `strength` is each over its largest in training."""
    notes = []
    strongest = int(np.argmax(strength))
    if strength[strongest] > 1.02:
        notes.append(
            f"stronger than any training event ('{channels[strongest].name}' peaks at "
            f"{strength[strongest]:.2f} times its training range), so the intervals may not hold"
        )
    return notes + calibration.shortfall()


def unusable_channels(found: Sequence[Peak]) -> list[str]:
    """One warning for the channels whose estimates mean nothing, if there are any."""
    names = [peak.channel for peak in found if not peak.held_out_error < UNRECOVERABLE]
    reason = "on held-out events the estimate was hardly better than zero, or was never tested"
    return [f"cannot be recovered or predicted ({reason}): {', '.join(names)}"] if names else []
