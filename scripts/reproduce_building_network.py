"""Reproduce "Regional safety management using bi-directional building networks based on LSTM with
time and frequency domain data".

    python scripts/reproduce_building_network.py --budget full --parts models rivals

The part models runs Models 1–3 over seeds. The parts strides, buildings and lost vary Model 3's
setting, and compare with its run in models. The part rivals adds wiener and modal_network, and
long is one Model 3 run with its default recipe, without early stopping.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from reproduction.study import Findings, Row, Run, Sweep, claim, matching, reproduce

from swaynet.reports.charts import GREY, INK, PALETTE, Curve, Panel
from swaynet.reports.plots import HISTORY_HEIGHT, history


@dataclass(frozen=True)
class Budget:
    epochs: int
    patience: int
    seeds: int
    trend_seeds: int
    long_epochs: int


BUDGETS = {
    "quick": Budget(epochs=2, patience=2, seeds=1, trend_seeds=1, long_epochs=4),
    "short": Budget(epochs=15, patience=5, seeds=3, trend_seeds=1, long_epochs=100),
    "full": Budget(epochs=80, patience=15, seeds=8, trend_seeds=3, long_epochs=1000),
}
MODELS, RIVALS = ("model1", "model2", "model3"), ("wiener", "modal_network")
# The paper states neither loss nor rate. These learn in tens of epochs; long keeps the defaults.
SHORT_RECIPE = {
    "model.error": "relative",
    "model.batch_size": 64,
    "model.learning_rate": 1e-2,
    "model.final_learning_rate": 2e-3,
}
STRIDE, BUILDINGS, LOST = "data.stride", "structure.buildings", "data.lost"
BASE = {STRIDE: 20, BUILDINGS: 4, LOST: 1}
# The paper's RMSE of Model 3 over that of its base case, for each value of a setting.
PAPER_TRENDS = {
    STRIDE: {20: 1.0, 15: 0.0468 / 0.0469, 10: 0.0446 / 0.0469, 5: 0.0472 / 0.0469},
    BUILDINGS: {4: 1.0, 6: 0.0841 / 0.0466, 8: 0.1298 / 0.0466},
    LOST: {1: 1.0, 2: 1.12, 3: 1.16},
}
PARTS = {STRIDE: "strides", BUILDINGS: "buildings", LOST: "lost"}
PAPER_NRMSE = (0.059, 0.085)  # Model 3, on its two test records
PAPER_PEAK_ERROR = 0.3764  # Model 3, the larger of the two
SIMILAR = 1.1  # the paper's RMSE varies by 6% over the strides, which it calls similar
MEASURES = {
    "RMSE [m]": "rmse",
    "NRMSE": "nrmse",
    "relative L2": "relative_l2_median",
    "peak error": "peak_error_median",
}


def sweeps_of(budget: Budget) -> list[Sweep]:
    base = {"experiment": "building_network", **BASE}
    trained = base | {"trainer.max_epochs": budget.epochs, "model.patience": budget.patience}
    trained |= SHORT_RECIPE
    trend = trained | {"model": "model3", "seed": list(range(budget.trend_seeds))}
    models = trained | {"model": list(MODELS), "seed": list(range(budget.seeds))}
    rivals = base | {"model": list(RIVALS)}
    long = {"model": "model3", "trainer.max_epochs": budget.long_epochs, "model.patience": "null"}
    others = {key: list(values)[1:] for key, values in PAPER_TRENDS.items()}
    return [
        Sweep("models", "models", models),
        *(Sweep(part, part, trend | {key: others[key]}) for key, part in PARTS.items()),
        Sweep("rivals", "rivals_buildings", rivals | {BUILDINGS: list(PAPER_TRENDS[BUILDINGS])}),
        Sweep("rivals", "rivals_lost", rivals | {LOST: others[LOST]}),
        Sweep("long", "long", base | long),
    ]


def median(runs: Sequence[Run], measure: str) -> float | None:
    """Over seeds, of a test measure or of the epochs at the end of training."""
    values = [(run.metrics | run.metrics["test"])[measure] for run in runs]
    return float(np.median(values)) if values else None


def write(findings: Findings, every: list[Run]) -> None:
    runs = [run for run in every if run.sweep != "long"]
    groups = {model: matching(runs, BASE | {"model": model}) for model in (*MODELS, *RIVALS)}
    groups["model3, long"] = [run for run in every if run.sweep == "long"]
    trends = {key: trend_runs(runs, key) for key in PAPER_TRENDS}
    findings.table("claims", "The paper's claims", model_claims(groups) + trend_claims(trends))

    rows: list[Row] = [
        {"model": name, "runs": len(group), "epochs": median(group, "epochs")}
        | {label: median(group, measure) for label, measure in MEASURES.items()}
        for name, group in groups.items()
        if group
    ]
    if every:
        zero = next((group for group in groups.values() if group), every)[0].metrics["baselines"]
        rows.append({"model": "zero", **{k: zero["zero"][v] for k, v in MEASURES.items()}})
    for record, nrmse in enumerate(PAPER_NRMSE[::-1], 19):
        rows.append({"model": f"paper's model3, record {record}", "NRMSE": nrmse})
    note = (
        f"Medians over seeds, on unseen earthquakes. All but the long run use {SHORT_RECIPE}. "
        "The paper's records are not public and its "
        "RMSE has no unit, so compare orderings, trends and NRMSE. NRMSE flatters: see zero's."
    )
    findings.table("models", "Four buildings, one lost", rows, note)
    plot_seeds(findings, groups)
    for key, part in PARTS.items():
        write_trend(findings, runs, key, part, trends[key])
    plot_histories(findings, "Four buildings", [group[0] for group in groups.values() if group])
    for count in list(PAPER_TRENDS[BUILDINGS])[1:]:
        plot_histories(findings, f"{count} buildings", matching(runs, {BUILDINGS: count}))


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

    def reaches(name: str, label: str, limit: float) -> Row:
        found = median(groups[name], MEASURES[label])
        text = f"{name} reaches the paper's {label} on its worse record, {limit:.1%}"
        return claim(text, None if found is None else found <= limit, listed([found]))

    return [
        beats("model3", "model1"),
        beats("model2", "model1"),
        beats("model3", "model2"),
        reaches("model3", "NRMSE", max(PAPER_NRMSE)),
        reaches("model3, long", "NRMSE", max(PAPER_NRMSE)),
        reaches("model3", "peak error", PAPER_PEAK_ERROR),
    ]


def trend_claims(trends: dict[str, dict[int, list[Run]]]) -> list[Row]:
    def judged(text: str, key: str, measure: str, test: Callable[[np.ndarray], bool | None]) -> Row:
        values = [median(group, measure) for group in trends[key].values()]
        evidence = f"{measure} at {key} = {listed(list(trends[key]))}: {listed(values)}"
        return claim(text, None if None in values else test(np.array(values)), evidence)

    def rises(values: np.ndarray) -> bool:
        return bool(np.all(np.diff(values) > 0))

    def stops_sooner(epochs: np.ndarray) -> bool | None:
        """Undecided unless some run stopped before the budget's cap."""
        runs = [run for group in trends[STRIDE].values() for run in group]
        if all(run.metrics["epochs"] == int(run.settings["trainer.max_epochs"]) for run in runs):
            return None
        return bool(epochs[2:].max() < epochs[:2].min())

    similar = f"More windows change the RMSE by less than {SIMILAR - 1:.0%}"
    return [
        judged(similar, STRIDE, "rmse", lambda values: values.max() < SIMILAR * values.min()),
        judged("Strides 10 and 5 stop in fewer epochs", STRIDE, "epochs", stops_sooner),
        judged("The RMSE rises with the number of buildings", BUILDINGS, "rmse", rises),
        judged("The RMSE rises with the number lost", LOST, "rmse", rises),
    ]


def write_trend(
    findings: Findings, runs: Sequence[Run], key: str, part: str, trend: dict[int, list[Run]]
) -> None:
    base, rows = median(trend[BASE[key]], "rmse"), []
    for value, group in trend.items():
        row: Row = {key: value, "windows": group[0].metrics["train_windows"] if group else None}
        row |= {"epochs": median(group, "epochs")}
        row |= {label: median(group, measure) for label, measure in MEASURES.items()}
        row["RMSE over the first"] = row["RMSE [m]"] / base if base and group else None
        row["in the paper"] = PAPER_TRENDS[key][value]
        for rival in RIVALS:
            # They take whole events, so the stride does not touch them.
            theirs = matching(runs, BASE | {key: value, STRIDE: BASE[STRIDE], "model": rival})
            row[f"{rival} relative L2"] = median(theirs, "relative_l2_median")
        rows.append(row)
    findings.table(part, f"Model 3 against {key}", rows)
    curves = [
        Curve(
            list(trend), np.array([row[name] for row in rows], dtype=float), name, colour, "marked"
        )
        for name, colour in (("RMSE over the first", PALETTE[0]), ("in the paper", GREY))
    ]
    panel = Panel("", key, "RMSE over the first", curves, x_ticks=list(trend), legend="beside")
    findings.page.chart([panel], "Our trend beside the paper's.")


def plot_seeds(findings: Findings, groups: dict[str, list[Run]]) -> None:
    errors = [[run.metrics["test"]["rmse"] for run in groups[model]] for model in MODELS]
    curves = [
        Curve([place] * len(values), values, "", PALETTE[place], "points")
        for place, values in enumerate(errors)
        if values
    ]
    if curves:
        panel = Panel("Test RMSE of each seed", "", "m", curves, x_names=MODELS)
        findings.page.chart([panel], "The spread that the seed alone causes.")


def plot_histories(findings: Findings, title: str, runs: Sequence[Run]) -> None:
    """The first seed of each model, on its own median test event."""
    for run in (run for run in runs if run.settings.get("seed", "0") == "0"):
        truth, estimate = run.example("median")
        panels = []
        for name in estimate.names:
            curves = [
                history(truth.time, truth[name], "Newmark", INK),
                history(truth.time, estimate[name], "estimate", PALETTE[1]),
            ]
            panels.append(Panel(name, "time [s]", "m", curves, height=HISTORY_HEIGHT))
        model, epochs = run.settings["model"], run.metrics["epochs"]
        findings.page.section(f"{title}: {model}" + f", {epochs} epochs" * bool(epochs))
        caption = f"{run.metrics['examples']['median']}, with each building lost in turn."
        findings.page.chart(panels, caption, (1, 1))


if __name__ == "__main__":
    sys.exit(reproduce(__doc__, "The building network, reproduced", BUDGETS, sweeps_of, write))
