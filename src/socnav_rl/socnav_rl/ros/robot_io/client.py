"""A node for sequential code, such as an environment, which blocks until the graph answers."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, nullcontext
from typing import Any

from rclpy.client import Client
from rclpy.exceptions import InvalidNamespaceException

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_sim.errors import UsageError
from socnav_sim.ros.runtime.discovery import discovery_kept_local
from socnav_sim.ros.runtime.node import open_node
from socnav_sim.ros.runtime.rclpy_internals import WaitSet, send_request, take_response

WaitCheck = Callable[[], str | None]  # returns what is still missing, or None when nothing is

_POLL_PERIOD = 0.05  # seconds; Ctrl-C and changes of the graph are noticed this often

_processes: set[int] = set()  # that have opened a client; a forked child inherits the set


class GraphClient(LiveGraph):
    """A node with its own context, so that several can share a process with the user's nodes.

    Args:
        name: The node's name.
        namespace: The node's namespace, which applies to every relative name.
        network: Whether to discover nodes on other machines, as far as ROS's own settings allow.
        remap: Other names for topics and services.
        timeout: Seconds after which a wait raises a `GraphError`.
    """

    def __init__(
        self, name: str, namespace: str, network: bool, remap: Mapping[str, str], timeout: float
    ) -> None:
        if _processes - {os.getpid()}:
            raise UsageError(
                "this process was forked from one that has used ROS, which DDS does not survive; "
                "use SyncVectorEnv, or processes that are not forked from it"
            )
        _processes.add(os.getpid())
        self.timeout, self.network = timeout, network
        self._stack = ExitStack()
        self._responses: dict[Client, WaitSet] = {}
        options = {"namespace": namespace, "start_parameter_services": False}
        try:
            with nullcontext() if network else discovery_kept_local():
                node = self._stack.enter_context(open_node(name, [], {}, **options))
        except InvalidNamespaceException:
            raise UsageError(f"namespace: {namespace!r} is not a valid ROS name") from None
        super().__init__(node, remap)

    def wait_until(
        self,
        missing: WaitCheck,
        wait: Callable[[float], Any] | None = None,
        seconds: float | None = None,
    ) -> None:
        """Call `wait` until nothing is `missing`, or raise a `GraphError` after `seconds`.

        By default, waiting runs the callbacks of the messages that arrive.
        """
        seconds = self.timeout if seconds is None else seconds
        deadline = time.monotonic() + seconds
        while (reason := missing()) is not None:
            if time.monotonic() > deadline:
                raise GraphError(f"{reason} (waited {seconds:g} s)")
            (wait or self.listen)(_POLL_PERIOD)

    def listen(self, seconds: float) -> None:
        """Wait for messages for at most `seconds`, and run their callbacks."""
        self.wait_for_messages(seconds)
        self.take()

    def call(self, client: Client, request: Any, seconds: float | None = None) -> Any:
        """Call a service and return its response. Late responses to earlier calls are dropped."""
        if client not in self._responses:
            wait_set = WaitSet(self.node.context, client=client)
            self._responses[client] = self._stack.enter_context(closing(wait_set))
        number, response = send_request(client, request), None

        def wait(seconds: float) -> None:
            nonlocal response
            start = time.monotonic()
            self._responses[client].wait(seconds)
            taken = take_response(client)
            if taken is None and time.monotonic() - start >= seconds:
                require_service(client)
            if taken is not None and taken[0] == number:
                response = taken[1]

        def missing() -> str | None:
            if response is not None:
                return None
            return f"the service {client.srv_name} does not answer; the simulator stalled or died"

        self.wait_until(missing, wait, seconds)
        return response

    def close(self) -> None:
        self._stack.close()


def require_service(client: Client) -> None:
    """Raise a `GraphError` if a simulator's service has left the graph."""
    if not client.service_is_ready():
        raise GraphError(f"the service {client.srv_name} has gone; did the simulator exit?")
