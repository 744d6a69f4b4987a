import math

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Episode
from tf2_msgs.msg import TFMessage

from socnav_sim import Simulation
from socnav_sim.ros.messages.conversions import (
    header,
    nanoseconds_of,
    pose_message,
    transform_message,
    velocity_of,
)
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.simulator import streams
from socnav_sim.ros.simulator.world import LiveWorld


def driven(name="hall"):
    """A holonomic robot that has driven into a wall."""
    scenario = {
        "name": name,
        "walls": [{"points": [[1, -5], [1, 5]]}],
        "people": [{"position": [-2, 1]}],
        "robot": {"start": [0, 0], "yaw": 0, "goal": [-3, -2]},
    }
    world = LiveWorld(Simulation(scenario, seed=2**40, robot="dingo"))
    while not world.robots[0].record["contact"]:
        world.step([[(0.5, 0.1, 0.2)]])
    return world.robots[0]


@pytest.mark.parametrize("count", [0, 1, 12])
def test_transforms_are_read_back_whatever_the_lengths_of_their_names(count):
    links = [("m" * i, "é" * (i % 5), Pose2D(i / 2, -0.5, i / 4)) for i in range(count)]
    expected = [transform_message(parent, child, 7 * 10**9 + 3, p) for parent, child, p in links]
    data = streams.transforms_message(7 * 10**9 + 3, links)
    assert deserialize_message(data, TFMessage) == TFMessage(transforms=expected)


def test_odometry_and_scan_are_read_back():
    robot = driven()
    sim, record = robot.world.sim, robot.record
    robot.world.step([[(-0.5, 0.1, 0.2)]])
    odometry = deserialize_message(streams.odometry_message(robot), Odometry)
    assert odometry.header == header("odom", robot.world.now)
    assert odometry.child_frame_id == "base_footprint"
    assert odometry.pose.pose == pose_message(robot.odometry)
    assert velocity_of(odometry.twist.twist) == record[["forward", "leftward", "yaw_rate"]].item()
    for covariance in (odometry.pose.covariance, odometry.twist.covariance):
        assert covariance.nonzero()[0].tolist() == list(range(0, 36, 7))
        assert min(covariance[[0, 7, 35]]) >= covariance[14]
    yaw_error = record["odom_drift"] * record["travelled"]
    assert odometry.pose.covariance[35] == pytest.approx(yaw_error**2, 0.01)

    scan, lidar = deserialize_message(streams.scan_message(robot), LaserScan), sim.scenario.lidar
    assert scan.header == header("laser", robot.world.now)
    assert (scan.angle_min, scan.angle_increment, scan.scan_time) == pytest.approx(
        (lidar.angle_min, lidar.angle_increment, 0.025)
    )
    assert scan.angle_max == pytest.approx(math.atan2(sim.beams.sin[-1], sim.beams.cos[-1]))
    assert (scan.range_min, scan.range_max) == pytest.approx((0.02, 30))  # as a Hokuyo claims
    sent = np.where(np.isposinf(sim.scans), np.float32(65.533), sim.scans)
    assert scan.ranges.tobytes() == sent.tobytes() and not scan.intensities


@pytest.mark.parametrize("name", ["a", "café", "long hallway"])
def test_an_episode_is_read_back(name):
    robot = driven(name)
    (x, y, yaw), record = robot.pose, robot.record
    assert deserialize_message(streams.episode_message(robot), Episode) == Episode(
        header=header("map", robot.world.now),
        scenario=name,
        seed=2**40,
        number=1,
        outcome=Episode.COLLISION,
        elapsed=int(robot.world.sim.state.episodes["tick"][0]) * 0.02,
        path_length=float(record["travelled"]),
        goal_distance=math.dist((x, y), (-3, -2)),
        closest_approach=float(record["closest_gap"]),
        obstacle_contacts=1,
        x=x,
        y=y,
        yaw=yaw,
        contact=Episode.TOUCHES_OBSTACLE,
        **{name: record[name] for name in ("pose_error", "sweep_motion", "since_scan")},
    )


@pytest.mark.parametrize(
    ("preset", "period", "between_scans", "stamp_to_end"),
    [
        ("turtlebot3", 0.2, 0.2, 0),
        ("turtlebot4", 1 / 7.7, 1 / 7.7, 0),
        ("jackal", 0.025, 0.1, 0.75),
    ],
)
def test_a_running_lidar_sends_each_sweep_once(preset, period, between_scans, stamp_to_end):
    world = LiveWorld(Simulation({"world": {"shape": "square", "width": 6}}, robot=preset))
    start, scans = world.now, []
    for _ in range(30):
        world.step([[(0, 0, 0.5)]])
        held = deserialize_message(streams.scan_message(world.robots[0]), LaserScan)
        assert held.header == header("laser", world.now) and held.time_increment == 0
        if data := streams.scan_message(world.robots[0], running=True):
            scans.append(deserialize_message(data, LaserScan))
    stamps = np.array([nanoseconds_of(scan.header.stamp) - start for scan in scans]) / 1e9
    ends = between_scans * np.arange(1, int(3.001 / between_scans) + 1)
    assert stamps + stamp_to_end * period == pytest.approx(ends, abs=1e-5)
    for scan in scans:
        turn = scan.time_increment * math.tau / scan.angle_increment
        assert (scan.scan_time, turn) == pytest.approx((period, period), rel=1e-5)


def test_the_correction_of_the_odometry_jumps_and_gives_the_localised_pose():
    scenario = {"robot": {"start": [0, 0], "localisation_error": 0.1}, "world": {"width": 30}}
    world = LiveWorld(Simulation(scenario))
    robot, corrections = world.robots[0], set()
    world.step([[(1, 0, 1)]])
    world.reset()  # the odometry runs on
    for _ in range(150):
        if world.tick([[(0.5, 0, 0.1)]]):
            estimate = np.add(robot.pose, robot.record["pose_error"])
            assert robot.map_to_odom @ robot.odometry == pytest.approx(estimate, abs=1e-5)
        corrections.add(robot.map_to_odom)
    assert 4 <= len(corrections) <= 6  # one for each 0.25 m
    world.robots[0].set_goal(*(robot.map_to_odom @ robot.odometry @ Pose2D(0.29))[:2])
    assert robot.seems_arrived and not robot.record["arrived"]
