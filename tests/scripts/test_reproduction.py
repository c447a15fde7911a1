import csv
import subprocess
import sys
from pathlib import Path

import pytest
import reproduce_building_network
import reproduce_lstm_pinn
from reproduction.building_claims import STRIDE, learns_sooner, stops_sooner, trend_runs
from reproduction.study import Run

from swaynet.cli import main

CAP = 40


def run_of(epochs=CAP, **settings):
    settings = {"trainer.max_epochs": CAP, **settings}
    return Run("", {k: str(v) for k, v in settings.items()}, Path(), {"epochs": epochs, "test": {}})


@pytest.mark.parametrize("script", [reproduce_lstm_pinn, reproduce_building_network])
def test_every_sweep_is_a_valid_command(script, capsys):
    for sweep in script.sweeps_of(script.BUDGETS["full"]):
        overrides = [f"{key}={value}" for key, value in sweep.jobs[-1].items()]
        assert main(["train", *overrides, "--cfg", "job"]) == 0, capsys.readouterr().err
        assert f"name: {sweep.jobs[-1]['model']}\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("epochs", "verdict"),
    [
        ((30, 28, 20, 10), "held"),
        ((CAP, CAP, 20, 10), "held"),
        ((30, 15, 20, 10), "failed"),
        ((30, CAP, CAP, 10), "failed"),
        ((CAP, CAP, CAP, 10), "not tested"),
        ((CAP, CAP, CAP, CAP), "not tested"),
    ],
)
def test_the_epoch_cap_decides_no_claim(epochs, verdict):
    strides = {stride: [run_of(each)] for stride, each in zip((20, 15, 10, 5), epochs, strict=True)}
    assert stops_sooner(strides)["verdict"].text == verdict


def test_speed_of_learning_is_compared_at_an_error_that_every_run_reaches():
    strides = {stride: [run_of()] for stride in (20, 15, 10, 5)}
    for stride, (run,) in strides.items():
        vars(run)["validation"] = {epoch: stride / epoch for epoch in range(1, CAP + 1)}
    row = learns_sooner(strides)
    assert row["verdict"].text == "held"
    assert row["evidence"].startswith("epochs to 0.5 ")
    assert row["evidence"].endswith(": 40, 30, 20, 10")


def test_a_trend_compares_the_same_seeds():
    base = reproduce_building_network.BASE | {"model": "model3"}
    runs = [run_of(**base, seed=seed) for seed in range(8)]
    runs += [run_of(**base | {STRIDE: 5}, seed=seed) for seed in range(2)]
    seeds = {k: [run.settings["seed"] for run in v] for k, v in trend_runs(runs, STRIDE).items()}
    assert seeds == {20: ["0", "1"], 15: [], 10: [], 5: ["0", "1"]}


def test_one_part_gives_its_figures_beside_the_papers_and_leaves_the_rest_untested(tmp_path):
    command = [sys.executable, reproduce_lstm_pinn.__file__, "--parts", "pinn1", "--out", tmp_path]
    subprocess.run(command, check=True, capture_output=True)

    def table(name):
        with (tmp_path / "quick" / f"{name}.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    roof = next(row for row in table("mae") if row["channel"] == "u10")
    assert float(roof["pinn1, paper"]) == 3.64e-3
    assert 0 < float(roof["pinn1"]) < 0.1  # zero scores about 0.1 m
    verdicts = [row["verdict"] for row in table("claims")]
    assert verdicts[0] in ("held", "failed")
    assert set(verdicts[1:]) == {"not tested"}
    assert "Story 10." in (tmp_path / "quick" / "report.html").read_text("utf-8")
