import math
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from socnav_msgs.msg import Obstacle, Obstacles
from socnav_msgs.srv import Reset
from std_msgs.msg import String

from socnav_rl import load_policy
from socnav_rl.ros.errors import GraphError, NoGoalError
from socnav_rl.tasks.navigation.view import view_of
from socnav_sim.errors import ScenarioError, UsageError
from socnav_sim.ros.runtime import qos

ROBOT = Path(__file__).parents[1] / "fixtures/standalone_robot.py"
UNNAMED = {"namespace": "other", "lockstep": False, "remap": {"scan": "base_scan"}}
ARGUMENTS = UNNAMED | {"robot": str(ROBOT.with_suffix(".yaml"))}
BEYOND_THE_PILLAR = 12.5, -5.0


@pytest.fixture(scope="module")
def robot_process():
    code = f"from socnav_cli import runtime; runtime.activate()\n{ROBOT.read_text()}"
    process = subprocess.Popen([sys.executable, "-c", code, "other"])
    yield
    process.send_signal(signal.SIGINT)
    try:
        process.wait(timeout=10)
    finally:
        process.kill()


class Robot:
    """The stand-alone robot, as an onlooker sees it."""

    def __init__(self, node, spin_until):
        self.spin_until, self.odometry = spin_until, []
        node.create_subscription(Odometry, "/other/odom", self.odometry.append, qos.ANY_STREAM)
        self._stage = node.create_publisher(String, "/other/stage", 10)
        spin_until(lambda: self.odometry and self._stage.get_subscription_count())

    def stage(self, order):
        self._stage.publish(String(data=order))

    def go_home(self, _seed=None):
        self.stage("home")
        self.odometry.clear()
        self.spin_until(lambda: self.odometry and self.odometry[-1].pose.pose.position.x == 9)
        return BEYOND_THE_PILLAR

    def await_speed(self, test, timeout=30):
        self.odometry.clear()
        self.spin_until(
            lambda: self.odometry and test(self.odometry[-1].twist.twist.linear.x), timeout
        )

    def await_stop(self):
        self.await_speed(lambda speed: speed == 0, timeout=3)


@pytest.fixture
def robot(robot_process, node, spin_until):
    robot = Robot(node, spin_until)
    robot.await_stop()
    robot.go_home()
    return robot


@pytest.fixture(scope="module")
def shared_env(robot_process):
    hooks = []

    def hook(seed):
        return hooks[-1](seed)

    with gym.make("SocNavRos-v0", reset_hook=hook, **ARGUMENTS) as env:
        yield env, hooks


@pytest.fixture
def env(shared_env, robot):
    env, hooks = shared_env
    hooks.append(robot.go_home)
    env.unwrapped.bridge.plant._graph.timeout = 5
    return env


@pytest.fixture
def driving(env):
    env.reset()
    speeds = [env.step([0.3, 0.0])[0][0] for _ in range(4)]
    assert speeds[-1] > 0.2
    return env


def test_it_sees_the_room_as_it_is_and_drives_round_the_pillar(env, robot):
    observation, _ = env.reset()
    view = view_of(observation, env.unwrapped.layout)
    ahead, left, behind, right = (view.distances[i] for i in (32, 48, 0, 16))
    assert (ahead, left, behind, right) == pytest.approx((1.7, 3, 2, 3), abs=0.05)
    assert view.distances[30] > 5 and view.distances[33] < 2  # the pillar is a little to the left
    assert (view.own["tracking"], view.way["goal_distance"]) == (0, pytest.approx(3.5))

    follower = load_policy("follower", env=env)
    start, ended = time.monotonic(), False
    while not ended:
        observation, _, terminated, truncated, info = env.step(follower(observation))
        ended = terminated or truncated
    assert info["is_success"]
    assert time.monotonic() - start > 0.9 * info["elapsed"]
    robot.await_stop()
    position = robot.odometry[-1].pose.pose.position
    assert math.dist((position.x, position.y), BEYOND_THE_PILLAR) < 0.5


def test_a_bad_action_stops_the_robot_at_once(driving):
    with pytest.raises(UsageError, match="NaN"):
        driving.step([math.nan, 0.0])
    assert driving.unwrapped.bridge.plant.halted()


def test_a_stalled_caller_stops_the_robot_and_may_go_on(driving, robot):
    robot.await_stop()
    observation, *_ = driving.step([1.0, 0.0])
    assert view_of(observation, driving.unwrapped.layout).own["sent_forward"] == pytest.approx(0.2)


def test_a_silent_lidar_stops_the_robot_and_is_named(driving, robot):
    driving.unwrapped.bridge.plant._graph.timeout = 0.5
    robot.stage("blind")
    with pytest.raises(GraphError, match="/other/base_scan"):
        [driving.step([0.3, 0.0]) for _ in range(20)]
    robot.await_stop()


def test_a_goal_in_an_unknown_frame_stops_the_robot_in_the_middle_of_a_step(
    env, robot, node, spin_until
):
    goals, goal = node.create_publisher(PoseStamped, "/other/goal_pose", 1), PoseStamped()
    goal.header.frame_id = "nowhere"
    spin_until(goals.get_subscription_count)
    env.reset()
    plant = env.unwrapped.bridge.plant
    plant._graph.timeout = 2
    with ThreadPoolExecutor() as pool:
        step = pool.submit(plant.step, (0.2, 0.0, 0.0), 30.0)
        try:
            robot.await_speed(lambda speed: speed > 0)
        finally:
            goals.publish(goal)
        robot.await_stop()
        with pytest.raises(GraphError, match="nowhere"):
            step.result()


@pytest.mark.parametrize(
    "ending",
    [
        "1 / 0",
        "env.close(); os._exit(0)",
        "os.kill(os.getpid(), 15); time.sleep(9)",
        "os.kill(os.getpid(), 9)",
        "os.kill(os.getpid(), 19)",  # SIGSTOP
    ],
)
def test_a_script_stops_the_robot_however_it_ends(robot, spawn, ending):
    script = (
        "import os, time, gymnasium as gym, socnav_rl\n"
        f"env = gym.make('SocNavRos-v0', **{ARGUMENTS})\n"
        "env.reset(options={'goal': (1.0, 0.0, 'chassis')})\n"
        "assert [env.step([0.3, 0.0])[0][0] for _ in range(4)][-1] > 0.2\n"
        f"print('moving', flush=True); {ending}"
    )
    process = spawn(sys.executable, "-c", script, stdout=subprocess.PIPE)
    assert process.stdout.readline() == "moving\n"
    robot.await_stop()
    assert robot.odometry[-1].pose.pose.position.x < 10.5  # short of the pillar
    process.kill()


def test_a_robot_of_unknown_size_is_not_driven(robot):
    with pytest.raises(GraphError, match="size and limits are unknown; set `robot`"):
        gym.make("SocNavRos-v0", scenario="office", timeout=3, **UNNAMED)


@pytest.mark.parametrize("argument", ["robot", "scenario"])
def test_a_file_that_leaves_the_brakes_to_a_default_drives_no_robot(robot, tmp_path, argument):
    path = tmp_path / "mine.yaml"
    path.write_text("robot: {radius: 0.4, max_speed: 0.5}")
    with pytest.raises(ScenarioError, match=r"mine.yaml: robot.max_acceleration, robot.delay: "):
        gym.make("SocNavRos-v0", **UNNAMED, **{argument: path})


def test_a_task_without_a_limiter_does_not_drive_a_base_directly(robot, node):
    publisher = node.create_publisher(Obstacles, "/other/known", qos.LATCHED)
    publisher.publish(Obstacles())
    arguments = UNNAMED | {"remap": {"scan": "base_scan", "obstacles": "known"}}
    with pytest.raises(GraphError, match="only through the guard"):
        gym.make("SocNavRos-v0", config="exp1_no_sngnn", timeout=3, **arguments)


def test_a_goal_serves_one_episode(robot):
    with gym.make("SocNavRos-v0", time_limit=0.1, **ARGUMENTS) as env:
        observation, _ = env.reset(options={"goal": (0.0, 2.0, "chassis")})
        way = view_of(observation, env.unwrapped.layout).way
        assert (way["goal_sin"], way["goal_distance"]) == pytest.approx((1, 2))
        assert env.step([0.0, 0.0])[3]
        env.unwrapped.bridge.plant._graph.timeout = 0.3
        with pytest.raises(NoGoalError, match="/other/goal_pose"):
            env.reset()


def test_unusable_obstacles_stop_the_robot_until_better_ones_come(robot, node):
    obstacles, wall = node.create_publisher(Obstacles, "/other/walls", qos.LATCHED), Obstacle()
    remap = ARGUMENTS["remap"] | {"obstacles": "walls"}
    obstacles.publish(Obstacles())
    with gym.make("SocNavRos-v0", **ARGUMENTS | {"remap": remap}) as env:
        env.reset(options={"goal": BEYOND_THE_PILLAR})
        env.step([0.3, 0.0])
        wall.size.x = math.nan
        obstacles.publish(Obstacles(obstacles=[wall]))
        with pytest.raises(GraphError, match="obstacles: expected finite"):
            [env.step([0.3, 0.0]) for _ in range(20)]
        robot.await_stop()
        obstacles.publish(Obstacles())
        robot.spin_until(
            lambda: not len(env.unwrapped.bridge.plant.current_snapshot().site.obstacles)
        )
        assert np.isfinite(env.reset()[0]).all()


def test_each_of_several_robots_can_have_a_bridge(socnav, spawn, node, spin_until):
    spawn(socnav, "sim", "--headless", "--namespace", "fleet", "--robots", "2", "--randomise")
    spin_until(lambda: node.count_publishers("/fleet/robot_1/odom"), 600)
    with (
        gym.make("SocNavRos-v0", namespace="fleet/robot_0", lockstep=False) as first,
        gym.make("SocNavRos-v0", namespace="fleet/robot_1", lockstep=False) as second,
    ):
        radii = [env.reset()[1]["drawn"]["radius"] for env in (first, second)]
        assert radii[0] != radii[1]
        for _ in range(5):
            turns = [env.step([0.0, turn])[0][2] for env, turn in ((first, 1), (second, -1))]
        assert np.sign(turns).tolist() == [1, -1]


def test_it_resets_the_running_simulator_and_lets_it_judge_arrival(
    socnav, spawn, node, spin_until, tmp_path
):
    spawn(socnav, "sim", "--headless", "--namespace", "live")
    spin_until(lambda: node.count_publishers("/live/odom"), 600)
    direct = gym.make("SocNav-v0")
    with gym.make("SocNavRos-v0", namespace="live", lockstep=False) as env:
        for seed in (3, 4):
            (seen, info), (expected, same) = (each.reset(seed=seed) for each in (env, direct))
            assert info == same
            np.testing.assert_allclose(seen[:19], expected[:19], atol=1e-3)
            for _ in range(3):
                env.step([1.0, 1.0])
        (offer,) = node.get_publishers_info_by_topic("/live/cmd_vel")
        assert offer.qos_profile.deadline == qos.REPEATED_COMMANDS.deadline

        meddler = node.create_client(Reset, "/live/reset")
        spin_until(meddler.service_is_ready)
        spin_until(meddler.call_async(Reset.Request()).done)
        with pytest.raises(GraphError, match="somebody else has reset"):
            [env.step([0.0, 0.0]) for _ in range(20)]

    scenario = tmp_path / "wait.yaml"
    for follower_at, arrives in ((2, True), (20, False)):
        scenario.write_text(
            "world: {width: 50}\nrobot: {start: [0, 0], yaw: 0, goal: [0.1, 0]}\n"
            f"people: [{{position: [{follower_at}, 0], then: follow_robot}}]"
        )
        with gym.make("SocNavRos-v0", scenario=scenario, namespace="live", lockstep=False) as env:
            env.reset()
            assert any(env.step([0.0, 0.0])[4]["is_success"] for _ in range(8)) == arrives
