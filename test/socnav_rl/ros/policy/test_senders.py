"""Stops and goals from several senders and clocks, and changes in what tells of people."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from std_msgs.msg import Bool, Empty

from socnav_rl.ros.robot_io.client import GraphClient
from socnav_sim.ros.runtime import qos

FIXTURES = Path(__file__).parents[1] / "fixtures"
FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
STOP = (0, 0, 0)


def await_that(stage, condition):
    """Let the robot run until something holds, however long the middleware takes."""
    stage.link.wait_until(
        lambda: None if condition() else stage.status.detail, lambda _: stage.run(0.02)
    )


@contextmanager
def button(stage, name, profile=qos.LATCHED):
    with closing(GraphClient(name, "staged", False, {}, 30)) as link:
        publisher = link.advertise(Bool, "estop", profile)
        await_that(stage, lambda: publisher.get_subscription_count() >= 2)
        yield lambda pressed: publisher.publish(Bool(data=pressed))


def repeat_false(stage):
    for _ in range(8):
        stage.send("estop", Bool(data=False))
        stage.run(0.1)
    return stage.status


@pytest.fixture
def remote(nodes, spawn, tmp_path):
    """`remote(offset)` starts a sender whose system clock is that many seconds ahead."""

    def start(offset, lossy=False):
        if offset and FAKETIME is None:
            pytest.skip("libfaketime is not installed")
        libraries = [FAKETIME] if offset else []
        if lossy:
            libraries.append(tmp_path / "losing_sends.so")
            compiler = shutil.which("cc") or pytest.skip("there is no C compiler")
            source = FIXTURES / "losing_sends.c"
            subprocess.run([compiler, "-shared", "-fPIC", "-o", libraries[-1], source], check=True)
        environment = os.environ | {
            "LD_PRELOAD": " ".join(map(str, libraries)),
            "FAKETIME": f"{offset:+d}",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # the profile keeps it local
            "FASTRTPS_DEFAULT_PROFILES_FILE": str(FIXTURES / "udp_only.xml"),
            "FASTDDS_DEFAULT_PROFILES_FILE": str(FIXTURES / "udp_only.xml"),
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 1}
        began = time.time()
        sender = spawn(
            sys.executable, FIXTURES / "remote_sender.py", "staged", env=environment, **pipes
        )
        assert began < float(sender.stdout.readline()) - offset < time.time()
        nodes.enter()

        def order(word):
            print(word, file=sender.stdin)
            assert sender.stdout.readline().strip() == word

        return order

    return start


def test_a_latched_stop_holds_while_another_publisher_repeats_false(driving):
    with button(driving, "pendant") as send:
        send(True)
        await_that(driving, lambda: driving.status.state == "estop")
        status = repeat_false(driving)
        assert status.state == "estop" and driving.command == STOP
        assert "/staged/estop was pressed by /staged/pendant" in status.detail
        send(False)
        await_that(driving, lambda: driving.status.ready)
    assert driving.stays_put(0.2) and "cancelled: the emergency stop" in driving.status.detail


def test_a_stop_outlives_its_publisher_until_a_new_one_releases_it(driving):
    repeat_false(driving)
    with button(driving, "first_terminal") as send:
        send(True)
        await_that(driving, lambda: driving.status.state == "estop")
    await_that(driving, lambda: "ros2 topic pub" in driving.status.detail)
    assert repeat_false(driving).state == "estop"
    with button(driving, "second_terminal") as send:
        send(False)
        await_that(driving, lambda: driving.status.ready)


@pytest.mark.parametrize("offset", [-10, -2, -3600, 3600])
def test_a_senders_goal_and_release_are_taken_whatever_its_clock(nodes, remote, offset):
    order = remote(offset)  # which ends with a cancellation by this computer's clock
    order("goal")
    await_that(nodes, lambda: nodes.status.state == "driving")
    nodes.send("estop", Bool(data=True))
    order("press")
    await_that(nodes, lambda: "/staged/remote and /staged/stage" in nodes.status.detail)
    nodes.send("estop", Bool(data=False))
    order("release")
    await_that(nodes, lambda: nodes.status.ready)
    goals = nodes.status.goal
    order("goal")
    await_that(nodes, lambda: nodes.status.state == "driving")
    nodes.send_goal()
    await_that(nodes, lambda: nodes.status.goal == goals + 2)


@pytest.mark.parametrize("offset", [0, 3600])
def test_a_goal_that_was_lost_and_resent_does_not_outlive_its_cancellation(
    nodes, remote, log, offset
):
    def ignored():
        log.seek(0)
        return log.read().count("A goal is ignored")

    order, before = remote(offset, lossy=True), ignored()
    order("cut")
    order("goal")
    nodes.send("cancel_goal", Empty())
    nodes.settle()
    order("mend")
    await_that(nodes, lambda: ignored() > before or nodes.status.state == "driving")
    assert nodes.stays_put(0.2)
    order("goal")
    await_that(nodes, lambda: nodes.status.state == "driving")


def test_each_change_of_the_people_source_is_logged_and_shown(nodes, log):
    def drawn():
        return nodes.heard["guard/markers"][-1].markers[0].text

    nodes.enter(people="tracks")
    nodes.send_goal()
    nodes.run(0.3)
    assert nodes.status.people == "tracks" and "using tracks" in drawn()
    assert nodes.status.detail == "Driving to the goal."
    nodes.people = "detections"
    assert nodes.run(1, lambda: nodes.status.people == "detections") < 1
    nodes.people = None
    nodes.run(0.8)
    assert (nodes.status.state, nodes.status.people) == ("policy_waiting", "detections")
    nodes.send_goal()
    assert nodes.run(1, lambda: nodes.command[0] > 0) < 1
    assert nodes.status.people == "lidar"
    assert "the lidar alone" in nodes.status.detail and "the lidar alone" in drawn()
    log.seek(0)
    warnings = [line for line in log if "WARN" in line and "Now using" in line]
    assert "detections for people: no usable message arrives on tracks" in warnings[-2]
    assert "the lidar alone for people: no usable message arrives on detections" in warnings[-1]
