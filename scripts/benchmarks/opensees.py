"""A shear building in OpenSeesPy, set up to run as fast as it can."""

import os
import tempfile
from pathlib import Path

import numpy as np
import openseespy.opensees as ops

from swaynet.dynamics.building import ShearBuilding
from swaynet.dynamics.rayleigh import rayleigh_coefficients
from swaynet.records.event import Array
from swaynet.records.motion import GroundMotion


def silence() -> None:
    """Keep OpenSees from printing advice about its eigensolver for every building."""
    ops.logFile(os.devnull, "-noEcho")


def displacements(
    building: ShearBuilding, motion: GroundMotion, substeps: int = 1, roof_only: bool = False
) -> Array:
    """Floor displacements [m] by Newmark's average acceleration, shape (steps, floors).

    The whole record is one call of `analyze`, with a binary recorder.
    """
    _build(building)
    ops.timeSeries("Path", 1, "-dt", motion.dt, "-values", *motion.acceleration.tolist())
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("ProfileSPD" if building.damping_ratio is None else "FullGeneral")
    ops.test("NormDispIncr", 1e-8, 50)
    ops.algorithm(*(("Linear", "-factorOnce") if building.is_linear else ("Newton",)))
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")
    floors = range(building.stories if roof_only else 1, building.stories + 1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "displacements"
        ops.recorder("Node", "-binary", str(path), "-node", *floors, "-dof", 1, "disp")
        failed = ops.analyze((len(motion.acceleration) - 1) * substeps, motion.dt / substeps)
        ops.wipe()
        if failed:
            raise RuntimeError(f"OpenSees did not converge for {building.name}, {motion.name}")
        rows = np.fromfile(path, dtype=[("values", "f8", (len(floors),)), ("newline", "u1")])
    return np.vstack([np.zeros(len(floors)), rows["values"][substeps - 1 :: substeps]])


def _build(building: ShearBuilding) -> None:
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(0, 0.0)
    ops.fix(0, 1)
    rayleigh = building.rayleigh is not None
    for below in range(building.stories):
        story = below + 1
        ops.node(story, 0.0, "-mass", building.masses[below])
        materials = _materials(building, below)
        tags = [2 * story + offset for offset in range(len(materials))]
        for tag, (kind, *values) in zip(tags, materials, strict=True):
            ops.uniaxialMaterial(kind, tag, *values)
        springs = ("-mat", *tags, "-dir", *[1] * len(tags))
        ops.element("zeroLength", story, below, story, *springs, "-doRayleigh", int(rayleigh))
    if building.damping_ratio is not None:
        ops.eigen("-fullGenLapack", building.stories)
        ops.modalDamping(*building.damping_ratio)
    if rayleigh:
        frequencies = building.modes.circular_frequencies
        of_mass, of_stiffness = rayleigh_coefficients(building.rayleigh, frequencies)
        ops.rayleigh(of_mass, 0.0, of_stiffness, 0.0)


def _materials(building: ShearBuilding, index: int) -> list[tuple]:
    """The materials that act side by side in one story."""
    stiffness = building.stiffnesses[index]
    dashpot = 0.0 if building.dashpots is None else building.dashpots[index]
    if building.is_linear:
        return [("Elastic", stiffness, dashpot)]
    reach, hardening = building.yield_displacement[index], building.hardening[index]
    shape = 0.5 / reach**2
    spring = {
        "bilinear": ("Steel01", stiffness * reach, stiffness, hardening),
        "bouc_wen": ("BoucWen", hardening, stiffness, 2.0, shape, shape, 1.0, 0.0, 0.0, 0.0),
    }[building.yielding]
    return [spring, ("Elastic", 0.0, dashpot)] if dashpot else [spring]
