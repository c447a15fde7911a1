"""From a table's time stamps to its true time step and its missing rows."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from swaynet.errors import InputError
from swaynet.records.event import Array

DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
CLOCK = re.compile(
    rf"(?:(?P<date>{DATE})[T_ ]+)?(?:(?P<hour>\d\d?):)?(?P<minute>\d\d?):"
    r"(?P<second>\d\d?(?:[.,]\d*)?) ?(?P<half>[AP]M)? ?(?:Z|UTC|GMT|[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)

# One missing row moves stamps by a whole step, so less than this is rounding or jitter.
_SCATTER = 0.6
_COARSEST = 10  # steps to one unit of a stamp's last digit


def clock_seconds(cells: Sequence[str], rows: Sequence[int]) -> Array:
    """Seconds since the first of these clock times, which may run past midnight.

    Dates only mark the change of day, so it does not matter whether day or month comes first.
    """
    seconds: list[float] = []
    carried, date = 0, None
    for cell, row in zip(cells, rows, strict=True):
        clock = CLOCK.fullmatch(cell.strip())
        if clock is None:
            raise InputError(f"row {row}: '{cell[:40]}' is not a clock time such as 14:05:09.25")
        hour = int(clock["hour"] or 0)
        if clock["half"]:
            hour = hour % 12 + 12 * (clock["half"].upper() == "PM")
        time = 3600 * hour + 60 * int(clock["minute"]) + float(clock["second"].replace(",", "."))
        turn = 86400 if clock["hour"] else 3600
        wrapped = bool(seconds) and seconds[-1] - carried - time > 0.9 * turn
        if seconds and clock["date"] != date and not wrapped:
            raise InputError(f"row {row}: the date jumps to {clock['date']}; keep one event a file")
        carried, date = carried + turn * wrapped, clock["date"]
        seconds.append(time + carried)
    return (np.array(seconds) - seconds[0]).round(9)


def time_grid(stamps: Array, rows: Sequence[int]) -> tuple[float, NDArray[np.int64]]:
    """The time step of `stamps` [s], and each one's place on that grid, from 0.

    Stamps may be rounded or jitter, and rows may be missing. `rows` are their rows in the file.
    """
    elapsed = stamps - stamps[0]
    gaps = np.diff(elapsed)

    def refusal(after: int, cause: str) -> InputError:
        before, then = stamps[after : after + 2]
        return InputError(
            f"row {rows[after + 1]}: time goes from {before:.13g} to {then:.13g} s, {cause}"
        )

    if (gaps < 0).any():
        raise refusal(int(np.argmax(gaps < 0)), "backwards; the time column must rise")
    if not gaps.any():
        raise refusal(0, "and never moves; save it with more digits")
    noise = 4 * float(np.spacing(np.abs(stamps).max()))
    usual = float(np.quantile(gaps[gaps > 0], 0.5, method="lower"))
    odd = np.abs(gaps - usual) > 0.01 * usual

    # Stamps 0.01 apart with a rare 0.02 could be a rounded step of 0.010001, but they lack a row.
    # Rounding that coarse shows as a steady pattern of odd gaps.
    places = np.arange(len(stamps))
    dt, scatter = _fitted(places, elapsed, noise)
    if np.ptp(gaps) <= 0.005 * usual:  # even, though a sum in single precision may drift
        return dt, places
    if odd.sum() >= max(5, 0.03 * len(gaps)):
        digit = _last_digit(stamps, noise)
        if scatter <= max(_SCATTER * dt, min(digit, _COARSEST * dt) + 0.05 * dt):
            return dt, places
    if not gaps.all():
        raise refusal(int(np.argmin(gaps)), "twice the same; drop the row, or save more digits")

    step = float(gaps[np.abs(gaps - usual) < 0.5 * usual].mean())
    strides = np.rint(gaps / step)
    if strides.sum() > 4 * len(stamps):
        raise refusal(int(gaps.argmax()), "which leaves most of the record missing")
    places = np.concatenate([[0], strides.cumsum()]).astype(np.int64)
    dt, scatter = _fitted(places, elapsed, noise)
    if strides.min() < 1 or scatter > _SCATTER * dt or np.abs(gaps / step - strides).max() > 0.4:
        misfit = np.abs(gaps / usual - np.maximum(strides, 1))
        first = int(np.argmax(misfit > 0.9 * misfit.max()))
        raise refusal(first, f"off the usual step of {usual:.6g} s; resample it to an even step")
    return dt, places


def _fitted(places: NDArray[np.int64], elapsed: Array, noise: float) -> tuple[float, float]:
    """The simplest step, or rate, that fits about as well as any, and the stamps' scatter [s]."""
    centred = places - places.mean()
    best = float(centred @ elapsed / (centred @ centred))
    allowed = 1.5 * np.ptp(elapsed - best * places) + noise + 1e-6 * best
    for digits in range(13):
        candidates = [float(f"{best:.{digits}e}"), 1 / float(f"{1 / best:.{digits}e}")]
        scatter, dt = min((float(np.ptp(elapsed - dt * places)), dt) for dt in candidates)
        if scatter <= allowed:
            break
    return dt, scatter


def _last_digit(stamps: Array, noise: float) -> float:
    """The largest power of ten that all stamps are multiples of."""
    for decimals in range(10):
        if np.abs(stamps - stamps.round(decimals)).max() <= noise:
            return 10.0**-decimals
    return 0.0
