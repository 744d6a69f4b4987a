"""What the guard remembers of surfaces that a cover hides, and when it forgets them."""

import math

import numpy as np
import pytest
from guard_faults import (
    approach,
    cover,
    intermittent,
    start_with,
)
from stand_in import RATES, StandIn

from socnav_rl.ros.robot.mounts import Transform3D
from socnav_rl.ros.robot.readings import MapReading
from socnav_rl.ros.robot.transforms import Transform
from socnav_sim import load_scenario
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.scenario.loading import changed

FULL_AHEAD = 10.0, 0.0, 0.0


@pytest.mark.parametrize("turn", [-0.5, 0.9])
def test_a_post_that_the_robot_turns_into_a_covered_sector_is_remembered(turn):
    rig = approach("turtlebot4", yaw=-3 * turn, post=0.15)
    rig.scan_fault = cover(rig, 100)
    while abs(rig.robot.pose.yaw) > 0.06:
        rig.run(0.02, stick=(0.0, 0.0, turn / 2))
    rig.run(7, stick=FULL_AHEAD)
    assert not rig.contacts


@pytest.mark.parametrize("mapped", [False, True])
def test_only_a_map_can_tell_of_a_wall_in_a_sector_that_has_never_had_a_return(mapped):
    rig = approach("jackal", run_up=3.0)
    rig.scan_fault = cover(rig, 120)
    rig.run(0.1)
    rig.guard.monitor.forget()
    cells = np.zeros((240, 200), np.int8)
    cells[:, 99:101] = 100  # at x = 3 in the odometry's frame
    moved = Transform3D(10, 20, 0, 0, 0, math.sqrt(0.5), math.sqrt(0.5))
    rig.sensors.tf.add([Transform(0, "map", "odom", moved)], static=True)
    origin = Pose2D(10, 20, math.pi / 2) @ Pose2D(-2, -6)
    rig.guard.monitor.map = MapReading("map", 0.05, origin, cells) if mapped else None
    rig.run(4, stick=FULL_AHEAD)
    assert rig.robot.pose.x > 2.3 and bool(rig.contacts) != mapped


@pytest.mark.parametrize("speed", [0.15, 0.5, 1.5])
@pytest.mark.parametrize("robot", ["turtlebot3", "jackal"])
def test_somebody_who_stood_in_the_way_on_open_ground_leaves_no_ghost(robot, speed):
    person = {"position": [1, 0], "goals": [[1, 9]], "speed": speed, "delay": 2}
    place = {"world": {"shape": "open", "width": 60}, "people": [person]}
    place["walls"] = [{"points": [[-2, -1], [-2, 1]]}]  # or the LDS-02 would send no scan
    place["robot"] = {"start": [0, 0], "yaw": 0, "goal": [5, 0]}
    rig = StandIn(load_scenario(place, robot=robot), RATES[robot], open_ground=True)
    rig.run(2 + 1 / speed)
    rig.give_goal()
    rig.run(1.4 / float(rig.robot.record["max_speed"]) + 0.5, FULL_AHEAD)
    assert rig.robot.pose.x > 1.2


@pytest.mark.parametrize(("width", "value"), [(4, 0.08), (18, 0.05), (18, math.inf)])
def test_a_small_cover_that_gives_short_returns_does_not_hide_a_post(width, value):
    place = {"world": {"shape": "square", "width": 12}}
    place["robot"] = {"start": [0, 0], "yaw": 0, "goal": [-2, 0]}
    place["furniture"] = [{"kind": "plant", "position": [3, 0], "size": [0.06, 0.06]}]
    rig = StandIn(load_scenario(place, robot="jackal"), (10, 50))
    rig.run(1)
    rig.scan_fault = cover(rig, width, value=value)
    rig.run(4, stick=FULL_AHEAD)
    assert not rig.contacts


@pytest.mark.parametrize("post", [0, 0.3])
def test_a_cover_that_lifts_for_a_moment_does_not_wipe_what_is_remembered(post):
    rig = approach("jackal", rates=(10, 50), post=post)
    rig.run(1)
    rig.scan_fault = intermittent(cover(rig, 120), period=12, good=2, phase=2)
    rig.run(10, stick=FULL_AHEAD)
    assert not rig.contacts


@pytest.mark.parametrize("post", [0, 0.04, 0.3])
@pytest.mark.parametrize(
    ("robot", "rate", "period", "good", "width"),
    [
        ("turtlebot3", 5, 10, 1, 200),
        ("turtlebot4", 10, 30, 3, 60),
        ("turtlebot4", 10, 45, 2, 60),
        ("jackal", 5, 2, 1, 60),
        ("jackal", 10, 30, 3, 360),
        ("jackal", 40, 10, 1, 120),
        ("dingo", 15, 30, 3, 30),
    ],
)
def test_what_the_lidar_has_only_glimpsed_under_a_loose_cover_is_not_hit(
    robot, rate, period, good, width, post
):
    rig = approach(robot, rates=(rate, 50), post=post)
    start_with(rig, intermittent(cover(rig, width), period, good, phase=good))
    rig.run(9, stick=FULL_AHEAD)
    assert not rig.contacts


@pytest.mark.parametrize("phase", range(10))
@pytest.mark.parametrize("post", [0, 0.1])
def test_a_cover_that_lifts_for_0_3_s_each_second_hides_nothing_in_any_phase(post, phase):
    rig = approach("jackal", rates=(10, 50), post=post)
    start_with(rig, intermittent(cover(rig, 90), period=10, good=3, phase=phase))
    rig.run(6, stick=FULL_AHEAD)
    assert not rig.contacts


@pytest.mark.parametrize("phase", range(10))
def test_a_single_good_scan_of_a_fast_lidar_reveals_a_cover_whenever_it_comes(phase):
    rig = approach("jackal", run_up=2.0)
    start_with(rig, intermittent(cover(rig, 80), period=1000, good=1, phase=990 - phase))
    rig.run(6, stick=FULL_AHEAD)
    assert not rig.contacts and "lost sight" in rig.guard.status()[1]


def test_a_last_glimpse_does_not_make_the_guard_forget_a_post_that_it_knew():
    rig = approach("turtlebot3", rates=(10, 50), post=0.1)
    rig.run(1.5)
    rig.scan_fault = intermittent(cover(rig, 120), period=3, good=1)
    rig.run(3)
    rig.scan_fault = cover(rig, 120)
    rig.run(9, stick=FULL_AHEAD)
    assert not rig.contacts


@pytest.mark.parametrize("covered", [False, True])
@pytest.mark.parametrize("robot", ["turtlebot3", "turtlebot4"])
def test_a_dark_wall_that_fades_as_the_robot_leaves_it_is_not_a_cover(robot, covered):
    place = {"world": {"shape": "open", "width": 60}, "robot": {"start": [0, 0], "goal": [1, 0]}}
    place["walls"] = [{"points": [[-1.4, -6], [-1.4, 6]]}]
    scenario = changed(load_scenario(place, robot=robot), "lidar", dark_share=1, dark_range=2)
    rig, alarms = StandIn(scenario, RATES[robot]), 0
    for step in range(35):
        if covered and step == 8:
            rig.scan_fault = cover(rig, 60, 180)
        rig.run(0.1, stick=FULL_AHEAD)
        alarms += rig.guard.monitor.memory.covered.any() or rig.guard.decision.velocity is None
    assert rig.robot.pose.x > 0.65 and bool(alarms) == covered


@pytest.mark.parametrize("robot", RATES)
def test_each_preset_sees_a_dark_post_soon_enough_to_stop_from_full_speed(robot):
    run_up = {"jackal": 6.5, "dingo": 5.0}.get(robot, 1.0)
    rig = approach(robot, rates=(5, 20), post=0.1, run_up=run_up, lidar={"dark_share": 1})
    rig.run(6, stick=FULL_AHEAD)
    assert not rig.contacts and rig.robot.pose.x > run_up - 0.9


def with_board(rig, corner):
    """Return a fault that puts a board of 1.2 m across the way, its right end at `corner()`."""

    def fault(scan):
        x, y = corner()
        angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
        sides = x * np.tan(angles) - y
        hit = (np.cos(angles) > 0) & (sides > 0) & (sides < 1.2)
        return scan._replace(ranges=np.where(hit, x / np.cos(angles), scan.ranges).astype("f4"))

    return fault


@pytest.mark.parametrize("way", ["across", "away", "glimpse"])
def test_a_trolley_or_a_glimpse_of_the_floor_on_open_ground_is_no_cover(way):
    rig = approach("jackal", rates=(10, 50), post=0.1, run_up=9.0)
    rig.run(1)
    began = rig.now()
    corners = {
        "across": lambda: (2.0, 1.3 * (rig.now() - began) - 4),
        "away": lambda: (2 + 1.3 * (rig.now() - began), -0.6),
        "glimpse": lambda: (2.0, -0.6 if rig.now() - began < 0.15 else 99),
    }
    sound, rig.scan_fault = rig.scan_fault, with_board(rig, corners[way])
    rig.run(8)
    rig.scan_fault = sound
    rig.give_goal()
    rig.run(2.5, FULL_AHEAD)
    assert rig.robot.pose.x > 3


def test_after_a_door_has_gone_a_second_goal_makes_the_robot_look_around_and_drive_on():
    rig = approach("jackal", rates=(10, 50), run_up=20.0)
    sound, rig.scan_fault = rig.scan_fault, with_board(rig, lambda: (1.0, -0.6))
    rig.run(2)
    rig.scan_fault = sound
    rig.give_goal()
    rig.run(0.1, FULL_AHEAD)
    rig.run(6, FULL_AHEAD)
    stopped_at = rig.robot.pose
    assert rig.permit != rig.guard.arbiter.permit and abs(stopped_at.yaw) < 0.01
    rig.give_goal()
    rig.run(4.5, FULL_AHEAD)
    assert rig.guard.status()[0] == "driving" and math.dist(rig.robot.pose[:2], stopped_at[:2]) > 1
