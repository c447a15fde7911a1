"""The classical fourth-order Runge-Kutta method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from swaynet.dynamics.building import ShearBuilding
from swaynet.dynamics.integrator import MAX_SUBSTEPS, Columns, accurate_step, count_substeps
from swaynet.dynamics.lanes import TINY, WIDTH, load, spread, store, zeros
from swaynet.dynamics.settings import positive
from swaynet.errors import InputError
from swaynet.records.event import Array
from swaynet.records.motion import GroundMotion

_STABLE_RADIUS = 2.6
"""The method is stable for any decaying mode with |λ|h below this."""
_LINEAR_TOLERANCE, _YIELDING_TOLERANCE = 1e-6, 5e-3
_TRAVEL = 0.2
"""The most that a story may move in one sub-step, in yield displacements."""

_WEIGHTS = (1 / 6, 1 / 3, 1 / 3, 1 / 6)
_TIMES = (0.0, 0.5, 0.5, 1.0, 1.0)


@dataclass(frozen=True)
class RK4:
    """Explicit and of order 4, though lower across the instant at which a story yields or turns.

    `step` is the longest step [s]; an unstable one is refused. By default the method picks one
    that is accurate in every mode. Either way it takes shorter ones while a yielding story moves
    fast.
    """

    step: float | None = None

    def __post_init__(self) -> None:
        if self.step is not None:
            object.__setattr__(self, "step", positive(self.step, "step"))

    def substeps(self, building: ShearBuilding, motion: GroundMotion) -> int:
        tolerance = _LINEAR_TOLERANCE if building.is_linear else _YIELDING_TOLERANCE
        step = self.step or accurate_step(building, motion, 4, 1 / 120, tolerance)
        count = count_substeps(building, motion, step)
        stable_step = _STABLE_RADIUS / np.abs(building.modes.poles).max()
        if motion.dt / count > stable_step:
            raise InputError(
                f"RK4 is unstable on {building.name} with steps above {stable_step:.3g} s; "
                f"shorten step={self.step:g}, or leave it unset"
            )
        return count

    def propagator(self, generator: Array, substeps: int) -> Array:
        identity = step = np.eye(generator.shape[-1])
        for order in (4, 3, 2, 1):
            step = identity + generator @ step / (order * substeps)
        return np.linalg.matrix_power(step, substeps)

    def integrate_yielding(
        self, building: ShearBuilding, motions: Sequence[GroundMotion], columns: Columns
    ) -> list[Array]:
        lengths = [len(motion.acceleration) for motion in motions]
        ground = np.zeros((max(lengths) + 1, WIDTH))
        dt, substeps, ends = np.zeros(WIDTH), np.ones(WIDTH), np.zeros(WIDTH)
        for lane, motion in enumerate(motions):
            ground[: lengths[lane], lane] = motion.acceleration
            dt[lane], ends[lane] = motion.dt, lengths[lane] - 1
            substeps[lane] = self.substeps(building, motion)
        stiffness, reach = building.stiffnesses, building.yield_displacement
        stories = np.column_stack(
            [
                stiffness * building.hardening,
                stiffness * (1 - building.hardening),
                reach,
                (building.yielding == "bouc_wen") / (2 * reach**2),
                1 / building.masses,
                1 / (_TRAVEL * reach),
            ]
        )
        damping = np.ascontiguousarray(building.damping_matrix.copy())
        work = np.zeros((5, 1 + 4 * building.stories, WIDTH))
        tables = np.empty((len(motions), max(lengths), len(columns)))
        finished = _integrate(
            stories,
            damping,
            building.damping_bandwidth,
            (ground, dt, substeps, ends),
            (work[0], work[1], work[2], work[3], work[4]),
            columns.astype(np.uintp),
            tables,
        )
        if not finished:
            names = " or ".join(motion.name for motion in motions)
            raise InputError(
                f"under {names}, a story of {building.name} moves over "
                f"{_TRAVEL * MAX_SUBSTEPS:g} yield displacements in one sample; "
                "check yield_displacement [m] and the record's units"
            )
        return [table[:length] for table, length in zip(tables, lengths, strict=True)]


_ELASTIC, _HYSTERETIC, _REACH, _ROUNDING, _PER_MASS, _PER_TRAVEL = range(6)


@njit(cache=True, nogil=True, error_model="numpy")
def _integrate(
    stories: Array,
    damping: Array,
    bandwidth: int,
    records: tuple[Array, Array, Array, Array],
    work: tuple[Array, Array, Array, Array, Array],
    columns: Columns,
    tables: Array,
) -> bool:
    """One record per lane. Returns False if that takes more than MAX_SUBSTEPS per sample.

    Work arrays have a row for each floor's u, then each v, then each story's s = d_y z. `rate`
    is their derivative, but with absolute accelerations. A lane that needs fewer sub-steps than
    its neighbours takes the rest with h = 0, so no record's result depends on another's.
    """
    ground, dts, fewest_substeps, ends = records
    state, trial, total, rate, row = work
    n = len(stories)
    for sample in range(tables.shape[1]):
        g, g_next = load(ground, sample), load(ground, sample + 1)
        dt = load(dts, 0) * min(max(load(ends, 0) - float(sample), 0.0), 1.0)
        v_below = a_below = travel = zeros()
        for i in range(n):
            v, absolute = load(state, n + i), load(rate, n + i)
            a = absolute - g
            store(row, 1 + i, load(state, i))
            store(row, 1 + n + i, v)
            store(row, 1 + 2 * n + i, a)
            store(row, 1 + 3 * n + i, absolute)
            speed = abs(v - v_below) + dt * abs(a - a_below)
            travel = max(travel, speed * spread(stories, (i, _PER_TRAVEL)))
            v_below, a_below = v, a
        store(row, 0, g)
        for lane in range(len(tables)):
            for column in range(len(columns)):
                tables[lane, sample, column] = row[columns[column], lane]

        substeps = max(load(fewest_substeps, 0), np.ceil(travel * dt))
        store(row, 0, substeps)
        most = max(max(row[0, 0], row[0, 1]), max(row[0, 2], row[0, 3]))
        if not most <= MAX_SUBSTEPS:
            return False
        share = 1.0 / substeps
        for substep in range(int(most)):
            h = dt * share * min(max(substeps - float(substep), 0.0), 1.0)
            for stage in range(4):
                g_now = g + (g_next - g) * share * (substep + _TIMES[stage])
                weight, ahead = h * _WEIGHTS[stage], h * _TIMES[stage + 1]
                for i in range(n):
                    for part in range(3):
                        k = part * n + i
                        slope = load(rate, k) - g_now if part == 1 else load(rate, k)
                        x = load(state, k)
                        change = weight * slope
                        if stage > 0:
                            change += load(total, k)
                        if stage < 3:
                            store(total, k, change)
                            store(trial, k, x + ahead * slope)
                        else:
                            x = x + change + TINY - TINY
                            if part == 2:
                                reach = spread(stories, (i, _REACH))
                                x = min(max(x, 0.0 - reach), reach)
                            store(state, k, x)
                            store(trial, k, x)

                shear_above = zeros()
                for i in range(n - 1, -1, -1):
                    drift, v = load(trial, i), load(trial, n + i)
                    speed = v
                    if i > 0:
                        drift -= load(trial, i - 1)
                        speed -= load(trial, n + i - 1)
                    reach = spread(stories, (i, _REACH))
                    s = min(max(load(trial, 2 * n + i), 0.0 - reach), reach)
                    shear = spread(stories, (i, _ELASTIC)) * drift
                    shear += spread(stories, (i, _HYSTERETIC)) * s
                    force = shear_above - shear
                    for j in range(max(0, i - bandwidth), min(n, i + bandwidth + 1)):
                        force -= spread(damping, (i, j)) * load(trial, n + j)
                    slip = (abs(speed) * abs(s) + speed * s) * s * spread(stories, (i, _ROUNDING))
                    store(rate, i, v)
                    store(rate, n + i, force * spread(stories, (i, _PER_MASS)))
                    store(rate, 2 * n + i, speed - slip)
                    shear_above = shear
    return True
