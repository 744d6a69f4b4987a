"""The nodes on the wall clock, as they die and start again, against `standalone_robot.py`."""

import array
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rcl_interfaces.srv import GetParameters
from socnav_msgs.msg import GuardStatus
from std_msgs.msg import Bool, Empty, Float32MultiArray, String

from socnav_rl.policies.base import PolicyError
from socnav_rl.ros.policy import node as policy_node
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_rl.tasks.navigation.observation import observation_layout
from socnav_rl.tasks.navigation.view import view_of
from socnav_sim.resources import CONFIG
from socnav_sim.ros.runtime import qos

ROBOT = (Path(__file__).parents[1] / "fixtures/standalone_robot.py").read_text()
PREAMBLE = "from socnav_cli import runtime; runtime.activate()\n"
NAP = "import signal, time; signal.signal(signal.SIGUSR2, lambda *_: time.sleep(0.9))"


class Lab:
    def __init__(self, policy):
        self.link = link = GraphClient("lab", "lab", False, {}, 300)
        self.policy, self.speeds, self.statuses, self.processes = policy, [], [], []
        self.spawn(PREAMBLE + ROBOT, "lab")
        link.subscribe(GuardStatus, "guard/status", qos.STREAM, self.statuses.append)
        link.subscribe(
            Odometry, "odom", qos.ANY_STREAM, lambda m: self.speeds.append(m.twist.twist.linear.x)
        )
        self.goals = link.advertise(PoseStamped, "goal_pose", qos.LATCHED)
        self.cancellations = link.advertise(Empty, "cancel_goal", qos.STREAM)
        self.orders = link.advertise(String, "stage", qos.STREAM)

    def spawn(self, code, *arguments):
        self.processes.append(subprocess.Popen([sys.executable, "-c", code, *arguments]))
        return self.processes[-1]

    def start(self, name, *parameters, preparation=NAP):
        code = f"{PREAMBLE}from socnav_rl.ros.{name} import node\n{preparation}\nnode.main()"
        arguments = ["--params-file", str(CONFIG / "deploy.yaml")]
        arguments += ["-r", "__ns:=/lab", "-r", "scan:=base_scan"]
        for each in (f"policy:={self.policy}", "robot:=turtlebot4", "max_speed:=0.25", *parameters):
            arguments += ["-p", each]
        return self.spawn(code, "--ros-args", *arguments)

    def wait(self, condition):
        """Wait until a condition holds of the latest status and speed, both new."""
        self.link.take()
        self.speeds.clear(), self.statuses.clear()

        def complaint():
            self.link.take()
            heard = self.statuses[-1:] + self.speeds[-1:]
            return None if len(heard) == 2 and condition(*heard) else f"still {heard}"

        self.link.wait_until(complaint, self.link.wait_for_messages)

    def watch(self, seconds):
        """Return the speeds of that long."""
        end = time.monotonic() + seconds
        self.wait(lambda *_: time.monotonic() > end)
        return self.speeds

    def set_off(self, moving=lambda _, speed: speed > 0.2):
        goal, sent_at = PoseStamped(), 0
        goal.header.frame_id, goal.pose.position.x = "chassis", 50.0

        def nudge(status, speed):
            nonlocal sent_at
            if status.ready and status.state != "driving" and time.monotonic() > sent_at + 0.5:
                self.goals.publish(goal)
                sent_at = time.monotonic()
            return moving(status, speed)

        self.cancellations.publish(Empty())
        self.wait(lambda status, speed: status.ready and status.state != "driving" and speed == 0)
        self.orders.publish(String(data="home"))
        self.watch(0.2)
        self.wait(nudge)

    def await_standstill(self):
        """Unlike `wait`, it needs no guard."""
        self.link.take()
        self.speeds.clear()
        self.link.wait_until(
            lambda: self.link.take() or (None if self.speeds[-1:] == [0] else "it drives on"),
            self.link.wait_for_messages,
            10,
        )


@pytest.fixture(scope="module")
def lab(policy_file):
    lab = Lab(policy_file())
    lab.nodes = {name: lab.start(name) for name in ("policy", "guard")}
    yield lab
    for process in lab.processes:
        process.send_signal(signal.SIGINT)
    for process in lab.processes:
        try:
            process.wait(20)
        finally:
            process.kill()
    lab.link.close()


def test_the_guard_stops_a_base_that_holds_its_command_when_the_policy_node_is_killed(lab):
    lab.set_off()
    assert max(lab.speeds) == pytest.approx(0.25, abs=0.05)
    lab.nodes["policy"].kill()
    lab.wait(lambda status, speed: status.state == "policy_silent" and speed == 0)

    lab.nodes["policy"] = lab.start("policy")
    lab.wait(lambda status, _: status.ready)
    assert not any(lab.watch(0.5))  # although the last goal is still latched


def test_a_goal_that_waited_for_the_policy_node_does_not_outlive_an_emergency_stop(lab):
    button, goal = lab.link.advertise(Bool, "estop", qos.STREAM), PoseStamped()
    goal.header.frame_id, goal.pose.position.x = "chassis", 50.0
    lab.set_off(lambda status, _: status.state == "driving" and button.get_subscription_count() > 1)
    button.publish(Bool(data=True))
    lab.wait(lambda status, _: status.state == "estop")
    lab.watch(0.1)
    goals = lab.statuses[-1].goal
    lab.nodes["policy"].send_signal(signal.SIGUSR2)
    lab.watch(0.05)
    lab.goals.publish(goal)
    button.publish(Bool(data=False))
    lab.wait(lambda status, _: status.ready)
    lab.link.node.destroy_publisher(button)
    lab.watch(0.2)
    assert (lab.statuses[-1].state, lab.statuses[-1].goal) == ("no_goal", goals)


def test_a_new_map_is_surveyed_in_mid_drive_and_a_useless_one_is_done_without(lab):
    maps, ways = lab.link.advertise(OccupancyGrid, "map", qos.LATCHED), []
    lab.link.subscribe(Float32MultiArray, "policy/observation", qos.STREAM, ways.append)
    cells = np.zeros((60, 700), np.int8)
    cells[15:45, 100] = 100
    grid = OccupancyGrid(data=array.array("b", cells.tobytes()))
    grid.header.frame_id, grid.info.resolution = "wheels", 0.1
    (grid.info.height, grid.info.width), grid.info.origin.position.y = cells.shape, -8.0

    def looks_aside():
        own = view_of(np.array(ways[-1].data), observation_layout(64, 10)).way
        return abs(own["ahead_sin"] - own["goal_sin"]) > 0.3

    lab.set_off(lambda status, _: status.state == "driving")
    maps.publish(grid)
    lab.wait(lambda *_: ways and looks_aside())
    grid.info.width = 1
    maps.publish(grid)
    lab.wait(lambda status, _: not looks_aside() and status.state == "driving")
    lab.link.node.destroy_publisher(maps)


def test_a_map_that_nobody_localises_in_is_waited_for_only_while_it_is_published(lab):
    maps, grid = lab.link.advertise(OccupancyGrid, "map", qos.LATCHED), OccupancyGrid()
    grid.header.frame_id = "building"
    lab.cancellations.publish(Empty())
    maps.publish(grid)
    lab.wait(lambda status, _: "building" in status.detail)
    lab.watch(0.2)
    assert not any(status.ready for status in lab.statuses)
    lab.link.node.destroy_publisher(maps)
    lab.set_off(lambda status, _: status.state == "driving")


def test_the_guard_loads_no_neural_network_and_serves_its_parameters(lab):
    lab.wait(lambda status, _: status.ready)
    guard, policy = (
        Path(f"/proc/{lab.nodes[n].pid}/maps").read_text() for n in ("guard", "policy")
    )
    assert "onnxruntime" in policy and "onnxruntime" not in guard and "torch" not in guard + policy
    client = lab.link.node.create_client(GetParameters, "guard/get_parameters")
    client.wait_for_service()
    reply = lab.link.call(client, GetParameters.Request(names=["robot"]))
    assert reply.values[0].string_value == "turtlebot4"


def test_a_guard_stops_the_robot_as_it_ends_and_the_next_knows_of_an_earlier_emergency_stop(lab):
    lab.set_off()
    lab.nodes["guard"].send_signal(signal.SIGTSTP)
    lab.await_standstill()
    assert lab.nodes["guard"].wait(20) == 0

    button = lab.link.advertise(Bool, "estop", qos.LATCHED)
    button.publish(Bool(data=True))
    failing = "import signal; signal.signal(signal.SIGUSR1, lambda *_: 1 / 0)"
    lab.nodes["guard"] = lab.start("guard", preparation=failing)
    lab.wait(lambda status, _: status.state == "estop")
    button.publish(Bool(data=False))
    lab.wait(lambda status, _: status.ready)
    assert not any(lab.watch(0.3))

    lab.set_off()
    lab.nodes["guard"].send_signal(signal.SIGUSR1)
    lab.await_standstill()
    assert lab.nodes["guard"].wait(20) == 1


def test_a_dry_run_shows_commands_and_has_no_publisher_for_them(lab):
    lab.nodes["guard"].send_signal(signal.SIGTERM)
    lab.nodes["guard"].wait(20)
    lab.nodes["guard"] = lab.start("guard", "dry_run:=true")
    lab.set_off(lambda status, _: status.dry_run and status.command.linear.x > 0.2)
    assert not any(lab.watch(0.3)) and not lab.link.offered("cmd_vel")
    lab.nodes["policy"].send_signal(signal.SIGINT)
    lab.wait(lambda status, _: status.state != "driving" and not status.command.linear.x)
    assert lab.nodes["policy"].wait(20) == 0


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"drive": "holonomic", "weights": 0.0}, "made for a holonomic drive"),
        ({"task": "SocNavGym-v1", "layout": {"robot": (9,)}, "weights": 0.0}, "SocNavGym-v1"),
        ({"benchmark": "crowdnav"}, "benchmark crowdnav"),
        ({"period": 0.4}, "too seldom"),
        ({}, "damaged"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused_at_start(policy_file, monkeypatch, fields, reason):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # pytest keeps its own handlers
    path = policy_file(**fields)
    if not fields:
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(PolicyError, match=reason):
        policy_node.run([], {"policy": str(path), "robot": "turtlebot4"})
