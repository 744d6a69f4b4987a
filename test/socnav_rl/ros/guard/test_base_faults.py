"""A base whose odometry jumps, pauses or slips, or that ignores its commands."""

import pytest
from guard_faults import (
    approach,
    shifted,
)
from stand_in import RATES

from socnav_sim.ros.messages.frames import Pose2D

PRESETS, FULL_AHEAD, STOP = list(RATES), (10.0, 0.0, 0.0), (0.0, 0.0, 0.0)


@pytest.mark.parametrize("jump", [0.04, 0.1, 0.25, 0.45, 3.0])
@pytest.mark.parametrize("robot", ["turtlebot4", "jackal"])
def test_a_robot_at_a_wall_stays_there_when_its_odometry_jumps_back(robot, jump):
    rig = approach(robot, rates=(5, 50), run_up=0.7)
    rig.run(3.02, stick=FULL_AHEAD)
    held_at, rig.odometry_fault = rig.robot.pose.x, shifted(Pose2D(-jump))
    rig.run(1, stick=FULL_AHEAD)
    assert rig.robot.pose.x == pytest.approx(held_at, abs=0.025) and not rig.contacts


@pytest.mark.parametrize("silence", [0.0, 0.3, 1.5, 4.0])
@pytest.mark.parametrize("robot", ["turtlebot4", "jackal"])
def test_a_base_that_restarts_ends_the_goal(robot, silence):
    rig = approach(robot, run_up=9.0)
    rig.give_goal()
    rig.run(1.5, FULL_AHEAD)
    rig.odometry_fault, rig.base = lambda _: None, lambda _: STOP
    rig.run(silence, FULL_AHEAD)
    rig.odometry_fault, rig.base = shifted(rig.robot.odometry.inverse()), lambda command: command
    rig.run(1.5, FULL_AHEAD)
    assert "cancelled: the odometry jumped" in rig.guard.status()[1]
    assert rig.robot.record["forward"] == 0


def test_a_pause_of_the_odometry_alone_keeps_the_goal():
    rig = approach("jackal", run_up=9.0)
    rig.give_goal()
    rig.run(1.5, FULL_AHEAD)
    sound, rig.odometry_fault = rig.odometry_fault, lambda _: None
    rig.run(1.5, FULL_AHEAD)
    rig.odometry_fault = sound
    rig.run(0.5, FULL_AHEAD)
    assert rig.guard.status()[0] == "driving" and rig.robot.record["forward"] > 0.3


@pytest.mark.parametrize("instead", [STOP, (-0.2, 0.0, 0.0), (0.0, 0.0, 1.0)])
@pytest.mark.parametrize("robot", PRESETS)
def test_commands_that_the_base_ignores_end_the_goal(robot, instead):
    rig = approach(robot, run_up=8.0, lidar={"range": 12})
    rig.give_goal()
    rig.run(0.6, FULL_AHEAD)
    sound, rig.base = rig.base, lambda _: instead
    rig.run(3, FULL_AHEAD)
    rig.base = sound
    rig.run(1, FULL_AHEAD)
    assert rig.guard.status()[0] == "no_goal" and "cancelled" in rig.guard.status()[1]
    assert rig.robot.record["forward"] == 0


def test_a_joystick_that_the_base_has_ignored_must_be_let_go_before_it_drives():
    rig = approach("jackal")
    sound, rig.base = rig.base, lambda _: STOP
    rig.run(2, stick=FULL_AHEAD)
    rig.base = sound
    rig.run(1, stick=FULL_AHEAD)
    assert rig.robot.pose.x == 0 and "let go of the joystick" in rig.guard.status()[1]
    rig.run(0.1, stick=STOP)
    rig.run(1, stick=FULL_AHEAD)
    assert rig.robot.pose.x > 0.3


def test_after_its_wheels_have_slipped_a_second_goal_frees_the_robot():
    rig = approach("turtlebot4", run_up=3.0)
    rig.give_goal()
    rig.run(1, FULL_AHEAD)
    sound, rig.base, began = rig.base, lambda _: STOP, rig.now()
    rig.odometry_fault = lambda each: each._replace(
        pose=each.pose @ Pose2D(0.3 * min(rig.now() - began, 1.5))
    )
    rig.run(8, FULL_AHEAD)
    assert "wheels slipped" in rig.guard.status()[1]
    rig.base = sound
    rig.give_goal()
    rig.run(3, FULL_AHEAD)
    assert rig.guard.status()[0] == "driving" and rig.robot.record["forward"] > 0.2
