"""SocNavGym's task over a ROS graph: `SocNavRos-v0` with a `config`."""

import math
from pathlib import Path
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from socnav_rl.envs.single import Transition
from socnav_rl.ros.bridge.bridge import Bridge
from socnav_rl.ros.bridge.plant import Plant, ResetRequest
from socnav_rl.ros.bridge.room import RoomLoader
from socnav_rl.ros.robot_io.percepts import SensorSnapshot
from socnav_rl.socnavgym.envs import Observation, SocNavGymEnv
from socnav_rl.socnavgym.kernels.state import OBSERVE, RESTART, STEP, BatchResult, TaskMemory
from socnav_rl.socnavgym.kernels.step import finish_step
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.engine.compiler import driver
from socnav_sim.engine.state import TOUCHES_HUMAN, Array, State
from socnav_sim.errors import UsageError
from socnav_sim.rules.socnavgym.state import SocNavGymModel, room_of


@driver
def _score_present_state(
    state: State, settings: SocNavGymModel, memory: TaskMemory, outcomes: Array
) -> None:
    scene = room_of(state, settings, 0)
    scene.episode.tick += 1
    finish_step(scene, memory.progress[0], memory.headings[0], outcomes[0])


class GraphWorlds(SocNavGymWorlds):
    """One world, which a plant moves once it is given. Observation and reward are unchanged."""

    def __init__(self, config: str | Path) -> None:
        super().__init__(config)
        self.plant: Plant | None = None
        self.start: tuple[int | None, Any] = None, None  # the next episode's seed and goal
        self._loader = RoomLoader(self)
        arguments = self.state, self.rules.settings, self.memory, self.new_result().outcomes
        self._score = _score_present_state.compiled_for(*arguments)

    def advance(self, modes: Array, result: BatchResult) -> BatchResult:
        if self.plant is None or modes[0] not in (RESTART, STEP):
            return super().advance(modes, result)
        if modes[0] == RESTART:
            self._loader.forget()
            self._load(self.plant.reset(*self.start))
            self.state.episodes["tick"] = self.memory.headings["rate"] = 0
            progress = self.memory.progress
            progress["goal_distance"], progress["compliant_steps"] = math.nan, 0
        else:
            env = self.config.env
            limits = env.max_advance_robot, env.max_advance_robot, env.max_rotation
            forward, leftward, yaw_rate = (np.clip(self.actions[0], -1, 1) * limits).tolist()
            self.plant.current_snapshot()
            self._load(self.plant.step((forward, leftward, yaw_rate), self.scenario.step))
            self._score(self.state, self.rules.settings, self.memory, result.outcomes)
            self._note_contact(result.outcomes[0])
        return super().advance(self.modes(OBSERVE), result)

    def _load(self, snapshot: SensorSnapshot) -> None:
        self.snapshot = snapshot
        self._loader.load(snapshot)

    def _note_contact(self, outcome: Any) -> None:
        """A simulated or real robot stops at what it hits, where SocNavGym's would overlap it."""
        contact = int(self.snapshot.robots["contact"][0, 0])
        if contact and (outcome["MAX_STEPS"] or not outcome["terminated"]):
            for name in ("MAX_STEPS", "DISCOMFORT_DSRNN", "distance_reward", "alive_reward"):
                outcome[name] = 0
            outcome["reward"], outcome["terminated"], outcome["COLLISION"] = -1, True, True
            outcome["COLLISION_HUMAN"] = bool(contact & TOUCHES_HUMAN)
            outcome["COLLISION_OBJECT"] = bool(contact & ~TOUCHES_HUMAN)


class SocNavGymRosEnv(SocNavGymEnv):
    """`SocNavGym-v1`, whose world is read from `humans` and `obstacles`. Its wrappers work."""

    metadata = {"render_modes": [], "render_fps": 1}
    sim: GraphWorlds

    def __init__(
        self,
        config: str | Path,
        *,
        scenario: str | Path | None = None,
        humans: int | None = None,
        robot: str | Path | None = None,
        randomise: bool | Literal["keep"] = False,
        render_mode: None = None,  # noqa: ARG002
        **graph: Any,
    ) -> None:
        super().__init__(GraphWorlds(config))
        world = ResetRequest(scenario or config, humans, robot, randomise)
        self.bridge = Bridge(world, needs=("humans", "obstacles"), **graph)
        self.sim.plant, self.period = self.bridge.plant, self.sim.scenario.step
        self._finished = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        with self.bridge:
            self.sim.start = seed, (options or {}).get("goal")
            observation, info = super().reset(seed=seed)
            self.bridge.reports.began(observation)
        return observation, info

    def step(self, action: ArrayLike) -> Transition:
        with self.bridge as plant:
            observation, reward, terminated, truncated, info = super().step(action)
            del info["success_weighted_by_time_length"]  # no reference robot races on a graph
            self.bridge.reports.stepped(observation, float(reward))
            if terminated or truncated:
                plant.finish()
                self.bridge.reports.ended(self.sim.snapshot.stamp, info["REACHED_GOAL"], truncated)
        return observation, reward, terminated, truncated, info

    def trial(self) -> NoReturn:
        raise UsageError("a step on a ROS graph cannot be undone, so there is no look-ahead")

    def close(self) -> None:
        self.bridge.close()
