"""Running a user's reward file."""

import ast
import copy
import hashlib
import math
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from socnav_rl.socnavgym.compat.entities import WorldView
from socnav_rl.socnavgym.compat.reward_api import COMPONENTS, EntityObs, RewardAPI
from socnav_rl.socnavgym.kernels.state import RESTART, STEP, BatchResult, RewardsByWorld
from socnav_rl.socnavgym.sngnn.weights import WeightsError
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.errors import ScenarioError, SocNavError
from socnav_sim.files.user_code import describe_failure, run_as_module

if TYPE_CHECKING:
    from socnav_rl.socnavgym.sngnn.comfort import ComfortModel

_NO_COMPONENTS = dict.fromkeys(COMPONENTS, 0.0)
_IMMUTABLE = (float, int, str, np.generic)


class RewardError(SocNavError, ValueError):
    """A reward file cannot be loaded, or fails when it runs."""


class FileReward:
    """The `CustomReward` of a reward file. It keeps an instance of `Reward` for each world."""

    def __init__(self, sim: SocNavGymWorlds) -> None:
        self._sim = sim
        self._path, self._source = read_reward(sim.config.env.reward_file, sim.scenario.source)
        self._reward_class = _load(self._path, self._source)
        _check_timeouts(self._path, self._source)
        self._rewards: dict[int, RewardAPI] = {}
        self._observed: dict[int, dict[int, EntityObs]] = {}
        self.comfort: ComfortModel | None = None

    def compute(self, modes: NDArray[np.uint8], result: BatchResult) -> RewardsByWorld:  # noqa: ARG002
        rewards = {}
        try:
            for world, mode in enumerate(modes.tolist()):
                if mode == STEP:
                    rewards[world] = self._step(world)
                elif mode == RESTART:
                    self._restart(world)
        except (RewardError, WeightsError):
            raise
        except Exception as error:
            raise RewardError(describe_failure(self._path, error)) from error
        return rewards

    def _comfort_model(self) -> "ComfortModel":
        """Return SNGNN, which is loaded only for a reward that asks for it."""
        if self.comfort is None:
            from socnav_rl.socnavgym.sngnn.comfort import ComfortModel

            self.comfort = ComfortModel(self._sim)
            for world in range(self._sim.worlds):
                self.comfort.restart(world)
        return self.comfort

    def _evaluate_comfort(self, world: int) -> float:
        return self._comfort_model().evaluate(world)

    def _restart(self, world: int) -> None:
        env = WorldView(self._sim, world)
        env.comfort = partial(self._evaluate_comfort, world)
        self._rewards[world] = reward = self._reward_class(env)
        if not hasattr(reward, "info"):
            raise RewardError(f"{self._path}: Reward.__init__ must call super().__init__(env)")
        self._observed[world] = _entities(self._sim, world)
        if reward.use_sngnn or self.comfort is not None:
            self._comfort_model().restart(world)

    def _step(self, world: int) -> tuple[float, dict[str, Any]]:
        reward, robot = self._rewards[world], self._sim.state.robots[world, 0]
        action = np.array([robot["forward"], robot["leftward"], robot["yaw_rate"]])
        before, self._observed[world] = self._observed[world], _entities(self._sim, world)
        value = reward.compute_reward(action, before, self._observed[world])
        if self.comfort is not None:
            self.comfort.store_poses(world)
        info = {
            key: item if isinstance(item, _IMMUTABLE) else copy.deepcopy(item)
            for key, item in reward.info.items()
        }
        return self._checked_reward(value), _NO_COMPONENTS | info

    def _checked_reward(self, value: Any) -> float:
        number = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
        if isinstance(number, np.ndarray) or not hasattr(number, "__float__") or math.isnan(number):
            raise RewardError(f"{self._path}: compute_reward: expected a number, got {value!r}")
        return float(number)

    def __reduce__(self) -> tuple[Any, ...]:
        # The file's module must exist again before any instance of its classes is unpickled.
        return _unpickle, (self._path, self._source), vars(self)


def _unpickle(path: Path, source: bytes) -> FileReward:
    _load(path, source)
    return FileReward.__new__(FileReward)


def _entities(sim: SocNavGymWorlds, world: int) -> dict[int, EntityObs]:
    """Return every person and thing in the robot's frame, by id."""
    state, rules = sim.state, sim.state.rules
    robot, room = state.robots[world, 0], rules.rooms[world]
    origin_x, origin_y, facing = float(robot["x"]), float(robot["y"]), float(robot["yaw"])
    cos, sin = math.cos(facing), math.sin(facing)
    humans, things = state.humans[world, : room["people"]], rules.things[world, : room["things"]]
    entities = {}
    for ids, bodies in ((rules.people["id"][world], humans), (things["id"], things)):
        columns = ids.tolist(), bodies["x"].tolist(), bodies["y"].tolist(), bodies["yaw"].tolist()
        for key, x, y, yaw in zip(*columns, strict=False):
            dx, dy, theta = x - origin_x, y - origin_y, math.remainder(yaw - facing, math.tau)
            ahead, left = cos * dx + sin * dy, cos * dy - sin * dx
            entities[key] = EntityObs(key, ahead, left, theta, math.sin(theta), math.cos(theta))
    return entities


def read_reward(name: str, config: str) -> tuple[Path, bytes]:
    """Return a reward file's path and content, from the working directory or beside the config."""
    file = os.path.expanduser(name if name.endswith(".py") else f"{name}.py")  # noqa: PTH111
    places = dict.fromkeys([Path(file).absolute(), (Path(config).parent / file).absolute()])
    for path in places:
        try:
            return path, path.read_bytes()
        except FileNotFoundError:
            continue
        except OSError as error:
            raise RewardError(f"{path}: cannot be read: {error.strerror}") from None
    raise ScenarioError(
        f"{config}: env.reward_file: expected dsrnn, sngnn or a Python file, "
        f"and there is no {' or '.join(map(str, places))}"
    )


def _check_timeouts(path: Path, source: bytes) -> None:
    """Refuse `ticks > EPISODE_LENGTH`, which relies on SocNavGym's one extra step."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare(
                ast.Attribute(attr="ticks"), [ast.Gt()], [ast.Attribute(attr="EPISODE_LENGTH")]
            ):
                raise RewardError(
                    f"{path}: line {node.lineno}: `ticks > EPISODE_LENGTH` is never true, since "
                    "an episode ends at that step; use `>=`, or `self.check_timeout()`"
                )


def _load(path: Path, source: bytes) -> type[RewardAPI]:
    name = f"_socnav_reward_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        try:
            run_as_module(name, path, source)
        except Exception as error:
            raise RewardError(describe_failure(path, error)) from error
    reward = getattr(sys.modules[name], "Reward", None)
    if not (isinstance(reward, type) and issubclass(reward, RewardAPI)):
        raise RewardError(f"{path}: expected it to define `class Reward(RewardAPI)`")
    return reward
