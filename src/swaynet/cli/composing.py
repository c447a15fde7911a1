"""Configs from the user's folder, the shipped files and overrides, with one-line errors."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from typing import Any

import yaml
from hydra import version
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue

from swaynet.cli.command import Command
from swaynet.cli.failures import one_line, suggestion
from swaynet.errors import InputError

_SHIPPED = "swaynet.conf"


@contextmanager
def open_hydra(command: Command) -> Iterator[Hydra]:
    """Hydra, searching the user's folder before the package.

    `hydra.main` searches it afterwards, which silently ignores a file that has a shipped name.
    """
    version.setbase("1.3")
    search_path = create_config_search_path(f"pkg://{_SHIPPED}")
    assert isinstance(search_path, ConfigSearchPathImpl)
    if command.config_dir:
        search_path.prepend("command-line", f"file://{command.config_dir}")
    try:
        yield Hydra.create_main_hydra2(command.verb, search_path)
    finally:
        GlobalHydra.instance().clear()
        HydraConfig.instance().cfg = None


def compose(
    hydra: Hydra, command: Command, overrides: Sequence[str], mode: RunMode = RunMode.RUN
) -> DictConfig:
    """The whole config, its `hydra` node included."""
    try:
        config = hydra.compose_config(command.config_name, list(overrides), mode)
    except RecursionError as error:
        raise InputError(
            f"a file in {command.config_dir} lists its own name in `defaults`: "
            "to extend a shipped file, give yours another name"
        ) from error
    except Exception as error:  # Hydra, OmegaConf and YAML raise many types, all about the input
        raise InputError(_explain(error, hydra, command, overrides)) from error
    if config.hydra.job.chdir:
        raise InputError("hydra.job.chdir would change what relative paths mean: leave it false")
    HydraConfig.instance().set_config(config)  # for ${hydra:...}; it also freezes the node
    OmegaConf.set_readonly(config.hydra, False)
    return config


def resolve(config: DictConfig, verb: str) -> dict[str, Any]:
    """A job's settings as plain values. Refuses those that are unset or that nothing reads."""
    known = _top_level_keys(verb)
    keys = [str(key) for key in config if key != "hydra"]
    job = OmegaConf.masked_copy(config, keys)
    text = OmegaConf.to_yaml(job)
    for key in keys:
        if key not in known and not re.search(rf"\$\{{{re.escape(key)}\b", text):
            raise InputError(f"unknown key '{key}': {suggestion(key, sorted(known))}")
    try:
        settings: Any = OmegaConf.to_container(job, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is not set: add {error.full_key}=...") from error
    return settings


def _top_level_keys(name: str) -> set[str]:
    """The keys and groups of a shipped root file and of the files that it includes."""
    root = yaml.safe_load((resources.files(_SHIPPED) / f"{name}.yaml").read_text("utf-8"))
    keys = set(root)
    for entry in root.get("defaults", []):
        if isinstance(entry, dict):
            keys |= {group.split()[-1] for group in entry if not group.startswith("override ")}
        elif entry != "_self_":
            keys |= _top_level_keys(entry)
    return keys - {"defaults", "hydra"}


def _explain(error: Exception, hydra: Hydra, command: Command, overrides: Sequence[str]) -> str:
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return f"no {group} named '{option}': choose from {', '.join(error.options)}"
    if isinstance(error, yaml.YAMLError):
        return f"invalid YAML: {one_line(error)}"
    unknown = re.match(r"Could not override '([^']+)'\.\s+To append", str(error))
    if unknown:
        key = unknown[1]
        parent = key.rpartition(".")[0]
        others = [override for override in overrides if not override.startswith(f"{key}=")]
        node = OmegaConf.select(compose(hydra, command, others, RunMode.MULTIRUN), parent)
        if not isinstance(node, DictConfig):
            return f"unknown key '{key}': there is no group of settings named '{parent}'"
        siblings = [str(name) for name in node if name not in ("hydra", "_target_")]
        hint = suggestion(key.rpartition(".")[2], siblings)
        return f"unknown key '{key}': {hint} (+{key}=... adds a key that the YAML leaves out)"
    ambiguous = re.match(r"Ambiguous value for argument '(.+)'", str(error))
    if ambiguous and command.flags.multirun:
        return f"{ambiguous[1]} has several values, but only one job's config can be shown"
    if ambiguous:
        return f"{ambiguous[1]} has several values: add -m to sweep them, or write a list as [a,b]"
    message = " ".join(str(error).partition("Config search path")[0].split())
    cause = one_line(error.__cause__) if error.__cause__ else ""
    return ": ".join(part for part in (message, cause) if part)
