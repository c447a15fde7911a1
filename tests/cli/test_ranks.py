"""The ranks of a distributed run share one folder, and only rank 0 keeps its record."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

DDP = ("train", "model=lstm", "trainer=ddp")


@pytest.fixture
def trained_in(monkeypatch):
    """The folders that training was asked to work in."""
    outs = []
    verb = SimpleNamespace(run=lambda config, out: outs.append(out))
    monkeypatch.setitem(sys.modules, "swaynet.cli.train", verb)
    return outs


def test_slurm_tasks_agree_on_a_default_folder(desk, trained_in, monkeypatch):
    for name, value in {"JOB_ID": "7", "STEP_ID": "0", "STEP_NUM_TASKS": "2"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setenv("SLURM_PROCID", "1")
    assert desk.run(*DDP).status == 0
    assert not desk.contents("outputs")
    monkeypatch.setenv("SLURM_PROCID", "0")
    assert desk.run(*DDP).status == 0
    follower, leader = trained_in
    assert follower == leader and desk.status(leader) == "finished"

    monkeypatch.setenv("SLURM_PROCID", "1")
    assert desk.run(*DDP).status == 0 and len(trained_in) == 2


def test_a_rank_that_lightning_relaunches_gets_its_parents_folder(desk, trained_in, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert "add out=" in desk.run(*DDP).refusal()
    added = ['hydra.run.dir="outputs/a"', "hydra.job.name=ddp_1", "hydra.output_subdir=null"]
    assert desk.run(*DDP, *added).status == 0
    assert trained_in == [Path("outputs/a")] and not desk.contents("outputs")


def test_a_task_that_trains_alone_keeps_its_own_record(desk, trained_in, monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "1")
    assert desk.run("train", "model=lstm", "out=run").status == 0
    assert desk.status("run") == "finished"
    quiet = desk.run("train", "model=lstm", "out=run", "trainer.enable_progress_bar=false")
    assert quiet.status == 0 and len(trained_in) == 1


def test_slurm_is_asked_for_a_task_per_device(desk):
    words = [*DDP, "trainer.num_nodes=3", "-m", "hydra/launcher=slurm"]
    shown = desk.run(*words, "trainer.devices=4", "-c", "all", "-p", "hydra.launcher", "--resolve")
    launcher = yaml.safe_load(shown.out)
    assert (launcher["nodes"], launcher["tasks_per_node"]) == (3, 4)
    assert "tasks_per_node=2, not 4" in desk.run(*words, "trainer.devices=2,4").refusal()
