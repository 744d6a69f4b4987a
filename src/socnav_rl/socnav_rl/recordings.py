"""Recorded episodes, as .npz and as SocNavGym's JSON, and their arrays for imitation learning."""

import io
import json
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from socnav_sim.compute.memory import check_memory
from socnav_sim.errors import ScenarioError, SocNavError
from socnav_sim.files.atomic import remove_partials, write_atomically
from socnav_sim.files.fields import check_version

FORMAT_VERSION = 1
FOLDER = "episode_recordings"

Observations = NDArray[np.float32] | dict[str, NDArray[np.float32]]

_FLAT = "observation"  # the key of an observation that is one vector
_PREFIX = "observations/"
# What NumPy, zipfile and json raise for a damaged file. A header may claim any size.
_DAMAGE = (
    *(ValueError, TypeError, LookupError, EOFError, RuntimeError, OverflowError, MemoryError),
    *(zipfile.BadZipFile, zlib.error),
)


class RecordingError(SocNavError):
    """A recording cannot be written or read."""


@dataclass
class Episode:
    """An episode being recorded. It has one more observation than actions: the initial one."""

    observations: list[Any]
    actions: list[Any] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    about: dict[str, Any] = field(default_factory=dict)  # anything that JSON can hold

    def add(self, action: Any, observation: Any, reward: float) -> None:
        """Add a step: the action, and what followed it. The action is copied."""
        self.actions.append(np.array(action))
        self.observations.append(observation)
        self.rewards.append(reward)


class Recorder:
    """Saves each episode in both formats, under a number above `start` and any in the folder."""

    def __init__(self, folder: str | Path = FOLDER, start: int = 0) -> None:
        self.folder, self._start = Path(folder), start
        self._lock = FileLock(self.folder / ".lock")
        self._half_saved: tuple[Episode, Path] | None = None  # its JSON is still to be written
        try:  # fail now, and not after the user has played an episode
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._lock, tempfile.TemporaryFile(buffering=0, dir=self.folder) as probe:
                remove_partials(self.folder)
                probe.write(b"room")
        except OSError as error:
            raise RecordingError(
                f"{self.folder}: cannot record there: {error.strerror}; "
                "fix that, or choose another folder"
            ) from None

    def save(self, episode: Episode) -> Path:
        """Write the .npz and the .json file atomically, and return the path of the .npz.

        After an error, saving the episode again writes what is missing, without a duplicate.
        """
        if not 0 < len(episode.actions) == len(episode.rewards) == len(episode.observations) - 1:
            raise RecordingError(
                f"{self.folder}: episode: expected at least one step, "
                "each with an action, an observation and a reward"
            )
        steps = [step if isinstance(step, dict) else {_FLAT: step} for step in episode.observations]
        as_npz, as_json, path = _as_npz(episode, steps), _as_json(episode, steps), None
        if self._half_saved is not None and self._half_saved[0] is episode:
            path = self._half_saved[1]
        try:
            with self._lock:
                target = path or self._next_path()
                write_atomically(target, as_npz)
                path, self._half_saved = target, (episode, target)
                write_atomically(path.with_suffix(".json"), as_json)
                self._half_saved = None
        except OSError as error:
            what = f"{path}: is saved, but not as JSON" if path else f"{self.folder}: cannot save"
            raise RecordingError(
                f"{what}: {error.strerror}", "make room or allow writing there, and save again"
            ) from None
        return path

    def _next_path(self) -> Path:
        taken = [int(path.stem) for path in _numbered(self.folder)]
        return self.folder / f"{max([self._start, *taken]) + 1:08}.npz"


def _numbered(folder: Path) -> list[Path]:
    return [p for p in folder.iterdir() if p.suffix in (".npz", ".json") and p.stem.isdecimal()]


def _stack(steps: list[dict[str, Any]]) -> dict[str, NDArray[np.float32]]:
    """Return a row for each step, filled with zeros where entities were out of view."""
    stacked = {}
    for key in dict.fromkeys(key for step in steps for key in step):
        if key in (_FLAT, "robot"):
            stacked[key] = np.array([step[key] for step in steps], np.float32)
            continue
        rows = [np.ravel(step.get(key, ())) for step in steps]
        stacked[key] = np.zeros((len(rows), max(map(len, rows))), np.float32)
        for target, row in zip(stacked[key], rows, strict=True):
            target[: len(row)] = row
    return stacked


def _as_npz(episode: Episode, steps: list[dict[str, Any]]) -> bytes:
    arrays: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "about": json.dumps(episode.about),
        "actions": np.array([np.ravel(action) for action in episode.actions], np.float32),
        "rewards": np.array(episode.rewards, np.float64),
        **{_PREFIX + key: rows for key, rows in _stack(steps).items()},
    }
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return content.getvalue()


def _as_json(episode: Episode, steps: list[dict[str, Any]]) -> bytes:
    """SocNavGym keeps each action with the observation after it, and so lacks the first."""
    document = {}
    for i, (action, reward) in enumerate(zip(episode.actions, episode.rewards, strict=True)):
        entry = steps[i + 1] | {"action": action, "reward": reward}
        document[str(i)] = {key: np.ravel(values).tolist() for key, values in entry.items()}
    return json.dumps(document).encode()


class Demonstrations(NamedTuple):
    """Recorded steps, one per row: `actions[t]` was taken in response to `observations[t]`."""

    observations: Observations  # (steps, features); for SocNavGym's task, a dictionary of such
    actions: NDArray[np.float32]  # (steps, action size)
    rewards: NDArray[np.float64]  # (steps,)
    next_observations: Observations
    dones: NDArray[np.bool_]  # (steps,): true on the last step of an episode
    episodes: NDArray[np.intp]  # (steps,): an index into `files`
    files: list[Path]


class _Loaded(NamedTuple):
    observations: dict[str, NDArray[np.float32]]  # one more row than the others
    actions: NDArray[np.float32]
    rewards: NDArray[np.float64]


def load_recordings(source: str | Path | Iterable[str | Path] = FOLDER) -> Demonstrations:
    """Return the steps of a folder of recordings, of one file, or of several of either.

    Where a folder has an episode in both formats, the .npz is read. The JSON lacks an episode's
    first observation, so its first action is left out. Keys whose length differs between episodes
    are filled with zeros, as SocNavGym pads them.
    """
    sources = [Path(source)] if isinstance(source, str | Path) else list(map(Path, source))
    files = [file for each in sources for file in _files_of(each)]
    if not files:
        raise RecordingError(f"{', '.join(map(str, sources)) or 'source'}: holds no recordings")
    episodes = list(map(_read, files))
    for file, episode in zip(files, episodes, strict=True):
        if _kind(episode) != _kind(episodes[0]):
            raise RecordingError(f"{file}: has other observations or actions than {files[0]}")
    lengths = [len(episode.actions) for episode in episodes]
    indices = np.repeat(np.arange(len(files)), lengths)
    return Demonstrations(
        observations=_join(episodes, slice(None, -1)),
        actions=np.concatenate([episode.actions for episode in episodes]),
        rewards=np.concatenate([episode.rewards for episode in episodes]),
        next_observations=_join(episodes, slice(1, None)),
        dones=np.diff(indices, append=-1) != 0,
        episodes=indices,
        files=files,
    )


def _files_of(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    paths = sorted([*source.glob("*.json"), *source.glob("*.npz")])
    return list({path.stem: path for path in paths}.values())


def _kind(episode: _Loaded) -> tuple[Any, ...]:
    flat = episode.observations.get(_FLAT)
    # The robot's row of SocNavGym's task is longer in the world's frame.
    fixed = episode.observations.get("robot", flat)
    return flat is None, None if fixed is None else fixed.shape[1], episode.actions.shape[1]


def _read(path: Path) -> _Loaded:
    try:
        episode = _read_json(path) if path.suffix == ".json" else _read_npz(path)
        steps = len(episode.actions)
        shapes = {(len(rows), rows.ndim) for rows in episode.observations.values()}
        if (shapes, episode.actions.ndim, episode.rewards.shape) != ({(steps + 1, 2)}, 2, (steps,)):
            raise ValueError("its observations, actions and rewards do not match")
    except OSError as error:
        raise RecordingError(f"{path}: cannot be read: {error.strerror}") from None
    except KeyError as error:
        raise RecordingError(f"{path}: is not a recording: it lacks {error}") from None
    except ScenarioError as error:
        raise RecordingError(str(error)) from None
    except _DAMAGE as error:
        raise RecordingError(f"{path}: is not a recording: {error!s:.200}") from None
    return episode


def _read_npz(path: Path) -> _Loaded:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        _check_memory_for(
            path, sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        )
        check_version(arrays["version"].tolist(), FORMAT_VERSION, path, RecordingError)
        names = [name for name in arrays if name.startswith(_PREFIX)]
        observations = {name.removeprefix(_PREFIX): arrays[name] for name in names}
        return _Loaded(observations, arrays["actions"], arrays["rewards"])


def _read_json(path: Path) -> _Loaded:
    _check_memory_for(path, 2 * path.stat().st_size)  # a number is larger in Python than as text
    document = json.loads(path.read_bytes())
    steps = [document[str(i)] for i in range(max(len(document), 1))]
    actions = np.array([step["action"] for step in steps], np.float32)
    rewards = np.array([step["reward"] for step in steps], np.float64).ravel()
    for step in steps:
        del step["action"], step["reward"]
    return _Loaded(_stack(steps), actions[1:], rewards[1:])


def _check_memory_for(path: Path, size: int) -> None:
    """The steps are kept three times: as read, as observations and as next observations."""
    check_memory(3 * size, f"{path}: its steps", "load fewer or shorter recordings")


def _join(episodes: list[_Loaded], rows: slice) -> Observations:
    joined, total = {}, sum(len(episode.actions) for episode in episodes)
    for key in dict.fromkeys(key for episode in episodes for key in episode.observations):
        width = max(e.observations[key].shape[1] for e in episodes if key in e.observations)
        joined[key], first = np.zeros((total, width), np.float32), 0
        for episode in episodes:
            if (values := episode.observations.get(key)) is not None:
                joined[key][first : first + len(values) - 1, : values.shape[1]] = values[rows]
            first += len(episode.actions)
    return joined.get(_FLAT, joined)
