"""Each preset at full speed towards a wall or a post, with one sensor failing on the way."""

import math

import numpy as np
import pytest
from guard_faults import (
    RUN_UP,
    approach,
    cover,
    repeating,
    without_twist,
)
from stand_in import RATES, StandIn

from socnav_rl.ros.robot.mounts import Transform3D
from socnav_rl.ros.robot.readings import MapReading
from socnav_rl.ros.robot.transforms import Transform
from socnav_sim import load_scenario
from socnav_sim.ros.messages.frames import Pose2D

PRESETS, FULL_AHEAD = list(RATES), (10.0, 0.0, 0.0)


def with_noise(fault, chance=np.random.default_rng(0)):  # noqa: B008
    def noisy(scan):
        scan = fault(scan)
        noise = chance.normal(0, 0.005, len(scan.ranges)).astype(np.float32)
        return scan._replace(ranges=scan.ranges + noise * (scan.ranges > 0.1))

    return noisy


FAULTS = {
    "scans 0.3 s old": lambda rig: {"scan_delay": 0.3},
    "scans 0.5 s old": lambda rig: {"scan_delay": 0.5},
    "scans 2 s old": lambda rig: {"scan_delay": 2.0},
    "odometry 0.3 s old": lambda rig: {"odometry_delay": 0.3},
    "all 0.35 s old": lambda rig: {"scan_delay": 0.35, "odometry_delay": 0.35},
    "all 1 s old": lambda rig: {"scan_delay": 1.0, "odometry_delay": 1.0},
    "frozen scan": lambda rig: {"scan_fault": repeating(1)},
    "two scans in turn": lambda rig: {"scan_fault": repeating(2)},
    "seven scans in turn": lambda rig: {"scan_fault": repeating(7)},
    "frozen scan with noise": lambda rig: {"scan_fault": with_noise(repeating(1))},
    "no twist": lambda rig: {"odometry_fault": without_twist},
    "frozen odometry": lambda rig: {"odometry_fault": repeating(1)},
    "all frozen": lambda rig: {"scan_fault": repeating(1), "odometry_fault": repeating(1)},
    "120 degrees infinite": lambda rig: {"scan_fault": cover(rig, 120)},
    "60 degrees zero": lambda rig: {"scan_fault": cover(rig, 60, 10, 0.0)},
    "30 degrees NaN": lambda rig: {"scan_fault": cover(rig, 30, 0, math.nan)},
    "200 degrees of error codes": lambda rig: {"scan_fault": cover(rig, 200, -40, 0.007)},
    "wholly covered": lambda rig: {"scan_fault": cover(rig, 360)},
}


def charge(rig, fault, onset, seconds=6.0, by="stick"):
    rig.give_goal()
    rig.run(onset, **{by: FULL_AHEAD})
    vars(rig).update(FAULTS[fault](rig))
    rig.run(seconds, **{by: FULL_AHEAD})


@pytest.mark.parametrize("robot", PRESETS)
def test_with_working_sensors_it_drives_up_to_the_wall_and_stays(robot):
    rig = approach(robot)
    rig.give_goal()
    rig.run(7, FULL_AHEAD)
    assert 0.02 < RUN_UP[robot] - 0.05 - rig.robot.pose.x - rig.robot.record["radius"] < 0.16
    assert rig.guard.status()[0] == "blocked" and rig.permit == rig.guard.arbiter.permit


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("robot", PRESETS)
def test_no_fault_drives_a_preset_into_a_wall(robot, fault):
    chance = np.random.default_rng([PRESETS.index(robot), list(FAULTS).index(fault)])
    rates = chance.choice([5, 10, 15, RATES[robot][0]]), chance.choice([10, 20, 50])
    rig = approach(robot, chance.uniform(-0.5, 0.5), rates)
    charge(rig, fault, chance.uniform(0, 2.2), by=chance.choice(["stick", "wish"]))
    assert not rig.contacts


@pytest.mark.parametrize("fault", ["120 degrees infinite", "30 degrees NaN", "frozen scan"])
@pytest.mark.parametrize("robot", PRESETS)
def test_no_fault_drives_a_preset_into_a_post_on_open_ground(robot, fault):
    rig = approach(robot, post=0.1)
    charge(rig, fault, onset=0.5)
    assert not rig.contacts


def test_a_wall_that_was_covered_from_afar_is_remembered_all_the_way():
    rig = approach("jackal", run_up=9.0)
    charge(rig, "60 degrees zero", onset=0.1, seconds=12)
    assert not rig.contacts and "lost sight" in rig.guard.status()[1]


@pytest.mark.parametrize(
    ("fault", "state", "words"),
    [
        ("scans 0.5 s old", "scan", "/scan are over 0.45 s old"),
        ("all 1 s old", "odometry", "/odom are over 0.45 s old"),
        ("two scans in turn", "scan", "/scan is frozen or late"),
        ("frozen scan with noise", "scan", "/scan is frozen or late"),
        ("120 degrees infinite", "scan", "/scan has lost sight of a surface"),
    ],
)
def test_a_fault_stops_the_robot_and_is_named_and_a_working_sensor_lets_it_go_on(
    fault, state, words
):
    rig = approach("jackal", run_up=7.0)
    sound = {name: getattr(rig, name) for name in FAULTS[fault](rig)}
    charge(rig, fault, onset=0.6, seconds=2, by="wish")
    assert rig.guard.status()[0] == state and words in rig.guard.status()[1]
    assert rig.robot.record["forward"] == 0 and rig.robot.pose.x < 3
    vars(rig).update(sound)
    rig.run(2, FULL_AHEAD)
    assert rig.guard.status()[0] == "driving" and rig.robot.record["forward"] > 0.5


def test_scans_that_are_a_little_old_and_an_odometry_with_no_twist_still_drive_the_robot():
    rig = approach("jackal")
    vars(rig).update(FAULTS["no twist"](rig))
    charge(rig, "scans 0.3 s old", onset=0, by="wish")
    assert rig.robot.pose.x > 4.4 and rig.guard.status()[0] == "blocked" and not rig.contacts


def test_identical_scans_are_no_fault_while_the_robot_stands_or_a_corridor_looks_the_same():
    walls = [{"points": [[-25, y], [25, y]], "thickness": 0.1} for y in (-1, 1)]
    robot = {"start": [0, 0], "yaw": 0, "goal": [9, 0], "odometry_drift": 0}
    corridor = {"world": {"shape": "open", "width": 60}, "walls": walls, "robot": robot}
    rig = StandIn(load_scenario(corridor | {"lidar": {"noise": 0, "range": 3.5}}), (50, 50))
    contents = set()
    rig.scan_fault = lambda scan: contents.add(scan.ranges.tobytes()) or scan
    rig.run(1)
    rig.give_goal()
    rig.run(4, FULL_AHEAD)
    assert rig.robot.pose.x > 3.6 and len(contents) < 125  # of 250 scans


def test_a_real_lidar_that_freezes_in_a_bare_corridor_stops_the_robot():
    walls = [{"points": [[-25, y], [25, y]], "thickness": 0.1} for y in (-1, 1)]
    robot = {"start": [0, 0], "yaw": 0, "goal": [9, 0]}
    corridor = {"world": {"shape": "open", "width": 60}, "walls": walls, "robot": robot}
    rig = StandIn(load_scenario(corridor), (10, 50))
    charge(rig, "frozen scan", onset=1, seconds=1.5, by="wish")
    assert "frozen" in rig.guard.status()[1] and rig.robot.record["forward"] == 0


def test_a_lidar_that_tf_has_the_wrong_way_round_stops_the_robot():
    rig = approach("jackal", lidar={"field_of_view": math.tau})
    backwards = Transform3D(0.12, 0, 0.2, 0, 0, 1, 0)
    rig.sensors.tf.add([Transform(1, "base_link", "laser", backwards)], static=True)
    rig.guard.monitor.forget()
    rig.give_goal()
    rig.run(1.6, FULL_AHEAD)
    assert "the lidar's pose in TF" in rig.guard.status()[1]


@pytest.mark.parametrize(("frame", "state"), [("rplidar_link", "driving"), ("other", "transform")])
def test_a_stock_lidar_needs_no_tf_but_tf_has_the_last_word(frame, state):
    rig = approach("turtlebot4")
    rig.scan_fault = lambda scan: scan._replace(frame=frame)
    rig.run(2)
    rig.give_goal()
    rig.run(0.5, FULL_AHEAD)
    assert rig.guard.status()[0] == state
    told = Transform3D(0.1, 0, 0, 0, 0, 0, 1)
    rig.sensors.tf.add([Transform(0, "base_link", frame, told)], static=True)
    assert rig.sensors.lidar_mount() == (0.1, 0, 1, 1j)


@pytest.mark.parametrize("seed", range(6))
def test_no_message_however_odd_ends_the_guard_or_makes_a_command_that_is_not_finite(seed):
    chance, rig = np.random.default_rng(seed), approach("turtlebot4", rates=(25, 50))
    odd = [0.0, 1e-30, -1.0, 0.3, 3.0, 1e30, math.inf, -math.inf, math.nan]

    def spoil_scan(scan):
        ranges = np.resize(scan.ranges, chance.choice([1, 2, 3, 90, 720, 5000]))
        ranges[chance.random(len(ranges)) < chance.random()] = chance.choice(odd)
        fields = ("angle_min", "angle_increment", "range_min", "range_max", "time_increment")
        scan = scan._replace(ranges=ranges, angle_increment=math.tau / len(ranges))
        return scan._replace(**{chance.choice(fields): float(chance.choice(odd))})

    def spoil_odometry(message):
        spoilt = tuple(chance.choice(odd, 3).tolist())
        changes = [{}] * 9 + [{"pose": Pose2D(*spoilt)}, {"velocity": spoilt}]
        changes.append({"stamp": message.stamp + int(chance.choice([-1e9, 1e9, -1e18]))})
        return message._replace(**changes[chance.integers(len(changes))])

    rig.scan_fault, rig.odometry_fault = spoil_scan, spoil_odometry
    rig.sensors.tf.add([Transform(0, "map", "odom", Transform3D(0, 0, 0, 0, 0, 0, 1))], static=True)
    for _ in range(100):
        size, origin = float(chance.choice(odd)), Pose2D(float(chance.choice(odd)))
        rig.guard.monitor.map = MapReading("map", size, origin, np.full((9, 9), 100, np.int8))
        rig.give_goal()
        rig.run(0.04, (1.0, 0.0, 0.5))
        assert np.isfinite(rig.guard.limiter.command).all()


@pytest.mark.parametrize("delay", [0.3, 0.6])
def test_scans_that_are_later_than_their_stamps_say_do_not_drive_the_robot_into_a_wall(delay):
    rig = approach("jackal", rates=(10, 50))
    rig.scan_delay = delay
    rig.scan_fault = lambda scan: scan._replace(stamp=scan.stamp + round(delay * 1e9))
    rig.run(12, stick=FULL_AHEAD)
    assert rig.robot.pose.x > 2 and not rig.contacts
