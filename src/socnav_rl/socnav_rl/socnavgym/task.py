"""`SocNavGym-v1` as a task."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from gymnasium.spaces import Dict
from numpy.typing import ArrayLike, NDArray

from socnav_rl.socnavgym import spaces
from socnav_rl.socnavgym.kernels.state import (
    FLAGS,
    KEYS,
    METRICS,
    OBSERVE,
    RESTART,
    ROW,
    SKIP,
    STEP,
    BatchResult,
    RewardsByWorld,
)
from socnav_rl.socnavgym.worlds import ConfigSource, SocNavGymWorlds
from socnav_rl.tasks.base import EpisodeMetrics, Mask, Planner, Step, as_actions
from socnav_rl.tasks.card import Card, shapes_of
from socnav_rl.tasks.motion_metrics import MotionMetrics
from socnav_rl.tasks.navigation.reward import OUTCOME
from socnav_rl.tasks.registry import SOCNAVGYM
from socnav_rl.tasks.simulation import SimulationTask, limits_of
from socnav_sim.compute.devices import CPU, Device
from socnav_sim.engine.state import Array

_INFO = (*FLAGS, *METRICS)

# What evaluation reports of `info`: sums and minima over an episode, and the last values.
_SUMMED = {"discomfort_sngnn": "DISCOMFORT_SNGNN", "discomfort_dsrnn": "DISCOMFORT_DSRNN"}
_LEAST = ("closest_human_dist", "closest_obstacle_dist")
_LAST = ("personal_space_compliance", "success_weighted_by_time_length")
_ENDINGS = {
    "is_success": "REACHED_GOAL",
    "collision": "COLLISION",
    "timeout": "MAX_STEPS",
    "hit_human": "COLLISION_HUMAN",
    "hit_obstacle": "COLLISION_OBJECT",
}


class SocNavGymCard(Card):
    """Its `layout` has the keys that the policy reads, with None for any number of entities."""

    required = ("drive",)
    entity_size = ROW

    @property
    def action_size(self) -> int:
        return 3

    @property
    def advice(self) -> str:
        if self.layout.get("walls") == (None,):
            return 'it needs set_padded_observations(False), or "walls": [] where there are none'
        padded = all(None not in shape for shape in self.layout.values())
        return f"it needs set_padded_observations({padded}), and a config like its own"

    def complete(self, observations: Mapping[str, Any]) -> Mapping[str, Any]:
        """Add the empty keys that an unpadded observation, which is one with walls, leaves out."""
        if "walls" not in observations:
            return observations
        empty = np.asarray(observations["walls"])[..., :0]
        defaults = {key: empty for key, shape in self.layout.items() if None in shape}
        return {**defaults, **observations}


class CustomReward(Protocol):
    """Replaces the DSRNN reward. It is copied and pickled with its task."""

    comfort: Any  # its `ComfortModel`, or None

    def compute(self, modes: NDArray[np.uint8], result: BatchResult) -> RewardsByWorld:
        """Compute the rewards of a call of `advance(modes, result)`.

        Start anew in the worlds that restarted. For those that stepped, either overwrite the reward
        and its terms in `result.outcomes`, or return it.
        """


class SocNavGymStep(Step):
    """A `BatchResult`, and the reward and `info` that a reward file gave each world."""

    def __init__(self, result: BatchResult, from_file: RewardsByWorld) -> None:
        self.observations = dict(zip(KEYS, result, strict=False))
        self.result, self.from_file = result, from_file

    terminated = property(lambda self: self.result.outcomes["terminated"])
    truncated = property(lambda self: self.result.outcomes["MAX_STEPS"])
    success = property(lambda self: self.result.outcomes["REACHED_GOAL"])
    info = property(lambda self: self.batch_info(CPU))

    @property
    def reward(self) -> Array:
        rewards = self.result.outcomes["reward"]
        if self.from_file:
            rewards = rewards.astype(np.float64)
            rewards[list(self.from_file)] = [reward for reward, _ in self.from_file.values()]
        return rewards

    def batch_info(self, device: Device) -> dict[str, Any]:  # noqa: ARG002
        result = self.result
        return {key: result.outcomes[key] for key in _INFO} | {"interactions": result.interactions}

    def metric(self, key: str) -> NDArray[np.float64]:
        """Return one key of `info`, as (worlds,), with any values that a reward file gave it."""
        values = self.result.outcomes[key].astype(np.float64)
        for world, (_, info) in self.from_file.items():
            values[world] = info.get(key, values[world])
        return values

    def of_agent(self, row: int) -> tuple[float, bool, bool, dict[str, Any]]:
        result = self.result
        outcome = result.outcomes.item(row)
        info = dict(zip(_INFO, outcome, strict=False))
        reward, terminated, *_, in_groups, at_laptops = outcome[len(_INFO) :]
        info["interactions"] = {
            "human-human": list(map(tuple, result.human_human[row, :in_groups].tolist())),
            "human-laptop": list(map(tuple, result.human_laptop[row, :at_laptops].tolist())),
        }
        truncated = info["MAX_STEPS"]
        if self.from_file:
            reward, more = self.from_file[row]
            info |= more
        return reward, terminated, truncated, info


class SocNavGymTask(SimulationTask):
    """One robot in each room. Every key of an observation is filled with zeros to its capacity.

    Args:
        worlds: How many rooms.
        threads: The most threads to spread them over.
        device: Where to compute.
        scenario: A SocNavGym config, or worlds that have been made from one.
        reward: Extra rewards, on top of the config's own: `arrival` at the goal, and `contact` at
            a collision or off the map.
    """

    name = SOCNAVGYM
    discrete_actions = spaces.ACTIONS
    sim: SocNavGymWorlds

    def __init__(
        self,
        worlds: int = 1,
        threads: int | None = None,
        device: str | Device = CPU,
        *,
        scenario: ConfigSource | SocNavGymWorlds,
        reward: Mapping[str, float] | None = None,
    ) -> None:
        made = isinstance(scenario, SocNavGymWorlds)
        super().__init__(scenario if made else SocNavGymWorlds(scenario, worlds, threads, device))  # type: ignore[arg-type]
        self.config, self._bonuses = self.sim.config, reward
        self.action_space = spaces.action_space(self.config)
        self.picture_size = (self.config.rendering.resolution_view,) * 2
        self.custom_reward, self._stepping = _custom_reward(self.sim), self.sim.modes(STEP)
        self.result = self.sim.new_result()  # the latest
        self._ended = np.zeros(self.worlds, np.bool_)  # updated only for a custom reward

    @cached_property
    def observation_space(self) -> Dict:  # type: ignore[override]
        """Building it takes longer than many episodes, so that is done on first use."""
        return spaces.observation_space(self.config, self.sim.capacity, self.config.env.largest_map)

    @property
    def frame_delay(self) -> float:
        return self.config.rendering.milliseconds / 1000

    def check_actions(self, actions: ArrayLike, axes: tuple[int, ...]) -> Array:
        """Check only the shape. `step` checks the values, in the worlds that it moves."""
        return as_actions(self.device, actions, (*axes, 3), " (vx, vy, va)")

    def reset(self, mask: Mask) -> dict[str, Array]:
        modes = self.device.modes(mask, RESTART, OBSERVE)
        return self.advance(modes, self.sim.new_result()).observations

    def step(self, actions: Array) -> SocNavGymStep:
        modes = self._stepping
        if self.custom_reward is not None:  # a user's reward must not be shown steps after the end
            modes = self.device.modes(self._ended, OBSERVE, STEP)
        self.sim.load_actions(actions, modes)
        return self.advance(modes, self.sim.new_result())

    def step_and_reset(self, actions: Array, mask: Mask) -> SocNavGymStep:
        modes = self.device.modes(mask, RESTART, STEP)
        self.sim.load_actions(actions, modes)
        return self.advance(modes, self.sim.new_result())

    def advance(self, modes: Array, result: BatchResult) -> SocNavGymStep:
        """Step, restart, observe or skip each world, and write its rows of `result`."""
        self.result, from_file = self.sim.advance(modes, result), {}
        if self.custom_reward is not None:
            from_file, outcomes = self.custom_reward.compute(modes, result), result.outcomes
            ended = self._ended | outcomes["terminated"] | outcomes["MAX_STEPS"]
            self._ended = ended & (modes != RESTART)
        step = SocNavGymStep(result, from_file)
        if self._bonuses:
            arrival, contact = (self._bonuses.get(term, 0.0) for term in ("arrival", "contact"))
            failed = step.terminated ^ step.success
            result.outcomes["reward"][...] = step.reward + arrival * step.success + contact * failed
            step.from_file = {}
        return step

    def card(self) -> SocNavGymCard:
        return SocNavGymCard(
            task=SOCNAVGYM,
            layout=shapes_of(self.observation_space),
            drive=self.scenario.robot.drive,
            limits=limits_of(self.scenario),
            period=self.period,
        )

    def baselines(self) -> Mapping[str, Callable[[], Planner]]:
        return {"follower": lambda: self._head_for_goal}

    def _head_for_goal(self, observations: Any, _: Mask) -> NDArray[np.floating]:
        """Turn towards the goal, and drive straight to it."""
        heading = np.arctan2(observations["robot"][:, 7], observations["robot"][:, 6])
        turn = np.clip(heading / (self.config.env.max_rotation * self.period), -1, 1)
        return np.column_stack([np.maximum(np.cos(heading), 0), np.zeros_like(turn), turn])

    @classmethod
    def reward_terms(cls, **_: Any) -> Collection[str]:
        return "arrival", "contact"

    def metrics(self) -> "SocNavGymMetrics":
        return SocNavGymMetrics(self)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"definition": self.config.model_dump(mode="json")}


class SocNavGymMetrics(EpisodeMetrics):
    """Adds the robot's motion, and the metrics of SocNavGym's own evaluation."""

    def __init__(self, task: SocNavGymTask) -> None:
        super().__init__(task)
        self._sim, self._motion = task.sim, MotionMetrics(self.shape, task.threads)
        layouts = task.sim.state.layouts  # their walls are not indexed, so hide them
        self._no_walls = layouts._replace(plan=np.zeros_like(layouts.plan))
        self._totals = {key: np.zeros(task.worlds) for key in (*_SUMMED, *_LEAST)}

    def begin(self, mask: Mask) -> None:
        super().begin(mask)
        for key, values in self._totals.items():
            values[mask] = np.inf if key in _LEAST else 0
        self._motion.begin(mask)
        self._sample(mask, RESTART)

    def update(self, step: Step, active: NDArray[np.bool_], ended: NDArray[np.bool_]) -> None:
        assert isinstance(step, SocNavGymStep)
        super().update(step, active, ended)
        self._step, totals = step, self._totals
        for key, source in _SUMMED.items():
            totals[key] += step.metric(source)
        for key in _LEAST:
            totals[key] = np.minimum(totals[key], step.metric(key))
        self._sample(active, STEP)

    def read(self, worlds: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        endings, outcomes = np.zeros((len(worlds), 1), OUTCOME), self._step.result.outcomes
        for name, source in _ENDINGS.items():
            endings[name][:, 0] = outcomes[source][worlds]
        own = self._totals | {key: self._step.metric(key) for key in _LAST}
        limit = self._sim.config.episode.episode_length
        own["steps"] = np.where(outcomes["COLLISION"], limit, self.steps)
        own["return"], own["out_of_map_rate"] = self.returns, outcomes["OUT_OF_MAP"]
        motion = self._motion.summary(worlds, endings)
        return motion | {key: values[worlds, None] for key, values in own.items()}

    def _sample(self, mask: Mask, mode: int) -> None:
        state, robots = self._sim.state, self._sim.state.robots
        modes = np.where(mask, np.uint8(mode), np.uint8(SKIP))[:, None]
        remaining = np.hypot(robots["goal_x"] - robots["x"], robots["goal_y"] - robots["y"])
        times = self.steps[:, None] * self.period
        self._motion.sample(modes, times, remaining, robots, state.humans, self._no_walls)


def _custom_reward(sim: SocNavGymWorlds) -> CustomReward | None:
    """Return what the config's `reward_file` asks for, or None for the DSRNN reward."""
    name = sim.config.env.reward_file
    if name.lower() == "dsrnn":
        return None
    sim.device.require_cpu(f"{sim.scenario.source}: env.reward_file: a reward other than dsrnn")
    if name.lower() == "sngnn":
        from socnav_rl.socnavgym.sngnn.comfort import SngnnReward

        return SngnnReward(sim)
    from socnav_rl.socnavgym.compat.reward_file import FileReward

    return FileReward(sim)
