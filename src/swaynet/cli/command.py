"""A verb's command line: Hydra's flags in any order, and overrides that take paths as typed."""

import argparse
import shlex
from dataclasses import dataclass
from os.path import expanduser, lexists
from pathlib import Path
from typing import NoReturn

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from swaynet.cli import VERBS
from swaynet.cli.failures import suggestion
from swaynet.errors import InputError

INPUT_KEYS = ("input", "checkpoint", "path")
"""A setting whose last name is one of these is a file or folder that the run reads."""


@dataclass(frozen=True)
class Command:
    """What the user asked for. `words` is the line as typed, after `swaynet`."""

    words: tuple[str, ...]
    verb: str
    overrides: tuple[str, ...]
    flags: argparse.Namespace

    @property
    def config_name(self) -> str:
        """The root config file."""
        return self.flags.config_name or self.verb

    @property
    def config_dir(self) -> Path | None:
        """The user's own config folder."""
        return Path(self.flags.config_dir).resolve() if self.flags.config_dir else None

    @property
    def import_folders(self) -> tuple[str, ...]:
        """Where a user's `_target_` modules may be."""
        return tuple(str(folder) for folder in (self.config_dir, Path.cwd()) if folder)

    def resuming(self, folder: Path) -> str:
        """The shell command that carries on with this run or sweep in `folder`."""
        words = [word for word in self.words if key_of(word) != "out"]
        return shlex.join(["swaynet", *words, f"out={folder}"])


def read_command(words: list[str]) -> Command:
    """Parse the words after `swaynet`."""
    verb = words[0]
    if verb not in VERBS:
        raise InputError(f"unknown command '{verb}': {suggestion(verb, VERBS)}")
    flags = flag_parser().parse_intermixed_args(words[1:])
    if flags.config_dir and not Path(flags.config_dir).is_dir():
        raise InputError(f"--config-dir {flags.config_dir}: no such folder")
    overrides = tuple(_with_quoted_paths(override) for override in flags.overrides)
    for override in overrides:
        parse_override(override)
        if key_of(override) == "hydra.searchpath":
            raise InputError("hydra.searchpath loses to shipped files: use --config-dir")
    return Command(tuple(words), verb, overrides, flags)


def parse_override(text: str) -> Override:
    """One `key=value` in Hydra's grammar."""
    try:
        return OverridesParser.create().parse_overrides([text])[0]
    except HydraException as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"cannot read '{text}' ({reason}): write key=value, "
            "and quote a value with special characters as key=\"'value'\""
        ) from error


def key_of(override: str) -> str:
    """The setting that an override names."""
    return override.partition("=")[0].lstrip("+~")


def quoted(value: object) -> str:
    """`value` as text in Hydra's grammar, whatever characters it has."""
    return QuotedString(str(value), Quote.single).with_quotes()


def _with_quoted_paths(override: str) -> str:
    """Quote paths, which Hydra would read as numbers (007) or refuse (brackets, accents).

    Commas separate the paths of a sweep, unless the whole value is `out` or an existing path.
    """
    key, _, value = override.partition("=")
    name = key_of(override)
    if name != "out" and name.rpartition(".")[2] not in INPUT_KEYS:
        return override
    if value in ("", "null") or value.startswith(("'", '"', "choice(")) or "${" in value:
        return override
    paths = [value] if name == "out" or lexists(value) else value.split(",")
    return f"{key}={','.join(map(quoted, map(expanduser, paths)))}"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; --help lists the flags")


def flag_parser() -> argparse.ArgumentParser:
    """Hydra's flags, less those that do not apply to an installed application."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    add = parser.add_argument
    add("overrides", nargs="*", help="key=value")
    add("--help", "-h", action="store_true", help="the verb's settings")
    add("--hydra-help", action="store_true", help="this page")
    add("--multirun", "-m", action="store_true", help="sweep over comma-separated values")
    add("--cfg", "-c", choices=["job", "hydra", "all"], help="print the config and stop")
    add("--resolve", action="store_true", help="with --cfg, fill in interpolations")
    add("--package", "-p", help="with --cfg, print this node only")
    add("--config-dir", "-cd", help="your own config folder, searched first")
    add("--config-name", "-cn", help="another root config file")
    topics = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    add("--info", "-i", nargs="?", const="all", choices=topics, help="how Hydra composed it")
    return parser
