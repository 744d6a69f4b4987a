"""`SocNavGym-v1`, one world at a time."""

from functools import cached_property
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Dict
from numpy.typing import ArrayLike, NDArray

from socnav_rl.envs.arguments import check_arguments
from socnav_rl.envs.rendering import RENDER_MODES
from socnav_rl.socnavgym import spaces
from socnav_rl.socnavgym.common import TaskEnv
from socnav_rl.socnavgym.compat.attributes import WorldAttributes
from socnav_rl.socnavgym.kernels.state import FLAGS, KINDS, MEASURES, RESTART, ROW, STEP, Result
from socnav_rl.socnavgym.worlds import ConfigSource, SocNavGymWorlds
from socnav_sim.errors import UsageError

Observation: TypeAlias = dict[str, NDArray[np.float32]]
Transition: TypeAlias = tuple[Observation, float, bool, bool, dict[str, Any]]

_INFO = (*FLAGS, *MEASURES)


class SocNavGymEnv(TaskEnv, WorldAttributes, gym.Env[Any, Any]):
    """A robot crosses a room among people, groups and furniture, as in SocNavGym 0.1.0.

    ## Spaces
    The action is (vx, vy, va), each from -1 to 1; vy must be 0 on a diff-drive robot. The
    observation has a flat vector for the `robot` and for each kind of entity, with 14 floats an
    entity, in the robot's frame. Unless it is padded, its space changes between episodes.

    ## Reward
    +1 at the goal and -1 at any other ending; until then, as the config's `reward_file` says.

    ## Start
    A new room is drawn and filled, as the config says.

    ## End
    Terminated at the goal, on a collision or off the map; truncated after `episode_length` steps.

    ## Arguments
    `config` is a YAML file, the name of a shipped one, or a dictionary with its content.
    `render_mode` is `human`, `rgb_array` or None.

    >>> import gymnasium as gym, socnav_rl
    >>> env = gym.make("SocNavGym-v1", config="exp1_no_sngnn")
    >>> observation, info = env.reset(seed=0)
    >>> {key: len(rows) for key, rows in observation.items()}
    {'robot': 9, 'humans': 14, 'plants': 14, 'walls': 560}
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 30}

    def __init__(
        self, config: ConfigSource, render_mode: str | None = None, **unknown: Any
    ) -> None:
        check_arguments(unknown, SocNavGymEnv.__init__)
        task = SocNavGymWorlds(config)
        self.action_space = spaces.action_space(task.config)
        self._padded = task.config.env.get_padded_observations
        self._stepping, self._restarting = task.modes(STEP), task.modes(RESTART)
        self.layout: tuple[Any, ...] = ()  # rows of each kind, and the room's size
        self._begin(task, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed, options=options)
        if seed is not None:
            self.task.seed(seed)
        self._finished = True  # and stays so, if the reset fails
        result = self.task.advance(self._restarting, self.task.new_result())
        if self._scorer is not None:
            self._scorer.score(self._restarting, result)
        self._fit_space(result)
        self._finished = False
        if self._viewer is not None:
            self._viewer.follow(began=True, ended=False)
        return self._observation(result), {}

    def step(self, action: ArrayLike) -> Transition:
        if self._finished:
            raise UsageError("the episode has ended; call reset() before step()")
        task = self.task
        task.load_actions(action, self._stepping, (3,))
        result = task.advance(self._stepping, task.new_result())
        self._finished = True  # and stays so, if a reward file fails
        verdicts = None if self._scorer is None else self._scorer.score(self._stepping, result)

        outcome = result.outcomes.item(0)
        info = dict(zip(_INFO, outcome, strict=False))
        reward, terminated, *_, together, at_laptops = outcome[len(_INFO) :]
        info["interactions"] = {
            "human-human": list(map(tuple, result.human_human[0, :together].tolist())),
            "human-laptop": list(map(tuple, result.human_laptop[0, :at_laptops].tolist())),
        }
        truncated = info["MAX_STEPS"]
        self._finished = terminated or truncated
        if verdicts:
            reward, info = verdicts[0].reward, info | verdicts[0].info
        if self._viewer is not None:
            self._viewer.follow(began=False, ended=self._finished)
        return self._observation(result), reward, terminated, truncated, info

    def render(self, mode: str | None = None, draw_human_gaze: bool = True) -> Any:  # noqa: ARG002
        """Return a picture in `rgb_array` mode; otherwise show one in a window.

        The arguments are SocNavGym's. Gazes are always drawn.
        """
        if (mode or self.render_mode) == "rgb_array":
            return self._view().picture()
        return self._view().show()

    @property
    def get_padded_observations(self) -> bool:
        """Whether observations are padded."""
        return self._padded

    def set_padded_observations(self, padded: bool) -> None:
        """Fill every kind but the walls, which are then left out, with zeros to its capacity."""
        self._padded = bool(padded)
        self._fit_space(self.task.observe())

    def _fit_space(self, result: Result) -> None:
        """Choose the keys and their lengths, which hold for the whole episode."""
        task, outcome = self.task, result.outcomes[0]
        if self._padded:
            rows = {kind: count for kind, count in task.capacity.items() if kind != "walls"}
            size = task.config.env.largest_map
        else:
            rows = {kind: int(outcome[kind]) for kind in KINDS if outcome[kind]}
            size = task.state.rules.rooms[["map_x", "map_y"]].item(0)
        if self.layout != (rows, size):
            self.layout = rows, size
            self._cuts = [(kind, Result._fields.index(kind), ROW * n) for kind, n in rows.items()]
            vars(self).pop("observation_space", None)

    @cached_property
    def observation_space(self) -> Dict:  # type: ignore[override]
        """Building it takes longer than many episodes, so it waits until somebody asks."""
        return spaces.observation_space(self.task.config, *self.layout)

    def _observation(self, result: Result) -> Observation:
        observation = {"robot": result.robot[0]}
        for kind, field, length in self._cuts:
            observation[kind] = result[field][0, :length]
        return observation
