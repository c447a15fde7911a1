from dataclasses import replace

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from swaynet.records.event import Channel
from swaynet.reports.plots import extremes, fourier_amplitude, overlay_figure, overlay_panels


@pytest.mark.parametrize("steps", [1, 1400, 1401, 100_003])
def test_thinning_is_bounded_and_keeps_both_peaks_and_both_ends(steps):
    values = np.random.default_rng(steps).normal(size=steps)
    kept = extremes(values)
    assert len(kept) <= 1402
    assert {0, steps - 1, values.argmax(), values.argmin()} <= set(kept)
    assert np.all(np.diff(kept) > 0)


def test_thinning_keeps_a_gap_and_the_spike_at_its_edge():
    values = np.zeros(50_000)
    values[20_010:21_000] = np.nan
    values[20_009] = 7.0
    thinned = values[extremes(values)]
    assert np.isnan(thinned).any()
    assert np.nanmax(thinned) == 7.0


def test_fourier_amplitude_of_a_decaying_exponential_matches_its_transform():
    time = 0.001 * np.arange(60_000)
    frequency, amplitude = fourier_amplitude(np.exp(-2 * time), 0.001)
    band = frequency < 10
    exact = 1 / np.hypot(2, 2 * np.pi * frequency[band])
    np.testing.assert_allclose(amplitude[band], exact, rtol=0.005)


def test_overlay_is_in_the_truths_unit_and_residual_is_estimate_minus_truth(sway):
    truth = sway("quake", [Channel("roof", "mm")], steps=500)
    estimate = replace(truth, channels=(Channel("roof", "m"),), values=truth.values + 0.002)
    overlay, residual, _ = overlay_panels(truth, estimate, "roof", "")
    assert overlay.y_label == residual.y_label == "mm"
    np.testing.assert_allclose(overlay.curves[0].y, 1000 * truth["roof"])
    np.testing.assert_allclose(residual.curves[0].y, 2.0)


def test_overlay_figure_draws_names_that_are_broken_mathtext(sway):
    truth = sway("quake", [Channel("ground", "g"), Channel(r"$\nope{$", "m")], steps=200)
    figure = overlay_figure(truth, truth.select(truth.names[1:]))
    FigureCanvasAgg(figure).draw()
    assert figure.axes[0].get_title("left") == r"$\nope{$: quake"
    assert len(figure.axes) == 3
