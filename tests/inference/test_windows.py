import numpy as np
import pytest
from torch import nn

from swaynet.inference.running import rebuild


class Swap(nn.Module):
    window = 40

    def forward(self, signals, lost):
        assert signals.shape[1] == self.window
        return signals.flip(2)


@pytest.mark.parametrize("steps", [7, 40, 41, 12345])
def test_windows_join_into_the_whole_record(steps):
    signals = np.random.default_rng(0).standard_normal((steps, 2))
    estimate = rebuild(Swap(), signals, np.array([True, False]))
    np.testing.assert_allclose(estimate[:, 0], signals[:, 1], atol=1e-6)
    assert not estimate[:, 1].any(), "the network saw the lost channel"
