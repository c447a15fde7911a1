"""Measure the state-space surrogate: each row trains through `swaynet train`, with its defaults.

    python scripts/convert_datasets.py FOLDER_WITH_THE_MAT_FILES outputs/data
    python scripts/make_frame_data.py outputs/data/frame
    python scripts/response_figures.py outputs/data outputs/response_figures [--rows duffing hotel]

Errors are the median relative L2 on the test events, unless a line says otherwise. Times are for
the whole command. The exit status is 1 if an error misses its target.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from hydra.utils import instantiate
from omegaconf import OmegaConf

import swaynet
from swaynet.records.reading import read_events
from swaynet.records.splits import split_by_earthquake
from swaynet.records.suites import fema_p695

EL_CENTRO = "+earthquake@data.test_motions=el_centro"
PHYSICS_ALONE = ("model.loss.data=0", "model.loss.physics=1")
# LSTM-PINN's mean errors in Tables 3, 5 and 6 of "Performance Improvement of Seismic Response
# Prediction Using the LSTM-PINN Hybrid Method", in m, m/s and m/s².
PAPER = {
    "sdof": {"u1": 3.40e-6, "v1": 5.97e-6, "a1": 8.53e-6},
    "ten_story": {
        **{"u1": 8.04e-7, "v1": 2.89e-5, "a1": 2.22e-4},
        **{"u10": 3.17e-5, "v10": 1.13e-4, "a10": 2.66e-4},
    },
}


@dataclass(frozen=True)
class Figure:
    """A measured value, and the most that it should be."""

    what: str
    value: float
    target: float


def train(out: Path, *overrides: str) -> dict[str, Any]:
    """Run the command, print its times and its errors, and return its metrics."""
    command = [str(Path(sys.executable).with_name("swaynet")), "train", *overrides, f"out={out}"]
    print("\nswaynet", *command[1:], flush=True)
    started, used = time.perf_counter(), _children_seconds()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds, used = time.perf_counter() - started, _children_seconds() - used
    metrics = json.loads((out / "metrics.json").read_text())
    linear = metrics["baselines"]["linear_filter"]["relative_l2_median"]
    print(
        f"  {seconds:.0f} s ({used:.0f} s of processor time); error {median(metrics):.3g}, "
        f"worst {metrics['test']['relative_l2_worst']:.3g}; linear filter {linear:.3g}"
    )
    return metrics


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median(metrics: dict[str, Any]) -> float:
    return metrics["test"]["relative_l2_median"]


def linear(structure: str, data: Path, out: Path) -> Iterator[Figure]:
    metrics = train(out, "experiment=response", f"structure={structure}", EL_CENTRO)
    for name, paper in PAPER[structure].items():
        yield Figure(f"mean error of {name}", metrics["channels"][name]["mae"], paper / 10)


def physics(structure: str, data: Path, out: Path) -> Iterator[Figure]:
    metrics = train(out, "experiment=response", f"structure={structure}", EL_CENTRO, *PHYSICS_ALONE)
    yield Figure("error", median(metrics), 0.001)


def files(name: str, target: float, data: Path, out: Path) -> Iterator[Figure]:
    metrics = train(out, "experiment=response_files", f"data.path={data / name}")
    yield Figure("error", median(metrics), target)


def bouc_wen(data: Path, out: Path) -> Iterator[Figure]:
    case = ("experiment=response", "structure=five_story", "structure.yielding=bouc_wen")
    metrics = train(out / "state_space", *case)
    yield Figure("error of u, v and a", median(metrics), 0.10)
    of_u = [each["relative_l2"] for each in metrics["scores"] if each["unit"] == "m"]
    yield Figure("error of u", float(np.median(of_u)), 0.10)

    building = instantiate(OmegaConf.load(out / "state_space" / "config.yaml").structure)
    model, misses = swaynet.load(out / "state_space" / "model.pt"), []
    for record in split_by_earthquake(fema_p695()).test:
        motion = record.resampled(model.layout.dt)
        floors = [f"u{story + 1}" for story in range(building.stories)]
        predicted, true = (
            np.abs(np.diff(displacement, axis=1, prepend=0)).max(axis=0)
            for displacement in (
                np.column_stack([model.predict(motion)[floor] for floor in floors]),
                swaynet.simulate(building, motion).displacement,
            )
        )
        misses.append(np.abs(predicted / true - 1))
    yield Figure("peak drift error, worst story of any event", float(np.max(misses)), 0.05)

    limit = f"+trainer.max_time={{seconds:{int(np.ceil(metrics['train_seconds']))}}}"
    lstm = train(out / "lstm", *case, "model=lstm", limit)
    yield Figure("error over lstm's in the same time", median(metrics) / median(lstm), 1 / 3)


def frame(data: Path, out: Path) -> Iterator[Figure]:
    yield from files("frame", 0.15, data, out)
    model, events = swaynet.load(out / "model.pt"), read_events(data / "frame" / "test")
    opensees = json.loads((data / "frame" / ".opensees.json").read_text())
    model.predict(events[0])  # loads the compiled loop
    started = time.process_time()
    model.predict(events)
    share = (time.process_time() - started) / sum(opensees[event.name] for event in events)
    yield Figure(f"prediction time over OpenSeesPy's ({1 / share:.0f} times faster)", share, 0.01)


ROWS: dict[str, Callable[[Path, Path], Iterator[Figure]]] = {
    "sdof": partial(linear, "sdof"),
    "ten_story": partial(linear, "ten_story"),
    "sdof_physics": partial(physics, "sdof"),
    "ten_story_physics": partial(physics, "ten_story"),
    "duffing": partial(files, "duffing", 0.0125),
    "hotel": partial(files, "hotel", 0.33),
    "bouc_wen": bouc_wen,
    "frame": frame,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder with duffing/, hotel/ and frame/")
    parser.add_argument("out", type=Path, help="a new folder for the runs")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    arguments = parser.parse_args()
    for name in arguments.rows:
        if (arguments.out / name).exists():
            parser.error(f"{arguments.out / name} exists, and a resumed run cannot be timed")
        if name in ("duffing", "hotel", "frame") and not (arguments.data / name).is_dir():
            parser.error(f"{arguments.data} has no {name}/; --help shows how to make it")
    missed = False
    for name in arguments.rows:
        for figure in ROWS[name](arguments.data, arguments.out / name):
            met = figure.value <= figure.target
            verdict = f"target {figure.target:.3g}, {'met' if met else 'MISSED'}"
            print(f"  {name}, {figure.what}: {figure.value:.3g} ({verdict})", flush=True)
            missed |= not met
    raise SystemExit(int(missed))


if __name__ == "__main__":
    main()
