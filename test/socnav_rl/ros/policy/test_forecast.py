import math
from types import SimpleNamespace

import numpy as np
import pytest

from socnav_rl.ros.policy.forecast import DelayCompensator, MovingObstacles
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import IDENTITY
from socnav_rl.ros.robot.readings import Scan
from socnav_rl.ros.robot.scans import clean_laser_scan
from socnav_sim import load_scenario
from socnav_sim.engine.state import TRACK
from socnav_sim.ros.messages.frames import Pose2D

DIRECTIONS = np.exp(1j * np.radians(np.arange(360)))
ROOM = 4.5  # the radius of a round one


def scan(lidar, *discs):
    """Return the ranges in the room, among discs of a person's size."""

    def crossing(centre, radius, side):
        at = (centre - lidar) / DIRECTIONS
        with np.errstate(invalid="ignore"):
            return at.real + side * np.sqrt(radius**2 - at.imag**2)

    hits = np.array([crossing(0, ROOM, 1), *(crossing(disc, 0.25, -1) for disc in discs)])
    return np.where(hits > 0, hits, np.inf).min(axis=0).astype(np.float32)


@pytest.mark.parametrize("seed", range(10))
def test_a_walker_is_moved_on_and_what_stands_is_not(seed):
    chance, obstacles = np.random.default_rng(seed), MovingObstacles()
    place, velocity, driven = [2, 1, 0.5] * np.exp(1j * chance.uniform(0, math.tau, 3))
    if seed == 0:
        place = 2  # across the scan's seam
    for seconds in np.arange(-10, 1) / 10:
        lidar = driven * seconds
        ranges = scan(lidar, place + seconds * velocity, -place)
        ranges[chance.integers(360, size=3)] = np.nan
        directions, later = obstacles.advance(seconds, lidar, DIRECTIONS, ranges, 0.2)
    points = (later * directions)[later < ROOM - 0.1]
    standing = abs(points + place) < 0.26
    assert np.count_nonzero(standing) == np.count_nonzero(abs(ranges * DIRECTIONS + place) < 0.26)
    surface = (ranges * DIRECTIONS)[abs(ranges * DIRECTIONS - place) < 0.26]
    assert (points[~standing].mean() - surface.mean()) / velocity == pytest.approx(0.35, abs=0.12)


@pytest.mark.parametrize("ranges", [[math.nan] * 9, [math.inf] * 9, [-math.inf] * 9, [1.0], []])
@pytest.mark.filterwarnings("error")
def test_a_scan_of_nothing_stays_as_it_is(ranges):
    ranges, obstacles = np.float32(ranges), MovingObstacles()
    for seconds in (0.0, 0.1, 0.2):
        _, later = obstacles.advance(seconds, 0j, DIRECTIONS[: len(ranges)], ranges, 0.2)
        np.testing.assert_equal(later, ranges)


@pytest.mark.parametrize(("tracking", "lead", "trained"), [(False, 0.2, 0.3), (True, 0.3, 0.1)])
def test_the_robot_is_seen_from_where_the_commands_on_their_way_take_it(tracking, lead, trained):
    message = Scan(0, "", 0.0, math.radians(1), 0.0, 9.0, scan(0j))
    model = RobotModel.of(load_scenario({}))
    sensors = SimpleNamespace(velocity=(0.0, 0.0, 0.0), present=0, scanned=0)
    sensors.current_scan = lambda: clean_laser_scan(message, IDENTITY, model)
    sensors.odom_pose_at = lambda _: Pose2D(3, 4, 1)
    robots, forecast = model.robots.copy(), DelayCompensator(sensors, 0.1, lead, trained)
    robots["delay_ticks"], robots["yaw"] = 15, math.pi / 2
    for command in ((9.0, 0.0, 0.0), (1.0, 0.0, 0.0), (0.0, 0.0, 2.0), (7.0, 0.0, 0.0)):
        forecast.add_command(command, restart=False)
    robots["tracker_range"], tracks = tracking, np.zeros(1, TRACK)
    tracks["x"], tracks["vy"] = 2.0, 1.0
    sweep = forecast.advance(robots, tracks, 0.02)
    x, y, vx, vy = tracks[["x", "y", "vx", "vy"]].item()
    seen = np.array([complex(x, y), complex(vx, vy)]) * np.exp(0.2j)
    assert seen == pytest.approx([1.9 + 0.2j, 1j], abs=1e-5)
    expected = 0, 0.1, math.pi / 2 + 0.2, 2, 5
    assert robots[["x", "y", "yaw", "yaw_rate", "delay_ticks"]].item() == pytest.approx(
        expected, abs=1e-6
    )
    ahead = complex(*sweep.mount[:2]) + ROOM * complex(sweep.beams.cos[0], sweep.beams.sin[0])
    assert ahead == pytest.approx((ROOM - 0.1) * np.exp(-0.2j), abs=1e-5)
