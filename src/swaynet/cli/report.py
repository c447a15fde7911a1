"""`swaynet report`: rebuild the report of a run or a sweep from the files in its folder."""

from contextlib import suppress
from pathlib import Path

from omegaconf import DictConfig

from swaynet.cli import folders
from swaynet.cli.failures import complain
from swaynet.errors import InputError
from swaynet.reports.run import write_report
from swaynet.reports.sweep import write_sweep


def run(config: DictConfig, out: Path) -> None:
    """Write `report.html` in `out`, the folder that `input` names, and a sweep's `summary.csv`."""
    if not out.is_dir():
        raise InputError(f"input={out}: no such folder")
    if folders.read_job(out):
        _notice_if_killed(out)
        write_report(out)
    elif (out / folders.SWEEP).exists():
        for job in folders.job_folders(out):
            try:
                _notice_if_killed(job)
                write_report(job)
            except InputError as error:  # one damaged job does not cost the sweep its summary
                complain(f"{job.name}: {error}")
        print(write_sweep(out), end="\n\n")
    else:
        raise InputError(
            f"input={out} is not a run or a sweep: it has no {folders.JOB} or {folders.SWEEP}"
        )
    folders.print_locations(out)


def _notice_if_killed(folder: Path) -> None:
    """A job that says it is running, while no process holds its lock, was killed."""
    if folders.read_job(folder)["status"] == "running":
        with suppress(folders.FolderInUse), folders.locked(folder):
            if folders.read_job(folder)["status"] == "running":
                folders.set_status(folder, "interrupted")
