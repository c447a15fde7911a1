import numpy as np
import pytest
from scipy.signal import lsim

from swaynet.dynamics.building import ShearBuilding
from swaynet.dynamics.exact import exact_step
from swaynet.dynamics.newmark import Newmark
from swaynet.dynamics.rk4 import RK4
from swaynet.dynamics.simulation import simulate
from swaynet.errors import InputError
from swaynet.records.motion import GroundMotion

INTEGRATORS = {"exact": 1e-9, "rk4": 1e-5, "newmark": 0.02}
BUILDINGS = {
    "modal": ShearBuilding(1e3, np.linspace(2e6, 1e6, 6), damping_ratio=0.03),
    "one damper": ShearBuilding(1e3, 1e6, dashpots=[4e4, 0, 0]),
    "overdamped": ShearBuilding(1e3, 1e6, stories=4, rayleigh={"stiffness": 0.1}),
    "critical": ShearBuilding(1.0, 100.0, dashpots=20.0),
    "undamped": ShearBuilding(1e3, 1e6, stories=2, damping_ratio=0),
}


def oscillator(period, damping_ratio):
    return ShearBuilding(1.0, (2 * np.pi / period) ** 2, damping_ratio=damping_ratio)


def state_space(building):
    n = building.stories
    forces = -np.hstack([building.stiffness_matrix, building.damping_matrix])
    system = np.vstack([np.eye(n, 2 * n, n), np.linalg.solve(building.mass_matrix, forces)])
    return system, np.repeat([0.0, -1.0], n)


def by_lsim(building, motion):
    """The whole table: ground, u, v, a and absolute a."""
    system, load = state_space(building)
    n, g = building.stories, motion.acceleration
    model = (system, load[:, None], np.eye(2 * n), np.zeros((2 * n, 1)))
    states = lsim(model, g, motion.dt * np.arange(len(g)))[2]
    absolute = states @ system[n:].T
    return np.column_stack([g, states, absolute - g[:, None], absolute])


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize("name", BUILDINGS)
def test_every_channel_matches_lsim(name, integrator, shaking, shipped, worst_error):
    response = simulate(BUILDINGS[name], shaking, shipped(integrator, group="integrator"))
    assert (
        worst_error(response.to_event().values, by_lsim(BUILDINGS[name], shaking))
        < INTEGRATORS[integrator]
    )


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_a_step_gives_the_closed_form_from_its_first_sample(integrator, worst_error):
    omega, ratio, g = 2 * np.pi, 0.05, 3.0
    response = simulate(oscillator(1, ratio), GroundMotion(np.full(500, g), 0.02), integrator)
    pole = omega * complex(-ratio, np.sqrt(1 - ratio**2))
    free = g / omega**2 * (1 + 1j * pole.real / pole.imag) * np.exp(pole * response.time)
    expected = np.column_stack([free - g / omega**2, pole * free, pole**2 * free]).real
    assert response.acceleration[0, 0] == -g
    assert worst_error(response.to_event().values[:, 1:4], expected) < INTEGRATORS[integrator]


def test_exact_step_reproduces_lsim(shaking, worst_error):
    building, g = BUILDINGS["one damper"], shaking.acceleration
    transition, now, following = exact_step(building, shaking.dt)
    states = [np.zeros(6)]
    for k in range(len(g) - 1):
        states.append(transition @ states[-1] + now * g[k] + following * g[k + 1])
    assert worst_error(np.array(states), by_lsim(building, shaking)[:, 1:7]) < 1e-10


def test_rk4_at_the_records_step_is_the_textbook_loop(shaking, worst_error):
    building, g, h = BUILDINGS["one damper"], shaking.acceleration, shaking.dt
    system, load = state_space(building)
    states = [np.zeros(6)]
    for k in range(len(g) - 1):
        x, middle = states[-1], (g[k] + g[k + 1]) / 2
        k1 = system @ x + load * g[k]
        k2 = system @ (x + h / 2 * k1) + load * middle
        k3 = system @ (x + h / 2 * k2) + load * middle
        k4 = system @ (x + h * k3) + load * g[k + 1]
        states.append(x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4))
    assert (
        worst_error(simulate(building, shaking, RK4(h)).to_event().values[:, 1:7], np.array(states))
        < 1e-10
    )


@pytest.mark.parametrize(("method", "order"), [(RK4, 4), (Newmark, 2)])
def test_convergence_order(method, order, shaking, worst_error):
    building, steps = BUILDINGS["modal"], shaking.dt / np.array([4, 8, 16, 32])
    exact = simulate(building, shaking).to_event().values
    errors = [
        worst_error(simulate(building, shaking, method(h)).to_event().values, exact) for h in steps
    ]
    assert np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize("seed", range(25))
def test_default_steps_suit_any_building_and_record(seed, worst_error):
    random = np.random.default_rng(seed)
    n, period = random.integers(1, 20), 10 ** random.uniform(-1.5, 1)
    stiffnesses = (4 * n / period) ** 2 * random.uniform(0.3, 3, n)
    damping = [
        {"damping_ratio": random.choice([0, 0.005, 0.02, 0.2])},
        {"rayleigh": 0.02},
        {"dashpots": stiffnesses * period * random.uniform(0, 0.02, n)},
    ][seed % 3]
    building = ShearBuilding(random.uniform(0.3, 3, n), stiffnesses, **damping)
    motion = GroundMotion(random.standard_normal(2000), random.choice([0.0025, 0.01, 0.05]))
    exact = simulate(building, motion).to_event().values
    for integrator, tolerance in INTEGRATORS.items():
        assert (
            worst_error(simulate(building, motion, integrator).to_event().values, exact) < tolerance
        )


def test_rk4_takes_substeps_on_coarse_records(shipped, el_centro, worst_error):
    eight_story = shipped("region").buildings[3]
    for building, dt in ((shipped("ten_story"), 0.1), (eight_story, 0.05)):
        coarse = el_centro.resampled(dt)
        assert (
            worst_error(
                simulate(building, coarse, "rk4").to_event().values, by_lsim(building, coarse)
            )
            < 1e-5
        )
        with pytest.raises(InputError, match="unstable"):
            simulate(building, coarse, RK4(step=dt))


def test_ten_story_peaks_under_el_centro(shipped, el_centro):
    peaks = np.abs(simulate(shipped("ten_story"), el_centro).displacement).max(axis=0)
    np.testing.assert_allclose(peaks[[0, -1]], [0.0602, 0.4274], atol=5e-5)


def test_ten_story_dashpots_are_proportional_to_stiffness(shipped, shaking, worst_error):
    proportional = simulate(shipped("ten_story", "rayleigh={stiffness: 0.0129}"), shaking)
    assert (
        worst_error(
            simulate(shipped("ten_story"), shaking).to_event().values,
            proportional.to_event().values,
        )
        < 1e-10
    )


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_a_stiff_oscillator_moves_with_the_ground(integrator, el_centro):
    event = simulate(oscillator(0.01, 0.05), el_centro, integrator).to_event()
    assert np.abs(event["abs_a1"]).max() == pytest.approx(el_centro.pga, rel=0.01)
    assert np.abs(event["a1"]).max() < 0.02 * el_centro.pga
    assert [channel.frame for channel in event.channels[3:]] == ["relative", "absolute"]


@pytest.mark.parametrize(
    ("damping", "modes"),
    [("damping_ratio=0.02", range(5)), ("rayleigh={ratio: 0.02, modes: [1, 3]}", [0, 2])],
)
def test_free_decay_shows_the_damping_asked_for(damping, modes, shipped):
    building = shipped("five_story", damping)
    response = simulate(building, GroundMotion(np.append(1.0, np.zeros(4000)), 0.002))
    for mode in modes:
        q = response.displacement @ (building.masses * building.modes.shapes[:, mode])
        peaks = q[1:-1][(q[1:-1] > q[:-2]) & (q[1:-1] > q[2:])]
        decrement = np.log(peaks[0] / peaks[5]) / 5
        assert decrement / np.hypot(decrement, 2 * np.pi) == pytest.approx(0.02, rel=0.01)
