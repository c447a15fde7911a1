"""`swaynet simulate` and `swaynet report`, end to end."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.signal import lsim

from swaynet.records.reading import read_event


def test_a_users_structure_matches_scipy_and_torch_is_never_imported(desk):
    desk.write(
        "mine/structure/frame.yaml",
        "masses: [2.0]\nstiffnesses: [50.0]\ndamping_ratio: 0.05\n",
    )
    words = [*desk.rig[:2], "structure=frame", *desk.rig[3:]]
    process = desk.start(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    result = desk.finish(process)
    assert result.status == 0
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "numpy" in imported and "torch" not in imported

    (run,) = Path("outputs").iterdir()
    assert "1.25" in result.out  # the period, 2π/5 s
    assert str(run / "report.html") in result.out
    assert (run / "summary.csv").exists()
    assert yaml.safe_load((run / "config.yaml").read_text())["structure"]["masses"] == [2.0]
    job = json.loads((run / "job.json").read_text())
    assert (job["verb"], job["status"], job["error"]) == ("simulate", "finished", None)
    table = np.genfromtxt(run / "events/pulse.csv", delimiter=",", skip_header=1)
    _, expected, _ = lsim(([-1], [1, 2 * 0.05 * 5, 25]), table[:, 1], table[:, 0])
    np.testing.assert_allclose(table[:, 2], expected, atol=1e-9)

    (run / "report.html").unlink()
    assert desk.run("report", f"input={run}").status == 0
    assert "pulse" in (run / "report.html").read_text()


@pytest.mark.usefixtures("no_plots")
def test_a_region_under_a_folder_of_records(desk):
    desk.write_pulse("suite/a.1.csv", 1.0)
    desk.write_pulse("suite/a.2.csv", 2.0)
    words = ["structure=region", "structure.buildings=3", "earthquake=folder"]
    assert desk.run("simulate", *words, "earthquake.path=suite", "out=run").status == 0
    weak, strong = (read_event(f"run/events/a.{n}.csv") for n in (1, 2))
    assert len(weak.channels) == 4
    np.testing.assert_allclose(strong.values, 2 * weak.values, atol=1e-12)


@pytest.mark.usefixtures("no_plots")
def test_a_module_in_the_working_directory_is_found(desk):
    Path("mine/rig.py").rename("rig.py")
    assert desk.run(*desk.rig).status == 0
