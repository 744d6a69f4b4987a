import gymnasium as gym
import numpy as np
import pytest

from socnav_rl import load_policy
from socnav_rl.evaluate.choice import make_arena
from socnav_rl.evaluate.episodes import play
from socnav_rl.policies.base import PolicyError
from socnav_rl.policies.choice import resolve
from socnav_rl.tasks.base import TaskInterface
from socnav_sim import load_scenario
from socnav_sim.errors import UsageError
from socnav_sim.scenario.loading import changed

MINE = """
import numpy as np
def one(observation): return [observation[12], observation[13], 0]
def many(observations): return np.c_[observations[:, 12:14], np.zeros(len(observations))]
many.batched = True
class Late:
    steps = 0
    def __call__(self, observation):
        self.steps += 1
        return one(observation) if self.steps > 4 else [0, 0, 0]
import socnav_rl
class Counting(socnav_rl.Policy):
    def prepare(self): self.steps = np.zeros(self.task.rows)
    def reset(self, mask=None, seeds=None): self.steps[self.rows_of(mask)] = 0
    def act(self, observations, running):
        self.steps += 1
        return many(observations) * (self.steps > 4)[:, None]
class Idle(socnav_rl.Policy): pass
class Narrow(socnav_rl.Policy):
    def act(self, observations, running): return np.zeros(7)
def short(observation): return [1]
def nothing(observation): pass
def still(observation): return observation["action_mask"][:4] * 0
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return f"{tmp_path}/mine.py"


def metrics(source, scenario, episodes, worlds=None, **changes):
    task = make_arena(scenario, worlds or episodes, **changes).task
    return play(task, resolve(source).bind(task), range(episodes)).metrics


@pytest.mark.parametrize("drive", ["differential", "holonomic"])
@pytest.mark.parametrize("name", ["orca", "sfm", "dwa", "rvo2"])
def test_baselines_cross_the_office(name, drive):
    found = metrics(name, changed(load_scenario("office"), "robot", drive=drive), 12)
    assert found["success_rate"].mean() >= 0.75
    assert not found["obstacle_collision_rate"].any()


@pytest.mark.parametrize("name", ["orca", "sfm", "dwa"])
def test_a_baseline_acts_alike_on_any_number_of_threads(name):
    actions = []
    for threads in (1, 3):
        task, running = make_arena("office", 64, threads=threads).task, np.ones(64, bool)
        task.seed(np.arange(64), running)
        policy, seen = resolve(name).bind(task), task.reset(running)
        for _ in range(5):
            seen = task.step(policy.act(seen, running)).observations
        actions.append(policy.act(seen, running))
    assert actions[0].any()
    assert (actions[0] == actions[1]).all()


def test_the_library_and_our_orca_end_crowdnavs_episodes_alike():
    ours, theirs = (metrics(name, "crowdnav", 60)["duration"] for name in ("orca", "rvo2"))
    assert (ours == theirs).mean() > 0.95


def test_the_published_social_force_robot_does_as_its_log_says():
    found = metrics("sfm", "crowdnav_pp_fixed", 500)
    assert found["success_rate"].mean() == pytest.approx(0.34, abs=0.08)
    assert np.nanmean(found["navigation_time"]) == pytest.approx(19.95, abs=2)


def test_a_function_acts_for_one_or_for_all_and_a_class_is_new_in_each_episode(mine):
    for name, seconds in (("one", 7.75), ("many", 7.75), ("Late", 8.75)):
        found = metrics(f"{mine}:{name}", "crowdnav", 5, worlds=2, humans=0)
        assert found["navigation_time"].tolist() == [seconds] * 5


def test_a_function_plays_peekaboo(mine):
    assert metrics(f"{mine}:still", "peekaboo", 1)["timeout_rate"] == 1


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{}:short", r"shape \(3,\) with no NaN, got \[1\]"),
        ("{}:nothing", "got None"),
        ("{}:absent", "defines no function or class 'absent'"),
        ("absent.zip", "No such file"),
        ("ocra", "did you mean 'orca'"),
        (".", "a run's policy.onnx"),
        ("checkpoint.pt", "socnav export"),
        ("scripted", "plays Peekaboo"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(mine, source, cause):
    with pytest.raises((UsageError, PolicyError), match=cause):
        metrics(source.format(mine), "crowdnav", 1)


def test_a_stable_baselines_model_plays_as_in_its_own_environment(tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    from socnavgym.wrappers import DiscreteActions

    env = gym.make("SocNavGym-v1", config="exp2_no_sngnn")
    env.set_padded_observations(True)
    wide = [key for key, box in env.observation_space.items() if box.shape[0]]
    env, path = gym.wrappers.FilterObservation(DiscreteActions(env), wide), str(tmp_path / "a.zip")
    model = sb3.DQN("MultiInputPolicy", env, buffer_size=1, seed=0)
    model.save(path)
    (observation, _), total, ended = env.reset(seed=1), 0, ()
    while not any(ended):
        observation, reward, *ended, _ = env.step(model.predict(observation, deterministic=True)[0])
        total += reward
    assert metrics(path, "exp2_no_sngnn", 2)["return"][1] == pytest.approx(total)
    with pytest.raises(UsageError, match="but this scenario of SocNav-v0 has"):
        metrics(path, "crowdnav", 1)


def test_a_recurrent_model_is_scored_with_its_memory(tmp_path, capsys):
    torch, contrib = map(pytest.importorskip, ("torch", "sb3_contrib"))
    env, path = gym.make("SocNav-v0", scenario="crowdnav"), str(tmp_path / "lstm.zip")
    model = contrib.RecurrentPPO("MlpLstmPolicy", env, seed=0, device="cpu")
    with torch.no_grad():
        model.policy.action_net.weight *= 100  # so that what it remembers shows in its path
    model.save(path)

    def episode_return(seed, remembering):
        (observation, _), state, total, ended = env.reset(seed=seed), None, 0, ()
        while not any(ended):
            action, memory = model.predict(observation, state, deterministic=True)
            observation, reward, *ended, info = env.step(action)
            state, total = memory if remembering else None, total + reward
        return info["remaining"], total

    def scored_by_hand(remembering):
        return np.array([episode_return(seed, remembering) for seed in range(5)])

    # With two worlds, later episodes reuse the rows of earlier ones, and must not see their past.
    task = make_arena("crowdnav", 2).task
    remaining, step = {}, task.step

    def watched(actions):
        result = step(actions)
        for world in np.flatnonzero(result.terminated | result.truncated):
            remaining[int(task.sim.state.episodes["seed"][world])] = result.info["remaining"][world]
        return result

    task.step = watched
    returns = play(task, resolve(path).bind(task), range(5)).metrics["return"]
    scored = np.column_stack([[remaining[seed] for seed in range(5)], returns])
    assert scored == pytest.approx(scored_by_hand(True), abs=1e-2)
    assert scored != pytest.approx(scored_by_hand(False), abs=0.1)
    assert f"Running the code in {path}\n" in capsys.readouterr().err


def test_every_kind_of_policy_drives_a_single_environment(mine):
    env = gym.make("SocNav-v0", scenario="crowdnav", humans=0)
    for source in ("dwa", "follower", "crowdnav", f"{mine}:one", f"{mine}:many", f"{mine}:Late"):
        policy, (observation, _), ended = load_policy(source, env=env), env.reset(seed=0), ()
        while not any(ended):
            observation, _, *ended, info = env.step(policy(observation))
        assert info["is_success"], source
    assert load_policy(f"{mine}:one")(observation).shape == (3,)
    with pytest.raises(UsageError, match=r"needs load_policy\(\.\.\., env=env\)"):
        load_policy("dwa")(observation)


def test_a_policy_of_your_own_is_told_when_each_world_restarts(mine):
    found = metrics(f"{mine}:Counting", "crowdnav", 5, worlds=2, humans=0)
    assert found["navigation_time"].tolist() == [8.75] * 5


def test_a_faulty_policy_class_is_named_in_the_error(mine):
    with pytest.raises(PolicyError, match="Idle: the class must also define `act`"):
        load_policy(f"{mine}:Idle")
    with pytest.raises(UsageError, match=r"mine\.py:Narrow: action: expected shape"):
        metrics(f"{mine}:Narrow", "crowdnav", 1)


@pytest.mark.parametrize("source", ["dwa", "follower", "random"])
def test_a_policy_of_a_vector_environment_acts_only_on_the_whole_batch(source):
    envs = gym.make_vec("SocNav-v0", 2, scenario="crowdnav")
    policy, (observations, _) = load_policy(source, env=envs), envs.reset(seed=0)
    with pytest.raises(UsageError, match=r"bound to 2 agents; call act\(observations, running\)"):
        policy(observations)
    envs.step(policy.act(observations, np.ones(2, bool)))


def test_only_socnavs_environments_can_be_bound():
    with pytest.raises(UsageError, match="env: expected one of SocNav's environments"):
        load_policy("dwa", env=gym.make("CartPole-v1"))


def test_the_random_policy_says_what_it_needs():
    policy, task = load_policy("random"), TaskInterface()
    policy.reset()
    with pytest.raises(UsageError, match=r"needs load_policy\(\.\.\., env=env\)"):
        policy(np.zeros(3))
    task.worlds, task.action_space = 1, gym.spaces.Box(0, np.inf, (1,))
    with pytest.raises(UsageError, match="need finite bounds"):
        policy.bind(task)
