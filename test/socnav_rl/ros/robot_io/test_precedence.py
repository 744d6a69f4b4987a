import itertools
import random

import pytest

from socnav_rl.ros.robot_io.precedence import GoalOrdering, Origin

OFFSETS = [0, -2, -10, -3600, 2, 10, 3600]
RVIZ, BUTTON = b"rviz".ljust(16), b"button".ljust(16)


def origin(publisher, sent_at, offset, delay=0.001):
    return Origin(publisher, 0, sent_at + offset, sent_at + delay)


@pytest.mark.parametrize(("goals", "stops"), list(itertools.product(OFFSETS, repeat=2)))
def test_a_goal_counts_just_if_it_was_sent_after_the_cancellation(goals, stops):
    orders = GoalOrdering()
    orders.cancel(origin(BUTTON, 100, stops), True, [RVIZ])
    assert not orders.admits(origin(RVIZ, 99.9, goals, delay=3), False, [RVIZ])
    assert orders.admits(origin(RVIZ, 103, goals), True, [RVIZ])
    orders.cancel(origin(BUTTON, 104, stops), True, [RVIZ])
    for prompt in (False, True):  # now that its clock is known, a queue on the way shows too
        assert not orders.admits(origin(RVIZ, 103.9, goals, delay=0.5), prompt, [RVIZ])
    assert orders.admits(origin(RVIZ, 104.1, goals, delay=3), False, [RVIZ])


@pytest.mark.parametrize("step", [-3600, -10, 10, 3600])
def test_a_sender_whose_clock_is_set_goes_on_being_heard(step):
    orders = GoalOrdering()
    assert orders.admits(origin(RVIZ, 100, 0), True, [RVIZ])
    assert orders.admits(origin(RVIZ, 101, step), True, [RVIZ])
    assert orders.admits(origin(BUTTON, 101.1, 0), True, [RVIZ])


@pytest.mark.parametrize(("offset", "taken"), [(0, False), (-10, True), (10, True)])
def test_a_resent_goal_of_a_new_publisher_goes_by_its_clock_if_that_may_be_right(offset, taken):
    orders = GoalOrdering()
    orders.cancel(origin(BUTTON, 100, 0), True, [])
    assert orders.admits(origin(RVIZ, 99, offset, delay=2), False, [RVIZ]) == taken


@pytest.mark.parametrize("seed", range(30))
def test_on_a_lossy_link_no_goal_outlives_a_later_cancellation_and_no_prompt_one_is_lost(seed):
    chance = random.Random(seed)
    offsets = {bytes([i]) * 16: chance.choice(OFFSETS) for i in range(3)}
    arrivals = []
    for sent_at in itertools.accumulate(chance.uniform(0.05, 2) for _ in range(100)):
        sender, is_goal = chance.choice(list(offsets)), chance.random() < 0.6
        prompt = not is_goal or chance.random() < 0.6
        delay = chance.uniform(0, 0.02) if prompt else chance.uniform(0.1, 20)
        arrivals.append((origin(sender, sent_at, offsets[sender], delay), sent_at, is_goal, prompt))
    orders, cancelled_at = GoalOrdering(), 0
    for each, sent_at, is_goal, prompt in sorted(arrivals, key=lambda a: a[0].arrived_at):
        if not is_goal:
            orders.cancel(each, prompt, offsets)
            cancelled_at = sent_at
        elif orders.admits(each, prompt, offsets):
            assert sent_at > cancelled_at
        else:
            assert not prompt
