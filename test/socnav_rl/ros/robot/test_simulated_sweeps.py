import math
from types import SimpleNamespace

import numpy as np
import pytest

from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.model import RobotModel
from socnav_rl.ros.robot.mounts import Transform3D
from socnav_rl.ros.robot.readings import read_odometry, read_scan
from socnav_rl.ros.robot.transforms import Transform
from socnav_sim import Simulation, load_scenario
from socnav_sim.ros.simulator import streams
from socnav_sim.ros.simulator.world import LiveWorld
from socnav_sim.scenario.loading import changed


@pytest.mark.parametrize("preset", ["turtlebot3", "turtlebot4", "jackal"])
def test_a_running_simulators_stamps_let_the_nodes_put_the_walls_where_they_are(preset):
    room = {"world": {"shape": "square", "width": 3.6}, "robot": {"start": [0, 0], "goal": [1, 1]}}
    scenario = changed(load_scenario(room, robot=preset), "robot", odometry_drift=0)
    world = LiveWorld(Simulation(scenario))
    robot, lidar, errors = world.robots[0], world.sim.scenario.lidar, []
    sensors = SensorCache(SimpleNamespace(now=lambda: world.now / 1e9, date=lambda: world.now))
    sensors.model = RobotModel.of(world.sim.scenario)
    turn = math.sin(lidar.yaw / 2), math.cos(lidar.yaw / 2)
    mount = Transform3D(*lidar.position, 0.2, 0, 0, *turn)
    sensors.tf.add([Transform(0, "base_footprint", "laser", mount)], static=True)
    for tick in range(100):
        stepped = world.tick([[(0.3, 0, 1.8)]])
        sensors.add_odometry(read_odometry(streams.odometry_message(robot)))
        if stepped and (data := streams.scan_message(robot, running=True)):
            sensors.add_scan(read_scan(data))
        if tick > 15:
            scan, (x, y, yaw) = sensors.current_scan(), robot.pose
            seen = np.isfinite(scan.ranges)
            points = scan.ranges[seen] * (scan.beams.cos + 1j * scan.beams.sin)[seen]
            points = x + 1j * y + (points + complex(scan.mount.x, scan.mount.y)) * np.exp(1j * yaw)
            errors.append(np.median(abs(np.maximum(abs(points.real), abs(points.imag)) - 1.8)))
    # Not the mean: a lidar that turns against the robot never sees a part of the circle.
    assert max(errors) < 0.014  # the noise alone gives 0.009
