"""What a format's reader is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from swaynet.errors import InputError
from swaynet.records.units import parse_unit


@dataclass(frozen=True)
class Source:
    """A file's name and bytes, and the `units` and `dt` [s] that the user gave for it.

    `xml_beside(station)` yields the XML files of the same folder or zip that may describe it.
    """

    name: str
    data: bytes
    units: str | None = None
    dt: float | None = None
    xml_beside: Callable[[str], Iterable[bytes]] = field(default=lambda station: ())

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace").rstrip("\x1a")

    @cached_property
    def lines(self) -> list[str]:
        return self.text.splitlines()

    def settled_units(self, stated: Sequence[str | None]) -> list[str]:
        """Each channel's unit: the one that the file states, or else the user's.

        The user's unit is refused if no channel needs it and none agrees with it.
        """
        known = [unit for unit in stated if unit is not None]
        if self.units is None:
            if len(known) < len(stated):
                raise InputError("no unit is stated; give one with units=, such as g, gal or m/s2")
            return known
        given = parse_unit(self.units)
        if len(known) == len(stated) and not any(given.equals(parse_unit(u)) for u in known):
            raise InputError(
                f"the file holds {parse_unit(known[0]).quantity} in {known[0]}, "
                f"but units={self.units} was given; leave units out"
            )
        return [unit or self.units for unit in stated]
