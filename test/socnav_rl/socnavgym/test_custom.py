import copy
import math
import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import yaml

from socnav_rl.socnavgym.sngnn.weights import WeightsError
from socnav_sim.errors import SocNavError
from socnavgym.envs.utils.utils import point_to_segment_dist

HEADER = """\
import numpy as np
from socnavgym.envs.rewards import RewardAPI
from socnavgym.envs.rewards.reward_api import RewardAPI
from socnavgym.envs.socnavenv_v1 import EntityObs, SocNavEnv_v1

class Reward(RewardAPI):
    def compute_reward(self, action, prev_obs, curr_obs):
"""
COUNTING = """
self.info.setdefault("trail", []).append(self.env.robot.x)
self.info["steps"] = len(self.info["trail"])
self.info["odd"] = 0.5 if self.env.robot.x > 0 else 0
return 0.1 * self.info["steps"]
"""


@pytest.fixture
def reward(tmp_path):
    def write(body):
        path = tmp_path / "mine.py"
        path.write_text(HEADER + textwrap.indent(body.strip(), " " * 8))
        return str(path)

    return write


@pytest.mark.parametrize("name", ["social", "open_holo"])
def test_the_helpers_agree_with_how_the_step_ended(make, play, reward, name):
    body = """
env, robot = self.env, self.env.robot
others = env.static_humans + env.dynamic_humans + env.plants + env.tables + env.laptops + env.walls
company = env.moving_interactions + env.static_interactions + env.h_l_interactions
touching = any(map(robot.collides, others)) or any(each.collides(robot) for each in company)
assert touching == self.check_collision()
assert self.check_reached() == self.check_reached_goal()
self.info["checks"] = self.check_out_of_map(), self.check_reached(), touching, self.check_timeout()
return 0
"""
    env = make(
        name, reward_file=reward(body), max_advance_robot=0.6, episode_length=12, goal_radius=1
    )
    endings, seen = ("OUT_OF_MAP", "REACHED_GOAL", "COLLISION", "MAX_STEPS"), set()
    for *_, info in play(env, 800):
        first = [key for key, check in zip(endings, info["checks"], strict=True) if check][:1]
        assert first == [key for key in endings if info[key]]
        seen.update(first)
    assert len(seen) >= 3


def test_a_reward_gets_the_scaled_action_and_both_observations(make, play, reward):
    body = 'self.info["given"] = action, prev_obs, curr_obs\nreturn np.float32(1)'
    env, last = make(reward_file=reward(body), episode_length=1000), None
    for observation, value, *_, info in play(env, 20):
        action, before, now = info["given"]
        assert value == 1 and last in (None, before) and 0 not in now
        assert action.tolist() == [env.robot.vel_x, 0, env.robot.vel_a] and abs(action[0]) <= 0.1
        for key, entities in (("humans", env.dynamic_humans), ("tables", env.tables)):
            seen, rows = now[entities[0].id], observation[key].reshape(-1, 14)
            values = [seen.x, seen.y, seen.sin_theta, seen.cos_theta]
            assert values == pytest.approx(rows[0, 6:10], abs=1e-5)
            assert math.sin(seen.theta) == seen.sin_theta
        assert all(wall.id in now for wall in env.walls)
        last = now


def test_the_attributes_list_everything_as_the_observation_does(make, play):
    env = make("large")
    for observation, *_ in play(env, 150):
        groups, pairs = env.moving_interactions + env.static_interactions, env.h_l_interactions
        humans = env.static_humans + env.dynamic_humans
        humans += [human for group in groups for human in group.humans] + [p.human for p in pairs]
        laptops = env.laptops + [pair.laptop for pair in pairs]
        for key, entities in (("humans", humans), ("laptops", laptops), ("plants", env.plants)):
            places = env.get_robot_frame_coordinates([(each.x, each.y) for each in entities])
            assert places == pytest.approx(observation[key].reshape(-1, 14)[:, 6:8], abs=1e-4)
            assert {each.name for each in entities} == {key[:-1]}
        for group in groups:
            assert group.x == pytest.approx(np.mean([human.x for human in group.humans]), abs=1e-4)


def test_the_attributes_are_live_and_read_only(make):
    env = make().unwrapped
    robot, start = env.robot, env.robot.orientation
    env.step([0, 0, 1])
    assert robot == env.robot and robot.orientation != start
    assert (env.ticks, env.TIMESTEP, env.EPISODE_LENGTH, env.MAP_X, env.MAP_Y) == (
        1,
        1,
        400,
        12,
        12,
    )
    assert (env.ROBOT_RADIUS, env.HUMAN_DIAMETER, env.GOAL_THRESHOLD) == (0.25, 0.72, 0.6)
    assert (robot.type, env.tables[0].length, env.tables[0].width) == ("diff-drive", 3, 1.5)
    for owner, name in ((robot, "x"), (env, "ticks"), (env, "EPISODE_LENGTH")):
        with pytest.raises(AttributeError):
            setattr(owner, name, 0)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_each_episode_of_each_world_has_its_own_reward(make_vec, reward, mode):
    envs = make_vec(6, mode, reward_file=reward(COUNTING), episode_length=2)
    envs.reset(seed=0)
    steps = [envs.step(np.zeros((6, 3))) for _ in range(4)]
    expected = [0.1, 0.2, 0.0, 0.1] if mode == "NextStep" else [0.1, 0.2, 0.1, 0.2]
    assert [step[1].tolist() for step in steps] == [[value] * 6 for value in expected]
    first, last = steps[0][4], steps[1][4].get("final_info", steps[1][4])
    assert last["steps"].tolist() == [2] * 6
    assert first["odd"].tolist() == [0.5 * (x > 0) for (x,) in first["trail"]]
    assert not first["alive_reward"].any()


@pytest.mark.parametrize("sign", ["<", ">"])
def test_a_batch_keeps_info_whose_type_or_shape_differs_between_worlds(make_vec, reward, sign):
    body = f"""
odd = self.env.robot.x {sign} 0
self.info["odd"], self.info["bonus"] = odd, odd and 0.5
self.info["terms"] = {{"bonus": 0.5 if odd else 0}}
self.info["gaps"] = np.ones(1 + odd)
if odd:
    self.info["closest_human_dist"] = -1
return 0
"""
    envs = make_vec(8, reward_file=reward(body))
    envs.reset(seed=0)
    info = envs.step(np.zeros((8, 3)))[4]
    odd = info["odd"]
    assert 0 < odd.sum() < 8
    assert info["bonus"].tolist() == info["terms"]["bonus"].tolist() == (0.5 * odd).tolist()
    assert list(map(len, info["gaps"])) == (1 + odd).tolist()
    assert np.sign(info["closest_human_dist"]).tolist() == (1 - 2 * odd).tolist()


def test_copies_and_lookaheads_have_their_own_reward(make, reward, tmp_path):
    env = make(reward_file=reward(COUNTING))
    env.reset(seed=0)
    env.step([1, 0, 0])
    pickled, twin = pickle.dumps(env), copy.deepcopy(env)
    (tmp_path / "mine.py").unlink()
    trails = [step([1, 0, 0])[4]["trail"] for step in (env.one_step_lookahead, twin.step, env.step)]
    assert len(set(trails[0])) == 2 and trails == [trails[0]] * 3
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).step([1, 0, 0])[4]['trail'])"
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickled)
    assert printed.decode().strip() == str(trails[0])


def test_a_reward_file_gets_the_score_that_the_sngnn_reward_uses(make_vec, reward):
    body = """
    return self.compute_sngnn_reward(action, prev_obs, curr_obs)
def __init__(self, env):
    super().__init__(env)
    self.use_sngnn = True"""
    path = Path(reward(""))
    path.write_text(HEADER + textwrap.indent(body, " " * 4))
    try:
        ours, theirs = (make_vec(2, reward_file=f, episode_length=6) for f in (str(path), "sngnn"))
    except WeightsError as error:
        pytest.skip(str(error))
    ours.reset(seed=0)
    theirs.reset(seed=0)
    for actions in np.random.default_rng(0).uniform(-1, 1, (15, 2, 3)) * (1, 0, 1):
        theirs.one_step_lookahead(-actions)
        foretold = ours.one_step_lookahead(actions)[1]
        ours.one_step_lookahead(actions / 2)
        scores, (_, _, terminated, truncated, info) = ours.step(actions)[1], theirs.step(actions)
        running = ~(terminated | truncated)
        assert scores[running].tolist() == info["DISCOMFORT_SNGNN"][running].tolist()
        assert scores.tolist() == foretold.tolist()


def test_the_file_is_found_here_or_beside_the_config(config, reward, tmp_path, monkeypatch):
    reward("return 2")
    (tmp_path / "env.yaml").write_text(yaml.safe_dump(config(reward_file="mine")))
    assert gym.make("SocNavGym-v1", config=tmp_path / "env.yaml").step([0, 0, 0])[1] == 2
    reward("return 3")
    monkeypatch.chdir(tmp_path)
    assert gym.make("SocNavGym-v1", config=config(reward_file="mine.py")).step([0, 0, 0])[1] == 3


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (None, "env.reward_file: .*there is no .*mine.py"),
        ("def broken(:", "mine.py: line 1: SyntaxError"),
        ("\nimport no_such_module", "mine.py: line 2: ModuleNotFoundError"),
        ("class Reward: pass", r"mine.py: expected it to define `class Reward\(RewardAPI\)`"),
        (HEADER + "        return 1 / 0", "mine.py: line 8: ZeroDivisionError"),
        (HEADER + "        pass", "mine.py: compute_reward: expected a number, got None"),
        (HEADER + "        return np.nan", "mine.py: compute_reward: expected a number, got nan"),
        (HEADER + "        return action", "mine.py: compute_reward: expected a number"),
        (HEADER.replace("compute_reward", "reward") + "        pass", "mine.py: .*must define"),
        (HEADER + "        return 0\n    def __init__(self, env): pass", r"super\(\).__init__"),
        (HEADER + "        return self.compute_sngnn_reward(0, 0, 0)", "line 8: .*use_sngnn"),
    ],
)
def test_a_broken_file_is_named(make, tmp_path, source, complaint):
    if source:
        (tmp_path / "mine.py").write_text(source)
    with pytest.raises(SocNavError, match=complaint):
        make(reward_file=str(tmp_path / "mine")).step([0, 0, 0])


def test_a_timeout_that_could_never_be_paid_is_refused(make, reward):
    with pytest.raises(SocNavError, match=r"mine\.py: line 8: .* use `>=`"):
        make(reward_file=reward("return -(self.env.ticks > self.env.EPISODE_LENGTH)"))


@pytest.mark.parametrize(("point", "distance"), [((1, 2), 2), ((-3, 4), 5), ((5, 0), 3)])
def test_distance_to_a_segment(point, distance):
    assert point_to_segment_dist(0, 0, 2, 0, *point) == distance
    assert point_to_segment_dist(0, 0, 0, 0, *point) == math.hypot(*point)
