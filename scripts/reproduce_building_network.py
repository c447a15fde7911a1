"""Reproduce "Regional safety management using bi-directional building networks based on LSTM with
time and frequency domain data".

    python scripts/reproduce_building_network.py --budget full --parts models rivals

The part models runs Models 1–3 over seeds. The parts strides, buildings and lost vary Model 3's
setting, and compare with its run in models. The part rivals adds wiener and modal_network, and
long is one Model 3 run with its default recipe, without early stopping.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from reproduction.building_claims import (
    BASE,
    BUILDINGS,
    LOST,
    MEASURES,
    MODELS,
    PAPER_NRMSE,
    PAPER_TRENDS,
    STRIDE,
    median,
    model_claims,
    trend_claims,
    trend_runs,
)
from reproduction.study import (
    Findings,
    Row,
    Run,
    Sweep,
    matching,
    reproduce,
)

from swaynet.reports.charts import GREY, INK, PALETTE, Curve, Panel
from swaynet.reports.plots import HISTORY_HEIGHT, history


@dataclass(frozen=True)
class Budget:
    epochs: int
    patience: int
    seeds: int
    trend_seeds: int
    long_epochs: int

    def __str__(self) -> str:
        return (
            f"at most {self.epochs} epochs, with a patience of {self.patience}; "
            f"{self.seeds} seeds of each model and {self.trend_seeds} of each varied setting; "
            f"{self.long_epochs:,} epochs for the long run"
        )


BUDGETS = {
    "quick": Budget(epochs=2, patience=2, seeds=1, trend_seeds=1, long_epochs=4),
    "short": Budget(epochs=15, patience=5, seeds=3, trend_seeds=1, long_epochs=100),
    "full": Budget(epochs=40, patience=8, seeds=8, trend_seeds=2, long_epochs=1000),
}
RIVALS = ("wiener", "modal_network")
# The paper states neither loss nor rate. These learn in tens of epochs; long keeps the defaults.
SHORT_RECIPE = {
    "model.error": "relative",
    "model.batch_size": 64,
    "model.learning_rate": 1e-2,
    "model.final_learning_rate": 2e-3,
}
PARTS = {STRIDE: "strides", BUILDINGS: "buildings", LOST: "lost"}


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
    recipe = " ".join(f"{key}={value}" for key, value in SHORT_RECIPE.items())
    note = (
        f"Medians over seeds, on unseen earthquakes. Models 1–3 use {recipe}, except in the long "
        "run. The paper's records are not public and its RMSE has no unit, so compare orderings, "
        "trends and NRMSE. NRMSE flatters: see zero's."
    )
    findings.table("models", "Four buildings, one lost", rows, note)
    plot_seeds(findings, groups)
    for names in (MODELS, ["model3, long"]):
        findings.learning_curves({name: groups[name] for name in names})
    for key, part in PARTS.items():
        write_trend(findings, runs, key, part, trends[key])
    plot_histories(findings, "Four buildings", [group[0] for group in groups.values() if group])
    for count in list(PAPER_TRENDS[BUILDINGS])[1:]:
        plot_histories(findings, f"{count} buildings", matching(runs, {BUILDINGS: count}))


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
    findings.learning_curves({f"{key}={value}": group for value, group in trend.items()})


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
