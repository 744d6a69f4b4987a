"""`SocNavGym-v1` as an arena, with the figures of SocNavGym's own evaluation."""

import numpy as np

from socnav_rl.evaluate.arena import SimulatedArena
from socnav_rl.evaluate.metrics import episode_figures
from socnav_rl.socnavgym.vector import SocNavGymVectorEnv
from socnav_rl.tasks.modes import RESTART, SKIP, STEP
from socnav_rl.tasks.motion_metrics import MotionMetrics
from socnav_rl.tasks.navigation.reward import OUTCOME
from socnav_sim import Scenario
from socnav_sim.engine.state import Array

_SUMMED = {"discomfort_sngnn": "DISCOMFORT_SNGNN", "discomfort_dsrnn": "DISCOMFORT_DSRNN"}
_LEAST = ("closest_human_dist", "closest_obstacle_dist")
_LAST = ("personal_space_compliance", "success_weighted_by_time_length")
_FLAGS = {
    "is_success": "REACHED_GOAL",
    "collision": "COLLISION",
    "timeout": "MAX_STEPS",
    "hit_human": "COLLISION_HUMAN",
    "hit_obstacle": "COLLISION_OBJECT",
}


class SocNavGymArena(SimulatedArena):
    """Observations are padded, as Stable-Baselines3 needs them."""

    name = "SocNavGym-v1"

    def __init__(self, scenario: Scenario, worlds: int, threads: int | None = None) -> None:
        self._env = env = SocNavGymVectorEnv(worlds, scenario, threads=threads)
        super().__init__(worlds, 1, scenario.step)
        self.sim, self.threads, self._meter = env.task, threads, MotionMetrics((worlds, 1), threads)
        layouts = self.sim.state.layouts  # this task builds no grid in which to look walls up
        self._no_walls = layouts._replace(plan=np.zeros_like(layouts.plan))
        self.observation_space = env.single_observation_space
        self.action_space = env.single_action_space
        self._kept = {key: np.zeros(worlds) for key in (*_SUMMED, *_LEAST, "steps", "return")}

    def begin(self, chosen: Array) -> None:
        self.seed_worlds(chosen)
        fresh, _ = self._env.reset(options={"reset_mask": chosen})
        if chosen.all():
            self.observations = fresh
        for key, rows in fresh.items():
            self.observations[key][chosen] = rows[chosen]
        for key, values in self._kept.items():
            values[chosen] = np.inf if key in _LEAST else 0
        self._meter.begin(chosen)
        self._sample(chosen, RESTART)

    def step(self, actions: Array) -> Array:
        self.observations, rewards, terminated, truncated, self._info = self._env.step(actions)
        kept = self._kept
        kept["steps"] += 1
        kept["return"] += rewards
        for key, source in _SUMMED.items():
            kept[key] += self._info[source]
        for key in _LEAST:
            kept[key] = np.minimum(kept[key], self._info[key])
        self._sample(self.running, STEP)
        return terminated | truncated

    def figures(self, worlds: Array) -> dict[str, Array]:
        endings, info = np.zeros((len(worlds), 1), OUTCOME), self._info
        for name, source in _FLAGS.items():
            endings[name][:, 0] = info[source][worlds]
        own = self._kept | {key: info[key] for key in _LAST}
        limit = self._env.task.config.episode.episode_length
        own["steps"] = np.where(info["COLLISION"], limit, own["steps"])
        own["out_of_map_rate"] = info["OUT_OF_MAP"]
        figures = episode_figures(self._meter, worlds, endings)
        return figures | {key: values[worlds, None] for key, values in own.items()}

    def _sample(self, chosen: Array, mode: int) -> None:
        state, robots = self.sim.state, self.sim.state.robots
        modes = np.where(chosen, np.uint8(mode), np.uint8(SKIP))[:, None]
        remaining = np.hypot(robots["goal_x"] - robots["x"], robots["goal_y"] - robots["y"])
        times = self._kept["steps"][:, None] * self.period
        self._meter.sample(modes, times, remaining, robots, state.humans, self._no_walls)
