"""The main loop of a node that simulates a world: the simulator, and the Peekaboo bridge."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import Field, StrictBool, StrictInt
from rclpy.node import Node

from socnav_sim.errors import SocNavError
from socnav_sim.files.fields import number
from socnav_sim.ros.runtime.node import NodeProcess
from socnav_sim.ros.runtime.overrides import NodeParameters
from socnav_sim.ros.runtime.pacing import Pacer, Throttle, period_at
from socnav_sim.worlds import MAX_SEED

# Seconds on the wall clock.
_GRAPH_PERIOD = 0.05
_WINDOW_PERIOD = 1 / 30
_SLOWEST_DISCOVERY = 4.0


class WorldParameters(NodeParameters):
    """The parameters of every node that simulates a world."""

    seed: StrictInt = Field(0, ge=0, le=MAX_SEED)
    lockstep: StrictBool = False
    real_time_factor: Annotated[float, number("a multiple of real time", 0, 1000)] = 1.0
    command_timeout: Annotated[float, number("seconds", 0, 3600)] = 0.0


class WorldSession(ABC):
    """What the loop needs of a simulated world. `now` is `time.monotonic()`."""

    settings: WorldParameters
    update_seconds: float  # simulated seconds by which an update advances the world
    paused = False

    @property
    def running(self) -> bool:
        return not (self.paused or self.settings.lockstep)

    @property
    def mode(self) -> str:
        return "lockstep" if self.settings.lockstep else "paused" if self.paused else "running"

    @abstractmethod
    def update(self, due: bool) -> None:
        """Advance if it is time to (`due`), or if lockstep has all its actions."""

    @abstractmethod
    def follow_graph(self, now: float) -> None:
        """React to the publishers and subscribers that have appeared or gone."""

    @abstractmethod
    def draw(self, now: float) -> None:
        """Publish the markers, if they are due."""


class WorldLoop:
    """Advances a world at its pace, and serves its node between the steps.

    Create it as soon as the node has started, because it counts discovery time from then.
    """

    def __init__(self, process: NodeProcess) -> None:
        self._process, self._started_at = process, time.monotonic()
        self._claimed: list[str] = []

    def claim_topics(self, topics: Sequence[str], discovery_time: float = 0.0) -> None:
        """Refuse to run beside another publisher of these topics. Call it before advertising them.

        It first waits until the node has been running for `discovery_time` seconds. `run` checks
        again for as long as an older publisher may still be undiscovered.
        """
        self._claimed = [self._process.node.resolve_topic_name(topic) for topic in topics]
        time.sleep(max(self._started_at + discovery_time - time.monotonic(), 0))
        self._check_claim(own_publishers=0)

    def run(self, session: WorldSession, update_window: Callable[[], bool] | None) -> None:
        """Run until shutdown, or until `update_window` returns False for a closed window."""
        pacer, graph, frame = Pacer(), Throttle(_GRAPH_PERIOD), Throttle(_WINDOW_PERIOD)
        while self._process.ok():
            now, running = time.monotonic(), session.running
            period = period_at(session.settings.real_time_factor, session.update_seconds)
            session.update(running and pacer.take(now, period))
            if graph.take(now):
                if now < self._started_at + _SLOWEST_DISCOVERY:
                    self._check_claim(own_publishers=1)
                session.follow_graph(now)
            session.draw(now)

            wake_at = min(graph.due, pacer.due(period)) if running else graph.due
            if update_window is not None:
                if frame.take(now) and not update_window():
                    break
                wake_at = min(wake_at, frame.due)
            self._process.executor.spin_once(wake_at - time.monotonic())

    def _check_claim(self, own_publishers: int) -> None:
        for topic in self._claimed:
            if self._process.node.count_publishers(topic) > own_publishers:
                raise SocNavError(
                    f"another node already publishes {topic}, and may be a real robot or a "
                    "simulator; stop it, or give this node a namespace or another ROS_DOMAIN_ID"
                )


def offer_service(node: Node, kind: type, name: str, handler: Callable[[Any, Any], None]) -> None:
    """Create a service whose response has `success`, or the `message` of a `SocNavError`."""

    def respond(request: Any, response: Any) -> Any:
        try:
            handler(request, response)
            response.success = True
        except SocNavError as error:
            response.message = str(error)
        return response

    node.create_service(kind, name, respond)
