"""Each trainer on its shipped recipe, beside Stable-Baselines3 on the same worlds."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym

from socnav_bench.rows import Inputs, Row, require
from socnav_bench.timing import seconds_of

_SB3 = "Stable-Baselines3"


def training(_: Inputs) -> Iterator[Row]:
    """Collecting and learning, without the evaluations and the export."""
    require("stable_baselines3", "train")
    from socnav_rl.learn.dqn.recipe import recipe_for
    from socnav_rl.learn.dqn.training import DQNTrainer

    for name in ("crowdnav", "crowdnav_pp", "exp2_no_sngnn", "office", "peekaboo"):
        trainer = ppo(name)
        yield Row(f"`{trainer.recipe.trainer}` on `{name}`", learning_rate(trainer))
        if name.startswith("crowdnav"):
            yield _their_ppo(name, trainer)
    trainer = DQNTrainer(recipe_for("exp1_no_sngnn", {}), threads=1)
    yield Row("`dqn` on `exp1_no_sngnn`", learning_rate(trainer, warm_up=3))


def ppo(name: str, threads: int = 1) -> Any:
    """Return the trainer of a shipped recipe."""
    from socnav_rl.learn.ppo.recipe import read_recipe
    from socnav_rl.learn.ppo.training import PPOTrainer

    return PPOTrainer(read_recipe(name), threads=threads)


def learning_rate(
    trainer: Any, warm_up: int = 1, clock: Callable[[], float] = time.process_time
) -> float:
    """Return the steps a second of a trainer, each of whose updates takes equally many."""
    for _ in range(warm_up):
        before = trainer.step
        trainer.learn()
    steps: int = trainer.step - before
    return steps / seconds_of(trainer.learn, clock=clock)


def _their_ppo(name: str, trainer: Any) -> Row:
    """Give their PPO the same worlds, features, network and sizes of batch."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

    from socnav_rl.envs.sb3 import SB3VecEnv

    recipe, agent = trainer.recipe, trainer.ppo.agent

    class Ours(BaseFeaturesExtractor):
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
        policy_kwargs={"features_extractor_class": Ours, "net_arch": []},
        device="cpu",
        seed=0,
    )
    steps = recipe.worlds * recipe.rollout
    learn = partial(model.learn, steps, reset_num_timesteps=False)
    learn()
    return Row("PPO, with our worlds and network", steps / seconds_of(learn), peer=_SB3)
