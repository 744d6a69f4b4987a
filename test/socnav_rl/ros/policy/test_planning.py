import numpy as np
import pytest

from socnav_rl.ros.policy.planning import PathFollower


def test_it_looks_ahead_along_the_path_but_not_round_a_corner():
    path = PathFollower(np.array([0, 4, 4 + 4j]))
    assert path.look_ahead(1, 1.5) == pytest.approx((2.5, 7), abs=0.05)
    assert path.look_ahead(3.2, 1.5)[0] == pytest.approx(4, abs=0.2)
    assert path.look_ahead(3.95, 1.5)[0] == pytest.approx(4 + 1.5j, abs=0.1)


def test_after_a_restart_it_finds_a_robot_that_has_gone_back():
    path = PathFollower(np.array([0, 4, 4 + 4j]))
    path.look_ahead(4 + 4j, 1.5)
    path.restart()
    assert path.look_ahead(1, 1.5) == pytest.approx((2.5, 7), abs=0.05)


def test_a_path_of_no_length_leads_to_its_one_point():
    assert PathFollower(np.array([2j, 2j])).look_ahead(0, 5) == pytest.approx((2j, 2))


@pytest.mark.parametrize("seed", range(10))
def test_heading_for_the_look_ahead_point_leads_along_any_path_even_one_that_crosses_itself(seed):
    chance = np.random.default_rng(seed)
    corners = np.cumsum(chance.uniform(1, 3, 12) * np.exp(1j * np.cumsum(chance.uniform(0, 2, 12))))
    path, robot, travelled = PathFollower(corners), corners[0], 0.0
    length = abs(np.diff(corners)).sum()
    while abs(robot - path.end) > 0.1 or travelled < 1:
        ahead, remaining = path.look_ahead(robot, 1.5)
        assert abs(ahead - robot) <= 1.5 + 1e-9 and remaining > 0.8 * length - 1.2 * travelled
        robot += 0.05 * (ahead - robot) / abs(ahead - robot)
        travelled += 0.05
        assert travelled < length + 1
