"""The bridge in another process, read and driven over DDS."""

import itertools
import math
import os
import random
import runpy
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rclpy.time import Time
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import AgentAction, Agents, AgentStep, PeekabooWorld
from socnav_msgs.srv import Reset, StepAgents
from std_srvs.srv import SetBool
from tf2_ros import Buffer, TransformListener
from visualization_msgs.msg import Marker, MarkerArray

from socnav_rl.ros.peekaboo.agents import scan_message, steer
from socnav_rl.ros.peekaboo.game_process import PeekabooParameters
from socnav_sim.errors import SocNavError
from socnav_sim.peekaboo import Game
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.overrides import validate_parameters

ProbeClient = runpy.run_path(str(Path(__file__).parents[3] / "graph_client.py"))["ProbeClient"]
NUMBERS = itertools.count()


class Client(ProbeClient):
    """A node in a bridge's namespace."""

    def __init__(self, node, spin_until, process):
        super().__init__(node, spin_until, process)
        node.create_subscription(Agents, "agents", self.received["agents"].append, qos.LATCHED)
        spin_until(lambda: self.received["agents"] or process.poll() is not None, timeout=600)
        assert process.poll() is None, process.stderr.read()
        self.agents = {agent.name: agent for agent in self.received["agents"][-1].agents}

    def listen(self, kind, *topics):
        for topic in topics:
            self.node.create_subscription(kind, topic, self.received[topic].append, 1000)
        self.spin_until(lambda: all(self.received[topic] for topic in topics))
        return self.received[topics[0]]

    def after(self, topic, stamp):
        """Wait for an agent's first step that is later than a stamp."""
        moment, steps = Time.from_msg(stamp), self.received[topic]
        self.spin_until(lambda: Time.from_msg(steps[-1].stamp) > moment)
        return [step for step in steps[-4:] if Time.from_msg(step.stamp) > moment][0]  # noqa: RUF015


@pytest.fixture
def bridge(spawn, socnav, make_node, spin_until):
    """`bridge(*flags)` starts one in a namespace of its own, and gives a client."""

    def start(*flags, command=None, meanwhile=lambda process: None):
        namespace = f"game_{next(NUMBERS)}"
        command = command or [socnav, "peekaboo", "--headless", "--namespace", "{}"]
        words = [str(word).format(namespace) for word in command]
        process = spawn(*words, *flags, stderr=subprocess.PIPE)
        meanwhile(process)
        remaps = ["--ros-args", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
        return Client(make_node(namespace=namespace, cli_args=remaps), spin_until, process)

    return start


def last_words(process):
    assert process.wait(timeout=20) == 2
    return process.stderr.read().splitlines()[-1]


def test_topics_carry_the_match_that_is_played_directly(bridge, peekaboo_match):
    match, chance = peekaboo_match, random.Random(0)
    settings = [word for k, v in match["settings"].items() for word in ("-p", f"game.{k}:={v}")]
    client = bridge("--map", "two_teams", "--lockstep", "--ros-args", *settings)
    names = match["game"].names
    topics = [f"{name}/step" for name in names]
    publishers = [client.publisher(AgentAction, f"{name}/action") for name in names]
    stamp = client.listen(AgentStep, *topics)[-1].stamp

    def expect(sight, outcome=None):
        steps = [client.after(topic, stamp) for topic in topics]
        assert np.array_equal([step.observation for step in steps], sight.observations[0])
        assert {step.first for step in steps} == {outcome is None}
        if outcome is None or not outcome.endings[0]:
            assert np.array_equal([step.action_mask for step in steps], sight.masks[0])
        if outcome is not None:
            assert [step.reward for step in steps] == outcome.own_rewards[0].tolist()
            assert [step.team_reward for step in steps] == outcome.team_rewards[0].tolist()
            endings = {(step.terminated, step.truncated) for step in steps}
            assert endings == {(outcome.terminated[0], outcome.truncated[0])}
        return steps[0].stamp

    assert client.call(Reset, "reset", seed=match["seed"]).success
    earlier, stamp = stamp, expect(match["first"])
    for actions, outcome, restart in match["steps"]:
        for i in chance.sample(range(len(names)), len(names)):
            publishers[i].publish(AgentAction(stamp=stamp, discrete=actions[i].tolist()))
            publishers[i].publish(AgentAction(stamp=earlier, discrete=[3, 1, 0, 0]))  # a straggler
            time.sleep(chance.choice([0, 0, 0, 0.002]))
        earlier, stamp = stamp, expect(outcome.sight, outcome)
        if restart is not None:
            stamp = expect(restart)


def test_poses_scans_walls_and_the_rviz_view_agree_with_the_game(bridge, repository):
    client, game = bridge("--lockstep", "--seed", "3"), Game(seed=3)
    scans, poses = (
        client.listen(LaserScan, "active_0/scan"),
        client.listen(PoseStamped, "active_0/pose"),
    )
    worlds, pictures = client.listen(PeekabooWorld, "world"), client.listen(MarkerArray, "markers")
    tf = Buffer()
    listener = TransformListener(tf, client.node)  # noqa: F841
    client.spin_until(lambda: tf.can_transform("map", "active_0/laser", Time()))

    for wrong in ({"agent": "nobody"}, {"agent": "active_0", "discrete": [5, 0, 0, 0]}):
        response = client.call(StepAgents, "step", actions=[AgentAction(**wrong)])
        assert not response.success and wrong["agent"] in response.message
    assert not client.call(Reset, "reset", seed=-2).success
    assert not client.call(Reset, "reset", scenario="hurdles").success
    for _ in range(3):
        action = AgentAction(agent="active_0", discrete=[1, 2, 1, 0])
        step, _ = client.call(StepAgents, "step", actions=[action]).steps
        game.step([[[1, 2, 1, 0], [0, 0, 0, 0]]])
    assert step.observation.tolist() == game.sight.observations[0, 0].tolist()

    client.spin_until(lambda: all(m[-1].header.stamp == step.stamp for m in (scans, poses, worlds)))
    scan, pose, world, agent = scans[-1], poses[-1].pose, worlds[-1], game.agents[0, 0]
    assert scan.ranges.tolist() == game.ranges()[0].tolist()
    assert scan.angle_min + scan.angle_increment * np.arange(9) == pytest.approx(
        game.ray_angles, abs=1e-6
    )
    assert (pose.position.x, pose.position.y, pose.position.z) == (agent.x, agent.y, agent.z)
    when = "map", scan.header.frame_id, Time.from_msg(scan.header.stamp)
    client.spin_until(lambda: tf.can_transform(*when))
    laser = tf.lookup_transform(*when).transform
    assert (laser.translation.x, laser.translation.y) == pytest.approx((agent.x, agent.y))
    assert 2 * math.atan2(laser.rotation.z, laser.rotation.w) == pytest.approx(agent.yaw)
    assert (world.map, world.seed, world.number, world.steps) == ("four_rooms", 3, 1, 3)
    assert [wall.pose.position.x for wall in world.walls] == game.walls.x[0].tolist()
    assert sum(wall.movable for wall in world.walls) == 4
    assert [goal.position.y for goal in world.goals] == game.goals.y[0].tolist()

    view = yaml.safe_load((repository / "rviz/peekaboo.rviz").read_text())["Visualization Manager"]
    for display in view["Displays"]:
        topic = display["Topic"]
        name = client.node.resolve_topic_name(topic["Value"])
        (offer,) = client.node.get_publishers_info_by_topic(name)
        assert display["Enabled"] is True
        assert offer.topic_type.split("/")[-1] == display["Class"].split("/")[-1]
        assert offer.qos_profile.durability.name == topic["Durability Policy"].upper()
        assert topic["Reliability Policy"] in ("Reliable", "Best Effort")
    for saved in view["Views"]["Saved"]:
        assert tf.can_transform(
            view["Global Options"]["Fixed Frame"], saved["Target Frame"], Time()
        )
    drawn = [m for picture in pictures for m in picture.markers if m.action == Marker.ADD]
    assert {m.ns for m in drawn} == {
        "floor",
        "barriers",
        "walls",
        "doors",
        "goals",
        "agents",
        "rays",
    }
    for marker in drawn:
        corners = {Marker.TRIANGLE_LIST: 3, Marker.LINE_LIST: 2}.get(marker.type, 1)
        assert marker.points and len(marker.points) % corners == 0


def test_in_real_time_commands_drive_an_agent_until_their_publisher_goes(bridge):
    client = bridge("--real-time-factor", "4")
    poses = client.listen(PoseStamped, "active_0/pose")
    assert not client.call(StepAgents, "step").success

    def turn():
        """Return the latest step's change of heading, in whole steps of turning."""
        before, after = (
            2 * math.atan2(m.pose.orientation.z, m.pose.orientation.w) for m in poses[-2:]
        )
        return round(math.remainder(after - before, math.tau) / math.radians(99.5 * 0.06))

    left, right = Twist(), TwistStamped()
    left.angular.z, right.twist.angular.z = 1.0, -1.0
    client.spin_until(lambda: len(poses) > 1)
    for topic, message, way in (
        ("cmd_vel", left, 1),
        ("cmd_vel", right, -1),
        ("action", AgentAction(discrete=[0, 2, 0, 0]), 1),
    ):
        publisher = client.publisher(type(message), f"active_0/{topic}")
        client.spin_until(lambda: publisher.publish(message) or turn() == way)  # noqa: B023
        seen = len(poses)
        client.spin_until(lambda: len(poses) > seen + 10)  # noqa: B023
        assert turn() == way
        client.node.destroy_publisher(publisher)
        client.spin_until(lambda: turn() == 0)

    publisher = client.publisher(AgentAction, "active_0/action")
    for wrong in ([], [0, 2, 0], [0, 2, 0, 2], [0, 2] * 1000):
        client.spin_until(
            lambda: publisher.publish(AgentAction(discrete=[0, 2, 0, 0])) or turn() == 1
        )
        publisher.publish(AgentAction(discrete=wrong))
        client.spin_until(lambda: turn() == 0)

    assert client.call(SetBool, "pause", data=True).success
    assert len(client.call(StepAgents, "step").steps) == 2
    client.process.send_signal(signal.SIGINT)
    assert client.process.wait(timeout=20) == 0


def test_the_autopilot_plays_episode_after_episode(bridge):
    client = bridge("--autopilot", "--map", "hurdles", "--real-time-factor", "0")
    steps = client.listen(AgentStep, "passive_0/step")
    client.spin_until(lambda: sum(step.terminated for step in steps) > 1)


def test_another_build_is_bridged_and_its_death_ends_the_bridge_and_frees_the_port(
    bridge, spawn, socnav, other_build, free_port
):
    options = "--lockstep", "--ros-args", "-p", f"port:={free_port}"
    client = bridge("--executable", other_build, *options)
    assert {
        name: (each.behaviour, [*each.observation_sizes], [*each.branches], each.continuous_size)
        for name, each in client.agents.items()
    } == {
        "walker_0": ("Walker?team=0", [3, 27], [4, 3, 2], 0),
        "walker_1": ("Walker?team=0", [3, 27], [4, 3, 2], 0),
        "agent_3d_flyer_0": ("3D Flyer?team=1", [3], [3], 2),
    }
    ranges = client.listen(LaserScan, "walker_1/scan")[-1].ranges
    assert ranges.tolist() == pytest.approx([*(1.38 * np.arange(1, 9)), math.inf])

    def step(*actions):
        steps = client.call(StepAgents, "step", actions=actions).steps
        return [
            (s.agent, s.observation[:3].tolist(), s.reward, s.first, s.terminated) for s in steps
        ]

    fly = AgentAction(agent="agent_3d_flyer_0", discrete=[2], continuous=[0.5, -1.0])
    assert step(AgentAction(agent="walker_1", discrete=[3, 2, 1]), fly) == [
        ("walker_0", [0, 0, 0], 1, False, False),
        ("walker_1", [3, 2, 1], 1, False, False),
    ]
    assert ("agent_3d_flyer_0", [0.5, -1, 2], 0, False, False) in step()
    assert step(AgentAction(agent="walker_0", discrete=[1, 1, 1])) == [
        ("walker_0", [1, 1, 1], 3, False, True),
        ("walker_0", [0, 0, 0], 0, True, False),
        ("walker_1", [0, 0, 0], 3, False, False),
    ]

    pid = client.process.pid
    os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGKILL)
    assert last_words(client.process) == "other.x86_64 was ended by signal 9"

    editors = []

    def press_play(process):
        assert any(f"Waiting on port {free_port}" in line for line in process.stderr)
        editors.append(spawn(other_build, "--mlagents-port", free_port))

    client = bridge("--executable", "editor", *options, meanwhile=press_play)
    assert len(client.agents) == 3
    editors[0].kill()
    assert last_words(client.process) == f"the game on port {free_port} has disconnected"

    flags = "--executable", "editor", *options, "-p", "timeout:=0.3"
    alone = spawn(socnav, "peekaboo", *flags, stderr=subprocess.PIPE)
    assert last_words(alone) == f"the game on port {free_port} did not connect within 0.3 s"


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs a sourced ROS 2 with launch")
def test_launch_arguments_reach_the_node_and_ctrl_c_ends_it(bridge):
    launch = ["ros2", "launch", "socnav_sim", "peekaboo.launch.py", "namespace:={}"]
    client = bridge("rviz:=false", "map:=hurdles", "seed:=5", "lockstep:=true", command=launch)
    world = client.listen(PeekabooWorld, "world")[-1]
    assert (world.map, world.seed, world.steps) == ("hurdles", 5, 0)
    os.killpg(client.process.pid, signal.SIGINT)
    assert client.process.wait(timeout=20) == 0


@pytest.mark.parametrize(
    ("velocity", "choices"),
    [
        ((0.5, 0.1, 0.0), (1, 0)),
        ((0.1, 0.5, -1.0), (2, 1)),
        ((-0.5, 0.0, 1.0), (3, 2)),
        ((0.0, -0.5, 0.01), (4, 0)),
        ((0.01, 0.0, 0.0), (0, 0)),
        ((1.0, 0.0, math.nan), (0, 0)),
    ],
)
def test_a_velocity_becomes_the_nearest_move_and_turn(velocity, choices):
    assert steer(velocity) == choices


def test_alternating_rays_are_put_in_order_from_right_to_left():
    values = {"executable": "editor", "alternating_rays": True, "game.rays_per_side": 2}
    rays = np.array([[0, share] for share in (0.3, 0.2, 0.4, 0.1, 0.5)])
    scan = scan_message(
        "a", rays, validate_parameters(PeekabooParameters, values | {"game.ray_length": 10}), 0
    )
    assert scan.ranges.tolist() == pytest.approx([1, 2, 3, 4, 5])


def test_the_parameter_file_holds_the_defaults(repository):
    values = yaml.safe_load((repository / "config/peekaboo.yaml").read_text())["/**"]
    assert (
        validate_parameters(PeekabooParameters, values["ros__parameters"]) == PeekabooParameters()
    )
    assert set(values["ros__parameters"]) == set(PeekabooParameters.model_fields)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"game.max_step": 5}, "game.max_step: unknown key; did you mean 'max_steps'"),
        ({"game.rewards.goal": "much"}, "game.rewards.goal: expected a reward"),
        ({"executable": "editor", "autopilot": True}, "autopilot: this is only for our own game"),
        ({"game.rewards": "scene", "game.rewards.goal": 5}, "game.rewards: give either"),
        ({"step_seconds": 0.1}, "step_seconds: this is only for an executable"),
    ],
)
def test_a_wrong_parameter_is_named(values, words):
    with pytest.raises(SocNavError, match=words):
        validate_parameters(PeekabooParameters, values)
