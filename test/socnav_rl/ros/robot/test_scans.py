"""Scans as drivers send them, and what the clean scan makes of them."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import IDENTITY, Mount, Transform3D
from socnav_rl.ros.robot.readings import Scan
from socnav_rl.ros.robot.scans import clean_laser_scan
from socnav_sim import Simulation, load_scenario
from socnav_sim.ros.messages.frames import Pose2D

DEGREE = math.tau / 360


def model(**lidar):
    return RobotModel.of(load_scenario({"robot": {"radius": 0.175}, "lidar": lidar}))


def clean(ranges, first=-math.pi, limits=(0.15, 12.0), robot=None, **motion):
    scan = Scan(0, "", first, DEGREE, *limits, np.array(ranges, np.float32))
    return clean_laser_scan(scan, IDENTITY, robot or model(), **motion)


def room_with(value, beams):
    ranges = np.full(360, 2.0)
    ranges[beams] = value
    return ranges


@pytest.mark.parametrize("limits", [(0.15, 12.0), (0.0, 30.0)])
@pytest.mark.parametrize("value", [math.inf, 0.0, math.nan, 0.001, 0.019, -1.0, 65.533])
def test_every_way_of_saying_no_return_is_open_ground(value, limits):
    sweep = clean(room_with(value, slice(150, 210)), limits=limits)
    np.testing.assert_equal(sweep.ranges, room_with(math.inf, slice(150, 210)))


@pytest.mark.parametrize("first", [178, 358])
@pytest.mark.parametrize("value", [0.004, math.nan, 0.128, -math.inf])
def test_an_error_code_or_a_post_of_the_robot_leaves_the_wall_whole(first, value):
    assert (clean(room_with(value, np.arange(first, first + 4) % 360)).ranges == 2).all()


def test_a_turtlebot_4s_posts_do_not_cut_a_near_wall_into_legs():
    room = {"world": {"shape": "square", "width": 1.6}, "humans": {"count": 0}}
    robot = {"start": [0, 0], "goal": [0.3, 0]}
    sim = Simulation(room | {"robot": robot}, robot="turtlebot4")
    lidar, ranges = sim.scenario.lidar, sim.scans[0, 0]
    scan = Scan(0, "", lidar.angle_min, lidar.angle_increment, 0.15, 12.0, ranges)
    sweep = clean_laser_scan(scan, Mount(*lidar.position), RobotModel.of(sim.scenario))
    assert np.isposinf(ranges).sum() > 40 and np.isfinite(sweep.ranges).all()


def test_a_gap_between_two_surfaces_stays_open():
    ranges = np.r_[np.full(178, 2.0), np.full(4, np.inf), np.full(178, 3.0)]
    np.testing.assert_equal(clean(ranges).ranges, ranges)


@pytest.mark.parametrize(("value", "least"), [(0.1, 0.02), (-math.inf, 0.15)])
def test_a_wide_part_of_the_robot_is_no_obstacle_and_no_open_ground(value, least):
    sweep = clean(room_with(value, slice(10, 70)), limits=(least, 12.0))
    np.testing.assert_equal(sweep.ranges, room_with(math.nan, slice(10, 70)))


@pytest.mark.parametrize("value", [-math.inf, 0.2])
def test_what_is_too_near_to_measure_but_outside_the_robot_is_an_obstacle(value):
    ranges = room_with(value, slice(170, 190)).astype(np.float32)
    np.testing.assert_equal(clean(ranges, limits=(0.3, 12.0)).ranges, ranges)


def test_a_missing_return_in_a_declared_blind_sector_is_no_open_ground():
    masked = model(blind_sector=[0, 20.5 * DEGREE])
    sweep = clean(room_with(0.0, slice(150, 210)), robot=masked)
    assert np.flatnonzero(np.isnan(sweep.ranges)).tolist() == list(range(170, 191))


@pytest.mark.parametrize(("first", "count"), [(15, 330), (0, 300), (40, 320), (100, 3)])
def test_the_ends_that_a_driver_trims_are_open_ground(first, count):
    sweep = clean(np.full(count, 2.0), first * DEGREE)
    np.testing.assert_equal(sweep.ranges, np.roll(room_with(np.inf, slice(count, None)), first))
    assert sweep.beams.cos[0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("first", "count", "view"), [(-135, 271, 360), (0, 181, 360), (5, 270, 270)]
)
def test_a_lidar_that_does_not_see_all_round_is_not_taken_for_a_trimmed_one(first, count, view):
    sweep = clean(np.full(count, 2.0), first * DEGREE, robot=model(field_of_view=view * DEGREE))
    assert len(sweep.ranges) == count


@pytest.mark.parametrize("seed", range(10))
def test_a_beam_ends_below_the_point_that_it_hits_however_the_lidar_is_mounted(seed):
    rotation = Rotation.random(random_state=seed)
    placement = Transform3D(0.1, 0.0, 0.0, *rotation.as_quat().tolist())
    scan = Scan(0, "", -1.0, 0.5, 0.0, 9.0, np.full(5, 2, np.float32))
    ranges, beams, mount, *_ = clean_laser_scan(scan, Mount.of(placement), model())
    angles = np.linspace(-1, 1, 5)
    hits = rotation.apply(2 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    ends = np.column_stack([mount.x + ranges * beams.cos, mount.y + ranges * beams.sin])
    np.testing.assert_allclose(ends, hits[:, :2] + (0.1, 0), atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_placements_compose_as_rotations_do(seed):
    rotations, shifts = Rotation.random(2, seed), np.random.default_rng(seed).normal(size=(2, 3))
    first, second = (Transform3D(*shifts[i], *rotations[i].as_quat()) for i in range(2))
    joined, turn = first.inverse() @ second, rotations[0].inv()
    assert joined[:3] == pytest.approx(turn.apply(shifts[1] - shifts[0]))
    assert Rotation.from_quat(joined[3:]).as_matrix() == pytest.approx(
        (turn * rotations[1]).as_matrix()
    )


@pytest.mark.parametrize("clockwise", [False, True])
@pytest.mark.parametrize("velocity", [(0.3, 0.0, 0.0), (0.0, 0.0, 2.5), (0.2, 0.1, -1.5)])
def test_a_room_keeps_its_shape_although_the_robot_moves_during_the_sweep(velocity, clockwise):
    def wall_distance(x, y, angle):  # in a room of 4 by 3 m about the origin
        cos, sin = np.cos(angle), np.sin(angle)
        return min((2 - np.sign(cos) * x) / abs(cos), (1.5 - np.sign(sin) * y) / abs(sin))

    angles, ages = DEGREE * (np.arange(360) - 179.5), np.linspace(0.2, 0, 360)
    poses = [Pose2D().moved(velocity, -age) for age in (ages[::-1] if clockwise else ages)]
    measured = [wall_distance(x, y, yaw + a) for (x, y, yaw), a in zip(poses, angles, strict=True)]
    truth = np.array([wall_distance(0, 0, angle) for angle in angles])
    motion = Pose2D().moved(velocity, 0.2)
    sweep = clean(measured, angles[0], robot=model(clockwise=clockwise), motion=motion)
    assert abs(sweep.ranges - truth).mean() < 0.5 * abs(measured - truth).mean()


@pytest.mark.parametrize("seed", range(40))
def test_cleaning_never_loses_a_return_outside_the_robot(seed):
    chance = np.random.default_rng(seed)
    values = [0.0, math.nan, math.inf, -math.inf, 0.005, 0.1, 0.5, 0.55, 3.0, 99.0]
    runs = chance.integers(1, 30, 40)
    ranges = np.repeat(chance.choice(values, 40), runs)[: chance.choice([1, 2, 200, 360])]
    sweep, real = clean(ranges), (ranges >= 0.5) & (ranges < 12)
    np.testing.assert_allclose(sweep.ranges[real], ranges[real], rtol=1e-6)
    assert not ((sweep.ranges > -math.inf) & (sweep.ranges < 0.49)).any()
