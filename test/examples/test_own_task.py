"""Tasks in a user's own file, through Gymnasium, PettingZoo, `socnav train` and `socnav eval`."""

import json
import subprocess
from hashlib import sha256

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test
from typer.testing import CliRunner

import socnav_rl
from socnav_cli.main import app
from socnav_rl.evaluate.choice import make_arena
from socnav_rl.evaluate.study import compare
from socnav_sim.errors import UsageError

# It needs no simulator, has two agents that finish apart, and reuses the arrays that it returns.
WALK = """
import numpy as np
from gymnasium import spaces
from socnav_rl import Step, Task

class Walk(Task):
    period, agents = 0.5, 2
    observation_space = spaces.Dict(place=spaces.Box(-9, 9, (1,)), clock=spaces.Box(0, 9, (1,)))
    action_space = spaces.Discrete(3)

    def __init__(self, worlds):
        self.worlds = worlds
        self.seen = {key: np.zeros((self.rows, 1), np.float32) for key in ("place", "clock")}
        self.random = [None] * worlds

    def seed(self, seeds, mask):
        for world in np.flatnonzero(mask):
            self.random[world] = np.random.default_rng(seeds[world])

    def reset(self, mask):
        starts = [self.random[i].choice([-3, -2, 2, 3], self.agents) for i in np.flatnonzero(mask)]
        self.seen["place"][self.rows_of(mask), 0] = np.ravel(starts)
        self.seen["clock"][self.rows_of(mask)] = 0
        return self.seen

    def step(self, actions):
        place, clock = self.seen["place"][:, 0], self.seen["clock"][:, 0]
        before = abs(place)
        place += actions - 1
        clock += 1
        home = place == 0
        return Step(self.seen, before - abs(place), home, ~home & (clock >= 5), home)

class Alone(Walk):
    agents = 1

class LastMoment(Walk):
    def step(self, actions):
        step = super().step(actions)
        late = self.seen["clock"][:, 0] >= 3
        return Step(step.observations, step.reward, late, late, np.ones(self.rows, bool))

class LateNaN(Walk):
    def step(self, actions):
        step = super().step(actions)
        step.reward[self.seen["clock"][:, 0] == 2] = np.nan
        return step

class Weighted(Walk):
    def __init__(self, worlds, reward=None):
        super().__init__(worlds)
        self.weights = reward

    @classmethod
    def reward_terms(cls, **options):
        return ["progress"]

def with_key(key, values):
    class Keyed(Walk):
        extra = {key: spaces.Box(0, 1, (len(values),))}
        observation_space = spaces.Dict(**Walk.observation_space, **extra)

        def __init__(self, worlds):
            super().__init__(worlds)
            self.seen[key] = np.tile(np.float32(values), (self.rows, 1))
    return Keyed

Masked, ShortMask = with_key("action_mask", [0, 1, 0]), with_key("action_mask", [1, 1])
Action, Noise = with_key("action", [0]), with_key("noise", [0])

class Unfinished(Task):
    def step(self, actions): ...
"""


@pytest.fixture
def walk(tmp_path):
    (tmp_path / "walk.py").write_text(WALK)
    return tmp_path / "walk.py"


@pytest.fixture
def register():
    def add(task):
        socnav_rl.register("Own-v0", str(task))
        return "Own-v0"

    yield add
    del gym.registry["Own-v0"]


def train_and_score(socnav, monkeypatch, folder, task, trainer, recipe):
    """Return the metrics of the trained policy and of the random one, from a new process."""
    pytest.importorskip("torch")
    monkeypatch.chdir(folder)
    (folder / "recipe.yaml").write_text(json.dumps(recipe | {"evaluations": 1}))
    train = "train", trainer, "--recipe", "recipe.yaml", "--out", "run", "--threads", "1"
    done = CliRunner().invoke(app, [*train, "--task", task], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    score = "eval", "--policy", "run/policy.onnx", "--policy", "random", "-n", "100"
    files = "--json", "scores.json", "--report", "report.html"
    subprocess.run([socnav, *score, *files, "--task", task], check=True)
    scores = json.loads((folder / "scores.json").read_text())
    assert scores["task"] == task.partition(":")[2]
    return [{k: v["mean"] for k, v in method["metrics"].items()} for method in scores["methods"]]


def test_the_example_is_trained_and_scored(socnav, monkeypatch, examples):
    recipe = {"steps": 800_000}
    trained, random = train_and_score(
        socnav, monkeypatch, examples, "greeter.py:Greeter", "ppo", recipe
    )
    assert (
        trained["success_rate"] > 0.7 > random["success_rate"]
        and trained["return"] > random["return"] + 1
    )
    assert trained["navigation_time"] < 8


def test_a_team_with_discrete_actions_is_trained_and_scored(socnav, monkeypatch, walk):
    recipe = {"steps": 40_000, "worlds": 64, "rollout": 8, "minibatch": 256}
    trained, random = train_and_score(
        socnav, monkeypatch, walk.parent, "walk.py:Walk", "mappo", recipe
    )
    assert trained["success_rate"] > 0.9 > 0.5 > random["success_rate"]
    with pytest.raises(socnav_rl.PolicyError, match="made for Walk, not SocNav-v0"):
        make_arena("office", 1).bind(socnav_rl.load_policy(walk.parent / "run/policy.onnx"))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_example_passes_gymnasiums_checker_and_is_drawn(examples, register, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make(register(examples / "greeter.py:Greeter"), humans=1, render_mode="rgb_array")
    check_env(env)
    assert env.task.sim.humans.shape == (1, 1) and env.render().std() > 10
    assert env.step([0, 0])[4].keys() == {"is_success", "distance"}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_plays_as_gymnasiums_own_batch_of_single_environments(walk, register, mode):
    name = register(f"{walk}:Alone")
    ours = gym.make_vec(name, 3, autoreset_mode=mode)
    theirs = gym.make_vec(name, 3, "sync", vector_kwargs={"autoreset_mode": mode})
    actions = np.random.default_rng(0).integers(3, size=(40, 3))
    steps = [[envs.reset(seed=4), *map(envs.step, actions)] for envs in (ours, theirs)]
    for one, other in zip(*steps, strict=True):  # only now, so that overwritten arrays would show
        np.testing.assert_equal(one[:-1], other[:-1])
        np.testing.assert_equal(one[-1].get("final_obs"), other[-1].get("final_obs"))
    assert sum(step[2].sum() for step in steps[0][1:]) > 0


def test_a_team_passes_pettingzoos_checker(walk):
    parallel_api_test(socnav_rl.parallel_env(task=f"{walk}:Walk"))


def test_a_faulty_task_or_action_is_refused_with_its_cause(walk, register):
    for task, options, cause in [
        (f"{walk}:Unfinished", {}, "must also define `reset`, `seed`"),
        (f"{walk}:Step", {}, r"expected a subclass of socnav_rl\.Task"),
        ("Walk", {}, r"task: expected SocNav-v0, SocNavGym-v1 or FILE\.py:NAME"),
        (f"{walk}:Walk", {"humans": 3}, "humans: does not apply to Walk"),
    ]:
        with pytest.raises(UsageError, match=cause):
            make_arena(None, 1, task=task, **options)
    env = gym.make(register(f"{walk}:Alone"))
    with pytest.raises(UsageError, match=r"expected a member of Discrete\(3\), got 3"):
        env.step(3)
    with pytest.raises(UsageError, match="defines no `painter`"):
        env.task.painter(0)


def score_randomly(task):
    policies = [("random", socnav_rl.load_policy("random"))]
    return compare(make_arena(None, 4, task=task), policies, range(4)).summary()


def training_setup(task, **fields):
    pytest.importorskip("torch")
    from socnav_rl.learn.ppo.recipe import PPORecipe
    from socnav_rl.learn.ppo.setup import prepare

    return prepare(PPORecipe(task=task, worlds=1, **fields), threads=1)


def test_a_success_at_the_time_limit_is_not_also_a_timeout(walk):
    summary = score_randomly(f"{walk}:LastMoment")
    assert (summary["success_rate"], summary["timeout_rate"]) == (1, 0)


def test_a_nan_reward_is_an_error_and_not_left_out_of_the_mean(walk):
    with pytest.raises(UsageError, match="rewards add up to NaN"):
        score_randomly(f"{walk}:LateNaN")


def test_training_counts_a_success_only_at_the_end_of_its_episode(walk):
    batch = training_setup(f"{walk}:LastMoment").batch
    batch.reset(0)
    results = [batch.step(np.ones(2))[1] for _ in range(3)]
    assert [each.succeeded.sum() for each in results] == [0, 0, 2]


def test_a_recipes_reward_reaches_a_task_that_names_its_terms(walk):
    setup = training_setup(f"{walk}:Weighted", reward={"progress": 2})
    assert setup.batch.task.weights == {"progress": 2} and setup.validation.weights is None


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Action", "key 'action'"), ("Noise", "key 'noise'"), ("ShortMask", r"shape \(3,\)")],
)
def test_an_observation_that_cannot_be_exported_is_refused_before_training(walk, name, cause):
    with pytest.raises(UsageError, match=cause):
        training_setup(f"{walk}:{name}")


def test_ppo_takes_no_masked_action(walk):
    pytest.importorskip("torch")
    from socnav_rl.learn.ppo.recipe import PPORecipe
    from socnav_rl.learn.ppo.training import PPOTrainer

    trainer = PPOTrainer(PPORecipe(task=f"{walk}:Masked", worlds=4), threads=1)
    assert (trainer.ppo.collect().choices == 1).all()
    assert trainer.evaluate()["timeout_rate"] == 1  # the only allowed action is to stand still


def test_results_record_the_digest_of_the_tasks_file(walk):
    digest = sha256(walk.read_bytes()).hexdigest()
    assert score_randomly(f"{walk}:Walk")["code_sha256"] == {str(walk): digest}
