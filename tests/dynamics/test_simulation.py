import numba
import numpy as np
import pytest

from swaynet.dynamics.simulation import building_responses, simulate, simulate_events
from swaynet.errors import InputError
from swaynet.records.motion import GroundMotion


@pytest.mark.parametrize("integrator", ["rk4", "newmark"])
def test_a_yielding_event_holds_the_response(integrator, shipped, shaking):
    building = shipped("five_story", "yielding=bouc_wen")
    (event,) = simulate_events(building, [shaking], integrator)
    expected = simulate(building, shaking, integrator).to_event().values
    np.testing.assert_allclose(event.values, expected, atol=1e-12)


def test_a_buildings_event_names_its_channels(shipped, shaking):
    building = shipped("five_story")
    motion = GroundMotion(shaking.acceleration, 0.02, name="north", earthquake="Kobe")
    (event,), response = simulate_events(building, [motion]), simulate(building, motion)
    assert (event.name, event.earthquake, event.dt) == ("north", "Kobe", 0.02)
    assert event.structure is building
    np.testing.assert_array_equal(event["ground"], motion.acceleration)
    np.testing.assert_allclose(event["v3"], response.velocity[:, 2], atol=1e-12)
    np.testing.assert_allclose(event.values, response.to_event().values, atol=1e-12)
    np.testing.assert_allclose(event["abs_a5"], event["a5"] + event["ground"], atol=1e-12)
    channel = event.channels[event.index("u2")]
    assert (channel.unit, channel.story, channel.frame) == ("m", 2, "relative")
    elastic = response.story_drift * building.stiffnesses
    np.testing.assert_allclose(response.story_shear, elastic, atol=1e-7)


@pytest.mark.parametrize("yielding", ["null", "bouc_wen"])
def test_a_record_gives_the_same_numbers_in_any_company(yielding, shipped, shaking, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    building = shipped("five_story", f"yielding={yielding}")
    lengths = [601, 2, 3, 77, 400, 8, 9, 555, 16]
    motions = [
        GroundMotion((1 + i) * shaking.acceleration[:length], (0.01, 0.02, 0.005)[i % 3])
        for i, length in enumerate(lengths)
    ]
    for motion, response in zip(motions, simulate(building, motions), strict=True):
        assert response.displacement.shape == (len(motion.acceleration), 5)
        np.testing.assert_array_equal(
            response.to_event().values, simulate(building, motion).to_event().values
        )
    assert simulate(building, []) == []


@pytest.mark.parametrize("integrator", ["auto", "newmark"])
@pytest.mark.parametrize("yielding", ["null", "bilinear"])
def test_a_region_measures_its_buildings(yielding, integrator, shipped, shaking):
    settings = ("buildings=2", f"yielding={yielding}", "incoherence=0.2")
    region = shipped("region", *settings)
    floors = shipped("region", *settings, "floors=all", "response=acceleration")
    (roofs,), (every,) = (simulate_events(each, [shaking], integrator) for each in (region, floors))
    second = list(building_responses(region, shaking, integrator))[1]
    assert roofs.names == ["ground", "building1_roof_u", "building2_roof_u"]
    np.testing.assert_array_equal(roofs["ground"], shaking.acceleration)
    np.testing.assert_allclose(roofs["building2_roof_u"], second.displacement[:, -1], atol=1e-12)
    np.testing.assert_allclose(every.values[:, 6:], second.absolute_acceleration, atol=1e-12)
    last = every.channels[-1]
    assert (last.name, last.unit, last.story) == ("building2_abs_a6", "m/s2", 6)
    assert (last.frame, last.building) == ("absolute", "building2")


@pytest.mark.parametrize("integrator", ["auto", "newmark"])
@pytest.mark.parametrize("yielding", ["null", "bouc_wen"])
def test_rest_stays_rest_and_decay_leaves_no_denormals(yielding, integrator, shipped):
    building = shipped("sdof", f"yielding={yielding}", "stiffnesses=1e6", "damping_ratio=0.7")
    assert (
        not simulate(building, GroundMotion(np.zeros(50), 0.01), integrator).to_event().values.any()
    )
    table = simulate(building, GroundMotion(np.eye(1, 4000)[0], 0.01), integrator).to_event().values
    assert np.abs(table[table != 0]).min() > np.finfo(float).tiny


def test_bad_calls_are_refused(shipped, shaking):
    with pytest.raises(InputError, match="simulate_events"):
        simulate(shipped("region"), shaking)
    with pytest.raises(InputError, match="GroundMotion"):
        simulate(shipped("sdof"), shaking.acceleration)
    with pytest.raises(InputError, match="GroundMotion"):
        simulate(shipped("sdof"), shaking.to_event())
    with pytest.raises(InputError, match="auto, exact, rk4, newmark"):
        simulate(shipped("sdof"), shaking, "euler")
    with pytest.raises(InputError, match="check its units"):
        simulate(shipped("five_story"), shaking.scaled_to(1.7e308))
