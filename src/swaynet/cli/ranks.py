"""The processes of one distributed training run, each of which runs the same command line."""

import os
from pathlib import Path

from swaynet.cli.folders import OUTPUTS
from swaynet.errors import InputError


def is_follower(verb: str) -> bool:
    """Whether this process is a rank above 0, which trains but leaves the folder to rank 0."""
    names = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return verb == "train" and any(os.environ.get(name, "0") not in ("", "0") for name in names)


def shared_folder(verb: str) -> Path | None:
    """The default folder of ranks that were started side by side, or None for a lone process."""
    if verb != "train":
        return None
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", "1")) > 1:
        return OUTPUTS / f"slurm-{os.environ['SLURM_JOB_ID']}.{os.environ['SLURM_STEP_ID']}_{verb}"
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise InputError("the processes of a distributed run must share a folder: add out=DIR")
    return None
