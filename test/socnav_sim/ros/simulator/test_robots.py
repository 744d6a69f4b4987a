import math

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from socnav_msgs.srv import Reset, Step

from socnav_sim import Simulation


def test_each_robot_has_its_own_topics_and_tree(connect):
    flags = "--lockstep", "--robots", "2", "--robot", "jackal", "--seed", "3"
    second = connect("pair", *flags, robot="robot_1")
    second.listen("scan", "goal", "humans", "obstacles", "profile")
    second.follow_tf()
    commands = [Twist(), Twist()]
    commands[1].angular.z = 1.0
    stamp = second.call(Step, "/pair/step", commands=commands).stamp
    sim = Simulation("office", seed=3, robot="jackal", robots=2)
    sim.step([[[0, 0, 0], [0, 0, 1]]])
    robot = sim.robots[0, 1]
    sent = sim.scans[0, 1].clip(max=65.533)  # a Hokuyo's code for no return
    np.testing.assert_equal(second.at("scan", stamp).ranges, sent)
    pose = second.locate("map", "base_footprint", stamp)
    assert pose == pytest.approx(np.add((robot.x, robot.y, robot.yaw), robot.pose_error), abs=1e-5)
    assert second.latest("goal").pose.position.x == robot.goal_x
    assert second.latest("profile").max_speed == robot.max_speed
    assert math.dist(pose[:2], (sim.robots.x[0, 0], sim.robots.y[0, 0])) > 0.5


def test_reset_says_what_was_drawn_until_it_is_turned_off(lockstep, room):
    def drawn(randomise):
        (profile,) = lockstep.call(Reset, "reset", seed=5, randomise=randomise).robots
        return profile.radius, profile.delay_ticks, profile.tracker_range

    def simulated(randomise):
        robot = Simulation(room, seed=5, randomise=randomise).robots[0, 0]
        return robot.radius, robot.delay_ticks, robot.tracker_range

    request = Reset.Request
    assert drawn(request.RANDOMISE_ON) == drawn(request.RANDOMISE_AS_BEFORE) == simulated(True)
    assert drawn(request.RANDOMISE_OFF) == simulated(False) != simulated(True)


def test_a_scenario_with_another_number_of_robots_is_refused(lockstep, tmp_path):
    (tmp_path / "three.yaml").write_text("robot: {count: 3}")
    reply = lockstep.call(Reset, "reset", scenario=str(tmp_path / "three.yaml"))
    assert not reply.success and "it has 3 robots and this simulator has 1" in reply.message
