"""One reader for every format."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from swaynet.errors import InputError
from swaynet.records.event import Channel, Event
from swaynet.records.motion import GroundMotion
from swaynet.records.units import GRAVITY


def read_event(path: str | Path, units: str | None = None, dt: float | None = None) -> Event:
    """The event in a file, named for the file's stem."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    if step := re.search(r"DT=\s*([\d.]+)", "".join(lines[3:4])):
        values = np.array(" ".join(lines[4:]).split(), dtype=float)[:, None] * GRAVITY
        return Event(path.stem, float(step[1]), (Channel("ground", "g"),), values)
    channels = tuple(Channel(*cell[:-1].split(" [")) for cell in lines[0].split(",")[1:])
    table = np.array([[float(cell or "nan") for cell in line.split(",")] for line in lines[1:]])
    values = table[:, 1:] * [channel.to_si for channel in channels]
    return Event(path.stem, round(table[1, 0] - table[0, 0], 9), channels, values, table[0, 0])


def read_events(
    source: str | Path, units: str | None = None, dt: float | None = None
) -> list[Event]:
    """The events in a file or folder, each under a name of its own."""
    files = record_files(source)
    return [
        replace(read_event(file, units, dt), name=name)
        for file, name in zip(files, record_names(files), strict=True)
    ]


def read_motion(
    path: str | Path,
    units: str | None = None,
    dt: float | None = None,
    channel: str | int | None = None,
) -> GroundMotion:
    """The ground motion in a file."""
    return motion_of(read_event(path, units, dt), channel)


def motion_of(event: Event, channel: str | int | None = None) -> GroundMotion:
    """One channel of `event` as a ground motion."""
    column = event.index(channel) if isinstance(channel, str) else (channel or 1) - 1
    return GroundMotion(event.values[:, column], event.dt, event.name, event.earthquake)


def record_files(source: str | Path) -> list[Path]:
    """The records in a folder, sorted, or the one file."""
    source = Path(source)
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    return sorted(source.iterdir()) if source.is_dir() else [source]


def record_names(files: list[Path]) -> list[str]:
    """Each file's stem, or its whole name where two files share a stem."""
    stems = Counter(file.stem.casefold() for file in files)
    return [file.stem if stems[file.stem.casefold()] == 1 else file.name for file in files]
