"""Each preset at full speed towards a wall or a post, with one sensor failing on the way."""

import math

import numpy as np
import pytest
from guard_faults import (
    RUN_UP,
    approach,
    cover,
    intermittent,
    repeating,
    shifted,
    start_with,
    without_twist,
)
from stand_in import RATES, StandIn

from socnav_rl.ros.robot.mounts import Transform3D
from socnav_rl.ros.robot.readings import MapReading
from socnav_rl.ros.robot.transforms import Transform
from socnav_sim import load_scenario
from socnav_sim.ros.messages.frames import Pose2D

PRESETS, FULL_AHEAD, STOP = list(RATES), (10.0, 0.0, 0.0), (0.0, 0.0, 0.0)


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


@pytest.mark.parametrize("turn", [-0.5, 0.9])
def test_a_post_that_the_robot_turns_into_a_covered_sector_is_remembered(turn):
    rig = approach("turtlebot4", yaw=-3 * turn, post=0.15)
    rig.scan_fault = cover(rig, 100)
    while abs(rig.robot.pose.yaw) > 0.06:
        rig.run(0.02, stick=(0.0, 0.0, turn / 2))
    rig.run(7, stick=FULL_AHEAD)
    assert not rig.contacts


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


@pytest.mark.parametrize("delay", [0.3, 0.6])
def test_scans_that_are_later_than_their_stamps_say_do_not_drive_the_robot_into_a_wall(delay):
    rig = approach("jackal", rates=(10, 50))
    rig.scan_delay = delay
    rig.scan_fault = lambda scan: scan._replace(stamp=scan.stamp + round(delay * 1e9))
    rig.run(12, stick=FULL_AHEAD)
    assert rig.robot.pose.x > 2 and not rig.contacts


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
