import numpy as np
import pytest
from scan_realism import DISTANCE, EDGE_DROPOUT, SWING, WIDTH, Film, measure, simulated

ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 512)


def test_the_measures_of_legs_of_known_size_and_speed():
    times, ranges = 0.1 * np.arange(30), np.full((30, 512), 4.0, np.float32)
    for scan, time in enumerate(times):  # one leg moves at 1.5 m/s and the other at 0.5, in turn
        for side in (-1, 1):
            leg = 2 + 0.1j * side + 0.1 * side + 1j * (time - 1.5 + 0.05 * side * (scan % 2))
            local = leg * np.exp(-1j * ANGLES)
            ranges[scan, abs(local.imag) < 0.05] = abs(leg)
    samples = measure([Film(times, ANGLES, ranges)])
    assert np.median(samples[WIDTH]) == pytest.approx(0.1, abs=0.01)
    assert np.median(samples[SWING]) == pytest.approx(1.5, abs=0.1)
    assert np.mean(samples[DISTANCE]) == pytest.approx(0.32, abs=0.03)
    assert not any(samples[EDGE_DROPOUT])


def test_simulated_legs_are_within_the_figures_of_the_five_recordings():
    samples = measure(simulated(Film(np.array([0, 0.1]), ANGLES, np.zeros(0)), "jackal", 16, 80))
    narrow, middle, wide = np.percentile(samples[WIDTH], [5, 50, 95])
    assert 0.04 <= narrow <= 0.06 and 0.09 <= middle <= 0.12 and 0.14 <= wide <= 0.2
    assert 0.19 <= np.median(samples[DISTANCE]) <= 0.3
    assert 1.38 <= np.median(samples[SWING]) <= 1.86
    assert 0.04 <= np.mean(samples[EDGE_DROPOUT]) <= 0.19
