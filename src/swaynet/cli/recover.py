"""`swaynet recover`: each event with its lost channels and gaps filled."""

from pathlib import Path

from omegaconf import DictConfig

from swaynet.cli.estimating import estimate_all, load_model
from swaynet.inference.findings import Findings


def run(config: DictConfig, out: Path) -> None:
    """Write `events/<event>.csv`, `summary.csv` and `report.html`."""
    model = load_model(config, "recovery")
    estimate_all(config, Findings(out, model), model.recover)
