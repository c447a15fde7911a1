"""What a finished training run leaves in its folder."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import TensorBoardLogger

from swaynet.inference.model_file import save
from swaynet.learning.evaluation import estimated_event, true_event
from swaynet.learning.metrics import measure
from swaynet.learning.task import TaskModule
from swaynet.records.writing import write_event, write_json
from swaynet.reports.plots import overlay_figure

_LIBRARIES = ("swaynet", "torch", "pytorch-lightning", "numpy", "scipy", "numba")
_COMPARED = ("relative_l2_median", "relative_l2_mean", "relative_l2_worst", "peak_error_median")


def write_results(
    module: TaskModule, out: Path, name: str, config: dict[str, Any], logger: Any
) -> dict[str, Any]:
    """Write `model.pt`, `metrics.json`, the example events and TensorBoard's plots and HParams."""
    versions = {library: version(library) for library in _LIBRARIES}
    model = module.trained_model(
        name, config=config, versions=versions | {"python": platform.python_version()}
    )
    save(model, out / "model.pt")
    metrics = measure(module, model)
    data = module.data
    names = [event.name for event in data.sets.test]
    for label, event in metrics["examples"].items():
        estimate = estimated_event(data, data.estimator(model.network), names.index(event))
        truth = true_event(data, names.index(event), estimate)
        write_event(truth, out / "examples" / f"{label}.truth.csv")
        write_event(estimate, out / "examples" / f"{label}.estimate.csv")
        if isinstance(logger, TensorBoardLogger):
            figure = overlay_figure(truth, estimate)
            logger.experiment.add_figure(f"test/{label}", figure, metrics["epochs"], close=False)
    if isinstance(logger, TensorBoardLogger):
        _log_summary(logger, config, metrics)
    write_json(out / "metrics.json", metrics)
    return metrics


def _log_summary(
    logger: TensorBoardLogger, config: dict[str, Any], metrics: dict[str, Any]
) -> None:
    """Every run gives the HParams tab the same metric names, or the tab hides them."""
    compared = {f"test/{name}": metrics["test"][name] for name in _COMPARED}
    best = min(each["relative_l2_median"] for each in metrics["baselines"].values())
    compared |= {"test/best_baseline": best, "train_seconds": metrics["train_seconds"]}
    # The tab shows the first few settings in alphabetical order, capitals first.
    settings = {key: value for key, value in config.items() if key not in ("out", "seed")}
    settings |= {"Model": metrics["model"], "Seed": metrics["seed"]}
    logger.log_hyperparams(settings, compared, step=metrics["epochs"])
    rest = {f"test/{name}": value for name, value in metrics["test"].items()}
    logger.log_metrics({k: v for k, v in rest.items() if k not in compared}, metrics["epochs"])
    logger.finalize("success")
