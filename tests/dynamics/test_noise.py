from dataclasses import replace

import numpy as np
import pytest

from swaynet.dynamics.noise import add_noise
from swaynet.errors import InputError
from swaynet.records.event import Channel, Event


def test_noise_is_white_seeded_and_scaled_to_each_channel():
    values = np.sin(np.arange(20_000) / 7)[:, None] * [1.0, 100.0, np.nan]
    values[:5000, 1] = np.nan
    event = Event("first", 0.01, [Channel(name, "m") for name in "abc"], values)
    noisy = add_noise(event, 0.05, seed=0).values
    noise = noisy - values
    np.testing.assert_array_equal(np.isnan(noisy), np.isnan(values))
    expected = 0.05 * np.array([1, 100]) / np.sqrt(2)
    np.testing.assert_allclose(noise[5000:, :2].std(axis=0), expected, rtol=0.02)
    assert abs(np.corrcoef(noise[1:, 0], noise[:-1, 0])[0, 1]) < 0.03
    np.testing.assert_array_equal(add_noise(event, 0.05, seed=0).values, noisy)
    for other in (add_noise(event, 0.05, 1), add_noise(replace(event, name="second"), 0.05, 0)):
        assert abs(np.corrcoef(noise[:, 0], other["a"] - values[:, 0])[0, 1]) < 0.03
    with pytest.raises(InputError, match=r"write 0\.05"):
        add_noise(event, 5, seed=0)
