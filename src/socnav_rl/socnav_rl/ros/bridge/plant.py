"""What the bridge controls: a simulator in lockstep, or anything that runs in real time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from socnav_msgs.msg import RobotProfile
from socnav_msgs.srv import Reset

from socnav_rl.ros.robot_io.client import GraphClient
from socnav_rl.ros.robot_io.percepts import SensorSnapshot
from socnav_sim.errors import UsageError
from socnav_sim.ros.messages.conversions import Velocity
from socnav_sim.scenario.quantities import MAX_PEOPLE
from socnav_sim.worlds import MAX_SEED, check_integer

ResetHook = Callable[[int | None], Any]

_COMPILING = 600.0  # seconds that a simulator which has just answered may need for a new world
_RANDOMISE = {
    "keep": Reset.Request.RANDOMISE_AS_BEFORE,
    True: Reset.Request.RANDOMISE_ON,
    False: Reset.Request.RANDOMISE_OFF,
    None: Reset.Request.RANDOMISE_BY_DEFAULT,
}


class Plant(ABC):
    """The system that the bridge controls. A `GraphError` means that it did not answer in time.

    The methods that are not abstract suit a plant whose time stands still between steps.
    """

    profile: RobotProfile

    @abstractmethod
    def reset(self, seed: int | None, goal: Any) -> SensorSnapshot:
        """Start an episode."""

    @abstractmethod
    def step(self, command: Velocity, seconds: float) -> SensorSnapshot:
        """Apply a command for `seconds`, and return the state after it."""

    @abstractmethod
    def close(self) -> None:
        """Leave the robot stopped, and the graph as it was found."""

    def current_snapshot(self) -> SensorSnapshot | None:
        """Return the present state, if it can have changed since the last step."""
        return None

    def stop(self) -> None:  # noqa: B027
        """Halt the robot."""

    def halted(self) -> bool:
        """Return whether the robot was stopped since the last command was sent."""
        return False

    def finish(self) -> None:  # noqa: B027
        """End an episode."""


@dataclass(frozen=True)
class ResetRequest:
    """The world that the user asks for. A field of None keeps the simulator's value."""

    scenario: str | Path | None = None
    humans: int | None = None
    robot: str | Path | None = None
    randomise: bool | Literal["keep"] | None = None

    def request(self, **options: Any) -> Reset.Request:
        if self.randomise not in _RANDOMISE:
            raise UsageError(f"randomise: expected a boolean or 'keep', got {self.randomise!r}")
        request = Reset.Request(
            scenario=_portable("scenario", self.scenario),
            robot=_portable("robot", self.robot),
            randomise=_RANDOMISE[self.randomise],
            **options,
        )
        if self.humans is not None:
            request.humans = check_integer("humans", self.humans, 0, MAX_PEOPLE)
        return request


def _portable(what: str, name: str | Path | None) -> str:
    """Return the name, or a file's absolute path, as the simulator may run in another folder."""
    if name is None:
        return ""
    if not isinstance(name, str | Path):
        raise UsageError(f"{what}: the simulator needs a name or a file, got {type(name).__name__}")
    return str(Path(name).absolute() if Path(name).is_file() else name)


class Resetter:
    """Calls the simulator's `reset` service. `options` are further fields of every request."""

    def __init__(self, graph: GraphClient, world: ResetRequest, **options: Any) -> None:
        self._graph, self._world, self._options = graph, world.request(**options), options
        self.client = graph.node.create_client(Reset, graph.name("reset"))
        self.found_running = False  # whether any of the calls found the simulator running
        self._configured: set[bytes] = set()

    def configure(self) -> Reset.Response:
        """Ask the simulator for the requested world, which later episodes keep."""
        reply = require_success(self._call(self._world, _COMPILING), self.client)
        self._configured = self._simulators()
        return reply

    def reset(self, seed: int | None) -> Reset.Response:
        """Start an episode. A simulator that has been restarted is first configured again."""
        request = Reset.Request(randomise=self._world.randomise, **self._options)
        if seed is not None:
            request.seed = check_integer("seed", seed, 0, MAX_SEED)
        reply = self._call(request)
        if self._simulators() - self._configured:  # the one that answered is discovered by now
            self.configure()
            reply = self._call(request)
        return require_success(reply, self.client)

    def _call(self, request: Reset.Request, seconds: float | None = None) -> Reset.Response:
        reply = self._graph.call(self.client, request, seconds)
        self.found_running |= reply.was_running
        return reply

    def _simulators(self) -> set[bytes]:
        """Identify simulators by a publisher, as the graph does not say who offers a service."""
        return set(self._graph.publishers("profile"))


def require_success(reply: Any, client: Any) -> Any:
    if not reply.success:
        raise UsageError(f"{client.srv_name} refused: {reply.message}")
    return reply
