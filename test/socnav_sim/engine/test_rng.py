import numpy as np
import pytest
from scipy import stats

from socnav_sim.engine import rng
from socnav_sim.engine.compiler import driver
from socnav_sim.engine.state import EPISODE


@driver
def fill(episodes, out):
    owner = episodes[0]
    rng.start_stream(owner, 0)
    for i in range(out.shape[1]):
        out[0, i] = rng.uniform(owner, 2.0, 5.0)
        out[1, i] = rng.normal(owner, 1.0, 2.0)
        out[2, i] = rng.randint(owner, -1, 3)
    rng.add_noise(owner, out[3], 0.5)


@pytest.fixture(scope="module")
def draws():
    out = np.zeros((4, 50_000), np.float32)
    fill(np.zeros(1, EPISODE), out)
    return out


def test_draws_follow_their_distributions(draws):
    assert stats.kstest(draws[0], stats.uniform(2, 3).cdf).pvalue > 0.01
    assert stats.kstest(draws[1], stats.norm(1, 2).cdf).pvalue > 0.01
    values, counts = np.unique(draws[2], return_counts=True)
    assert values.tolist() == [-1, 0, 1, 2, 3]
    assert stats.chisquare(counts).pvalue > 0.01
    assert (draws[3].mean(), draws[3].std()) == pytest.approx((0, 0.5), abs=0.01)


def test_draws_are_uncorrelated(draws):
    shifted = np.vstack([draws[:, 1:], draws[:, :-1]])
    assert abs(np.corrcoef(shifted) - np.eye(8)).max() < 0.02
