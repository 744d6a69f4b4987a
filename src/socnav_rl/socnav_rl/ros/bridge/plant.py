"""What the bridge controls: a simulator in lockstep, or anything that runs in real time."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from socnav_msgs.msg import RobotProfile
from socnav_msgs.srv import Reset

from socnav_rl.ros.bridge.sensors import TaskSensors
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_rl.ros.robot_io.percepts import SensorSnapshot
from socnav_sim.errors import UsageError
from socnav_sim.ros.messages.conversions import Velocity, nanoseconds_of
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


class Plant(Protocol):
    """Each call raises a `GraphError` if the graph does not answer in time."""

    profile: RobotProfile

    def reset(self, seed: int | None, goal: Any) -> SensorSnapshot:
        """Start an episode."""

    def news(self) -> SensorSnapshot | None:
        """Return how things stand, if time has gone on since the last step."""

    def step(self, command: Velocity, seconds: float) -> SensorSnapshot:
        """Follow a command for that long."""

    def stop(self) -> None:
        """Halt the robot."""

    def halted(self) -> bool:
        """Return whether the robot was stopped since the last command was sent."""

    def finish(self) -> None:
        """End an episode."""

    def close(self) -> None:
        """Leave the robot stopped, and the graph as it was found."""


@dataclass(frozen=True)
class ResetRequest:
    """The world that the user asks for. What is None stays as the simulator has it."""

    scenario: str | Path | None = None
    humans: int | None = None
    robot: str | Path | None = None
    randomise: bool | Literal["keep"] | None = None

    def request(self) -> Reset.Request:
        if self.randomise not in _RANDOMISE:
            raise UsageError(f"randomise: expected a boolean or 'keep', got {self.randomise!r}")
        request = Reset.Request(
            scenario=_findable("scenario", self.scenario),
            robot=_findable("robot", self.robot),
            randomise=_RANDOMISE[self.randomise],
        )
        if self.humans is not None:
            request.humans = check_integer("humans", self.humans, 0, MAX_PEOPLE)
        return request


def _findable(what: str, name: str | Path | None) -> str:
    """Return a name that holds in the simulator's working directory too."""
    if name is None:
        return ""
    if not isinstance(name, str | Path):
        raise UsageError(f"{what}: the simulator needs a name or a file, got {type(name).__name__}")
    return str(Path(name).absolute() if Path(name).is_file() else name)


class Resetter:
    """The simulator's `reset` service. Its replies are to `enclose` those topics."""

    def __init__(self, link: GraphClient, wish: ResetRequest, enclose: Sequence[str] = ()) -> None:
        self._link, self._wish = link, wish.request()
        self._wish.enclose = list(enclose)
        self.client = link.node.create_client(Reset, link.name("reset"))
        self._configured: set[bytes] = set()

    def configure(self) -> Reset.Response:
        """Ask for the world that was wished for. Later episodes keep it."""
        reply = accepted(self._link.call(self.client, self._wish, _COMPILING), self.client)
        self._configured = self._simulators()
        return reply

    def reset(self, seed: int | None) -> Reset.Response:
        """Start an episode. A simulator that has been restarted is first told the wish again."""
        request = Reset.Request(randomise=self._wish.randomise, enclose=self._wish.enclose)
        if seed is not None:
            request.seed = check_integer("seed", seed, 0, MAX_SEED)
        reply = self._link.call(self.client, request)
        if self._simulators() - self._configured:  # whoever has answered is in the graph by now
            self.configure()
            reply = self._link.call(self.client, request)
        return accepted(reply, self.client)

    def _simulators(self) -> set[bytes]:
        """Tell them apart by a publisher, since the graph does not say who offers a service."""
        offers = self._link.node.get_publishers_info_by_topic(self._link.name("profile"))
        return {bytes(offer.endpoint_gid) for offer in offers}


def accepted(reply: Any, client: Any) -> Any:
    if not reply.success:
        raise UsageError(f"{client.srv_name} refused: {reply.message}")
    return reply


def behind(link: GraphClient, sensors: TaskSensors, reply: Reset.Response) -> str | None:
    """Say which topic has yet to bring the episode that a reset began."""
    since = nanoseconds_of(reply.stamp)
    wanted = dict.fromkeys(("odom", "scan", "episode", "goal", "profile"), since)
    wanted["obstacles"] = nanoseconds_of(reply.obstacles_stamp)
    late = [topic for topic, stamp in wanted.items() if sensors.stamp_on(topic) < stamp]
    return nothing_on(link, late[0]) if late else None


def nothing_on(link: GraphClient, topic: str) -> str:
    return f"nothing new arrives on {link.name(topic)}"


def await_services(link: GraphClient, *clients: Any) -> None:
    def complaint() -> str | None:
        absent = [client.srv_name for client in clients if not client.service_is_ready()]
        if not absent:
            return None
        return (
            f"nobody offers the service {absent[0]}; start `socnav sim` in this domain and "
            "namespace, or turn lockstep off for another simulator, a robot, or one of several"
        )

    link.wait_until(complaint, time.sleep)
