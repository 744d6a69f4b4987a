import numpy as np
import pytest

from socnav_rl.ros.robot.source import MessageAges

DATE = 1_800_000_000


def ages(transit, clock_error=0.0, waited=0.0, start=DATE):
    """Return the ages of messages made ten times a second, given each one's seconds on the way."""
    meter, found = MessageAges(), []
    for i, seconds in enumerate(transit):
        stamp = start + 0.1 * i + np.broadcast_to(clock_error, len(transit))[i]
        sent, date = stamp + waited, DATE + 0.1 * i + waited + seconds
        found.append(meter.measure(*(round(each * 1e9) for each in (stamp, date, sent))))
    return np.array(found)


@pytest.mark.parametrize("clock_error", [0, 2, -10, -3600, 1e7])
def test_another_clock_makes_no_message_old(clock_error):
    assert ages([0.003] * 50, clock_error) == pytest.approx(0, abs=0.004)


@pytest.mark.parametrize("clock_error", [0, -20, 1e7])
@pytest.mark.parametrize("waited", [0.2, 0.5, 3.0])
def test_a_message_that_was_old_when_it_was_sent_is_that_old_from_the_first(clock_error, waited):
    assert ages([0.0] * 5, clock_error, waited) == pytest.approx(waited, abs=1e-3)


@pytest.mark.parametrize("clock_error", [0, -20, 1e7])
def test_a_backlog_on_the_way_counts_for_as_long_as_it_lasts(clock_error):
    found = ages([0.0] * 10 + [1.0] * 10 + list(np.linspace(0.9, 0, 10)), clock_error)
    assert found[10:20] == pytest.approx(1, abs=0.05) and found[-1] < 0.01


def test_a_backlog_that_was_there_from_the_start_is_never_forgiven():
    assert ages([0.6] * 5000) == pytest.approx(0.6, abs=1e-3)


@pytest.mark.parametrize("later", [0.0, -5000.0, 7.0])
def test_a_wrong_clock_may_be_set_while_the_robot_runs(later):
    assert ages([0.0] * 20, np.repeat([3.0, later], 10)) == pytest.approx(0, abs=1e-3)


def test_a_slow_simulator_has_no_backlog():
    assert ages(np.arange(100) * 0.1, start=1) == pytest.approx(0)
