"""Run and sweep folders: their names, their locks, and the record that a job keeps in its own."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from swaynet.cli.command import key_of
from swaynet.errors import InputError
from swaynet.records.writing import write_json

JOB, CONFIG, TRACEBACK, SWEEP, LOCK = (
    "job.json",
    "config.yaml",
    "traceback.txt",
    "sweep.json",
    ".lock",
)
OUTPUTS = Path("outputs")
_LONGEST_VALUE, _LONGEST_NAME = 32, 120


class FolderInUse(InputError):
    """Another live process works in the folder."""


def new_folder(verb: str) -> Path:
    """Make `outputs/<date>_<time>_<verb>`, numbered if another run took that name first."""
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{verb}"
    for attempt in count(1):
        folder = OUTPUTS / (name if attempt == 1 else f"{name}_{attempt}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
        if not OUTPUTS.is_dir():
            raise InputError(f"{OUTPUTS} is not a folder: name one with out=DIR")
    return folder


def job_name(overrides: Sequence[str]) -> str:
    """A folder name such as `model-model1__seed-0`.

    It has no `=` or `,`, so it needs no quotes in a later override. Paths and long values are
    shortened, and then a hash of the whole keeps the name apart from others.
    """
    pairs = [(key_of(override), override.partition("=")[2].strip("'\"")) for override in overrides]
    full = "__".join(f"{key}-{value}" for key, value in pairs)
    short = "__".join(f"{_safe(key)}-{_safe(Path(v).name)[:_LONGEST_VALUE]}" for key, v in pairs)
    if short == full and len(short) <= _LONGEST_NAME:
        return short or "job"
    return f"{short[:_LONGEST_NAME]}-{hashlib.sha256(full.encode()).hexdigest()[:6]}"


def _safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "_", text).strip("_")


def require_ours(folder: Path, marker: str) -> None:
    """Refuse a folder that holds anything, unless `marker` shows that a like command made it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"out={folder} is a file: name a new or empty folder")
    if not folder.exists() or (folder / marker).exists():
        return
    if any(not entry.name.startswith(".") for entry in folder.iterdir()):
        kinds = {JOB: "holds a single run", SWEEP: "holds a sweep"}
        state = next((text for name, text in kinds.items() if (folder / name).exists()), None)
        raise InputError(f"out={folder} {state or 'holds other files'}: name a new or empty folder")


@contextmanager
def locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Keep other processes out of `folder`. The system frees the lock if this one is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=wait)
    except Timeout as error:
        raise FolderInUse(
            f"out={folder} is in use by a running command: wait for it, or name another folder"
        ) from error
    try:
        yield
    finally:
        lock.release()


def job_folders(sweep: Path) -> list[Path]:
    """The folders of a sweep's jobs."""
    return sorted(file.parent for file in sweep.glob(f"*/{JOB}"))


def read_job(folder: Path) -> dict[str, Any]:
    """The folder's job.json, or an empty record if it has none."""
    path = folder / JOB
    if not path.exists():
        return {}
    with suppress(ValueError):
        record = json.loads(path.read_text("utf-8"))
        if isinstance(record, dict) and {"verb", "overrides", "status"} <= record.keys():
            return record
    raise InputError(f"{path} was not written by swaynet: name another folder")


def set_status(folder: Path, status: str, error: str | None = None) -> None:
    """Record that a job is pending, running, finished, failed or interrupted."""
    write_json(folder / JOB, read_job(folder) | {"status": status, "error": error})


def spell_out(folder: Path, overrides: Sequence[str]) -> None:
    """Record `overrides` for a job if they state defaults that its own left out."""
    record = read_job(folder)
    if set(record["overrides"]) < set(overrides):
        write_json(folder / JOB, record | {"overrides": list(overrides)})


def has_results(folder: Path) -> bool:
    """Whether a job left anything besides its own record, such as a checkpoint."""
    ours = (JOB, CONFIG, TRACEBACK, "report.html")
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return any(file.parent != folder or file.name not in ours for file in files)


def print_locations(folder: Path) -> None:
    """Say where a run's or a sweep's report and logs are."""
    if (folder / "report.html").exists():
        print(f"Report:      {folder / 'report.html'}")
    if (folder / "tensorboard").exists() or any(folder.glob("*/tensorboard")):
        print(f"TensorBoard: tensorboard --logdir {shlex.quote(str(folder))}")
