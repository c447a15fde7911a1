from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid, odeint

from swaynet.dynamics.building import ShearBuilding
from swaynet.dynamics.newmark import Newmark
from swaynet.dynamics.rk4 import RK4
from swaynet.dynamics.simulation import simulate
from swaynet.errors import InputError
from swaynet.records.motion import GroundMotion

LAWS = pytest.mark.parametrize("law", ["bouc_wen", "bilinear"])
METHODS = pytest.mark.parametrize("integrator", ["rk4", "newmark"])
DAMPINGS = [{"damping_ratio": 0.02}, {"rayleigh": 0.03}, {"dashpots": [3e3, 0, 1e3]}]


def three_story(law, damping=DAMPINGS[0]):
    return ShearBuilding(
        [1200, 1000, 800],
        [8e5, 7e5, 5e5],
        yielding=law,
        yield_displacement=[0.008, 0.006, 0.004],
        hardening=[0.1, 0.05, 0.2],
        **damping,
    )


@pytest.mark.parametrize("damping", DAMPINGS)
def test_bouc_wen_matches_scipy_on_the_stated_equation(damping, shaking, worst_error):
    building = three_story("bouc_wen", damping)
    k, alpha, reach = building.stiffnesses, building.hardening, building.yield_displacement
    time, g = shaking.dt * np.arange(150), shaking.acceleration[:150]
    drifts = np.eye(3) - np.eye(3, k=-1)

    def rates(state, t):
        u, v, z = state.reshape(3, 3)
        speed = drifts @ v
        shear = alpha * k * (drifts @ u) + (1 - alpha) * k * reach * z
        a = -(shear @ drifts + building.damping_matrix @ v) / building.masses
        slip = (speed - abs(speed) * abs(z) * z / 2 - speed * z**2 / 2) / reach
        return np.concatenate([v, a - np.interp(t, time, g), slip])

    states = odeint(rates, np.zeros(9), time, rtol=1e-7, atol=1e-9)
    assert np.abs(states[:, 6]).max() > 0.99
    for integrator in ("rk4", "newmark"):
        table = simulate(building, shaking, integrator).to_event().values
        assert worst_error(table[:150, 1:7], states[:, :6]) < 1e-3


@METHODS
def test_elastoplastic_oscillator_under_a_step_reaches_the_closed_form_peak(integrator):
    # Equating work and strain energy gives a ductility of 1 / (2 (1 − load / strength)).
    building = ShearBuilding(1.0, 400.0, damping_ratio=0, yielding="bilinear", hardening=0)
    strength = 400 * 0.012
    response = simulate(building, GroundMotion(np.full(600, -0.9 * strength), 0.002), integrator)
    assert response.displacement.max() == pytest.approx(5 * 0.012, rel=1e-3)
    assert response.story_shear.max() == pytest.approx(strength, rel=1e-6)


@LAWS
@METHODS
def test_energy_balances(law, integrator, shaking):
    building, motion = three_story(law), shaking.resampled(0.001)
    response = simulate(building, motion, integrator)
    v, drift = response.velocity, response.story_drift
    k, alpha, reach = building.stiffnesses, building.hardening, building.yield_displacement
    z = np.zeros_like(drift)
    for step, move in enumerate(np.diff(drift, axis=0) / reach):
        middle = z[step] + move / 2 * (1 - z[step] ** 2 * (move * z[step] > 0))
        loss = middle**2 * (move * middle > 0) if law == "bouc_wen" else 0
        z[step + 1] = np.clip(z[step] + move * (1 - loss), -1, 1)
    shear = alpha * k * drift + (1 - alpha) * k * reach * z
    springs = cumulative_trapezoid(shear, drift, axis=0).sum(axis=1)
    viscous = cumulative_trapezoid(np.sum(v @ building.damping_matrix * v, axis=1), dx=motion.dt)
    kinetic = (v**2 @ building.masses / 2)[1:]
    supplied = cumulative_trapezoid(-motion.acceleration * (v @ building.masses), dx=motion.dt)
    assert springs[-1] > 0.4 * supplied[-1]
    assert np.abs(kinetic + viscous + springs - supplied).max() < 1e-3 * supplied.max()
    assert np.abs(response.story_shear - shear).max() < 2e-3 * shear.max()


@pytest.mark.parametrize("method", [RK4, Newmark])
@pytest.mark.parametrize("damping", DAMPINGS)
def test_below_yield_each_kernel_is_its_linear_method(method, damping, shaking, worst_error):
    weak, integrator = shaking.scaled_to(0.01), method(step=0.005)
    building = three_story("bilinear", damping)
    linear = simulate(replace(building, yielding="none"), weak, integrator)
    assert (
        worst_error(
            simulate(building, weak, integrator).to_event().values, linear.to_event().values
        )
        < 1e-6
    )


@LAWS
@pytest.mark.parametrize(("dt", "pga"), [(0.01, 3.5), (0.05, 3.5), (0.02, 30.0)])
def test_the_two_methods_agree_at_their_default_steps(law, dt, pga, shipped, shaking, worst_error):
    building, motion = (
        shipped("five_story", f"yielding={law}"),
        shaking.resampled(dt).scaled_to(pga),
    )
    rk4, newmark = (
        simulate(building, motion, name).to_event().values for name in ("auto", "newmark")
    )
    assert worst_error(rk4, newmark) < 0.01


def test_rk4_resolves_reversals_of_a_stiff_bilinear_story(shaking, worst_error):
    building = ShearBuilding(
        1.0, 1500.0, damping_ratio=0.05, yielding="bilinear", yield_displacement=2e-3, hardening=0
    )
    fine = simulate(building, shaking, Newmark(step=1e-4))
    assert fine.story_drift.min() < -2 * 2e-3 or fine.story_drift.max() > 2 * 2e-3
    assert worst_error(simulate(building, shaking).to_event().values, fine.to_event().values) < 3e-3


@LAWS
def test_newmark_converges_at_a_step_far_above_the_period(law, shaking):
    building = ShearBuilding(
        1e3, 1e9, stories=3, rayleigh=0.05, yielding=law, yield_displacement=4e-6, hardening=0.02
    )
    coarse = simulate(building, shaking, Newmark(step=0.01)).displacement
    fine = simulate(building, shaking).displacement
    assert np.abs(coarse).max() == pytest.approx(np.abs(fine).max(), rel=0.2)


def test_what_cannot_be_integrated_is_refused(shaking):
    building = three_story("bouc_wen")
    with pytest.raises(InputError, match="use integrator=rk4"):
        simulate(building, shaking, "exact")
    with pytest.raises(InputError, match="check yield_displacement"):
        simulate(replace(building, yield_displacement=1e-9), shaking)
    with pytest.raises(InputError, match="near-rigid"):
        simulate(replace(building, stiffnesses=[1e6, 1e16, 1e6]), shaking)
