"""Convert PhyCNN's two data sets (github.com/zhry10/PhyCNN) to folders of event tables.

    python scripts/convert_datasets.py FOLDER_WITH_THE_MAT_FILES outputs/data
    swaynet train experiment=response_files data.path=outputs/data/duffing
    swaynet train experiment=response_files data.path=outputs/data/hotel
    swaynet train experiment=recovery_files data.path=outputs/data/hotel_recovery

Each gets the published train/ and test/ split. `swaynet train` takes its validation events from
train/.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from swaynet.records.event import Array, Channel, Event
from swaynet.records.writing import write_event

DUFFING_TRAINING_EVENTS = 10
HOTEL_STEPS = 2500  # the published figures leave out the rest, which is partly padding


def write_events(folder: Path, dt: float, channels: list[Channel], columns: list[Array]) -> None:
    """One table per row of `columns`, which are (events, steps) in each channel's unit."""
    values = np.stack(columns, axis=-1) * [channel.to_si for channel in channels]
    for number, table in enumerate(values, start=1):
        name = f"{folder.name}_{number:02}"
        write_event(Event(name, dt, tuple(channels), table), folder / f"{name}.csv")
    print(f"{folder}: {len(values)} events")


def convert_duffing(source: Path, out: Path) -> None:
    """ü + u̇ + 20u + 200u³ = −ground: 10 training and 90 test events."""
    data = loadmat(source)
    ground = np.vstack([data["input_tf"], data["input_pred_tf"]])
    displacement = np.vstack([data["target_X_tf"], data["target_pred_X_tf"]])
    channels = [Channel("ground", "m/s2"), Channel("displacement", "m")]
    parts = {"train": slice(DUFFING_TRAINING_EVENTS), "test": slice(DUFFING_TRAINING_EVENTS, None)}
    for part, rows in parts.items():
        write_events(out / "duffing" / part, 0.05, channels, [ground[rows], displacement[rows]])


def convert_hotel(source: Path, out: Path) -> None:
    """A six-story hotel's records, all absolute. The input is the ground's displacement."""
    data = loadmat(source)
    for part, suffix in {"train": "tf", "test": "pred_tf"}.items():
        prefix = "target" if part == "train" else "target_pred"
        ground = data[f"input_{suffix}"][:, :HOTEL_STEPS]
        floors = data[f"{prefix}_X_tf"][:, :HOTEL_STEPS]
        roof_acceleration = data[f"{prefix}_Xdd_tf"][:, :HOTEL_STEPS, 1]
        write_events(
            out / "hotel" / part,
            0.02,
            [Channel("ground", "cm"), Channel("roof", "cm/s2")],
            [ground, roof_acceleration],
        )
        write_events(
            out / "hotel_recovery" / part,
            0.02,
            [Channel(name, "cm") for name in ("ground", "middle", "roof")],
            [ground, floors[..., 0], floors[..., 1]],
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", type=Path, help="the folder with data_num.mat and data_exp.mat")
    parser.add_argument("out", type=Path, help="the folder to write the data sets in")
    arguments = parser.parse_args()
    for name, convert in {"data_num.mat": convert_duffing, "data_exp.mat": convert_hotel}.items():
        if not (arguments.source / name).is_file():
            parser.error(f"{arguments.source} has no {name}")
        convert(arguments.source / name, arguments.out)


if __name__ == "__main__":
    main()
