import numpy as np
import pytest

from socnav_rl.tasks.navigation.task import NavigationTask
from socnav_sim import load_scenario

ROOM = {"shape": "square", "width": 8}


def started(worlds=1, **sections):
    task = NavigationTask(worlds, 1, scenario=load_scenario(sections), randomise=False)
    task.reset(np.ones(worlds, np.bool_))
    return task


@pytest.mark.parametrize("action", [(0.8, 0), (0, 0.8), (0.6, -0.6)])
@pytest.mark.parametrize(
    "lidar", [{"rate": 5}, {"rate": 7.7, "clockwise": True, "yaw": 1.5, "position": [-0.1, 0]}]
)
def test_the_clean_scan_undoes_the_sweep_and_the_wait_for_the_next(action, lidar):
    robot = {"start": [0, 0], "yaw": 0.3, "goal": [-3, -3]}
    task, ideal = (
        started(world=ROOM, robot=robot, lidar=lidar | {"noise": 0} | more)
        for more in ({}, {"rate": None})
    )
    raw, clean = [], []
    for _ in range(20):
        for each in (task, ideal):
            each.step(np.array([action], np.float32))
        raw.append(abs(task.sim.scans - ideal.sim.scans).mean())
        clean.append(abs(task.policy_io.percepts.scans - ideal.sim.scans).mean())
    assert max(clean) < 0.04 and np.mean(clean) < 0.2 * np.mean(raw)


def test_the_goal_is_seen_through_the_localised_pose_and_reached_by_the_true_one():
    robot = {"start": [0, 0], "goal": [0.4, 0], "localisation_error": 0.2}
    task = started(50, world=ROOM, robot=robot)
    step = task.step(np.zeros((50, 2), np.float32))
    (x, y, yaw), ego = task.sim.robots.pose_error[:, 0].T, task.policy_io.ego_states[:, 0]
    seen = ego["goal_x"] + 1j * ego["goal_y"]
    assert seen == pytest.approx((0.4 - x - 1j * y) * np.exp(-1j * yaw), abs=1e-5)
    assert (abs(seen) < 0.3).any() and not step.outcomes["is_success"].any()
