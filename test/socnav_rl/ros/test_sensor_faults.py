"""Each preset at full speed towards a wall or a post, with one of its senses failing on the way."""

import itertools
import math
import runpy
from pathlib import Path

import numpy as np
import pytest

from socnav_sim import load_scenario
from socnav_sim.scenario.loading import changed

RIG = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "stand_in.py"))
PRESETS, FULL_AHEAD, STOP = list(RIG["RATES"]), (10.0, 0.0, 0.0), (0.0, 0.0, 0.0)
RUN_UP = {"turtlebot3": 0.9, "turtlebot4": 1.1, "jackal": 5.0, "dingo": 3.6}  # metres to the wall


def approach(robot, yaw=0.0, rates=None, alone=None, run_up=None, lidar=None, **settings):
    """Return a robot that faces a wall of a room, or else a post of that radius on open ground."""
    wall = run_up or RUN_UP[robot]
    place = {"world": {"shape": "open", "width": 60}}
    place["robot"] = {"start": [0, 0], "yaw": yaw, "goal": [-0.5, 0]}
    if alone:
        place["furniture"] = [
            {"kind": "plant", "position": [wall + alone, 0], "size": [2 * alone] * 2}
        ]
    else:
        corners = [[wall, -6], [wall, 6], [-2, 6], [-2, -6], [wall, -6]]
        place["walls"] = [{"points": corners, "thickness": 0.1}]
    scenario = changed(load_scenario(place, robot=robot), "lidar", **lidar or {})
    return RIG["StandIn"](scenario, rates or RIG["RATES"][robot], **settings)


def repeating(count):
    """Return a fault that sends the next `count` messages in turn for ever, with new stamps."""
    kept, turns = [], itertools.count()

    def fault(message):
        kept.extend([message][: count - len(kept)])
        return kept[next(turns) % count]._replace(stamp=message.stamp)

    return fault


def with_noise(fault, chance=np.random.default_rng(0)):  # noqa: B008
    def noisy(scan):
        scan = fault(scan)
        noise = chance.normal(0, 0.005, len(scan.ranges)).astype(np.float32)
        return scan._replace(ranges=scan.ranges + noise * (scan.ranges > 0.1))

    return noisy


def cover(rig, width, centre=0.0, value=math.inf):
    def fault(scan):
        angles = rig.lidar.yaw + scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
        hidden = np.cos(angles - math.radians(centre)) >= math.cos(math.radians(width / 2))
        return scan._replace(ranges=np.where(hidden, np.float32(value), scan.ranges))

    return fault


def shifted(pose):
    return lambda message: message._replace(pose=pose @ message.pose)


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
    "no twist": lambda rig: {"odometry_fault": lambda each: each._replace(velocity=STOP)},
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
def test_with_sound_senses_it_drives_up_to_the_wall_and_stays(robot):
    rig = approach(robot)
    rig.give_goal()
    rig.run(7, FULL_AHEAD)
    assert 0.02 < RUN_UP[robot] - 0.05 - rig.robot.pose.x - rig.robot.record["radius"] < 0.16
    assert rig.guard.status()[0] == "blocked" and rig.permit == rig.guard.warden.permit


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("robot", PRESETS)
def test_no_fault_drives_a_preset_into_a_wall(robot, fault):
    chance = np.random.default_rng([PRESETS.index(robot), list(FAULTS).index(fault)])
    rates = chance.choice([5, 10, 15, RIG["RATES"][robot][0]]), chance.choice([10, 20, 50])
    rig = approach(robot, chance.uniform(-0.5, 0.5), rates)
    charge(rig, fault, chance.uniform(0, 2.2), by=chance.choice(["stick", "wish"]))
    assert not rig.contacts
