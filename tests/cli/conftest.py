"""A user's working folder, and two ways to run `swaynet` in it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from swaynet.cli import main

RIG = '''
"""A structure that can misbehave, and that notes each process that builds it."""
import multiprocessing, os, signal, time
from pathlib import Path


def building(stiffness, act):
    with open("calls.txt", "a") as calls:
        method = multiprocessing.get_start_method(allow_none=True)
        print(act, os.getpid(), os.environ.get("NUMBA_NUM_THREADS"), method, file=calls)
    if not Path("mended").exists():
        if act == "crash":
            raise ZeroDivisionError("a bug")
        if act == "fill":
            raise OSError(28, "No space left on device")
        if act == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if act == "swallow":
            try:
                signal.raise_signal(signal.SIGTERM)
            except SystemExit:
                raise SystemError("returned a result with an exception set")
        if act.startswith("hang"):
            Path(act).touch()
            time.sleep(120)
    from swaynet.dynamics.building import ShearBuilding

    return ShearBuilding(masses=[1.0], stiffnesses=[stiffness], damping_ratio=0.05)
'''


@dataclass
class Result:
    status: int
    out: str
    err: str

    def refusal(self):
        """The one line of a refused command."""
        assert self.status == 1
        (line,) = self.err.splitlines()
        return line


class Desk:
    """`rig` holds the words of a quick simulation of the user's own structure."""

    rig = (
        "simulate",
        "--config-dir=mine",
        "structure=rig",
        "earthquake=file",
        "earthquake.path=pulse.csv",
    )

    def __init__(self, capsys):
        self._capsys = capsys
        self.processes = []

    def write(self, name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")

    def write_pulse(self, name, peak=1.0):
        time = np.arange(100) * 0.02
        rows = [f"{t:.2f},{peak * np.sin(2 * np.pi * t)}" for t in time]
        self.write(name, "\n".join(["time [s],ground [m/s2]", *rows]))

    def run(self, *words):
        status = main(list(words))
        return Result(status, *self._capsys.readouterr())

    def start(self, *words, env=None):
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "swaynet", *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=env,
            start_new_session=True,
        )
        self.processes.append(process)
        return process

    def finish(self, process):
        out, err = process.communicate(timeout=300)
        return Result(process.returncode, out, err)

    def wait_until(self, condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert self.processes[-1].poll() is None, self.finish(self.processes[-1])
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def calls(self):
        """(act, process id, threads, start method) for each time that the structure was built."""
        return [line.split() for line in Path("calls.txt").read_text().splitlines()]

    def status(self, folder):
        return json.loads(Path(folder, "job.json").read_text())["status"]

    def statuses(self, sweep):
        return {job.parent.name: self.status(job.parent) for job in Path(sweep).glob("*/job.json")}

    def contents(self, folder):
        return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


@pytest.fixture
def desk(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    desk = Desk(capsys)
    desk.write("mine/rig.py", RIG)
    desk.write("mine/structure/rig.yaml", "_target_: rig.building\nstiffness: 40.0\nact: work\n")
    desk.write_pulse("pulse.csv")
    yield desk
    sys.modules.pop("rig", None)
    for process in desk.processes:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


@pytest.fixture
def no_plots(monkeypatch):
    """Skip drawing each run's report, which is most of a tiny simulation's time."""
    monkeypatch.setattr("swaynet.cli.simulate.write_report", lambda folder: None)
