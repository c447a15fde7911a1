import numpy as np
import pytest
import torch
from scipy import signal

from swaynet.networks.modes import exact_step, frequency_response, mode_of, pole_of


def oscillator(frequency, damping_ratio):
    omega = 2 * np.pi * frequency
    return signal.lti([omega**2], [1, 2 * damping_ratio * omega, omega**2])


def tensors(*values):
    return [torch.tensor([value], dtype=torch.float64) for value in values]


def test_the_pole_is_a_root_of_the_equation_of_motion():
    pole = pole_of(*tensors(1.3, 0.07))
    assert pole.item() == pytest.approx(max(oscillator(1.3, 0.07).poles, key=np.imag))
    assert [value.item() for value in mode_of(pole)] == pytest.approx([1.3, 0.07])


def test_two_real_poles_make_an_overdamped_mode():
    frequency, damping_ratio = mode_of(*tensors(*oscillator(2.0, 1.5).poles.real))
    assert (frequency.item(), damping_ratio.item()) == pytest.approx((2.0, 1.5))


def test_frequency_response_matches_scipy():
    at = np.linspace(0, 5, 21)
    _, expected = signal.freqresp(oscillator(1.3, 0.07), 2 * np.pi * at)
    response = frequency_response(*tensors(1.3, 0.07), torch.from_numpy(at))
    np.testing.assert_allclose(response[0].numpy(), expected)


@pytest.mark.parametrize("damping_ratio", [0.02, 1.0, 3.0])
def test_exact_step_matches_lsim(damping_ratio):
    force = np.random.default_rng(0).normal(size=50)
    _, expected, _ = signal.lsim(oscillator(4.0, damping_ratio), force, 0.05 * np.arange(50))
    step, now, then = (part[0].numpy() for part in exact_step(*tensors(4.0, damping_ratio), 0.05))
    state = np.zeros(2)
    for index in range(49):
        state = step @ state + now * force[index] + then * force[index + 1]
        assert state[0] == pytest.approx(expected[index + 1], abs=1e-12)
