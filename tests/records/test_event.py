import numpy as np
import pytest

from swaynet.errors import InputError
from swaynet.records.event import Channel, Event
from swaynet.records.motion import GroundMotion


def test_masked_samples_are_gaps():
    samples = np.ma.masked_equal([1, -999, 2], -999)
    event = Event("quake", 0.01, (Channel("u", "m"),), samples[:, None])
    np.testing.assert_array_equal(event["u"], [1, np.nan, 2])
    with pytest.raises(InputError, match="gaps, but sample 2"):
        GroundMotion(samples, 0.01)
