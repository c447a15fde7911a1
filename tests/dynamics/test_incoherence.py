from itertools import islice

import numpy as np
import pytest

from swaynet.dynamics.incoherence import incoherent_grounds
from swaynet.records.motion import GroundMotion


def grounds(motion, share, seed=0, count=2):
    motions = islice(incoherent_grounds(motion, share, seed), count)
    return np.array([each.acceleration for each in motions])


def test_copies_keep_the_rms_spectrum_and_envelope_but_not_the_waveform(el_centro):
    record, copies = el_centro.acceleration, grounds(el_centro, 1.0, count=40)
    np.testing.assert_allclose(np.linalg.norm(copies, axis=1), np.linalg.norm(record))
    assert abs(np.corrcoef(record, copies)[np.triu_indices(41, 1)]).mean() < 0.08
    for transform in (np.asarray, np.fft.rfft):
        expected = np.cumsum(np.abs(transform(record)) ** 2)
        found = np.cumsum(np.mean(np.abs(transform(copies)) ** 2, axis=0))
        assert np.abs(found - expected).max() < 0.08 * expected[-1]


def test_the_share_mixes_record_and_copy(el_centro):
    expected = np.sqrt(0.96) * el_centro.acceleration + 0.2 * grounds(el_centro, 1.0)
    np.testing.assert_allclose(grounds(el_centro, 0.2), expected, atol=1e-12)
    assert grounds(el_centro, 0.2, seed=1) != pytest.approx(expected, abs=0.01)


def test_still_ground_stays_still():
    assert not grounds(GroundMotion(np.zeros(9), 0.01), 0.5).any()
