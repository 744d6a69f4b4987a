"""The checks of the sensors, which the doctor shares, on recordings of each fault."""

import math
import re

import numpy as np
import pytest


def noisy(made, t, x=0.0, **room):
    return made.room(x, seed=round(t * 10), **room)


def commands(made, speed):
    return [("/cmd_vel", t, made.twist(speed)) for t in np.arange(0.01, 4, 0.1)]


def without(ranges, made, centre, half_width):
    return np.where(abs(made.ANGLES - centre) < half_width, math.inf, ranges)


FAULTS = {
    "late scans": (
        lambda m: m.drive(0.5, scans=lambda t: m.scan(t - 0.6, noisy(m, t, 0.5 * (t - 0.6)))),
        "error scan 100% of the messages on /scan are too old .* backlog",
        "scan",
    ),
    "a frozen scan": (
        lambda m: m.drive(0.5, scans=lambda t: m.scan(t, m.room())),
        "error lidar /scan is frozen or late",
        "scan",
    ),
    "two scans in turn": (
        lambda m: m.drive(0.5, scans=lambda t: m.scan(t, m.room(seed=round(t * 10) % 2))),
        "error lidar /scan is frozen or late",
        "scan",
    ),
    "the same scans while it stands": (
        lambda m: m.drive(scans=lambda t: m.scan(t, m.room())),
        "warning lidar 39 of 40 scans on /scan repeat",
        None,
    ),
    "no twist": (
        lambda m: m.drive(0.5, odom=lambda t: m.odometry(t, 0.5 * t)),
        "warning odom The twist on /odom is zero while its pose moves",
        None,
    ),
    "a frozen pose": (
        lambda m: m.drive(odom=lambda t: m.odometry(t, 0.0, 0.5)),
        "error odom /odom is frozen",
        None,
    ),
    "a jump": (
        lambda m: m.drive(0.5, odom=lambda t: m.odometry(t, 0.5 * t - 0.45 * (t > 2), 0.5)),
        "warning odom /odom jumped once, by up to 0.4",
        None,
    ),
    "a restart": (
        lambda m: m.drive(odom=lambda t: m.odometry(t, 3.0 * (t < 2))),
        "warning odom /odom restarted from zero once",
        None,
    ),
    "odometry that dies": (
        lambda m: m.drive(odom=lambda t: m.odometry(t) if t < 1 else None),
        "warning odom /odom arrives at .* gaps of up to 2.9",
        "odometry",
    ),
    "ignored commands": (
        lambda m: m.drive() + commands(m, 0.3),
        "error cmd_vel /odom does not follow /cmd_vel: the base ignores",
        None,
    ),
    "a cover ahead": (
        lambda m: m.drive(scans=lambda t: m.scan(t, without(noisy(m, t), m, 0, t > 1))),
        "error lidar /scan has lost sight of a surface",
        "scan",
    ),
    "a cover at the side": (
        lambda m: m.drive(scans=lambda t: m.scan(t, without(noisy(m, t), m, 2, (t > 1) / 2))),
        r"warning lidar A surface vanished from 5\d° around 11\d° to the left",
        None,
    ),
    "a wall that only the map has": (
        lambda m: [
            ("/map", 0, m.wall_on_map(0.4)),
            *m.drive(scans=lambda t: m.scan(t, without(noisy(m, t), m, 0, 0.35))),
        ],
        r"warning map The map has walls where /scan has no return, in \d+° around straight ahead",
        "remembered",
    ),
    "a narrow view": (
        lambda m: m.drive(scans=lambda t: m.scan(t, noisy(m, t)[150:210], first=-0.52)),
        "error lidar .* blind somewhere within 45° of ahead",
        "blind",
    ),
    "trimmed scans": (
        lambda m: m.drive(scans=lambda t: m.scan(t, noisy(m, t)[190:], first=0.17)),
        "note driver The driver trims scans",
        None,
    ),
    "a post on the robot": (
        lambda m: m.drive(
            scans=lambda t: m.scan(t, np.where(abs(m.ANGLES - 0.5) < 0.05, 0.1, noisy(m, t)))
        ),
        r"note driver \d° of the returns lie within the robot's radius",
        None,
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_blocks_only_if_it_must(made, record, replay, fault):
    entries, finding, cause = FAULTS[fault]
    robot = "turtlebot3" if "trimmed" in fault else "jackal"
    result = replay(record(entries(made)), robot=robot)
    assert re.search(finding, result.lines), result.lines
    assert result.blocked_by[cause] > 0.5 if cause else result.blocked_share == 0
