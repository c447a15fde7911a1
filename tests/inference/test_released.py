"""Models that a release wrote. They must open in every later release, and give the same numbers."""

from pathlib import Path

import numpy as np
import pytest

import swaynet

FORMAT_1 = Path(__file__).parent / "released" / "format1"


def test_a_format_1_response_model():
    expected = swaynet.read_event(FORMAT_1 / "response.csv")
    estimate = swaynet.load(FORMAT_1 / "response.pt").predict(expected)
    np.testing.assert_allclose(estimate.values, expected.values, atol=1e-7)
    assert estimate.peak("u1").high == pytest.approx(0.24243597)
    assert estimate.damage[0].drift_ratio == pytest.approx(0.24165529 / 3)


def test_a_format_1_recovery_model():
    expected = swaynet.read_event(FORMAT_1 / "recovery.csv")
    model = swaynet.load(FORMAT_1 / "recovery.pt")
    estimate = model.recover(expected.select(["building2_roof_u"]))
    np.testing.assert_allclose(estimate.values, expected.values, atol=1e-7)
    assert estimate.peak("building1_roof_u").high == pytest.approx(0.10111111)
