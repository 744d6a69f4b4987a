"""A model of Stable-Baselines3 or sb3-contrib as a policy. Loading one runs code in its file."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from socnav_rl.policies.base import Policy
from socnav_rl.tasks.base import Mask, Observations
from socnav_rl.tasks.card import shapes_of
from socnav_sim.errors import UsageError, how_to_install
from socnav_sim.files.user_code import announce_code, sha256_of

_EXPECTED = "expected a model of Stable-Baselines3's PPO, A2C, SAC, TD3 or DQN, or of RecurrentPPO"


class StableBaselinesPolicy(Policy):
    """It acts greedily. A recurrent model keeps a state for each agent, until `reset`."""

    _table: NDArray[np.float32] | None = None  # of the actions, if the model picks their indices

    def __init__(self, path: Path, source: str) -> None:
        self.source, self.sha256, self.model = source, sha256_of(path), _load(path)
        self._state, self._starts = None, np.ones(1, np.bool_)

    def prepare(self) -> None:
        task, model, table = self.task, self.model, self.task.discrete_actions
        trained, offered = _shape(model.observation_space), _shape(task.observation_space)
        if isinstance(trained, dict) and isinstance(offered, dict):  # it may not read every key
            offered = {key: shape for key, shape in offered.items() if key in trained}
        if table is not None and model.action_space == spaces.Discrete(len(table)):
            self._table = table
        actions = _shape(model.action_space), _shape(task.action_space)
        if trained != offered or (self._table is None and actions[0] != actions[1]):
            raise UsageError(
                f"{self.source}: it observes {trained} and acts with {actions[0]}, but this "
                f"scenario of {task.name} has {offered} and {actions[1]}"
            )
        self._state, self._starts = None, np.ones(task.rows, np.bool_)

    def reset(self, mask: Mask | None = None, seeds: NDArray[np.integer] | None = None) -> None:  # noqa: ARG002
        self._starts[self.rows_of(mask)] = True

    def act(self, observations: Observations, running: Mask) -> NDArray[Any]:  # noqa: ARG002
        if isinstance(space := self.model.observation_space, spaces.Dict):
            observations = {key: observations[key] for key in space}
        actions, self._state = self.model.predict(observations, self._state, self._starts, True)
        self._starts = np.zeros_like(self._starts)
        return actions if self._table is None else self._table[actions]


def _shape(space: Space[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return shapes_of(space)
    return space.shape or str(space)


def _load(path: Path) -> Any:
    try:
        import stable_baselines3 as sb3
        from stable_baselines3.common.save_util import load_from_zip_file
    except ImportError:
        raise UsageError(f"{path}: needs Stable-Baselines3; {how_to_install('train')}") from None
    if not zipfile.is_zipfile(path):
        raise UsageError(f"{path}: {_EXPECTED}")
    announce_code(path.absolute())
    try:
        data = load_from_zip_file(path, device="cpu")[0]
    except ImportError as error:
        raise UsageError(f"{path}: its code is not installed ({error}); {_EXPECTED}") from None
    if data and "policy_class" in data:
        # A file does not name its algorithm. Those that share a policy class act alike.
        algorithms: Any = sb3.PPO, sb3.SAC, sb3.TD3, sb3.DQN
        for algorithm in algorithms:
            if issubclass(data["policy_class"], algorithm.policy_aliases["MlpPolicy"]):
                return algorithm.load(path, device="cpu", custom_objects={"buffer_size": 1})
    raise UsageError(f"{path}: {_EXPECTED}")
