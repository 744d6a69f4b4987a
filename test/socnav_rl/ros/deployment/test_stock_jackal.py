"""A stock Jackal whose senses fail as it drives at a wall, or whose twist_mux is taken over."""

import array
import copy
import dataclasses
import itertools
import math
import runpy
from collections import deque
from contextlib import closing
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from std_msgs.msg import Bool

STAGE = runpy.run_path(str(Path(__file__).parents[1] / "fixtures/stock_stage.py"))
STOCK, STOP = STAGE["STOCK"], (0.0, 0.0, 0.0)
ROOM = STOCK["box"](-1.5, 5, -3, 3)


@pytest.fixture(scope="module")
def stage():
    with closing(STAGE["StockStage"]("jackal")) as stage:
        stage.connect()
        yield stage


def late(count):
    backlog = deque()

    def spoil(message):
        backlog.append(message)
        return backlog.popleft() if len(backlog) > count else None

    return spoil


def repeating(count):
    """Send the next `count` messages in turn for ever, with new stamps."""
    kept, turns = [], itertools.count()

    def spoil(message):
        kept.extend([message][: count - len(kept)])
        old = copy.copy(kept[next(turns) % count])
        old.header = message.header
        return old

    return spoil


def without_twist(odometry):
    odometry.twist.twist = Twist()
    return odometry


def covered_in_front(scan):
    scan.ranges[300:781] = array.array("f", [math.inf] * 481)
    return scan


FAULTS = {
    "scans half a second old": ("scan", late(20)),
    "a frozen scan": ("scan", repeating(1)),
    "two scans in turn": ("scan", repeating(2)),
    "no twist": ("odom", without_twist),
    "frozen odometry": ("odom", repeating(1)),
    "a cover over the front": ("scan", covered_in_front),
}


def push_joystick(stage):
    return lambda: stage.publishers["joy_vel"].publish(Twist(linear=Vector3(x=2.0)))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_full_speed_does_not_drive_it_into_the_wall(stage, fault):
    robot, (topic, spoil) = stage.robot, FAULTS[fault]
    stage.enter(ROOM, timeout=math.inf)
    assert stage.run(2, lambda: robot.velocity[0] > 1.95, push_joystick(stage))
    robot.spoilers[topic] = spoil
    stage.run(2.5, each_step=push_joystick(stage))
    assert stage.run(2, lambda: robot.velocity == STOP, push_joystick(stage))
    assert robot.clearance() > 0


def test_held_at_a_wall_it_stays_when_the_odometry_jumps_back(stage):
    robot, slow = stage.robot, dataclasses.replace(STOCK["LIDARS"]["UST-10"], rate=5)
    stage.enter(STOCK["box"](-1.5, 0.6, -3, 3), lidar=slow, timeout=math.inf)
    stage.run(2, each_step=push_joystick(stage))
    held_at = robot.place
    assert held_at.real > 0.05
    robot.odom_place -= 0.45
    stage.run(1, each_step=push_joystick(stage))
    assert abs(robot.place - held_at) < 0.01


def set_off(stage):
    stage.enter(STOCK["PLACES"]["hall"])
    stage.send_goal(6)
    assert stage.run(2, lambda: stage.robot.velocity[0] > 1.5)


def needs_a_new_goal(stage):
    assert stage.stays_put() and "cancelled" in stage.status.detail
    stage.send_goal(6)
    return stage.run(1, lambda: stage.robot.velocity[0] > 0.2)


def test_after_the_base_has_restarted_it_waits_for_a_new_goal(stage):
    set_off(stage)
    stage.robot.spoilers = dict.fromkeys(("odom", "tf"), lambda _: None)
    stage.run(1.5)
    stage.robot.spoilers.clear()
    stage.robot.restart_base()
    assert needs_a_new_goal(stage)


def test_the_stop_button_cancels_the_goal(stage):
    set_off(stage)
    stage.run(1, each_step=lambda: stage.button.publish(Bool(data=True)))
    assert stage.status.state == "estop" and stage.robot.velocity == STOP
    stage.run(0.1, each_step=lambda: stage.button.publish(Bool(data=False)))
    assert needs_a_new_goal(stage)


def test_the_gamepad_cancels_the_goal(stage):
    set_off(stage)
    stage.run(0.5, each_step=lambda: stage.gamepad.publish(TwistStamped()))
    assert stage.status.state == "yielding" and stage.robot.velocity == STOP
    stage.run(0.5)
    assert needs_a_new_goal(stage)
