"""The policy node and the guard, each in its own process, against the robot of `stage.py`."""

import array
import itertools
import math
import os
import re
import runpy
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseStamped, Twist
from nav_msgs import msg as nav_msgs
from PIL import Image
from std_msgs.msg import Bool, Empty

from socnav_rl.policies.runner import load_policy
from socnav_rl.ros.bridge.view import view_of
from socnav_rl.ros.wheels import twist_message
from socnav_rl.tasks.navigation.batch import NavigationTask
from socnav_rl.tasks.navigation.observation import OWN, WAY, observation_layout
from socnav_sim.resources import CONFIG
from socnav_sim.ros import qos
from socnav_sim.ros.conversions import header, pose_message, velocity_of
from socnav_sim.ros.frames import Pose2D

STAGE = runpy.run_path(str(Path(__file__).with_name("stage.py")))
LAYOUT = observation_layout(64, 10)
SIZE = sum(map(math.prod, LAYOUT.values()))
STOP = (0, 0, 0)
HALL = {
    "world": {"shape": "square", "width": 30},
    "robot": {"start": [-10, 0], "yaw": 0, "goal": [10, 0]},
    "people": [{"position": [-7, 1.5]}],
}


@pytest.fixture(scope="module")
def follower(policy_file):
    """It follows the way, with a little of every other input mixed in."""
    weights = np.random.default_rng(0).normal(0, 0.002, (SIZE, 2))
    weights[len(OWN) + WAY.index("ahead_cos"), 0] = 1
    weights[len(OWN) + WAY.index("ahead_sin"), 1] = 1
    weights[OWN.index("leftward")] = 1e38  # which is 0, unless a test wants an overflow
    return policy_file(weights)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    with (tmp_path_factory.mktemp("nodes") / "log").open("a+") as log:
        yield log


@pytest.fixture(scope="module")
def nodes(follower, log):
    def start(name, *parameters):
        code = (
            "from socnav_cli import runtime; runtime.activate()\n"
            f"from socnav_sim.executables import run_node; run_node('socnav_rl.ros.{name}.node')"
        )
        arguments = ["--params-file", str(CONFIG / "deploy.yaml"), "-r", "__ns:=/staged"]
        arguments += [word for each in ("use_sim_time:=true", *parameters) for word in ("-p", each)]
        command = [sys.executable, "-u", "-c", code, "--ros-args", *arguments]
        environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
        return subprocess.Popen(command, env=environment, stdout=log, stderr=log)

    with closing(STAGE["Stage"]("staged")) as stage:
        stage.processes = start("policy", f"policy:={follower}"), start("guard")
        try:
            stage.connect()
            yield stage
        finally:
            for process in stage.processes:
                process.terminate()
            for process in stage.processes:
                process.wait(30)
            log.seek(0)
            print(log.read())


@pytest.fixture
def stage(nodes):
    nodes.enter(HALL, people="tracks")
    return nodes


@pytest.fixture
def driving(stage):
    stage.send_goal()
    assert stage.run(3, lambda: stage.command[0] > 0.5) < 3
    return stage


def stays_put(stage, seconds=0.6):
    stage.forget()
    stage.run(seconds)
    return not any(any(velocity_of(command)) for command in stage.heard["cmd_vel"])


def view(stage):
    return view_of(np.array(stage.heard["policy/observation"][-1].data), LAYOUT)


def lost(_):
    return None


def frozen():
    first = []
    return lambda message: (first.append(message), first[0])[1]


def ranges_of(value):
    def spoil(scan):
        scan.ranges = array.array("f", [value] * len(scan.ranges))
        return scan

    return spoil


def setting(path, value):
    def spoil(message):
        *parts, last = path.split(".")
        inner = message.transforms[0] if hasattr(message, "transforms") else message
        for part in parts:
            inner = getattr(inner, part)
        setattr(inner, last, value)
        return message

    return spoil


FAULTS = {
    "scan lost": ("scan", lost, "scan"),
    "scan frozen": ("scan", frozen(), "scan"),
    "scan all NaN": ("scan", ranges_of(math.nan), "scan"),
    "scan all zero": ("scan", ranges_of(0.0), "scan"),
    "scan all infinite": ("scan", ranges_of(math.inf), "scan"),
    "scan empty": ("scan", setting("ranges", []), "scan"),
    "scan without angles": ("scan", setting("angle_increment", math.nan), "scan"),
    "scan in an unknown frame": ("scan", setting("header.frame_id", "nowhere"), "transform"),
    "odometry lost": ("odom", lost, "odometry"),
    "odometry frozen": ("odom", frozen(), "odometry"),
    "odometry NaN": ("odom", setting("twist.twist.linear.x", math.nan), "odometry"),
    "TF lost": ("tf", lost, "policy_waiting"),
    "TF frozen": ("tf", frozen(), "policy_waiting"),
    "TF NaN": ("tf", setting("transform.translation.x", math.nan), "policy_waiting"),
    "odometry other than TF's": ("odom", setting("pose.pose.position.x", 3.0), "policy_waiting"),
    "tracker lost": ("tracks", lost, "policy_waiting"),
    "tracker frozen": ("tracks", frozen(), "policy_waiting"),
}


def test_it_stays_put_until_a_goal_is_given(stage):
    assert stays_put(stage) and stage.status.state == "no_goal"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_stops_the_robot_within_half_a_second_and_is_named(driving, fault):
    topic, spoil, state = FAULTS[fault]
    while topic != "odom" and driving.world.now != driving.world.sensed_at:
        driving.run(0.02)
    driving.spoilers[topic] = spoil
    repeats_first = 0.1 * fault.endswith("frozen")  # the first of its messages is still news
    assert driving.run(1, lambda: driving.status.state == state) <= 0.5 + repeats_first
    assert driving.command == STOP and stays_put(driving, 0.2)
    assert topic in driving.status.detail or "nowhere" in driving.status.detail
    driving.spoilers.clear()
    assert driving.run(1, lambda: driving.command[0] > 0) < 1


def test_the_reason_shows_in_diagnostics_and_rviz(driving):
    driving.spoilers["scan"] = lost
    driving.run(0.6)
    (diagnosis,) = [
        each.status[0] for each in driving.heard["/diagnostics"] if "staged" in each.status[0].name
    ][-1:]
    assert diagnosis.level == DiagnosticStatus.ERROR and "/staged/scan" in diagnosis.message
    assert "/staged/scan" in driving.heard["guard/markers"][-1].markers[0].text
    assert {"goal", "people"} <= {each.ns for each in driving.heard["policy/markers"][0].markers}
    (erasure,) = driving.heard["policy/markers"][-1].markers
    assert (erasure.action, erasure.ns) == (erasure.DELETEALL, "")


def test_a_silent_detector_stops_the_robot_but_a_later_goal_does_without(nodes):
    nodes.enter(HALL, people="detections")
    nodes.send_goal()
    nodes.run(1)
    seen = view(nodes)
    truth = nodes.robot.pose.inverse() @ Pose2D(-7, 1.5)
    assert seen.own["tracking"] and seen.own["forward"] > 0.5
    assert seen.people[:, :4].tolist() == [pytest.approx([truth.x, truth.y, 0, 0], abs=0.2)]
    nodes.people = None
    assert nodes.run(1, lambda: nodes.command == STOP) <= 0.5
    nodes.send_goal()
    assert nodes.run(1, lambda: nodes.command[0] > 0) < 1 and not view(nodes).own["tracking"]


def test_a_long_fault_cancels_the_goal(driving):
    driving.spoilers["scan"] = lost
    for _ in range(20):
        driving.advance(0.3)
        driving.sense()
    driving.spoilers.clear()
    assert stays_put(driving) and "cancelled" in driving.status.detail


def test_a_goal_in_the_odometrys_frame_is_given_up_when_that_starts_anew(stage):
    ahead = PoseStamped(header=header(STAGE["BASE"], 0), pose=pose_message(Pose2D(9.0)))
    stage.send("goal_pose", ahead)
    assert stage.run(1, lambda: stage.command[0] > 0) < 1
    stage.robot.odometry_origin = Pose2D()
    assert stage.run(1, lambda: stage.command == STOP) <= 0.02
    assert stays_put(stage, 0.2) and "leapt" in stage.status.detail
    stage.send("goal_pose", ahead)
    assert stage.run(1, lambda: stage.command[0] > 0) < 1


def test_it_says_why_it_ignores_people_in_an_unknown_frame(nodes, log):
    nodes.enter(HALL)
    nodes.send("detections", PoseArray(header=header("camera", nodes.now)))
    nodes.settle()
    log.seek(0)
    assert re.search("detections are ignored: .* no transform .* 'camera'", log.read())


def test_an_output_that_is_not_finite_stops_the_robot_for_good(driving):
    driving.spoilers["odom"] = setting("twist.twist.linear.y", 10.0)
    assert driving.run(1, lambda: driving.command == STOP) <= 0.12
    driving.spoilers.clear()
    assert stays_put(driving) and "not finite" in driving.status.detail


def test_after_an_emergency_stop_only_a_new_goal_moves_the_robot(driving):
    driving.send("estop", Bool(data=True))
    driving.settle()
    assert driving.command == STOP and driving.status.state == "estop"
    driving.send_goal()
    assert stays_put(driving)
    driving.send("estop", Bool(data=False))
    assert stays_put(driving) and driving.status.ready
    driving.send_goal()
    assert driving.run(1, lambda: driving.command[0] > 0) < 1


def test_a_goal_that_is_nowhere_or_too_far_stops_the_robot_and_is_named(driving):
    driving.send_goal(math.nan, 0)
    driving.settle()
    assert driving.command == STOP
    driving.send_goal(9e7, 0)
    assert stays_put(driving, 0.2) and "the limit is 1000" in driving.status.detail


def test_a_cancelled_goal_brings_a_burst_of_zeros_and_then_silence(driving):
    driving.send("cancel_goal", Empty())
    driving.settle()
    assert driving.command == STOP and stays_put(driving)

    def complaint():
        driving.forget()
        end = time.monotonic() + 0.2
        driving.run(60, lambda: time.monotonic() > end)
        return "it still sends" if driving.heard["cmd_vel"] else None

    driving.link.wait_until(complaint, lambda _: None)


def test_a_clock_that_stands_still_stops_the_robot(driving):
    def complaint():
        driving.settle()
        return None if driving.status.state == "clock" else "it goes on"

    driving.link.wait_until(complaint, driving.link.await_messages)
    assert driving.command == STOP
    assert driving.run(1, lambda: driving.command[0] > 0) < 1


def test_the_joystick_overrides_the_policy_but_not_the_limiter(nodes):
    nodes.enter(HALL | {"robot": {"start": [-14, 0], "yaw": 0, "goal": [10, 0]}})
    nodes.send_goal()
    nodes.run(0.2)
    for _ in range(50):
        nodes.send("joy_vel", twist_message((-5.0, 0.0, 0.0)))
        nodes.run(0.04)
    speeds = [command.linear.x for command in nodes.heard["cmd_vel"]]
    assert -1 <= min(speeds) < -0.5 and nodes.status.state == "joystick" and nodes.status.limited
    assert nodes.robot.pose.x < -14.4 and not nodes.robot.record["obstacle_contacts"]
    nodes.send("joy_vel", twist_message((0.3, 0.0, 0.0)))
    nodes.run(0.2)
    assert nodes.command[0] > 0 and nodes.run(1, lambda: nodes.command == STOP) <= 0.3
    assert stays_put(nodes) and "joystick" in nodes.status.detail


def test_it_yields_to_another_node_and_does_not_come_back(driving):
    rival = driving.link.advertise(Twist, "cmd_vel", qos.STREAM)
    try:
        driving.run(0.2)
        assert driving.status.state == "driving"  # a publisher that says nothing is no rival
        for _ in range(1000):
            rival.publish(twist_message((0.0, 0.0, 0.25)))
            if driving.run(0.1, lambda: driving.status.state == "yielding") < 1:
                break
        driving.forget()
        driving.run(0.6)
        assert driving.status.state == "yielding" and not driving.heard["cmd_vel"]
        driving.run(0.6)
        assert driving.status.state == "no_goal" and not driving.heard["cmd_vel"]
    finally:
        driving.link.node.destroy_publisher(rival)


def test_it_follows_a_plan_only_if_that_leads_from_the_robot_to_the_goal(stage):
    def send_plan(*corners):
        poses = [PoseStamped(pose=pose_message(STAGE["SITE"] @ Pose2D(*xy))) for xy in corners]
        stage.send("plan", nav_msgs.Path(header=header(STAGE["MAP"], 0), poses=poses))

    send_plan((-10, 0), (-10, 3), (10, 3), (10, 0))
    assert stays_put(stage, 0.2)
    stage.send_goal()
    stage.run(0.02)
    way = view(stage).way
    assert (way["ahead_sin"], way["remaining"]) == pytest.approx((1, 20), abs=0.01)  # 26, clipped
    stage.send_goal(0, 0)
    stage.run(0.02)
    assert view(stage).way["ahead_cos"] == pytest.approx(1, abs=0.01)

    send_plan((-10, 5), (0, 5), (0, 0))  # one that was made for another start
    stage.run(0.12)
    assert view(stage).way["ahead_cos"] == pytest.approx(1, abs=0.01)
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
    assert stays_put(nodes, 0.2) and nodes.robot.outcome.name == "SUCCESS"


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
    runner, pilot, laser = load_policy(follower), mapped.pilot, (0.12, -0.04)
    pilot.senses["laser_x"], pilot.senses["laser_y"] = laser

    def compare():
        observations, seen, expected = pilot.new_observations(), [], []
        mapped.sim.seed(0)
        mapped.restart(np.ones(1, bool), observations)
        nodes.send_map(mapped.scenario.occupancy)
        nodes.enter(mapped.sim, laser=laser, people="tracks")
        nodes.send_goal()
        nodes.settle()
        while len(seen) < 50:
            seen.append([*nodes.heard["policy/observation"][-1].data, *nodes.command])
            before = observations[0, 0]
            pilot.load_actions(runner(observations), pilot.actions.shape)
            observations, outcome = mapped.step()
            expected.append([*before, *pilot.commands[0, 0], outcome["limited"].item()])
            nodes.advance(0.1)
            nodes.sense()
        return np.array(seen), np.array(expected)

    for _ in range(3):  # the guard rightly stops if this process is held up for half a second
        seen, expected = compare()
        if all(status.state != "clock" for status in nodes.heard["guard/status"]):
            break
    assert expected[:, -1].any() and expected[:, SIZE - 60].any()  # it met something, and people
    np.testing.assert_allclose(seen, expected[:, :-1], atol=1e-3)


def test_nothing_has_been_compiled_or_loaded_since_the_nodes_were_ready(nodes, log):
    log.seek(0)
    before, _, after = log.read().rpartition("Ready:")
    assert "[cache] data" in before and "[cache]" not in after


def test_the_guard_stops_the_robot_within_half_a_second_of_the_policy_nodes_death(nodes, mapped):
    """It comes last."""
    nodes.enter(mapped.sim)
    nodes.send_goal()
    assert nodes.run(3, lambda: nodes.command[0] > 0.1) < 3
    nodes.processes[0].kill()
    del nodes.barriers[0]
    assert nodes.run(1, lambda: nodes.status.state == "policy_silent") <= 0.5
    assert nodes.command == STOP and stays_put(nodes)
