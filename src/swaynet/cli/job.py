"""One job in its folder: skip it if finished, refuse other settings, else run or resume it."""

import importlib
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig

from swaynet.cli import folders
from swaynet.cli.command import key_of
from swaynet.cli.failures import one_line
from swaynet.cli.interrupts import STOPS, raise_if_stopped
from swaynet.cli.ranks import is_follower
from swaynet.cli.settings import as_yaml, first_difference, input_digests, input_paths
from swaynet.errors import InputError
from swaynet.records.writing import atomic_write, write_json


@dataclass(frozen=True)
class Job:
    """A verb, the overrides that the user gave, and the settings that they resolve to."""

    verb: str
    overrides: Sequence[str]
    settings: dict[str, Any]
    folder: Path

    def is_finished(self) -> bool:
        """Whether the folder holds this job's results. Refuses a folder that holds any other's."""
        self.refuse_another_run()
        return folders.read_job(self.folder).get("status") == "finished"

    def refuse_another_run(self) -> None:
        """Refuse a folder that holds other results, an input, or files that are not a run's.

        An attempt that left nothing, such as one with a mistyped path, is no obstacle.
        """
        folders.require_ours(self.folder, folders.JOB)
        for key, path in input_paths(self.settings).items():
            if path.resolve().is_relative_to(self.folder.resolve()):
                raise InputError(f"out={self.folder} holds the input {key}: name another folder")
        record = folders.read_job(self.folder)
        if record and (record["status"] == "finished" or folders.has_results(self.folder)):
            difference = self._difference(record)
            if difference:
                raise InputError(
                    f"{self.folder} holds a run with {difference}: name another folder with out=DIR"
                )

    def record(self, status: str) -> None:
        """Write job.json and config.yaml, and remove what says how an earlier attempt ended."""
        record = {
            "verb": self.verb,
            "overrides": task_overrides(self.overrides),
            "status": status,
            "error": None,
            "inputs": self._digests,
        }
        write_json(self.folder / folders.JOB, record)
        with atomic_write(self.folder / folders.CONFIG) as path:
            path.write_text(as_yaml(self.settings), "utf-8")
        for name in (folders.TRACEBACK, "report.html"):
            (self.folder / name).unlink(missing_ok=True)

    def run(self, config: DictConfig, *, wait: bool = False) -> None:
        """Run the verb and record how it ended. With `wait`, queue for a folder that is in use."""
        if is_follower(self.settings):
            if not (folders.read_job(self.folder) and self.is_finished()):
                self._call(config)
            return
        with folders.locked(self.folder, wait=wait):
            if self.is_finished():
                return
            try:
                self.record("running")
                self._call(config)
            except STOPS:
                with suppress(OSError):
                    folders.set_status(self.folder, "interrupted")
                raise
            except Exception as error:
                record_failure(self.folder, error)
                raise
            folders.set_status(self.folder, "finished")

    def _call(self, config: DictConfig) -> None:
        try:
            importlib.import_module(f"swaynet.cli.{self.verb}").run(config, self.folder)
        except Exception:
            raise_if_stopped()
            raise

    def _difference(self, record: dict[str, Any]) -> str | None:
        if record["verb"] != self.verb:
            return f"the command {record['verb']}, not {self.verb}"
        stored = yaml.safe_load((self.folder / folders.CONFIG).read_text("utf-8"))
        changed = (
            f"other contents in {key}"
            for key, digest in self._digests.items()
            if record["inputs"].get(key) != digest
        )
        return first_difference(stored, self.settings) or next(changed, None)

    @cached_property
    def _digests(self) -> dict[str, str]:
        return input_digests(self.settings)


def task_overrides(overrides: Sequence[str]) -> list[str]:
    """The overrides that describe a job, without those that say where and how it is launched."""
    return [
        override
        for override in overrides
        if key_of(override) != "out" and not key_of(override).startswith(("hydra.", "hydra/"))
    ]


def record_failure(folder: Path, error: BaseException) -> None:
    """Mark a job as failed and keep its traceback, as far as a full disk allows."""
    with suppress(OSError):
        if folders.read_job(folder):
            folders.set_status(folder, "failed", one_line(error))
            text = "".join(traceback.format_exception(error))
            (folder / folders.TRACEBACK).write_text(text, "utf-8")
