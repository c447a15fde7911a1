"""`swaynet predict`: a trained surrogate's response to each record."""

from functools import partial
from pathlib import Path

from omegaconf import DictConfig

from swaynet.cli.estimating import estimate_all, load_model
from swaynet.inference.findings import Findings


def run(config: DictConfig, out: Path) -> None:
    """Write `events/<record>.csv`, `summary.csv` and `report.html`."""
    model = load_model(config, "response")
    channel = config.channel
    wanted = [each.name for each in model.layout.inputs] if channel is None else [str(channel)]
    estimate_all(config, Findings(out, model), partial(model.predict, channel=channel), wanted)
