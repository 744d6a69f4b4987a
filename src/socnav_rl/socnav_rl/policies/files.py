"""Reading a model of Stable-Baselines3, which runs code that its file holds."""

import zipfile
from pathlib import Path
from typing import Any

from socnav_sim.errors import UsageError, how_to_install
from socnav_sim.files.user_code import announce_code

_EXPECTED = "expected a model of Stable-Baselines3's PPO, A2C, SAC, TD3 or DQN, not a recurrent one"


def load_stable_baselines(path: Path) -> Any:
    """Return the model in a zip file of Stable-Baselines3, unless it needs a memory."""
    model = _load(path)
    if model.predict(model.observation_space.sample(), deterministic=True)[1] is not None:
        raise UsageError(
            f"{path}: it is a recurrent model, such as RecurrentPPO, and SocNav cannot keep its "
            "memory between steps; call it from a FILE.py:NAME of your own"
        )
    return model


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
