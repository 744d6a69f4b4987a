import copy
import pickle
import sys

import gymnasium as gym
import numpy as np
import pytest
from numba.core import event

import socnav_rl
from socnav_rl.tasks.navigation.reward import TERMS
from socnav_sim import load_scenario
from socnav_sim.errors import UsageError
from socnav_sim.scenario.loading import changed

HEAD = "def term(robot, people, outcome, seconds):\n"


@pytest.fixture
def with_term(tmp_path):
    """`with_term(source)` gives a scenario whose term `own` is `term` in that source."""

    def make(source, scenario="crowdnav", weight=1.0):
        (tmp_path / "own.py").write_text(source)
        term = {"function": f"{tmp_path}/own.py:term", "weight": weight}
        return changed(load_scenario(scenario), "task", terms={"own": term})

    return make


def first_value(scenario, **arguments):
    env = gym.make("SocNav-v0", scenario=scenario, **arguments)
    env.reset(seed=0)
    return env.step(np.zeros(3, np.float32))[4]["reward_own"]


@pytest.mark.parametrize("name", ["cafe", "crowdnav", "crowdnav_pp"])
def test_the_example_is_added_to_the_reward_and_changes_nothing_else(examples, name):
    term = {"function": f"{examples}/rushing.py:rushing", "weight": -0.5}
    scenario = changed(load_scenario(name), "task", terms={"rushing": term}, time_limit=4)
    envs, plain = (
        gym.make_vec("SocNav-v0", 8, scenario=each, time_limit=4) for each in (scenario, name)
    )
    np.testing.assert_equal(envs.reset(seed=0), plain.reset(seed=0))
    actions, values = np.full(envs.action_space.shape, 0.7, np.float32), []
    for _ in range(50):  # through a restart, at which no term is due
        observations, rewards, _, _, info = envs.step(actions)
        expected_observations, plain_rewards, *_ = plain.step(actions)
        sim = envs.unwrapped.task.sim
        robots, people = sim.robots, sim.humans
        gaps = np.hypot(people.x - robots.x, people.y - robots.y) - people.radius - robots.radius
        nearness = (np.clip(1 - gaps / 1.5, 0, 1) * people.active).sum(axis=1)
        driven = np.hypot(robots.vx, robots.vy)[:, 0] * scenario.step
        values.append(info.get("reward_rushing", np.zeros(8)))
        assert values[-1] == pytest.approx(-0.5 * nearness * driven, abs=1e-5)
        assert rewards == pytest.approx(plain_rewards + values[-1], abs=1e-5)
        assert np.array_equal(observations, expected_observations)
    assert np.min(values) < -0.01


@pytest.mark.parametrize("name", ["cafe", "crowdnav_pp"])
def test_a_term_is_paid_at_every_step_of_an_episode_and_not_between(with_term, name):
    scenario = with_term(HEAD + "    return 1\n", name)
    envs = gym.make_vec("SocNav-v0", 1, scenario=scenario, time_limit=1.5)
    envs.reset(seed=0)
    ended = [False]
    for _ in range(20):
        _, rewards, terminated, truncated, _ = envs.step(np.zeros(envs.action_space.shape))
        assert rewards[0] == 0 if ended[-1] else rewards[0] > 0.5
        ended.append(terminated[0] or truncated[0])
    assert any(ended[:-1])


def test_each_robot_has_its_own_and_cannot_write_to_the_world(with_term):
    source = (
        HEAD + "    x, robot.x, people[0].y, outcome.reward = robot.x, 99, 99, 99\n    return x"
    )
    env = socnav_rl.parallel_env(scenario=with_term(source, "office", weight=2), robots=3)
    env.reset(seed=0)
    _, rewards, _, _, infos = env.step({name: [0, 0] for name in env.agents})
    for (name, info), robot in zip(infos.items(), env.task.sim.robots[0], strict=True):
        assert info["reward_own"] == 2 * robot.x != 198
        assert rewards[name] == pytest.approx(sum(info[f"reward_{t}"] for t in (*TERMS, "own")))
    assert env.task.sim.humans.y.max() < 99


def test_reward_gives_a_term_another_weight(with_term):
    assert first_value(with_term(HEAD + "    return 1\n"), reward={"own": -3, "time": 0}) == -3


def test_it_is_compiled_again_only_when_something_that_it_uses_changes(with_term, tmp_path):
    def run(beside, own):
        sys.modules.pop("beside_own", None)  # as in a new process
        (tmp_path / "beside_own.py").write_text(
            "from socnav_sim.extend import kernel\n\n"
            f"@kernel\ndef extra(value={beside}):\n    return value\n"
        )
        scenario = with_term(f"from beside_own import extra\n{HEAD}    return {own} + extra()\n")
        with event.install_recorder("numba:compile") as recorder:
            return first_value(scenario), bool(recorder.buffer)

    assert run(1, 100)[0] == 101
    assert run(1, 100) == (101, False)
    assert run(1, 200)[0] == 201
    assert run(20, 200)[0] == 220


def test_a_copy_keeps_its_term_and_a_pickle_refuses_another(with_term):
    env = gym.make("SocNav-v0", scenario=with_term(HEAD + "    return 1\n")).unwrapped
    env.reset(seed=0)
    saved = pickle.dumps(env)
    assert pickle.loads(saved).step([0, 0, 0])[4]["reward_own"] == 1
    with_term(HEAD + "    return 2\n")
    assert copy.deepcopy(env).step([0, 0, 0])[4]["reward_own"] == 1
    with pytest.raises(UsageError, match=r"own\.py: it has changed since"):
        pickle.loads(saved)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "defines no function or class 'term'"),
        ("class term: pass", "term: expected a function"),
        (HEAD + "    return (", "line 2: SyntaxError"),
        ("def term(robot): pass", r"line 1: term: expected it to take \(robot, people, outcome, s"),
        (HEAD + "    return seconds, seconds", "line 1: term: expected it always to return a num"),
        (HEAD + "    return robot.speed", "line 2: the record has no field 'speed'"),
        (HEAD + "    return speed", "line 2: 'speed' is not defined"),
        (HEAD + "    return len(open('a'))", "line 2: cannot compile: Untyped global name 'open'"),
        (HEAD + "    return (people.x - robot.x).min()", "line 2: cannot compile: it needs a new"),
        (HEAD + "    return f(people)\ndef f(all):\n    return all[5].x", "line 4: IndexError"),
        (HEAD + "    return robot.vx / robot.vy", "line 1: term: it returned a NaN"),
    ],
)
def test_a_fault_is_one_line_that_says_where(with_term, source, message):
    with pytest.raises(UsageError, match=rf"own\.py: {message}[^\n]{{0,100}}$"):
        first_value(with_term(source))
