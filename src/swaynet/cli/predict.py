"""`swaynet predict`: a trained surrogate's response to each record."""

from functools import partial
from pathlib import Path

from omegaconf import DictConfig

from swaynet.cli.estimating import estimate_all, load_model
from swaynet.inference.findings import Findings


def run(config: DictConfig, out: Path) -> None:
    """Write `events/<record>.csv`, `summary.csv` and `report.html`."""
    model = load_model(config, "response")
    estimate_all(config, Findings(out, model), partial(model.predict, channel=config.channel))
