"""What the policy node makes of the robot of `stage.py`, and that it gets there."""

import array
import itertools
import math
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray, PoseStamped
from nav_msgs import msg as nav_msgs
from PIL import Image

from socnav_rl.policies.choice import load_policy
from socnav_rl.tasks.navigation.task import NavigationTask
from socnav_sim.ros.messages.conversions import header, pose_message
from socnav_sim.ros.messages.frames import Pose2D

STAGE = runpy.run_path(str(Path(__file__).parents[1] / "fixtures/stage.py"))
STOP = (0, 0, 0)


def test_it_says_why_it_ignores_people_in_an_unknown_frame(nodes, log):
    nodes.enter()
    nodes.send("detections", PoseArray(header=header("camera", nodes.now)))
    nodes.settle()
    log.seek(0)
    assert re.search("Ignoring detections: .* no transform .* 'camera'", log.read())


def test_it_follows_a_plan_only_if_that_leads_from_the_robot_to_the_goal(stage):
    def send_plan(*corners):
        poses = [PoseStamped(pose=pose_message(STAGE["SITE"] @ Pose2D(*xy))) for xy in corners]
        stage.send("plan", nav_msgs.Path(header=header(STAGE["MAP"], 0), poses=poses))

    send_plan((-10, 0), (-10, 3), (10, 3), (10, 0))
    assert stage.stays_put(0.2)
    stage.send_goal()
    stage.run(0.02)
    way = stage.view.way
    assert (way["ahead_sin"], way["remaining"]) == pytest.approx((1, 20), abs=0.01)  # 26, clipped
    stage.send_goal(0, 0)
    stage.run(0.02)
    assert stage.view.way["ahead_cos"] == pytest.approx(1, abs=0.01)

    send_plan((-10, 5), (0, 5), (0, 0))  # one that was made for another start
    stage.run(0.12)
    assert stage.view.way["ahead_cos"] == pytest.approx(1, abs=0.01)
    send_plan()


def lds_02():
    """It turns at 5 Hz, sometimes pauses for 0.4 s, varies its count, and has gaps of NaN."""
    chance, turns = np.random.default_rng(0), itertools.count()

    def spoil(scan):
        if (turn := next(turns)) % 2 or turn % 20 == 2:
            return None
        count = int(chance.integers(220, 240))
        ranges = np.array(scan.ranges)[np.round(np.arange(count) * 360 / count).astype(int)]
        ranges[chance.random(count) < 0.08] = np.nan
        scan.ranges, scan.angle_increment = array.array("f", ranges), math.tau / count
        scan.range_max = 100.0
        return scan

    return spoil


def months_off(odometry):
    odometry.header.stamp.sec += 10**7
    return odometry


@pytest.mark.parametrize("preset", ["turtlebot3", "turtlebot4", "jackal", "dingo"])
def test_each_preset_arrives_with_its_quirks(nodes, preset):
    room = {"world": {"shape": "square", "width": 6}, "people": [{"position": [-1, -1.5]}]}
    nodes.enter(room | {"robot": {"start": [0, 0], "yaw": -0.4, "goal": [0, 1.3]}}, preset)
    quirks = {"turtlebot3": {"scan": lds_02()}, "turtlebot4": {"odom": months_off}}
    nodes.spoilers = quirks.get(preset, {})
    nodes.send_goal()
    assert nodes.run(15, lambda: nodes.status.state == "arrived") < 15
    states = {status.state for status in nodes.heard["guard/status"][1:]}
    assert nodes.command == STOP and states <= {"no_goal", "driving", "arrived", "clock"}
    assert nodes.stays_put(0.2) and nodes.robot.outcome.name == "SUCCESS"


@pytest.fixture
def mapped(tmp_path):
    """A task on a turned map of two rooms."""
    grey = np.full((160, 240), 254, np.uint8)
    grey[:3] = grey[-3:] = grey[:, :3] = grey[:, -3:] = grey[:110, 118:122] = 0
    Image.fromarray(grey).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text(
        "{image: map.pgm, resolution: 0.05, origin: [1, 2, 0.3], "
        "occupied_thresh: 0.65, free_thresh: 0.2}"
    )
    start, goal, person = (
        (Pose2D(1, 2, 0.3) @ Pose2D(*xy))[:2] for xy in ((4, 4), (9, 7), (7, 2.6))
    )
    robot = {"start": start, "yaw": 0.2, "goal": goal, "odometry_drift": 0.05}
    scenario = {"map": str(tmp_path / "map.yaml"), "humans": {"count": 6}, "robot": robot}
    scenario["people"] = [{"position": person}]
    return NavigationTask(1, scenario=scenario, randomise=False)


def test_observations_and_commands_equal_the_environments(nodes, mapped, follower):
    """It comes late, since a map cannot be taken back."""
    runner, policy_io, laser = load_policy(follower), mapped.policy_io, (0.12, -0.04)
    policy_io.ego_states["laser_x"], policy_io.ego_states["laser_y"] = laser

    def compare():
        seen, expected = [], []
        mapped.sim.seed(0)
        observations = mapped.reset(np.ones(1, bool))
        nodes.send_map(mapped.scenario.occupancy)
        nodes.enter(mapped.sim, laser=laser, people="tracks")
        nodes.send_goal()
        nodes.settle()
        while len(seen) < 50:
            seen.append([*nodes.heard["policy/observation"][-1].data, *nodes.command])
            before, step = observations[0], mapped.step(runner(observations))
            observations, outcome = step.observations, step.outcomes
            expected.append([*before, *policy_io.commands[0, 0], outcome["limited"].item()])
            nodes.advance(0.1)
            nodes.sense()
        return np.array(seen), np.array(expected)

    for _ in range(3):  # the guard rightly stops if this process is held up for half a second
        seen, expected = compare()
        if all(status.state != "clock" for status in nodes.heard["guard/status"]):
            break
    assert expected[:, -1].any() and expected[:, policy_io.size - 60].any()  # met things and people
    np.testing.assert_allclose(seen, expected[:, :-1], atol=1e-3)


def test_nothing_has_been_compiled_or_loaded_since_the_nodes_were_ready(nodes, log):
    log.seek(0)
    before, _, after = log.read().rpartition("Ready:")
    assert "[cache] data" in before and "[cache]" not in after
