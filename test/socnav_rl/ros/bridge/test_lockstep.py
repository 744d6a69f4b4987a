import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image
from socnav_msgs.msg import Episode, EpisodeResult
from std_msgs.msg import Float32, Float32MultiArray
from tf2_msgs.msg import TFMessage

from socnav_rl import load_policy
from socnav_rl.ros.errors import GraphError
from socnav_rl.socnavgym.compat.wrappers import DiscreteActions
from socnav_rl.tasks.navigation.view import view_of
from socnav_sim.errors import UsageError
from socnav_sim.ros.runtime import qos
from socnav_sim.scenario import shipped_scenarios

RELAY = Path(__file__).parents[1] / "fixtures/delaying_relay.py"
COMPILING = 600
BLINDFOLD = """
import contextlib, math, rclpy
from sensor_msgs.msg import LaserScan
from socnav_sim.ros.runtime import qos

def blank(scan):
    scan.ranges = [math.inf] * len(scan.ranges)
    publisher.publish(scan)

rclpy.init()
node = rclpy.create_node("blindfold", namespace="a")
publisher = node.create_publisher(LaserScan, "blank", qos.STREAM)
node.create_subscription(LaserScan, "scan", blank, qos.STREAM)
with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
    rclpy.spin(node)
"""


@pytest.fixture(scope="module")
def simulators(socnav):
    """One in lockstep, in the namespace `a`, and one that is running, in `b`."""
    flags = ["--namespace", "a", "--lockstep"], ["--namespace", "b", "--scenario", "plaza"]
    processes = [subprocess.Popen([socnav, "sim", "--headless", *each]) for each in flags]
    yield processes
    for process in processes:
        process.send_signal(signal.SIGCONT)
        process.send_signal(signal.SIGINT)
    for process in processes:
        try:
            process.wait(timeout=20)
        finally:
            process.kill()


@pytest.fixture
def make(simulators, node, spin_until):
    spin_until(lambda: all(node.count_publishers(f"/{n}/odom") for n in "ab"), COMPILING)
    made = []

    def make(namespace="a", **arguments):
        made.append(gym.make("SocNavRos-v0", namespace=namespace, **arguments))
        return made[-1]

    yield make
    for env in made:
        env.close()


def test_a_thousand_delayed_steps_equal_the_episodes_in_process(make, spawn_python):
    spawn_python(f"import sys; sys.argv[1:] = '/a', '/late'\n{RELAY.read_text()}")
    arguments = {"scenario": "office", "time_limit": 20.0, "reward": {"groups": -3.0}}
    bridged, direct = make("late", timeout=30, **arguments), gym.make("SocNav-v0", **arguments)
    assert (bridged.observation_space, bridged.action_space) == (
        direct.observation_space,
        direct.action_space,
    )
    follower = load_policy("follower", env=bridged)
    chance, endings = np.random.default_rng(0), []
    observation, info = direct.reset(seed=7)
    np.testing.assert_equal(bridged.reset(seed=7), (observation, info))
    for _ in range(1000):
        action = follower(observation) + chance.normal(0, 0.3, 2)
        observation, *rest = expected = direct.step(action)
        np.testing.assert_equal(bridged.step(action), expected)
        if rest[1] or rest[2]:
            endings.append(rest[1])
            observation, info = direct.reset()
            np.testing.assert_equal(bridged.reset(), (observation, info))
    assert len(endings) >= 5 and set(endings) == {True, False}


def test_two_bridges_in_one_process_keep_apart_and_leave_a_simulator_running(
    make, node, spin_until
):
    settings = {"scenario": "plaza", "robot": "dingo", "humans": 7}, {"scenario": "office"}
    pairs = [
        (make(namespace, **each), gym.make("SocNav-v0", **each))
        for namespace, each in zip("ba", settings, strict=True)
    ]
    for seed, (bridged, direct) in enumerate(pairs):
        np.testing.assert_equal(bridged.reset(seed=seed), direct.reset(seed=seed))
    for _ in range(5):
        for bridged, direct in pairs:
            action = direct.action_space.sample()
            np.testing.assert_equal(bridged.step(action), direct.step(action))
    pairs[0][0].close()
    episodes = []
    node.create_subscription(Episode, "/b/episode", episodes.append, 10)
    spin_until(lambda: episodes and episodes[-1].elapsed > 0.8)


def follow_alike(bridged, direct, steps):
    observation, info = direct.reset(seed=1)
    np.testing.assert_equal(bridged.reset(seed=1), (observation, info))
    follower = load_policy("follower", env=bridged)
    for _ in range(steps):
        action = follower(observation)
        observation, *_ = expected = direct.step(action)
        np.testing.assert_equal(bridged.step(action), expected)


@pytest.mark.parametrize("robot", shipped_scenarios("robots"))
def test_each_presets_episodes_equal_those_in_process(make, robot):
    arguments = {"scenario": "office", "robot": robot}
    follow_alike(make("b", **arguments), gym.make("SocNav-v0", **arguments), 30)


@pytest.mark.parametrize(
    ("scenario", "lidar"),
    [
        ("office", "{yaw: 2, blind_sector: [1, 0.5], driver: {no_return: nan, angle_min: 0}}"),
        ("office", "{yaw: -4, field_of_view: 4, range: 3, driver: {no_return: 0, trims: true}}"),
        ("office", "{position: [0.1, 0.1], range: 3, driver: {no_return: 65.5, range_max: 99}}"),
        ("frontal_approach", "{range: 0.3, driver: {trims: true}}"),  # it sees nothing
    ],
)
def test_no_habit_of_a_lidars_driver_changes_an_episode(make, tmp_path, scenario, lidar):
    (tmp_path / "robot.yaml").write_text(f"{{robot: {{}}, lidar: {lidar}}}")
    arguments = {"scenario": scenario, "robot": tmp_path / "robot.yaml"}
    follow_alike(make("b", **arguments), gym.make("SocNav-v0", **arguments), 20)


def test_a_goal_that_moves_is_paired_with_its_step_however_late_it_comes(make, spawn_python):
    spawn_python(f"import sys; sys.argv[1:] = '/a', '/later'\n{RELAY.read_text()}")
    bridged = make("later", scenario="following", timeout=30)
    follow_alike(bridged, gym.make("SocNav-v0", scenario="following"), 60)


def test_a_remapped_topic_is_read_though_the_reply_encloses_the_rest(
    make, spawn_python, node, spin_until
):
    spawn_python(BLINDFOLD)
    spin_until(lambda: node.count_subscribers("/a/scan"))
    bridged = make(scenario="office", randomise=False, remap={"scan": "blank"})
    bridged.reset(seed=0)
    view = view_of(bridged.step([0.0, 0.0])[0], bridged.unwrapped.layout)
    assert np.isinf(view.distances).all()
    heard = bridged.unwrapped.bridge.plant._graph.node.subscriptions
    assert {each.topic_name for each in heard} == {"/a/blank", "/a/goal", "/a/obstacles"}


def test_on_a_map_it_plans_the_same_routes_and_the_outline_has_no_frames(
    make, node, spin_until, tmp_path
):
    grey = np.full((100, 150), 254, np.uint8)
    grey[:70, 74:76] = 0
    Image.fromarray(grey).save(tmp_path / "flat.pgm")
    (tmp_path / "flat.yaml").write_text(
        "{image: flat.pgm, resolution: 0.1, origin: [3, 4, 0.3],"
        " occupied_thresh: 0.65, free_thresh: 0.196}"
    )
    scenario = tmp_path / "visit.yaml"
    scenario.write_text("{map: flat.yaml, robot: {start: [5, 12], goal: [13, 15]}}")
    follow_alike(make(scenario=scenario), gym.make("SocNav-v0", scenario=scenario), 40)
    heard = []
    node.create_subscription(TFMessage, "/a/tf_static", heard.append, qos.LATCHED)
    spin_until(lambda: heard)
    assert "map" not in {each.header.frame_id for each in heard[-1].transforms}


def test_gymnasium_accepts_it(make):
    check_env(make(scenario="office").unwrapped, skip_render_check=True, skip_close_check=True)


def test_it_publishes_observation_reward_and_result(make, node, spin_until):
    env, heard = make(scenario="plaza", time_limit=0.3), {}
    topics = {"observation": Float32MultiArray, "reward": Float32, "result": EpisodeResult}
    for name, kind in topics.items():
        node.create_subscription(kind, f"/a/bridge/{name}", heard.setdefault(name, []).append, 10)

    def play():
        env.reset(seed=0)
        return [env.step([0.5, 0.0]) for _ in range(3)]

    spin_until(lambda: play() and all(heard.values()))
    steps = play()
    number = env.unwrapped.bridge.reports.result.number
    spin_until(lambda: heard["result"][-1].number == number)
    spin_until(lambda: np.array_equal(heard["observation"][-1].data, steps[-1][0]))
    spin_until(lambda: heard["reward"][-1].data == steps[-1][1])
    result = heard["result"][-1]
    assert (result.outcome, result.steps) == (Episode.TIMEOUT, 3)
    assert result.total_reward == pytest.approx(sum(step[1] for step in steps))


def test_stable_baselines3_trains_on_it_and_its_model_loads_as_an_agent(make, tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    env = make(scenario="office", time_limit=3.0)
    model = sb3.PPO("MlpPolicy", env, n_steps=64, batch_size=64, n_epochs=1, seed=0)
    before = model.policy.parameters_to_vector()
    model.learn(128).save(tmp_path / "model.zip")
    assert len(model.ep_info_buffer) >= 4
    assert not np.array_equal(model.policy.parameters_to_vector(), before)
    agent = load_policy(str(tmp_path / "model.zip"), env=env)
    observation, _ = env.reset()
    assert np.array_equal(agent(observation), model.predict(observation, deterministic=True)[0])
    with pytest.raises(UsageError, match=r"acts with \(2,\), but .* and \(3,\)"):
        load_policy(str(tmp_path / "model.zip"), env=make("b", robot="dingo"))


def test_the_command_runs_a_users_function(make, socnav, tmp_path):
    (tmp_path / "mine.py").write_text("def act(observation):\n    return [1.0, 0.0]\n")
    (tmp_path / "hall.yaml").write_text("robot: {start: [0, 0], yaw: 0, goal: [2, 0]}")
    flags = "--namespace a --agent mine.py:act --scenario hall.yaml --episodes 2"
    done = subprocess.run(
        [socnav, "bridge", *flags.split(), "--real-time-factor", "0"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "Episode 2: success" in done.stderr


@pytest.mark.parametrize(
    ("agent", "world"),
    [
        ("office", "--scenario office"),
        ("dwa", "--scenario office"),
        ("exp1_no_sngnn", "--config exp1_no_sngnn"),
    ],
)
def test_the_command_plays_shipped_policies_and_baselines(make, socnav, agent, world):
    flags = f"--namespace a --agent {agent} {world} --seed 1 --episodes 3 --real-time-factor 0"
    done = subprocess.run(
        [socnav, "bridge", *flags.split()], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count(": success after") >= 2, done.stderr


@pytest.mark.parametrize("config", ["exp2_no_sngnn", "exp3_no_sngnn"])
def test_socnavgyms_observation_and_reward_come_from_the_topics(make, config):
    bridged, direct = make(config=config), gym.make("SocNavGym-v1", config=config)
    for seed in range(3):
        seen, expected = bridged.reset(seed=seed)[0], direct.reset(seed=seed)[0]
        assert bridged.observation_space == direct.observation_space
        for _ in range(15):
            assert seen.keys() == expected.keys()
            for key in seen:
                np.testing.assert_allclose(seen[key], expected[key], atol=2e-3, err_msg=key)
            seen, reward, ended, _, info = bridged.step([0.0, 0.0, 0.2])
            expected, same_reward, same_end, _, same_info = direct.step([0.0, 0.0, 0.2])
            assert (reward, ended) == (pytest.approx(same_reward, abs=1e-3), same_end)
            assert info["interactions"] == same_info["interactions"]
            if ended:
                break


def test_a_socnavgym_agent_runs_in_a_world_fuller_than_its_config(make):
    env = DiscreteActions(make(config="exp1_no_sngnn", scenario="office"))
    env.unwrapped.set_padded_observations(True)
    start, _ = env.reset(seed=1)
    later, *_ = env.step(0)
    assert {key: len(rows) for key, rows in later.items()} == {
        key: space.shape[0] for key, space in env.observation_space.items()
    }
    assert start["humans"][1] == 1 and not np.array_equal(start["robot"], later["robot"])


def test_a_second_bridge_on_one_simulator_is_noticed(make):
    first = make(scenario="plaza")
    first.reset()
    make()
    with pytest.raises(GraphError, match="/a/step: somebody else"):
        first.step([0.0, 0.0])


def test_a_refused_scenario_says_why(make):
    with pytest.raises(UsageError, match=r"/a/reset refused: no scenario .* 'ofice'"):
        make(scenario="ofice")


def test_a_stalled_simulator_is_named_and_a_reset_recovers(make, simulators):
    env = make(scenario="plaza")
    expected = env.reset(seed=1), env.step([1.0, 0.0])
    env.unwrapped.bridge.plant._graph.timeout = 0.5
    simulators[0].send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(GraphError, match="/a/step does not answer"):
            env.step([1.0, 0.0])
    finally:
        simulators[0].send_signal(signal.SIGCONT)
    env.unwrapped.bridge.plant._graph.timeout = 5
    with pytest.raises(UsageError, match="call reset"):
        env.step([1.0, 0.0])
    np.testing.assert_equal((env.reset(seed=1), env.step([1.0, 0.0])), expected)


def test_a_plain_script_needs_no_set_up_keeps_its_environment_and_is_told_not_to_fork(make):
    script = (
        "import multiprocessing, os, gymnasium as gym, socnav_rl\n"
        "before = dict(os.environ)\n"
        "env = gym.make('SocNavRos-v0', namespace='a')\n"
        "env.reset(); env.step(env.action_space.sample())\n"
        "assert os.environ.get('ROS_STATIC_PEERS') == before['ROS_STATIC_PEERS']\n"
        "env.close()\n"
        "child = multiprocessing.get_context('fork').Process(target=env.spec.make)\n"
        "child.start(); child.join()\n"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        check=True,
        env=os.environ | {"ROS_STATIC_PEERS": ""},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "UsageError: this process was forked" in done.stderr


def test_a_spawned_worker_can_make_one(make):
    script = (
        "import functools, gymnasium as gym, socnav_rl\n"
        "make = functools.partial(gym.make, 'socnav_rl:SocNavRos-v0', namespace='a')\n"
        "envs = gym.vector.AsyncVectorEnv([make], context='spawn')\n"
        "envs.reset(); envs.step(envs.action_space.sample()); envs.close()\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_a_dead_simulator_is_named_within_seconds(make, simulators):
    env = make("b")
    env.reset()
    env.unwrapped.bridge.plant._graph.timeout = 0.5
    simulators[1].kill()
    simulators[1].wait()
    start = time.monotonic()
    with pytest.raises(GraphError, match="/b/step"):
        env.step(env.action_space.sample())
    assert time.monotonic() - start < 10


@pytest.mark.parametrize(("lockstep", "name"), [(True, "/none/step"), (False, "/none/odom")])
def test_an_absent_simulator_is_named(lockstep, name):
    with pytest.raises(GraphError, match=name):
        gym.make("SocNavRos-v0", namespace="none", lockstep=lockstep, timeout=0.3)
