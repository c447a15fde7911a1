"""A building's response to one ground motion, and the channels that name its parts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from swaynet.dynamics.building import ShearBuilding
from swaynet.records.event import Array, Channel, Event
from swaynet.records.motion import GROUND, GroundMotion

_QUANTITIES: dict[str, tuple[str, Literal["relative", "absolute"]]] = {
    "u": ("m", "relative"),
    "v": ("m/s", "relative"),
    "a": ("m/s2", "relative"),
    "abs_a": ("m/s2", "absolute"),
}


def table_column(quantity: str, story: int, stories: int) -> int:
    """Where the integrators' table holds u, v, a or abs_a of a story, counted from 1."""
    return list(_QUANTITIES).index(quantity) * stories + story


def story_channel(name: str, quantity: str, story: int, building: str | None = None) -> Channel:
    """The channel for u, v, a or abs_a of a story."""
    unit, frame = _QUANTITIES[quantity]
    return Channel(name, unit, story=story, frame=frame, building=building)


def building_channels(stories: int) -> tuple[Channel, ...]:
    """The channels of the whole table: ground, u1, u2, …, v1, …, a1, …, abs_a1, …"""
    return GROUND, *(
        story_channel(f"{quantity}{story}", quantity, story)
        for quantity in _QUANTITIES
        for story in range(1, stories + 1)
    )


def simulated_event(
    structure: object, motion: GroundMotion, channels: tuple[Channel, ...], values: Array
) -> Event:
    """An event on the motion's time grid that knows its earthquake and structure."""
    return Event(
        motion.name, motion.dt, channels, values, earthquake=motion.earthquake, structure=structure
    )


@dataclass(frozen=True, eq=False)
class Response:
    """Histories on the motion's time grid, each of shape (steps, stories), bottom story first.

    They are in SI, positive in the direction of positive ground acceleration, and relative to the
    ground unless named absolute. `table` has the columns that `building_channels` lists, but may
    leave out the relative accelerations, which follow from the absolute ones.
    """

    building: ShearBuilding
    motion: GroundMotion
    table: Array

    @property
    def time(self) -> Array:
        """[s], shape (steps,)."""
        return self.motion.dt * np.arange(len(self.table), dtype=np.float64)

    @property
    def displacement(self) -> Array:
        """[m]."""
        return self._histories("u")

    @property
    def velocity(self) -> Array:
        """[m/s]."""
        return self._histories("v")

    @property
    def acceleration(self) -> Array:
        """[m/s²]."""
        return self.absolute_acceleration - self.table[:, :1]

    @property
    def absolute_acceleration(self) -> Array:
        """What an accelerometer on each floor reads [m/s²]."""
        return self.table[:, -self.building.stories :]

    @property
    def story_drift(self) -> Array:
        """Each floor's displacement less that of the floor below [m]."""
        return np.diff(self.displacement, axis=1, prepend=0.0)

    @property
    def story_shear(self) -> Array:
        """The force in each story's spring [N], without the damping force."""
        return self.building.story_shear(self.velocity, self.absolute_acceleration)

    def to_event(self) -> Event:
        """The ground motion and all histories, as named channels."""
        channels = building_channels(self.building.stories)
        histories = self.displacement, self.velocity, self.acceleration, self.absolute_acceleration
        values = np.column_stack([self.table[:, 0], *histories])
        return simulated_event(self.building, self.motion, channels, values)

    def _histories(self, quantity: str) -> Array:
        stories = self.building.stories
        first = table_column(quantity, 1, stories)
        return self.table[:, first : first + stories]
