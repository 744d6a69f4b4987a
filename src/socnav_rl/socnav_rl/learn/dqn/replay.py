"""The replay buffer as part of a checkpoint."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer

_ARRAYS = "observations", "actions", "rewards", "dones", "timeouts"


def replay_state(replay: ReplayBuffer) -> dict[str, Any]:
    """Return its content. A next observation is kept only where the next row does not hold it."""
    rows = replay.size()
    arrays = {name: getattr(replay, name)[:rows] for name in _ARRAYS}
    # A resumed run starts new episodes, so no n-step return may run on from the newest step.
    arrays["timeouts"] = arrays["timeouts"].copy()
    if rows:
        arrays["timeouts"][replay.pos - 1, replay.dones[replay.pos - 1] == 0] = 1
    arrays["ends"] = replay.next_observations[:rows][_ends(arrays)]
    return {"position": replay.pos} | {name: torch.from_numpy(a) for name, a in arrays.items()}


def restore_replay(replay: ReplayBuffer, state: dict[str, Any]) -> None:
    """Fill an empty buffer from `replay_state`. A smaller one takes the newest steps."""
    arrays = {name: state[name].numpy() for name in _ARRAYS}
    rows, ends = len(arrays["dones"]), _ends(arrays)
    kept = np.roll(np.arange(rows), -state["position"])[-replay.buffer_size :]
    for name, values in arrays.items():
        getattr(replay, name)[: len(kept)] = values[kept]
    following = np.roll(arrays["observations"], -1, axis=0)
    following[ends] = state["ends"].numpy()
    replay.next_observations[: len(kept)] = following[kept]
    replay.pos, replay.full = len(kept) % replay.buffer_size, len(kept) == replay.buffer_size


def _ends(arrays: dict[str, Any]) -> Any:
    return np.logical_or(arrays["dones"], arrays["timeouts"])
