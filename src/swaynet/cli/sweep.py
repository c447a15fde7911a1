"""A sweep: a folder per job, finished jobs skipped, failed ones recorded, and a summary.

Hydra's own sweeper stops at the first job that does not compose and knows nothing of earlier
attempts, so only its expansion of the overrides and its launchers are used.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from swaynet.cli import folders
from swaynet.cli.command import Command, key_of, parse_override, quoted
from swaynet.cli.composing import compose, resolve
from swaynet.cli.failures import BAD_INPUT
from swaynet.cli.job import Job, record_failure, task_overrides
from swaynet.cli.launching import Launch
from swaynet.cli.settings import NEUTRAL, fingerprint, first_difference, input_paths
from swaynet.errors import InputError
from swaynet.records.writing import write_json

MOST_JOBS = 10_000


def expand(hydra: Hydra, overrides: Sequence[str]) -> list[list[str]]:
    """Each job's overrides: every combination of the swept values, once."""
    parsed = OverridesParser.create(hydra.config_loader).parse_overrides(list(overrides))
    size = 1
    for override in parsed:
        if override.is_discrete_sweep():
            size *= sum(1 for _ in islice(override.sweep_string_iterator(), MOST_JOBS + 1))
    if not 0 < size <= MOST_JOBS:
        raise InputError(f"a sweep must have from 1 to {MOST_JOBS} jobs: check the swept values")
    jobs = BasicSweeper.split_arguments(parsed, None)[0]
    return [list(job) for job in dict.fromkeys(map(tuple, jobs))]


class Sweep:
    """The jobs of one `-m` command. Refuses, when made, a sweep of which no job can start."""

    def __init__(self, hydra: Hydra, command: Command) -> None:
        self._hydra, self._command = hydra, command
        tasks = task_overrides(command.overrides)
        self._launch_overrides = [item for item in command.overrides if item not in tasks]
        # Values stay out of this: they may name a key that only a swept group brings in.
        groups = [item for item in tasks if self._chooses_one_option(item)]
        base = compose(hydra, command, [*groups, *self._launch_overrides], RunMode.MULTIRUN)
        if not base.hydra.sweeper._target_.endswith(".BasicSweeper"):
            raise InputError("only grid sweeps are supported: remove hydra/sweeper")
        if (base.hydra.sweeper.max_batch_size or 1) < 1:
            raise InputError("hydra.sweeper.max_batch_size must be positive, or null for all jobs")
        listed = [f"{key}={values}" for key, values in (base.hydra.sweeper.params or {}).items()]
        self._jobs = expand(hydra, [*listed, *tasks])
        self.config = self._first_valid_config()

    def run(self, folder: Path) -> None:
        """Run what is unfinished in `folder`, then summarise. Raises if any job did not finish."""
        from swaynet.reports.sweep import write_sweep
        from swaynet.reports.sweep_rows import read_outcomes

        folders.require_ours(folder, folders.SWEEP)
        with folders.locked(folder):
            places = self._places(folder)
            waiting = self._prepare(folder, places)
            print(f"Sweep in {folder}: {len(waiting)} of {len(places)} jobs to run", flush=True)
            config = self._compose(
                task_overrides(self.config.hydra.overrides.task),
                f"hydra.sweep.dir={quoted(folder)}",
            )
            try:
                Launch(self._hydra, self._command, config).run(waiting)
            finally:
                print(f"\n{write_sweep(folder)}\n")
                folders.print_locations(folder)
        statuses = {outcome.job.folder: outcome.job.status for outcome in read_outcomes(folder)}
        unfinished = [place for place in places if statuses.get(place) != "finished"]
        if unfinished:
            names = ", ".join(place.name for place in unfinished)
            raise InputError(f"{len(unfinished)} of {len(places)} jobs failed: {names}")

    def _chooses_one_option(self, override: str) -> bool:
        is_group = bool(self._hydra.config_loader.get_group_options(key_of(override)))
        return is_group and not parse_override(override).is_sweep_override()

    def _compose(self, overrides: list[str], *last: str) -> DictConfig:
        return compose(self._hydra, self._command, [*overrides, *self._launch_overrides, *last])

    def _first_valid_config(self) -> DictConfig:
        errors = []
        for overrides in self._jobs:
            try:
                config = self._compose(overrides)
                resolve(config, self._command.verb)
                return config
            except BAD_INPUT as error:
                errors.append(error)
        raise errors[0]

    def _places(self, sweep: Path) -> dict[Path, list[str]]:
        """Each job's folder: the one that it had before, or one named after its swept values."""
        earlier = {
            _identity(folders.read_job(place)["overrides"]): place
            for place in folders.job_folders(sweep)
        }
        found = [earlier.get(_identity(overrides)) for overrides in self._jobs]
        if others := self._other_jobs(sorted(set(earlier.values()).difference(found))):
            # A job is the same if it only spells out a default, as when seeds are added.
            alike = {fingerprint(job.settings): job.folder for job in others}
            for index, overrides in enumerate(self._jobs):
                if found[index] is None and (job := self._valid_job(overrides, sweep)):
                    found[index] = alike.get(fingerprint(job.settings))
        shared = set.intersection(*map(set, self._jobs)) if len(self._jobs) > 1 else set()
        places: dict[Path, list[str]] = {}
        known = set(found)
        for overrides, place in zip(self._jobs, found, strict=True):
            if place is None or place in places:
                name = folders.job_name([item for item in overrides if item not in shared])
                options = (sweep / (name if n == 1 else f"{name}_{n}") for n in count(1))
                place = next(new for new in options if new not in places and new not in known)
            places[place] = overrides
        return places

    def _other_jobs(self, places: list[Path]) -> list[Job]:
        """Earlier jobs that this command does not list, as their overrides would run today.

        The summary tells jobs apart by their overrides alone, so results from before a YAML file
        or an input was edited are refused: it would pool them with the new ones.
        """
        jobs = []
        for place in places:
            job = self._valid_job(folders.read_job(place)["overrides"], place)
            if job and all(path.exists() for path in input_paths(job.settings).values()):
                job.refuse_another_run()
                jobs.append(job)
        return jobs

    def _valid_job(self, overrides: list[str], place: Path) -> Job | None:
        verb = self._command.verb
        with suppress(*BAD_INPUT):
            config = self._compose(overrides, f"out={quoted(place)}")
            return Job(verb, overrides, resolve(config, verb), place)
        return None

    def _prepare(self, sweep: Path, places: dict[Path, list[str]]) -> list[Job]:
        """Record every job as pending or failed, once no folder is found to hold another run."""
        verb, waiting, broken = self._command.verb, [], {}
        for place, overrides in places.items():
            try:
                config = self._compose(overrides, f"out={quoted(place)}")
                job = Job(verb, overrides, resolve(config, verb), place)
            except BAD_INPUT as error:
                if folders.has_results(place):
                    raise
                broken[place] = error
                continue
            if difference := first_difference(_launcher(self.config), _launcher(config)):
                raise InputError(
                    f"jobs are launched together with {difference}: sweep {place.name} separately"
                )
            if not job.is_finished():
                waiting.append(job)
        write_json(sweep / folders.SWEEP, {"command": self._command.resuming(sweep)})
        for job in waiting:
            with suppress(folders.FolderInUse), folders.locked(job.folder):
                if not job.is_finished():
                    job.record("pending")
        for place in places.keys() - broken.keys() - {job.folder for job in waiting}:
            folders.spell_out(place, places[place])
        for place, failure in broken.items():
            Job(verb, places[place], {}, place).record("pending")
            record_failure(place, failure)
        return waiting


def _launcher(config: DictConfig) -> Any:
    """The launcher's settings, which may follow a job's own, such as its number of devices."""
    return OmegaConf.to_container(config.hydra.launcher, resolve=True)


def _identity(overrides: Sequence[str]) -> frozenset[str]:
    return frozenset(override for override in overrides if key_of(override) not in NEUTRAL)
