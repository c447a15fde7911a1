"""A verb as a Hydra application: show its config, run it once, or sweep it."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import Template

from hydra._internal.callbacks import Callbacks
from hydra._internal.hydra import Hydra
from hydra.core.utils import JobStatus, run_job
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from swaynet.cli import folders
from swaynet.cli.command import Command, flag_parser, read_command
from swaynet.cli.composing import compose, open_hydra, resolve
from swaynet.cli.failures import BAD_INPUT, complain, one_line
from swaynet.cli.interrupts import STOPS, exit_status, stopping_on_signals
from swaynet.cli.job import Job
from swaynet.cli.ranks import is_follower, shared_folder
from swaynet.cli.settings import as_yaml
from swaynet.cli.sweep import Sweep, expand
from swaynet.errors import InputError
from swaynet.records.folders import typed_path


def execute(words: list[str]) -> int:
    """Run the words after `swaynet`. Returns 0, 1 for a failure, or 128 plus a stopping signal."""
    with stopping_on_signals():
        try:
            command = read_command(words)
            sys.path.extend(folder for folder in command.import_folders if folder not in sys.path)
            with open_hydra(command) as hydra:
                _dispatch(hydra, command)
        except STOPS:
            return exit_status()
        except BAD_INPUT as error:
            if os.environ.get("HYDRA_FULL_ERROR") == "1":
                raise
            complain(one_line(error))
            return 1
    return 0


def _dispatch(hydra: Hydra, command: Command) -> None:
    flags, overrides = command.flags, list(command.overrides)
    if flags.help or flags.hydra_help or flags.cfg or flags.info:
        _show(hydra, command)
    elif command.verb == "report":
        _report(hydra, command)
    elif flags.multirun or hydra.get_mode(command.config_name, overrides) == RunMode.MULTIRUN:
        _sweep(hydra, command)
    else:
        _run_once(hydra, command, compose(hydra, command, overrides))


def _show(hydra: Hydra, command: Command) -> None:
    flags, name, overrides = command.flags, command.config_name, list(command.overrides)
    config = compose(hydra, command, overrides)
    flags.overrides = overrides  # hydra_help reads them there
    if flags.help:
        print(_help(hydra, config))
    elif flags.hydra_help:
        hydra.hydra_help(name, flag_parser(), flags)
    elif flags.cfg:
        hydra.show_cfg(name, overrides, flags.cfg, flags.package, flags.resolve)
    else:
        hydra.show_info(flags.info, name, overrides)


def _help(hydra: Hydra, config: DictConfig) -> str:
    """Hydra's help page, but with this verb's groups only and with lists on one line."""
    groups = sorted(group for group in config.hydra.runtime.choices if "hydra/" not in group)
    options = hydra.config_loader.get_group_options
    settings = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    return Template(config.hydra.help.template).safe_substitute(
        APP_CONFIG_GROUPS="".join(f"{group}: {', '.join(options(group))}\n" for group in groups),
        CONFIG=as_yaml(OmegaConf.to_container(settings)),
    )


def _report(hydra: Hydra, command: Command) -> None:
    """A report is no run: it is written in the folder that it describes."""
    given = list(command.overrides)
    for overrides in expand(hydra, given) if command.flags.multirun else [given]:
        config = compose(hydra, command, overrides)
        if resolve(config, command.verb)["out"] is not None:
            raise InputError("report writes into the input folder: remove out=")
        importlib.import_module("swaynet.cli.report").run(config, Path(config.input))


def _run_once(hydra: Hydra, command: Command, config: DictConfig) -> None:
    settings = resolve(config, command.verb)  # refuses bad settings before a folder is made
    given = config.out or config.hydra.run.dir
    folder = _folder(given) or shared_folder(settings) or folders.new_folder(command.verb)
    config.out = str(folder)  # Lightning hands hydra.run.dir to the ranks that it starts
    config.hydra.run.dir = str(folder)
    job = Job(command.verb, command.overrides, resolve(config, command.verb), folder)
    if is_follower(settings):
        _run_in_hydra(hydra, job, config)
        return
    if job.is_finished():
        print(f"{folder} holds this run, finished. To run it afresh, name another folder.")
    else:
        with _saying_how_to_resume(command, folder):
            _run_in_hydra(hydra, job, config)
    folders.print_locations(folder)


def _run_in_hydra(hydra: Hydra, job: Job, config: DictConfig) -> None:
    callbacks = Callbacks(config)
    name = config.hydra.job.config_name
    callbacks.on_run_start(config=config, config_name=name)
    context = HydraContext(hydra.config_loader, callbacks)
    result = run_job(job.run, config, "hydra.run.dir", None, context)
    callbacks.on_run_end(config=config, config_name=name, job_return=result)
    if result.status == JobStatus.FAILED:
        raise result._return_value  # the public property prints a second line


def _sweep(hydra: Hydra, command: Command) -> None:
    sweep = Sweep(hydra, command)
    given = sweep.config.out or sweep.config.hydra.sweep.dir
    folder = _folder(given) or folders.new_folder(command.verb)
    with _saying_how_to_resume(command, folder):
        sweep.run(folder)


def _folder(given: object) -> Path | None:
    return None if given in (None, "") else typed_path(given)


@contextmanager
def _saying_how_to_resume(command: Command, folder: Path) -> Iterator[None]:
    try:
        yield
    except STOPS:
        complain(f"interrupted. Resume with: {command.resuming(folder)}")
        raise
