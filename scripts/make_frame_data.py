"""Shake a yielding OpenSeesPy fibre frame with real records, and write event tables.

    python scripts/make_frame_data.py outputs/data/frame
    swaynet train experiment=response_files data.path=outputs/data/frame

The frame is steel, with three stories and two bays, force-based fibre elements, gravity load and
P-delta. The records are FEMA P695's in the standard split: 30 to train, 12 to validate and 12 to
test. `.opensees.json` keeps each analysis's processor time. Needs the `peers` extra.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np
import openseespy.opensees as ops

from swaynet.records.event import Channel, Event
from swaynet.records.motion import GroundMotion
from swaynet.records.splits import split_by_earthquake, spread_over_earthquakes
from swaynet.records.suites import fema_p695
from swaynet.records.units import GRAVITY
from swaynet.records.writing import write_event, write_json

DT = 0.01  # s
LEVELS = (0.0, 4.2, 7.8, 11.4)  # m
COLUMN_LINES = (0.0, 7.0, 14.0)  # m
JOINT_MASS = 30e3  # kg
DAMPING_RATIO = 0.03  # Rayleigh, in modes 1 and 3
# Depth, web thickness, flange width and flange thickness [m]
COLUMN = (0.363, 0.0123, 0.370, 0.0198)  # W14x99
BEAM = (0.525, 0.0089, 0.165, 0.0114)  # W21x44


def joint(level: int, line: int) -> int:
    return 10 * level + line + 1


def start_analysis() -> None:
    ops.wipeAnalysis()
    ops.constraints("Plain")
    ops.numberer("RCM")
    ops.system("BandGeneral")
    ops.test("NormDispIncr", 1e-8, 30)
    ops.algorithm("Newton")


def build_frame() -> None:
    """The frame at rest under its own weight, in N, m and s."""
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    ops.uniaxialMaterial("Steel02", 1, 345e6, 200e9, 0.02, 18.0, 0.925, 0.15)
    for tag, shape, geometry in ((1, COLUMN, "PDelta"), (2, BEAM, "Linear")):
        ops.section("WFSection2d", tag, 1, *shape, 8, 2)
        ops.beamIntegration("Lobatto", tag, tag, 4)
        ops.geomTransf(geometry, tag)
    ops.timeSeries("Linear", 1)
    ops.pattern("Plain", 1, 1)
    for (level, y), (line, x) in product(enumerate(LEVELS), enumerate(COLUMN_LINES)):
        node = joint(level, line)
        ops.node(node, x, y)
        if level == 0:
            ops.fix(node, 1, 1, 1)
            continue
        ops.mass(node, JOINT_MASS, 0.0, 0.0)
        ops.load(node, 0.0, -JOINT_MASS * GRAVITY, 0.0)
        ops.element("forceBeamColumn", 100 + node, joint(level - 1, line), node, 1, 1)
        if line:
            ops.element("forceBeamColumn", 200 + node, joint(level, line - 1), node, 2, 2)
    start_analysis()
    ops.integrator("LoadControl", 0.1)
    ops.analysis("Static")
    ops.analyze(10)
    ops.loadConst("-time", 0.0)
    first, _, third = np.sqrt(ops.eigen(3))
    stiffness_factor = 2 * DAMPING_RATIO / (first + third)
    ops.rayleigh(stiffness_factor * first * third, 0.0, 0.0, stiffness_factor)


def shake(motion: GroundMotion) -> Event:
    """The ground acceleration, and each floor's displacement relative to the ground."""
    ground = motion.resampled(DT).acceleration
    build_frame()
    ops.timeSeries("Path", 2, "-dt", DT, "-values", *ground.tolist())
    ops.pattern("UniformExcitation", 2, 1, "-accel", 2)
    start_analysis()
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")
    stories = range(1, len(LEVELS))
    floors = np.zeros((len(ground), len(stories)))
    for step in range(1, len(ground)):
        if ops.analyze(1, DT) != 0 and ops.analyze(10, DT / 10) != 0:
            raise SystemExit(f"{motion.name}: OpenSees did not converge at {step * DT:.2f} s")
        floors[step] = [ops.nodeDisp(joint(story, 1), 1) for story in stories]
    channels = (Channel("ground", "m/s2"), *(Channel(f"u{story}", "m") for story in stories))
    return Event(motion.name, DT, channels, np.column_stack([ground, floors]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, help="the folder to write train/, val/ and test/ in")
    parser.add_argument("--records", type=int, default=30, help="how many records to train on")
    arguments = parser.parse_args()
    split = split_by_earthquake(fema_p695())
    train = spread_over_earthquakes(split.train, arguments.records)
    seconds = {}
    for part, motions in {"train": train, "val": split.val, "test": split.test}.items():
        for motion in motions:
            start = time.process_time()
            event = shake(motion)
            seconds[event.name] = time.process_time() - start
            write_event(event, arguments.out / part / f"{event.name}.csv")
            drift = np.diff(event.values[:, 1:], axis=1, prepend=0) / np.diff(LEVELS)
            print(
                f"{part}/{event.name}: peak drift {np.abs(drift).max():.2%}, "
                f"residual {np.abs(drift[-1]).max():.2%}, {seconds[event.name]:.1f} s"
            )
    write_json(arguments.out / ".opensees.json", seconds)


if __name__ == "__main__":
    main()
