"""Units, and their factors to SI."""

from dataclasses import dataclass

from swaynet.errors import InputError

GRAVITY = 9.80665
"""Standard gravity [m/s²]."""


@dataclass(frozen=True)
class Unit:
    """A value in this unit times `to_si` is in `si_symbol`."""

    symbol: str
    quantity: str
    si_symbol: str
    to_si: float


_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "in": 0.0254, "ft": 0.3048}
_UNITS = {
    unit.symbol: unit
    for unit in [
        *(Unit(name, "displacement", "m", size) for name, size in _LENGTHS.items()),
        *(Unit(f"{name}/s", "velocity", "m/s", size) for name, size in _LENGTHS.items()),
        *(Unit(f"{name}/s2", "acceleration", "m/s2", size) for name, size in _LENGTHS.items()),
        Unit("g", "acceleration", "m/s2", GRAVITY),
    ]
}


def parse_unit(text: str) -> Unit:
    """The unit that `text` spells."""
    if text not in _UNITS:
        raise InputError(f"unknown unit '{text}'")
    return _UNITS[text]
