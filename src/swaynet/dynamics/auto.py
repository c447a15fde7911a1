"""The default integrator."""

from collections.abc import Sequence
from dataclasses import dataclass

from swaynet.dynamics.building import ShearBuilding
from swaynet.dynamics.exact import Exact
from swaynet.dynamics.integrator import Columns
from swaynet.dynamics.rk4 import RK4
from swaynet.records.event import Array
from swaynet.records.motion import GroundMotion


@dataclass(frozen=True)
class Auto(Exact):
    """The exact solution for a linear building, and RK4 for a yielding one."""

    def integrate_yielding(
        self, building: ShearBuilding, motions: Sequence[GroundMotion], columns: Columns
    ) -> list[Array]:
        return RK4().integrate_yielding(building, motions, columns)
