"""`SocNavGym-v1` for Gymnasium, with the methods and attributes of SocNavGym's own class."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium.spaces import Dict
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from socnav_rl.envs.base import check_arguments
from socnav_rl.envs.single import TaskEnv
from socnav_rl.envs.vector import Info, TaskVectorEnv, check_num_envs, finals
from socnav_rl.socnavgym import spaces
from socnav_rl.socnavgym.compat.entities import WorldAttributes, WorldView
from socnav_rl.socnavgym.kernels.state import (
    KEYS,
    KINDS,
    OBSERVE_IN_WORLD,
    RESTART,
    ROBOT_ROW_IN_WORLD,
    ROW,
    SKIP,
    BatchResult,
)
from socnav_rl.socnavgym.task import SocNavGymStep, SocNavGymTask
from socnav_rl.socnavgym.worlds import ConfigSource, SocNavGymWorlds
from socnav_rl.tasks.base import Mask
from socnav_sim.compute.devices import Device
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.worlds import check_integer

Observation: TypeAlias = dict[str, NDArray[np.float32]]

_NUMERIC = (int, float, np.number, np.bool_, np.ndarray)


class _Lookahead:
    """SocNavGym's look-ahead, for a single or a vector environment."""

    task: SocNavGymTask

    def one_step_lookahead(self, action: Any) -> Any:
        """Return what `step(action)` would, without changing this environment."""
        with self.trial():
            return self.step(action)  # type: ignore[attr-defined]

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo, at the end of a `with` block, the steps taken in it. They are not drawn."""
        task, sim = self.task, self.task.sim
        attributes = [(each, dict(vars(each))) for each in (self, task)]
        # Restore these arrays in place: binding compiled code to copies costs as much as ten steps.
        comfort = None if task.custom_reward is None else task.custom_reward.comfort
        arrays = sim.state, sim.memory, () if comfort is None else comfort.history
        saved = [(array, array.copy()) for array in _as_bytes(arrays)]
        task.custom_reward = copy.deepcopy(task.custom_reward, {id(sim): sim, id(comfort): comfort})
        self._viewer: Any = None
        try:
            yield
        finally:
            for array, content in saved:
                array[...] = content
            for each, before in attributes:
                vars(each).clear()
                vars(each).update(before)


class SocNavGymEnv(_Lookahead, WorldAttributes, TaskEnv):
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

    def __init__(
        self,
        config: ConfigSource | SocNavGymWorlds,
        render_mode: str | None = None,
        **unknown: Any,
    ) -> None:
        check_arguments(unknown, SocNavGymEnv.__init__)
        task = SocNavGymTask(scenario=config)
        self.sim, self._padded = task.sim, task.config.env.get_padded_observations
        self.layout: tuple[Any, ...] = ()  # the rows of each kind, and the room's size
        super().__init__(task, render_mode)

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
        """Choose whether each kind is padded with zeros to its capacity. Padding drops `walls`."""
        self._padded = bool(padded)
        self._fit_space(self.sim.observe())

    def _make_spaces(self) -> None:
        self.action_space = self.task.action_space

    def _restart(self) -> None:
        super()._restart()
        self._fit_space(self.task.result)

    def _fit_space(self, result: BatchResult) -> None:
        """Choose the keys and their lengths, which hold for the whole episode."""
        sim, outcome = self.sim, result.outcomes[0]
        if self._padded:
            rows = {kind: count for kind, count in sim.capacity.items() if kind != "walls"}
            size = sim.config.env.largest_map
        else:
            rows = {kind: int(outcome[kind]) for kind in KINDS if outcome[kind]}
            size = sim.state.rules.rooms[["map_x", "map_y"]].item(0)
        if self.layout != (rows, size):
            self.layout = rows, size
            self._lengths = [(kind, ROW * count) for kind, count in rows.items()]
            vars(self).pop("observation_space", None)

    @cached_property
    def observation_space(self) -> Dict:  # type: ignore[override]
        """Building it takes longer than many episodes, so that is done on first use."""
        return spaces.observation_space(self.sim.config, *self.layout)

    def _observation(self, observations: Any) -> Observation:
        observation = {"robot": observations["robot"][0]}
        for kind, length in self._lengths:
            observation[kind] = observations[kind][0, :length]
        return observation


class FinishedEpisodes(NamedTuple):
    """The episodes that the last step ended and reset, for wrappers that change `final_obs`."""

    worlds: NDArray[np.intp]
    episodes: Array  # their EPISODE records
    in_world: BatchResult | None  # their last observations in the world's frame, if those are kept


class SocNavGymVectorEnv(_Lookahead, TaskVectorEnv):
    """Many worlds of `SocNavGymEnv` in one call, spread over `threads` (by default, every core).

    Every key, walls included, is filled with zeros to its capacity. With `reset(seed=s)`, world
    i is the single environment with seed `s + i`. `info["interactions"]` holds arrays of index
    pairs, filled with -1. With `device="cuda"`, all arrays are torch tensors on the GPU.

    >>> import gymnasium as gym, socnav_rl
    >>> envs = gym.make_vec("SocNavGym-v1", num_envs=64, config="exp2_no_sngnn")
    >>> envs.reset(seed=0)[0]["humans"].shape
    (64, 98)
    """

    finished_episodes: FinishedEpisodes
    keep_final_in_world = False

    def __init__(
        self,
        num_envs: int,
        config: ConfigSource,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        device: str | Device = "cpu",
        **unknown: Any,
    ) -> None:
        check_arguments(unknown, SocNavGymVectorEnv.__init__)
        task = SocNavGymTask(check_num_envs(num_envs), threads, device, scenario=config)
        self.sim, self.layout = task.sim, (task.sim.capacity, task.config.env.largest_map)
        super().__init__(num_envs, task, render_mode, autoreset_mode)

    def world(self, index: int) -> WorldView:
        """Return a view of one world, with a single environment's attributes, such as `robot`."""
        return WorldView(self.sim, check_integer("index", index, 0, self.num_envs - 1))

    def set_padded_observations(self, padded: bool) -> None:
        """Accept only True: a batch is always padded."""
        if not padded:
            raise UsageError("a vector environment's observations are always padded")

    def _observations(self, observations: Any) -> Any:
        return observations  # the task allocates new arrays for each step and reset

    def _step_info(self, step: Any, mask: Mask) -> Info:
        added = {world: info for world, (_, info) in step.from_file.items() if mask[world]}
        info = super()._step_info(step, mask)
        return _merge_info(info, added, self.num_envs) if added else info

    def _restart_within_step(self, step: Any, finished: Mask) -> tuple[Observation, Info]:
        """Write the new episodes into the step's own arrays, so that no world is observed twice."""
        result, worlds = step.result, np.flatnonzero(finished)
        kept = {name: getattr(result, name).copy() for name in BatchResult._fields[len(KEYS) :]}
        last = SocNavGymStep(result._replace(**kept), step.from_file)
        ending = finals(last.observations, self._step_info(last, finished), finished)
        in_world = self._observe_in_world(finished) if self.keep_final_in_world else None
        self.finished_episodes = FinishedEpisodes(worlds, self.sim.state.episodes[worlds], in_world)
        result.outcomes[worlds] = 0
        self.task.advance(self.device.modes(finished, RESTART, SKIP), result)
        return step.observations, self._step_info(step, ~finished) | ending

    def _observe_in_world(self, chosen: Mask) -> BatchResult:
        modes = self.device.modes(chosen, OBSERVE_IN_WORLD, SKIP)
        result = self.sim.advance(modes, self.sim.new_result(ROBOT_ROW_IN_WORLD))
        return BatchResult._make(array[chosen] for array in result)


def _as_bytes(arrays: Any) -> Iterator[Array]:
    """Yield each array of nested tuples as bytes, which copy many times faster than records."""
    for item in arrays:
        if isinstance(item, tuple):
            yield from _as_bytes(item)
        elif item.size:
            yield item.view(np.uint8)


def _merge_info(info: dict[str, Any], added: Mapping[int, Any], count: int) -> dict[str, Any]:
    """Return a batch's `info`, with the dictionaries in `added`, by world, merged over it.

    Gymnasium's own merge casts every world's value to the type and shape of the first.
    """
    info = dict(info)
    for key in dict.fromkeys(key for values in added.values() for key in values):
        given = {world: values[key] for world, values in added.items() if key in values}
        before, mask = info.get(key), np.array(info.get(f"_{key}", np.zeros(count, np.bool_)))
        if all(isinstance(value, dict) for value in given.values()):
            info[key] = _merge_info(before if isinstance(before, dict) else {}, given, count)
        else:
            kept = np.flatnonzero(mask).tolist() if isinstance(before, np.ndarray) else []
            others = {world: info[key][world] for world in kept if world not in given}
            info[key] = _stack_values(others | given, count)
        mask[list(given)] = True
        info[f"_{key}"] = mask
    return info


def _stack_values(values: dict[int, Any], count: int) -> Array:
    """Return an array of each world's value: of objects, unless all are numeric and alike."""
    numeric = all(isinstance(value, _NUMERIC) for value in values.values())
    if numeric and len({getattr(value, "shape", ()) for value in values.values()}) == 1:
        rows = np.array(list(values.values()))
        column = np.zeros((count, *rows.shape[1:]), rows.dtype)
        column[list(values)] = rows
        return column
    column = np.full(count, None, object)
    for world, value in values.items():
        column[world] = value
    return column
