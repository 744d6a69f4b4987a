"""The nodes, in this process, on stock robots' topics with nothing but a preset and a namespace."""

import runpy
import sys
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TwistStamped
from irobot_create_msgs.msg import HazardDetection
from socnav_msgs.msg import GuardStatus
from std_msgs.msg import Bool

from socnav_cli.doctor.graph import check_graph, open_listener
from socnav_rl.ros.guard.brake import Brake
from socnav_rl.ros.guard.node import Guard
from socnav_rl.ros.policy.node import PolicyNode, RobotPolicy
from socnav_rl.ros.robot_io.graph import ClockedGraph, LiveGraph
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import open_node

ROBOTS = runpy.run_path(str(Path(__file__).parents[1] / "fixtures/stock_robots.py"))
CLEARPATH, TURTLEBOT3, TURTLEBOT4 = (ROBOTS[n] for n in ("Clearpath", "TurtleBot3", "TurtleBot4"))


class Deployment:
    def __init__(self, stack, robot, settings):
        def station(name, kind=ClockedGraph):
            node = stack.enter_context(open_node(name, [], {}, namespace=robot.namespace))
            return kind(node)

        self.robot, self.statuses = robot, [GuardStatus()]
        self.stations = station("policy"), station("guard")
        self.nodes = [
            stack.enter_context(
                closing(PolicyNode(self.stations[0], settings, RobotPolicy(settings)))
            ),
            stack.enter_context(closing(Guard(self.stations[1], settings))),
        ]
        self.brake = Brake(station("brake", LiveGraph))
        self.goals = robot.link.advertise(PoseStamped, "goal_pose", qos.STREAM)
        robot.link.subscribe(GuardStatus, "guard/status", qos.STREAM, self.statuses.append)

    def until(self, condition, act=lambda: None):
        def turn(_):
            act()
            self.robot.tick()
            for station, node in zip(self.stations, self.nodes, strict=False):
                station.executor.spin_once(0.01, node.update)
            self.brake.watch()

        def complaint():
            return None if condition(self.statuses[-1]) else f"still {self.statuses[-1]}"

        self.robot.link.wait_until(complaint, turn)
        return self.statuses[-1]

    def set_off(self):
        """The goal's frame is one that only TF knows."""
        goal = PoseStamped()
        goal.header.frame_id, goal.pose.position.x = f"{self.robot.prefix}laser", 50.0

        def nudge():
            if self.statuses[-1].ready and self.statuses[-1].state != "driving":
                self.goals.publish(goal)

        self.until(lambda status: status.state == "driving" and self.robot.speed > 0, nudge)

    def cancellation(self):
        """Return what the guard says when it is ready again."""
        status = self.until(lambda status: status.ready)
        assert status.state == "no_goal" and "cancelled" in status.detail
        return status.detail


@pytest.fixture(autouse=True)
def brief_discovery(monkeypatch):
    """`examine` has already waited for the robot."""
    monkeypatch.setattr("socnav_cli.doctor.listener._DISCOVERY", 1.0)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def build(stack, request):
    return lambda kind, **options: kind(stack, f"stock_{abs(hash(request.node.name))}", **options)


@pytest.fixture
def deploy(stack, policy_file):
    policy = str(policy_file(limits={}))
    return lambda robot, preset: Deployment(
        stack, robot, RobotParameters(robot=preset, policy=policy, max_speed=0.1)
    )


@pytest.fixture
def running(stack):
    """`running(robot)` lets a robot run by itself."""

    def start(robot):
        ending = threading.Event()

        def run():
            while not ending.wait(0.03):
                robot.tick()

        thread = threading.Thread(target=run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(ending.set)
        return robot

    return start


def examine(home, namespace=None, **parameters):
    """Return the doctor's findings on the wiring of the robot at `home`, as lines."""
    namespace = home if namespace is None else namespace
    with open_listener(["--ros-args", "-r", f"__ns:=/{namespace}"], parameters) as listener:
        deadline = time.monotonic() + 30
        graph, wheels = listener.graph, (f"/{home}/cmd_vel", f"/{home}/{CLEARPATH.wheels}")
        while not (graph.publishers(f"/{home}/tf") and any(map(graph.listeners, wheels))):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return [
            " ".join(each)
            for each in check_graph(listener, 0.5, True)
            if each.level == "error" or (each.level == "warning" and each.subject == "cmd_vel")
        ]


@pytest.mark.parametrize("preset", ["jackal", "dingo"])
def test_a_clearpaths_button_and_gamepad_cancel_the_goal(build, deploy, preset):
    robot = build(CLEARPATH)
    nodes = deploy(robot, preset)
    nodes.set_off()
    status = nodes.until(
        lambda s: s.state == "estop", lambda: robot.button.publish(Bool(data=True))
    )
    assert "platform/emergency_stop" in status.detail
    robot.button.publish(Bool(data=False))
    assert "platform/emergency_stop" in nodes.cancellation() and robot.speed == 0

    nodes.set_off()
    nodes.until(lambda s: s.state == "yielding", lambda: robot.gamepad.publish(TwistStamped()))
    assert "joy_teleop/cmd_vel has taken over" in nodes.cancellation() and robot.speed == 0
    assert list(robot.link.publishers(robot.wheels).values()) == [f"/{robot.namespace}/twist_mux"]


def test_a_clearpath_has_the_plain_stop_and_the_brake_and_its_own_topics_are_named(build, deploy):
    robot = build(CLEARPATH)
    nodes, button = deploy(robot, "jackal"), robot.link.advertise(Bool, "estop", qos.LATCHED)
    nodes.set_off()
    button.publish(Bool(data=True))
    nodes.until(lambda status: status.state == "estop" and robot.speed == 0)
    button.publish(Bool(data=False))
    nodes.set_off()
    robot.scanning = False
    assert robot.scan in nodes.until(lambda status: status.state == "scan").detail
    robot.scanning = True
    nodes.set_off()
    del nodes.nodes[1]  # the guard hangs
    nodes.until(lambda _: robot.speed == 0)


def test_the_bridge_drives_a_clearpath_through_its_mux(build, running):
    robot = running(build(CLEARPATH))
    options = {"robot": "jackal", "namespace": robot.namespace, "lockstep": False, "timeout": 30}
    with gymnasium.make("socnav_rl:SocNavRos-v0", **options) as env:
        env.reset(options={"goal": (3.0, 0.0)})
        for _ in range(5):
            env.step(np.array([0.2, 0.0], np.float32))
        assert robot.x > 0


def test_the_doctor_leads_to_a_clearpaths_mux_and_never_past_it(build, running, monkeypatch):
    monkeypatch.setattr("socnav_cli.doctor.wiring._MAX_HINTS", 100)  # other tests' robots may run
    home = running(build(CLEARPATH)).namespace
    assert examine(home, robot="jackal") == []
    assert f"/{home}" in examine(home, "", robot="jackal")[0].partition("--namespace")[2].split()
    assert "Add --robot dingo or jackal" in examine(home)[0]
    assert any(
        "bypass twist_mux" in line for line in examine(home, f"{home}/platform", robot="jackal")
    )


def test_the_doctor_does_not_offer_a_clearpaths_wheels_while_its_mux_is_down(build, running, stack):
    TURTLEBOT3(stack, "another_robot")
    home = running(build(CLEARPATH, mux=False)).namespace
    (finding,) = examine(home, robot="jackal")
    assert "Start the robot's twist_mux" in finding and "platform" not in finding


def test_the_doctor_names_the_inputs_of_a_mux_that_a_robot_file_leaves_out(
    build, running, tmp_path
):
    home, file = running(build(CLEARPATH)).namespace, tmp_path / "mine.yaml"
    file.write_text(
        "robot: {radius: 0.3, max_speed: 1, max_acceleration: 1, delay: 0.1}\n"
        f"base: {{scan: {CLEARPATH.scan}, odom: {CLEARPATH.odom}}}"
    )
    stops, takeovers = examine(home, robot=str(file))
    assert "platform/emergency_stop" in stops and "base.stops" in stops
    assert "joy_teleop/cmd_vel" in takeovers and "base.takeovers" in takeovers


def test_a_turtlebot3_in_a_namespace_drives_by_its_global_tf(build, deploy):
    nodes = deploy(build(TURTLEBOT3), "turtlebot3")
    nodes.set_off()
    assert nodes.until(lambda _: nodes.robot.x > 0.01).state == "driving"


def test_each_of_a_create3s_stops_cancels_the_goal_and_is_named(build, deploy):
    robot = build(TURTLEBOT4)
    nodes = deploy(robot, "turtlebot4")
    harmless = [
        HazardDetection(type=kind)
        for kind in (HazardDetection.BACKUP_LIMIT, HazardDetection.OBJECT_PROXIMITY)
    ]
    robot.hazards.detections = harmless
    for kind, word in ((1, "bumper"), (2, "cliff"), (3, "stalled"), (4, "dropped")):
        nodes.set_off()
        robot.hazards.detections = [*harmless, HazardDetection(type=kind)]
        robot.tick()  # one message is enough
        robot.hazards.detections = harmless
        nodes.until(lambda status: status.state == "estop" and robot.speed == 0)
        assert word in nodes.cancellation()
    nodes.set_off()
    robot.motors.wheels_enabled = False
    assert "e_stop_on: false" in nodes.until(lambda status: status.state == "estop").detail
    robot.motors.wheels_enabled = True
    assert "disabled the wheels" in nodes.cancellation() and robot.speed == 0


def test_a_docked_create3_is_told_to_undock_though_its_lidar_is_off(build, deploy, running):
    robot = build(TURTLEBOT4)
    robot.dock.is_docked, robot.scanning = True, False
    nodes = deploy(robot, "turtlebot4")
    assert "Undock it" in nodes.until(lambda status: status.state == "estop").detail
    robot.dock.is_docked, robot.scanning = False, True
    nodes.set_off()
    robot.dock.is_docked = True
    assert "Undock it" in examine(running(robot).namespace, robot="turtlebot4")[0]


def test_a_create3_whose_messages_are_not_installed_is_not_driven(build, deploy, monkeypatch):
    robot = build(TURTLEBOT4)
    monkeypatch.setitem(sys.modules, "irobot_create_msgs", None)
    status = deploy(robot, "turtlebot4").until(lambda status: status.state == "estop")
    assert "Install ros-$ROS_DISTRO-irobot-create-msgs" in status.detail
