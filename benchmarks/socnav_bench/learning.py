"""Evaluation, policy files and training."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from socnav_bench.results import Row, SuiteInputs, require
from socnav_bench.timing import seconds_of
from socnav_bench.workloads import Workload
from socnav_rl.evaluate import report, tables
from socnav_rl.evaluate.choice import make_arena, training_scenario_of
from socnav_rl.evaluate.study import Study, compare
from socnav_rl.policies.choice import load_policy
from socnav_rl.tasks.base import map_observations

_SHIPPED = ("office", "crowdnav_pp", "exp2_no_sngnn", "peekaboo")
_BATCH = 1024
_SB3 = "Stable-Baselines3"


def score(policy: str, scenario: str, episodes: int, threads: int = 1, **options: Any) -> Study:
    """Do what `socnav eval` does, except for printing and writing the results."""
    loaded = load_policy(policy)
    evaluator = make_arena(scenario, episodes, [loaded], threads=threads)
    study = compare(evaluator, [(policy, loaded)], range(episodes), **options)
    study.summary()
    return study


def scoring(policy: str, scenario: str, episodes: int, threads: int = 1) -> Workload:
    """Return a whole evaluation as one call."""
    return Workload(partial(score, policy, scenario, episodes, threads), episodes)


def evaluation(_: SuiteInputs) -> Iterator[Row]:
    """Whole evaluations, including building the worlds and waiting for the last episodes."""
    for name in ("orca", "sfm", "dwa", "office"):
        yield _row(name, "office", 200)
    yield _row("orca", "crowdnav_pp", 10_000)
    yield _row("crowdnav_pp", "crowdnav_pp", 500)
    yield _row("exp2_no_sngnn", "exp2_no_sngnn", 500)
    for name in ("scripted", "peekaboo"):
        yield _row(name, "peekaboo", 200)
    study = score("orca", "crowdnav_pp", 1000, tracked=True)
    for title, write in (("HTML report", report.as_html), ("CSV", tables.as_csv)):
        yield Row(f"The {title} of 1,000 episodes", 1e3 * seconds_of(partial(write, study)), "ms")
    require("pyrvo", "rvo2")
    yield _row("rvo2", "office", 50)


def _row(policy: str, scenario: str, episodes: int) -> Row:
    score(policy, scenario, 1)
    seconds = seconds_of(scoring(policy, scenario, episodes).call, seconds=0)
    work = f"`{policy}` on `{scenario}`"
    return Row(work, episodes / seconds, "episodes/s", note=f"{episodes:,} in {seconds:.1f} s")


def policies(_: SuiteInputs) -> Iterator[Row]:
    """The shipped policy files, on observations of their own task."""
    yield Row("Loading `office`", 1e3 * seconds_of(partial(load_policy, "office")), "ms")
    for name in _SHIPPED:
        yield Row(f"`{name}`, one observation", acting(name, 1).rate(), "actions/s")
        yield Row(f"`{name}`, {_BATCH:,} at once", acting(name, _BATCH).rate(), "actions/s")


def acting(name: str, rows: int, threads: int = 1) -> Workload:
    """Return the call of a shipped policy on a batch of `rows` observations."""
    policy = load_policy(name, threads)
    evaluator = make_arena(training_scenario_of([policy])[0], 64, [policy], threads=1)
    task = evaluator.bind(policy)[0].task
    everywhere = np.ones(task.worlds, np.bool_)
    task.seed(np.arange(task.worlds), everywhere)
    chosen = np.arange(rows) % task.rows if rows > 1 else 0
    observations = map_observations(lambda each: each[chosen], task.reset(everywhere))
    return Workload(partial(policy, observations), rows)


def training(_: SuiteInputs) -> Iterator[Row]:
    """Rollouts and updates by each shipped recipe, without evaluation and export."""
    require("stable_baselines3", "train")
    from socnav_rl.learn.dqn.recipe import recipe_for
    from socnav_rl.learn.dqn.training import DQNTrainer

    for name in ("crowdnav", "crowdnav_pp", "exp2_no_sngnn", "office", "peekaboo"):
        trainer = ppo(name)
        yield Row(f"`{trainer.recipe.trainer}` on `{name}`", training_speed(trainer))
        if name.startswith("crowdnav"):
            yield _sb3_ppo(name, trainer)
    trainer = DQNTrainer(recipe_for("exp1_no_sngnn", {}), threads=1)
    yield Row("`dqn` on `exp1_no_sngnn`", training_speed(trainer, warm_up=3))


def ppo(name: str, threads: int = 1) -> Any:
    """Return the trainer of a shipped recipe."""
    from socnav_rl.learn.ppo.recipe import read_recipe
    from socnav_rl.learn.ppo.training import PPOTrainer

    return PPOTrainer(read_recipe(name), threads=threads)


def training_speed(
    trainer: Any, warm_up: int = 1, clock: Callable[[], float] = time.process_time
) -> float:
    """Return the steps per second of a trainer whose updates all have the same number of steps."""
    for _ in range(warm_up):
        before = trainer.step
        trainer.learn()
    steps: int = trainer.step - before
    return steps / seconds_of(trainer.learn, clock=clock)


def _sb3_ppo(name: str, trainer: Any) -> Row:
    """Time Stable-Baselines3's PPO with the same worlds, features, network and batch sizes."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

    from socnav_rl.envs.sb3 import SB3VecEnv

    recipe, agent = trainer.recipe, trainer.ppo.agent

    class SocNavExtractor(BaseFeaturesExtractor):
        def __init__(self, space: Any) -> None:
            super().__init__(space, recipe.widths[-1])
            self.features, self.network = agent.features, agent.network

        def forward(self, observation: Any) -> Any:
            return self.network(*self.features(observation=observation))

    envs = gym.make_vec(
        "SocNav-v0", recipe.worlds, scenario=name, threads=1, autoreset_mode="SameStep"
    )
    model = PPO(
        "MlpPolicy",
        SB3VecEnv(envs),
        n_steps=recipe.rollout,
        batch_size=recipe.minibatch,
        n_epochs=recipe.epochs,
        policy_kwargs={"features_extractor_class": SocNavExtractor, "net_arch": []},
        device="cpu",
        seed=0,
    )
    steps = recipe.worlds * recipe.rollout
    learn = partial(model.learn, steps, reset_num_timesteps=False)
    learn()
    return Row("PPO, with our worlds and network", steps / seconds_of(learn), peer=_SB3)
