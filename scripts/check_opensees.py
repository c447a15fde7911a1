"""Check yielding buildings under El Centro against OpenSeesPy: python scripts/check_opensees.py

OpenSees integrates Bouc-Wen to first order only, so it takes 50 steps per sample here. The exit
status is 1 if the drift history of any story differs by more than 0.5% in relative L2.
"""

import sys
from itertools import product

import numpy as np
from benchmarks import opensees
from benchmarks.simulation import shipped_building
from benchmarks.timing import relative_difference

from swaynet.dynamics.simulation import simulate
from swaynet.records.suites import el_centro

SUBSTEPS = 50
TOLERANCE = 0.005
BUILDINGS = {
    "ten-story, dashpots": ("ten_story", {}),
    "five-story, modal": ("five_story", {}),
    "five-story, Rayleigh": ("five_story", {"rayleigh": {"ratio": 0.02, "modes": [1, 3]}}),
}


def main() -> int:
    opensees.silence()
    (motion,) = el_centro()
    print(f"{'building':22}{'yielding':10}{'ductility':>10}{'rk4':>10}{'newmark':>10}")
    passed = True
    for (label, (name, damping)), law in product(BUILDINGS.items(), ("bilinear", "bouc_wen")):
        building = shipped_building(name, yielding=law, **damping)
        expected = np.diff(opensees.displacements(building, motion, SUBSTEPS), axis=1, prepend=0)
        ductility = np.max(np.abs(expected) / building.yield_displacement)
        drifts = (simulate(building, motion, method).story_drift for method in ("rk4", "newmark"))
        rk4, newmark = (max(map(relative_difference, drift.T, expected.T)) for drift in drifts)
        print(f"{label:22}{law:10}{ductility:10.1f}{rk4:10.1e}{newmark:10.1e}", flush=True)
        passed &= rk4 <= TOLERANCE and newmark <= TOLERANCE
    print("They agree." if passed else f"They differ by more than {TOLERANCE:.1%}.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
