"""`Game`, the Python interface to Peekaboo."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.memory import check_memory
from socnav_sim.device_choice import device_of
from socnav_sim.engine.state import Array, RecordArray
from socnav_sim.errors import UsageError
from socnav_sim.files.documents import validate
from socnav_sim.peekaboo import drivers, saving, senses
from socnav_sim.peekaboo.arrays import allocate, allocate_scratch, build_arena, ray_angles
from socnav_sim.peekaboo.floorplan import FloorPlan, MapWarning
from socnav_sim.peekaboo.maps import MapSource, load_map
from socnav_sim.peekaboo.settings import Settings
from socnav_sim.peekaboo.state import BRANCHES, SOLVED
from socnav_sim.worlds import MAX_WORLDS, check_integer, seed_episodes


class Observations(NamedTuple):
    """The observations of all worlds at one moment. No later step changes these arrays."""

    observations: NDArray[np.float32]  # (worlds, agents, observation_size)
    masks: NDArray[np.bool_]  # (worlds, agents, 12): true where an action choice is allowed
    states: NDArray[np.float32]  # (worlds, state_size)


class GameStep(NamedTuple):
    """The result of one step. An agent's total reward is its own plus its team's."""

    sight: Observations
    own_rewards: NDArray[np.float32]  # (worlds, agents)
    team_rewards: NDArray[np.float32]  # (worlds, agents)
    endings: NDArray[np.uint8]  # (worlds,): PLAYING, SOLVED, TIME_UP or FELL

    @property
    def terminated(self) -> NDArray[np.bool_]:
        """Whether each world was solved, of shape (worlds,)."""
        return self.endings == SOLVED

    @property
    def truncated(self) -> NDArray[np.bool_]:
        """Whether each world ran out of time or lost an agent, of shape (worlds,)."""
        return self.endings > SOLVED


class Game:
    """A batch of Peekaboo worlds that step together.

    Args:
        map: A shipped map's name, a JSON file, its parsed content or a `Map`.
        worlds: How many independent worlds. World i is the world of `seed + i`.
        seed: Fixes every episode of every world, whatever the batch size or thread count.
        threads: The most threads to spread worlds over; by default, one for each core.
        device: Where to compute: "cpu", "cuda" or "cuda:N". On a GPU, what a step returns holds
            torch tensors.
        **settings: The fields of `Settings`.

    Attributes:
        sight: The latest `Observations`.
        episodes: EPISODE records of shape (worlds,).
        agents: AGENT records of shape (worlds, agents).
        goals: GOAL records of shape (worlds, goals).
        walls: WALL records of shape (worlds, walls), movable ones first.

    The records are live, read-only views whose fields `socnav_sim.peekaboo.state` lists.

    >>> game = Game("four_rooms", worlds=3)
    >>> game.step(np.zeros((3, 2, 4), int)).sight.observations.shape
    (3, 2, 99)
    """

    device: Device = CPU

    def __init__(
        self,
        map: MapSource = "four_rooms",  # noqa: A002
        worlds: int = 1,
        seed: int = 0,
        threads: int | None = None,
        device: str | Device = "cpu",
        **settings: Any,
    ) -> None:
        self.device = device_of(device)
        self.map = load_map(map)
        self.settings = validate(Settings, settings, "settings")
        self.threads = None if threads is None else check_integer("threads", threads, 1, 1024)
        plan = FloorPlan(self.map)
        for fault in plan.faults():
            warnings.warn(fault, MapWarning, stacklevel=2)
        self.arena = arena = self.device.keep(build_arena(plan, self.settings))
        self.bounds = (-plan.edge_x, -plan.edge_y, plan.edge_x, plan.edge_y)
        self.competitive = bool(arena.rules["competitive"][0])
        self.roles = tuple(agent.type for agent in self.map.agents)
        self.teams: tuple[int, ...] = tuple(arena.agents["team"].tolist())
        self.names = tuple(
            f"{role}_{self.roles[:i].count(role)}" for i, role in enumerate(self.roles)
        )
        self.ray_angles = ray_angles(self.settings)
        self.observation_size = self.settings.stacks * self.settings.frame_size
        self.state_size = (
            senses.AGENT_FLOATS * len(arena.agents)
            + senses.GOAL_FLOATS * len(arena.goals)
            + senses.WALL_FLOATS * int(arena.rules["movable_count"][0])
            + 1
        )
        floats = 4 * (len(self.roles) * (self.observation_size + 16) + self.state_size)
        world_bytes = 5 * floats + arena.agents.nbytes + arena.goals.nbytes + arena.walls.nbytes
        self.worlds = check_integer("worlds", worlds, 1, MAX_WORLDS)
        what = f"{self.map.name}: {self.worlds:,} worlds"
        check_memory(self.worlds * world_bytes, what, "use fewer worlds, rays or stacks")
        self.state = self.device.keep(allocate(arena, self.settings, self.worlds))
        self._attach()
        self.sight: Observations = self.reset(seed)

    def _attach(self) -> None:
        """Tie the views and the compiled drivers to `state`."""
        state, arena, device = self.state, self.arena, self.device
        self.episodes, self.agents, self.goals, self.walls = map(_read_only, state[:4])
        self._action_shape = (*state.agents.shape, len(BRANCHES))
        actions = device.zeros(self._action_shape, np.int64)
        selected = device.full(self.worlds, True, np.bool_)
        workers = device.workers(self.worlds, self.threads, weight=len(self.roles) // 2 + 1)
        scratches = [allocate_scratch(arena, self.settings) for _ in workers.ranges]
        buffers, results = self._buffers(self._new_sight(device.empty)), self._new_results()
        self._find_invalid = device.workers(self.worlds, 1, 1).bind(
            drivers.find_invalid, None, later=(actions, selected)
        )
        self._restart = workers.bind(drivers.restart, None, state, arena, later=(selected,))
        later = actions, *results, *buffers
        self._advance = workers.bind(
            drivers.advance, scratches, state, arena, selected, later=later
        )
        self._observe = workers.bind(
            drivers.observe, scratches, state, arena, later=(selected, *buffers)
        )

    def reset(self, seed: int | None = None, reset_mask: ArrayLike | None = None) -> Observations:
        """Start a new episode in every world, or in those of the boolean `reset_mask` (worlds,).

        With a seed, world i starts the first episode of `seed + i`; without, its next episode.
        """
        chosen = (
            np.ones(self.worlds, np.bool_) if reset_mask is None else self.device.fetch(reset_mask)
        )
        if chosen.shape != (self.worlds,) or chosen.dtype != np.bool_:
            raise UsageError(f"reset_mask: expected {self.worlds} booleans, got {reset_mask!r}")
        if seed is not None:
            seed_episodes(self.state.episodes, seed, chosen)
        if reset_mask is None:
            self.sight = self._new_sight(self.device.empty)
        else:
            self.sight = Observations._make(map(self.device.copy, self.sight))
        self.restart(self.device.take(chosen.copy()))
        return self.sight

    def restart(self, chosen: Array) -> None:
        """Like `reset`, for an unchecked mask (worlds,) on the device. It updates `sight`."""
        self._restart(chosen)
        self._observe(chosen, *self._buffers(self.sight))

    def step(self, actions: ArrayLike) -> GameStep:
        """Play one step of actions shaped (worlds, agents, 4): move, turn, jump and use.

        A world whose episode is over stands still until it is reset.
        """
        choices, results = self._checked(actions), self._new_results()
        self.sight = self._new_sight(self.device.empty)
        self._advance(choices, *results, *self._buffers(self.sight))
        return GameStep(self.sight, *results)

    def restart_ended(self, ended: Array) -> tuple[Observations, Array]:
        """Start the next episode in the worlds of a mask, in the arrays of the latest step.

        Returns what those worlds showed last (zeros elsewhere), and `episodes` as they stood then.
        """
        device = self.device
        episodes = device.copy(device.view(self.state.episodes))
        final, rows = self._new_sight(device.zeros), device.where(ended)
        for kept, part in zip(final, self.sight, strict=True):
            kept[rows] = part[rows]
        self.restart(ended)
        return final, episodes

    def save(self) -> bytes:
        """Return the state of all worlds, for `restore` on a game of the same map and settings."""
        arrays = self.state._asdict() | self.sight._asdict()
        return saving.to_bytes({name: self.device.fetch(array) for name, array in arrays.items()})

    def restore(self, saved: bytes) -> None:
        """Continue from what `save` returned, in this or an earlier release."""
        sight = self._new_sight(np.empty)
        saving.read_into(self.state._asdict() | sight._asdict(), saved)
        self.sight = Observations._make(map(self.device.take, sight))

    def ranges(self, world: int = 0) -> NDArray[np.float32]:
        """Return the latest ray lengths as (agents, rays), in metres; infinity for a miss."""
        settings = self.settings
        frames = self.device.fetch(self.sight.observations[world, :, -settings.frame_size :])
        rays = frames.reshape(len(frames), settings.ray_count, -1)
        return np.where(rays[..., -2], np.float32("inf"), rays[..., -1] * settings.ray_length)

    def scores(self, world: int = 0) -> dict[int, int]:
        """Return how many goals each team has completed."""
        takers = self.state.goals["team"][world].tolist()
        return {team: takers.count(team) for team in sorted(set(self.teams))}

    def _checked(self, actions: ArrayLike) -> NDArray[np.int64]:
        device, shape = self.device, self._action_shape
        given = device.take(actions)
        if given.shape != shape or (kind := device.kind(given)) not in "iubf":
            raise UsageError(
                f"actions: expected whole numbers of shape {shape}, "
                f"got {given.dtype} of shape {tuple(given.shape)}"
            )
        if kind == "f" and not ((given == given.round()) & (abs(given) < 9)).all():
            raise UsageError(
                "actions: expected small whole numbers, got fractions, NaN or the like"
            )
        choices, invalid = device.packed(given, np.int64), device.empty(self.worlds, np.bool_)
        self._find_invalid(choices, invalid)
        if device.any(invalid):
            wrong = device.fetch(choices)
            world, agent, _ = np.argwhere((wrong < 0) | (wrong >= BRANCHES))[0]
            raise UsageError(
                f"actions: expected choices from 0 and below {list(BRANCHES)}, "
                f"got {given[world, agent].tolist()} for {self.names[agent]} in world {world}"
            )
        return choices

    def _new_sight(self, make: Any) -> Observations:
        worlds, agents = self.state.agents.shape
        return Observations(
            make((worlds, agents, self.observation_size), np.float32),
            make((worlds, agents, senses.MASK_SIZE), np.bool_),
            make((worlds, self.state_size), np.float32),
        )

    def _buffers(self, sight: Observations) -> tuple[Array, Array, Array]:
        """Return observations in the form that `drivers.observe` writes to."""
        return sight.observations.ravel(), sight.masks.view(self.device.uint32), sight.states

    def _new_results(self) -> tuple[Array, Array, Array]:
        shape = self.state.agents.shape
        return (
            self.device.empty(shape, np.float32),
            self.device.empty(shape, np.float32),
            self.device.empty(shape[0], np.uint8),
        )

    def __getstate__(self) -> dict[str, Any]:
        views = ("episodes", "agents", "goals", "walls")
        return {
            key: value for key, value in vars(self).items() if key[0] != "_" and key not in views
        }

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._attach()


def _read_only(records: NDArray[np.void]) -> RecordArray:
    view = records.view(np.recarray)
    view.flags.writeable = False
    return view
