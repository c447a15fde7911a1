"""Train the default recovery model on every case of the recovery table, and print the table.

    python scripts/recovery_figures.py outputs/recovery
    python scripts/recovery_figures.py outputs/recovery --cases mixed noise --set structure.seed=1
    python scripts/recovery_figures.py outputs/recovery --painter-street FOLDER --hotel FOLDER

Each case is one `swaynet train` in a folder of its own. The real cases need folders of event
tables; scripts/convert_datasets.py makes the hotel's. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import swaynet
from swaynet.dynamics.simulation import simulate_events
from swaynet.dynamics.structures import make_region
from swaynet.records.suites import el_centro


@dataclass(frozen=True)
class Case:
    """The median relative L2 must be at most `target`, and `of_wiener` times the baseline's."""

    overrides: str
    target: float = 1.0
    of_wiener: float = 1.0
    peak_target: float = 1.0


MIXED = "structure.buildings=8 structure.mixed=true"
SIMULATED = {
    "4_buildings": Case("structure.buildings=4", 0.005, peak_target=0.01),
    "6_buildings": Case("structure.buildings=6", 0.005, peak_target=0.01),
    "8_buildings": Case("structure.buildings=8", 0.005, peak_target=0.01),
    "three_of_four": Case("data.lost=3", 0.01),
    "mixed": Case(MIXED, 0.01),
    "noise": Case("data.noise=0.05", 0.025),
    "mixed_noise": Case(f"{MIXED} data.noise=0.05", 0.025, of_wiener=0.5),
    "incoherent": Case("structure.incoherence=0.2", 0.25),
    "yielding": Case("structure.yielding=bouc_wen data.noise=0.05", 0.11),
    "all_floors": Case("structure.floors=all"),
    "accelerations": Case("structure.response=acceleration"),
    "50_buildings": Case("structure.buildings=50 data.lost=10"),
    "200_buildings": Case("structure.buildings=200 data.lost=40"),
}
TIMED = {"50_buildings": 50, "200_buildings": 200}
COLUMNS = (
    "Case",
    "Relative L2",
    "Wiener",
    "Peak error",
    "Coverage",
    "Wall s",
    "CPU s",
    "GB",
    "Met",
)


def train(overrides: list[str], out: Path) -> tuple[float, float, float]:
    """Run the command. Returns its wall time [s], CPU time [s] and peak memory [GB]."""
    command = [str(Path(sys.executable).with_name("swaynet")), "train", *overrides, f"out={out}"]
    log, start = out.with_name(f"{out.name}.log"), time.perf_counter()
    with log.open("w") as stream:
        process = subprocess.Popen(command, stdout=stream, stderr=stream)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{out.name} failed; see {log}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def recovery_seconds(checkpoint: Path, buildings: int) -> float:
    """The time of a freshly loaded model to recover a fifth of the buildings in a 60 s event."""
    motion = el_centro()[0]
    motion = replace(motion, acceleration=np.resize(motion.acceleration, round(60 / motion.dt)))
    event = simulate_events(make_region(buildings=buildings), [motion])[0]
    event = event.select([name for column, name in enumerate(event.names[1:]) if column % 5])
    model, start = swaynet.load(checkpoint), time.perf_counter()
    model.recover(event)
    return time.perf_counter() - start


def report(name: str, case: Case, overrides: list[str], out: Path) -> bool:
    """Print one row, and say whether its targets are met."""
    wall, cpu, memory = train([*case.overrides.split(), *overrides], out / name)
    metrics = json.loads((out / name / "metrics.json").read_text())
    error, peak = metrics["test"]["relative_l2_median"], metrics["test"]["peak_error_median"]
    wiener = metrics["baselines"]["wiener"]["relative_l2_median"]
    met = error <= min(case.target, case.of_wiener * wiener) and peak <= case.peak_target
    if name in TIMED:
        seconds = recovery_seconds(out / name / "model.pt", TIMED[name])
        name, met = f"{name} (60 s event in {seconds:.2f} s)", met and seconds < 1
    coverage = metrics.get("coverage")
    cells = [name, f"{error:.4f}", f"{wiener:.4f}", f"{peak:.2%}"]
    cells += ["" if coverage is None else f"{coverage:.0%}", f"{wall:.0f}", f"{cpu:.0f}"]
    print("|", " | ".join([*cells, f"{memory:.1f}", "yes" if met else "NO"]), "|", flush=True)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, help="a new folder for the runs")
    parser.add_argument("--cases", nargs="*", choices=SIMULATED, default=list(SIMULATED))
    parser.add_argument("--set", nargs="+", default=[], help="overrides for the simulated cases")
    parser.add_argument("--painter-street", type=Path, help="its folder of event tables")
    parser.add_argument("--hotel", type=Path, help="its folder of event tables")
    arguments = parser.parse_args()
    runs = [
        (name, SIMULATED[name], ["experiment=recovery", *arguments.set]) for name in arguments.cases
    ]
    for name in ("painter_street", "hotel"):
        if folder := getattr(arguments, name):
            runs.append((name, Case(""), ["experiment=recovery_files", f"data.path='{folder}'"]))
    arguments.out.mkdir(parents=True, exist_ok=True)
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    met = [report(name, case, overrides, arguments.out) for name, case, overrides in runs]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
