"""The building-network paper's figures and claims, and whether our runs bear them out."""

from collections.abc import Callable, Sequence

import numpy as np

from reproduction.study import Row, Run, claim, matching

MODELS = ("model1", "model2", "model3")
STRIDE, BUILDINGS, LOST = "data.stride", "structure.buildings", "data.lost"
BASE = {STRIDE: 20, BUILDINGS: 4, LOST: 1}
# The paper's RMSE of Model 3 over that of its base case, for each value of a setting.
PAPER_TRENDS = {
    STRIDE: {20: 1.0, 15: 0.0468 / 0.0469, 10: 0.0446 / 0.0469, 5: 0.0472 / 0.0469},
    BUILDINGS: {4: 1.0, 6: 0.0841 / 0.0466, 8: 0.1298 / 0.0466},
    LOST: {1: 1.0, 2: 1.12, 3: 1.16},
}
PAPER_NRMSE = (0.059, 0.085)  # Model 3, on its two test records
PAPER_PEAK_ERROR = 0.3764  # Model 3, the larger of the two
SIMILAR = 1.1  # the paper's RMSE varies by 6% over the strides, which it calls similar
MEASURES = {
    "RMSE [m]": "rmse",
    "NRMSE": "nrmse",
    "relative L2": "relative_l2_median",
    "peak error": "peak_error_median",
}


def median(runs: Sequence[Run], measure: str) -> float | None:
    """Over seeds, of a test measure or of the epochs at the end of training."""
    values = [(run.metrics | run.metrics["test"])[measure] for run in runs]
    return float(np.median(values)) if values else None


def trend_runs(runs: Sequence[Run], key: str) -> dict[int, list[Run]]:
    """Model 3's runs at each value of a setting, for the seeds that all finished values share."""
    found = {
        value: matching(runs, BASE | {"model": "model3", key: value}) for value in PAPER_TRENDS[key]
    }
    seeds = [{run.settings["seed"] for run in group} for group in found.values() if group]
    return {
        value: [run for run in group if all(run.settings["seed"] in each for each in seeds)]
        for value, group in found.items()
    }


def listed(values: Sequence[float | None]) -> str:
    return ", ".join("–" if value is None else f"{value:.3g}" for value in values)


def model_claims(groups: dict[str, list[Run]]) -> list[Row]:
    rmse = {model: median(groups[model], "rmse") for model in MODELS}
    evidence = f"median RMSE of Models 1–3: {listed(list(rmse.values()))} m"

    def beats(better: str, worse: str) -> Row:
        text = f"{better} has a lower RMSE than {worse}"
        if not groups[better] or not groups[worse]:
            return claim(text, None, evidence)
        pairs = [
            one.metrics["test"]["rmse"] < other.metrics["test"]["rmse"]
            for one in groups[better]
            for other in groups[worse]
        ]
        pairwise = f"lower in {sum(pairs)} of {len(pairs)} pairs of seeds"
        return claim(text, rmse[better] < rmse[worse], f"{evidence}; {pairwise}")

    def reaches(name: str, label: str, record: str, limit: float) -> Row:
        found = median(groups[name], MEASURES[label])
        text = f"{name} reaches the paper's {label} on its {record} record, {limit:.1%}"
        return claim(text, None if found is None else found <= limit, listed([found]))

    return [
        beats("model3", "model1"),
        beats("model2", "model1"),
        beats("model3", "model2"),
        *(
            reaches(name, "NRMSE", record, limit)
            for name in ("model3", "model3, long")
            for record, limit in zip(("better", "worse"), PAPER_NRMSE, strict=True)
        ),
        reaches("model3", "peak error", "worse", PAPER_PEAK_ERROR),
    ]


def trend_claims(trends: dict[str, dict[int, list[Run]]]) -> list[Row]:
    def judged(text: str, key: str, test: Callable[[np.ndarray], bool]) -> Row:
        values = [median(group, "rmse") for group in trends[key].values()]
        evidence = f"RMSE at {key} = {listed(list(trends[key]))}: {listed(values)}"
        return claim(text, None if None in values else test(np.array(values)), evidence)

    def rises(values: np.ndarray) -> bool:
        return bool(np.all(np.diff(values) > 0))

    similar = f"More windows change the RMSE by less than {SIMILAR - 1:.0%}"
    return [
        judged(similar, STRIDE, lambda values: values.max() < SIMILAR * values.min()),
        stops_sooner(trends[STRIDE]),
        learns_sooner(trends[STRIDE]),
        judged("The RMSE rises with the number of buildings", BUILDINGS, rises),
        judged("The RMSE rises with the number lost", LOST, rises),
    ]


def stops_sooner(strides: dict[int, list[Run]]) -> Row:
    """Decided only if it does not matter when the runs that hit the cap would have ended."""
    text = "Strides 10 and 5 stop in fewer epochs"
    if not all(strides.values()):
        return claim(text, None, "its runs have not finished")

    def latest(run: Run) -> float:
        epochs = run.metrics["epochs"]
        return epochs if epochs < int(run.settings["trainer.max_epochs"]) else np.inf

    least = [median(group, "epochs") for group in strides.values()]
    most = [np.median([latest(run) for run in group]) for group in strides.values()]
    surely, maybe = max(most[2:]) < min(least[:2]), max(least[2:]) < min(most[:2])
    evidence = f"epochs at {STRIDE} = {listed(list(strides))}: {listed(least)}"
    return claim(text, surely if surely == maybe else None, evidence)


def learns_sooner(strides: dict[int, list[Run]]) -> Row:
    """The same claim in a form that no cap cuts off: the epochs to an error that all runs reach."""
    text = "Strides 10 and 5 reach the same validation error in fewer epochs"
    if not all(strides.values()):
        return claim(text, None, "its runs have not finished")
    level = max(min(run.validation.values()) for group in strides.values() for run in group)

    def first(run: Run) -> int:
        return min(epoch for epoch, error in run.validation.items() if error <= level)

    epochs = [np.median([first(run) for run in group]) for group in strides.values()]
    evidence = f"epochs to {level:.2g} at {STRIDE} = {listed(list(strides))}: {listed(epochs)}"
    return claim(text, max(epochs[2:]) < min(epochs[:2]), evidence)
