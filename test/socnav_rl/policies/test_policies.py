import gymnasium as gym
import numpy as np
import pytest

from socnav_rl.evaluate.choice import make_arena
from socnav_rl.evaluate.episodes import play
from socnav_rl.policies.choice import resolve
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
def short(observation): return [1]
def nothing(observation): pass
def still(observation): return observation["action_mask"][:4] * 0
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return f"{tmp_path}/mine.py"


def figures(source, scenario, episodes, worlds=None, **changes):
    arena = make_arena(scenario, worlds or episodes, **changes)
    return play(arena, resolve(source).enter(arena), range(episodes)).figures


@pytest.mark.parametrize("drive", ["differential", "holonomic"])
@pytest.mark.parametrize("name", ["orca", "sfm", "dwa", "rvo2"])
def test_baselines_cross_the_office(name, drive):
    found = figures(name, changed(load_scenario("office"), "robot", drive=drive), 12)
    assert found["success_rate"].mean() >= 0.75
    assert not found["obstacle_collision_rate"].any()


@pytest.mark.parametrize("name", ["orca", "sfm", "dwa"])
def test_a_baseline_acts_alike_on_any_number_of_threads(name):
    actions = []
    for threads in (1, 3):
        arena = make_arena("office", 64, threads=threads)
        arena.seeds[:], arena.running[:] = range(64), True
        arena.begin(arena.running)
        act = resolve(name).enter(arena)
        for _ in range(5):
            arena.step(act())
        actions.append(act())
    assert actions[0].any()
    assert (actions[0] == actions[1]).all()


def test_the_library_and_our_orca_end_crowdnavs_episodes_alike():
    ours, theirs = (figures(name, "crowdnav", 60)["duration"] for name in ("orca", "rvo2"))
    assert (ours == theirs).mean() > 0.95


def test_the_published_social_force_robot_does_as_its_log_says():
    found = figures("sfm", "crowdnav_pp_fixed", 500)
    assert found["success_rate"].mean() == pytest.approx(0.34, abs=0.08)
    assert np.nanmean(found["navigation_time"]) == pytest.approx(19.95, abs=2)


def test_a_function_acts_for_one_or_for_all_and_a_class_is_new_in_each_episode(mine):
    for name, seconds in (("one", 7.75), ("many", 7.75), ("Late", 8.75)):
        found = figures(f"{mine}:{name}", "crowdnav", 5, worlds=2, humans=0)
        assert found["navigation_time"].tolist() == [seconds] * 5


def test_a_function_plays_peekaboo(mine):
    assert figures(f"{mine}:still", "peekaboo", 1)["timeout_rate"] == 1


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{}:short", r"shape \(3,\) with no NaN, got \[1\]"),
        ("{}:nothing", "got None"),
        ("{}:absent", "defines no function or class 'absent'"),
        ("absent.zip", "No such file"),
        ("ocra", "expected orca, sfm"),
        (".", "expected a run's policy.onnx"),
        ("checkpoint.pt", "socnav export"),
        ("scripted", "plays Peekaboo"),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(mine, source, cause):
    with pytest.raises(UsageError, match=cause):
        figures(source.format(mine), "crowdnav", 1)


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
    assert figures(path, "exp2_no_sngnn", 2)["return"][1] == pytest.approx(total)
    with pytest.raises(UsageError, match="but this scenario of SocNav-v0 has"):
        figures(path, "crowdnav", 1)


def test_a_recurrent_model_is_refused_and_not_scored_without_its_memory(tmp_path, capsys):
    sb3 = pytest.importorskip("stable_baselines3")

    class Remembering(sb3.ppo.MlpPolicy):
        """Like sb3-contrib's recurrent policy, it is one of PPO's that returns a state."""

        def predict(self, *arguments):
            return super().predict(*arguments)[0], (0.0, 0.0)

    path = tmp_path / "lstm.zip"
    sb3.PPO(Remembering, gym.make("SocNav-v0", scenario="crowdnav"), device="cpu").save(path)
    with pytest.raises(UsageError, match=r"lstm\.zip: it is a recurrent model"):
        resolve(str(path))
    assert capsys.readouterr().err.endswith(f"Running the code in {path}\n")
