import numpy as np
import pytest

from socnav_rl.ros.policy.stepping import StepScheduler


def steps(rate, jitter=0.0, loss=0.0):
    """Return the times of 20 s of steps, and the age of the scan at each."""
    chance, scheduler = np.random.default_rng(0), StepScheduler(0.1)
    stamps = np.arange(0.063, 20, 1 / rate)
    stamps = stamps[chance.random(len(stamps)) >= loss]
    arrivals = stamps + chance.uniform(0, jitter, len(stamps))
    times = np.sort([*arrivals, *np.arange(arrivals[0] + 0.004, 20, 0.01)])
    latest = np.searchsorted(arrivals, times, "right") - 1
    taken = np.flatnonzero(list(map(scheduler.take, times, stamps[latest])))[20:]
    return times[taken], (times - arrivals[latest])[taken]


@pytest.mark.parametrize("rate", [5, 5.5, 7, 8, 10, 10.3, 12, 15, 20, 25, 33, 40])
@pytest.mark.parametrize(("jitter", "loss"), [(0, 0), (0.01, 0.1)])
def test_any_lidar_gives_the_period_and_the_history_of_training(rate, jitter, loss):
    times, _ = steps(rate, jitter, loss)
    assert np.diff(times).mean() == pytest.approx(0.1, rel=0.04)
    assert np.diff(times) == pytest.approx(0.1, abs=0.035)
    assert times[5:] - times[:-5] == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("rate", [9.7, 10, 10.3, 20, 40])
def test_steps_fall_in_with_the_scans_where_the_rates_allow(rate):
    _, ages = steps(rate)
    assert not ages.any()


@pytest.mark.parametrize("jump", [-1e7, 1e7])
def test_a_jump_of_the_clock_costs_no_step_and_brings_no_rush(jump):
    scheduler = StepScheduler(0.1)
    assert scheduler.take(2e7, 1.0) and scheduler.take(2e7 + jump, 1.0)
    assert not scheduler.take(2e7 + jump + 0.05, 1.0)
