import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import swaynet
from swaynet import Channel


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def in_centimetres(event):
    channels = [Channel(f"roof{number}", "cm") for number in (1, 2, 3)]
    return replace(event, channels=channels, values=event.values[:, 1:])


def test_four_files_train_a_model_that_recovers_a_folder_with_bad_events_in_it(desk, region, shake):
    *known, new = map(in_centimetres, swaynet.simulate_events(region, [*map(shake, range(5))]))
    for event in known:
        swaynet.write_event(event, f"data/{event.name}.csv")
    assert desk.run("train", "experiment=recovery_files", "data.path=data", "out=run").status == 0
    swaynet.write_event(new.select(["roof3", "roof2"]), "new/good.csv")
    swaynet.write_event(replace(new, values=0 * new.values), "new/dead.csv")
    desk.write_pulse("new/stranger.csv")
    desk.write("mine/buildings/town.yaml", "roof1: {height: 15, hazus_type: c1m}")

    words = (
        "recover",
        "checkpoint=run/model.pt",
        "input=new",
        "--config-dir=mine",
        "buildings=town",
    )
    refusal = desk.run(*words, "out=found").refusal()

    assert "dead: every channel is lost" in refusal
    assert "stranger has none of the channels" in refusal
    assert [path.name for path in Path("found/events").iterdir()] == ["good.csv"]
    found = swaynet.read_event("found/events/good.csv")
    np.testing.assert_allclose(found["roof2"], new["roof2"], rtol=1e-10)
    assert np.linalg.norm(found["roof1"] - new["roof1"]) < 0.1 * np.linalg.norm(new["roof1"])
    (row,) = rows("found/summary.csv")
    assert list(row)[:6] == ["event", "channel", "unit", "peak", "peak_low", "peak_high"]
    assert (row["event"], row["channel"], row["unit"]) == ("good", "roof1", "cm")
    assert float(row["peak_low"]) < 100 * np.abs(new["roof1"]).max() < float(row["peak_high"])
    assert float(row["drift_ratio"]) == pytest.approx(float(row["peak"]) / 100 / 15)
    assert "too few held-out events" in row["note"]
    assert rows("found/filled.csv")[0]["cause"] == "absent"
    assert "stranger" in Path("found/report.html").read_text()


def test_predict_ignores_other_columns_and_keeps_the_users_unit(
    desk, response_model, two_story, shake
):
    swaynet.save(response_model, "model.pt")
    motion = shake(99)
    lines = [f"{0.02 * i:.2f},calm,{100 * a:.12g}" for i, a in enumerate(motion.acceleration)]
    desk.write("quake.csv", "\n".join(["Time (s),weather,Ground (Gal)", *lines]))
    result = desk.run("predict", "checkpoint=model.pt", "input=quake.csv", "out=found")
    assert result.status == 0, result.err
    found = swaynet.read_event("found/events/quake.csv")
    assert (found.names[0], found.channels[0].to_si) == ("Ground", 0.01)
    truth = swaynet.simulate(two_story, motion).displacement
    np.testing.assert_allclose(found["u2"], truth[:, 1], atol=1e-6 * np.abs(truth).max())
    assert [row["channel"] for row in rows("found/summary.csv")] == found.names[1:]
    assert len(rows("found/damage.csv")) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["recover", "checkpoint=model.pt"], "use swaynet predict"),
        (["predict", "checkpoint=pulse.csv"], "not a swaynet model"),
        (["predict", "checkpoint=model.pt", "+buildings.a1.height=3"], "relative to the ground"),
        (["predict", "checkpoint=model.pt", "+buildings.u1.heigth=3"], "did you mean 'height'"),
    ],
)
def test_bad_input_gets_one_line(desk, response_model, words, message):
    swaynet.save(response_model, "model.pt")
    assert message in desk.run(*words, "input=pulse.csv").refusal()
