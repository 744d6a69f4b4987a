"""Serving a node's callbacks and services between the steps of a world."""

from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from socnav_sim.errors import SocNavError

_LINGER = 5_000_000  # nanoseconds


def take_all(subscription: Any) -> None:
    """Hand the messages that have arrived to a subscription's callback, with no executor."""
    while taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
        subscription.callback(taken[0])


class Server:
    """Serves a run of calls past the executor, which takes longer than a step does.

    A service that expects another call at once sets `hurried`. Topics and parameters then wait
    until the calls stop, or until the node's loop clears it.
    """

    def __init__(self, node: Node) -> None:
        self.hurried = False
        self._node = node
        self._services: list[Any] = []
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def offer(self, kind: type, name: str, act: Callable[[Any, Any], None]) -> None:
        """Offer a service whose reply says `success`, or the `message` of a `SocNavError`."""

        def answer(request: Any, response: Any) -> Any:
            try:
                act(request, response)
                response.success = True
            except SocNavError as error:
                response.message = str(error)
            return response

        self._services.append(self._node.create_service(kind, name, answer))
        counts = 0, 0, 0, 0, len(self._services), 0
        self._waiting = rclpy_implementation.WaitSet(*counts, self._node.context.handle)

    def catch_up(self) -> None:
        """Read the topics now, for a call that goes by what they have said."""
        for subscription in list(self._node.subscriptions):
            take_all(subscription)

    def serve(self, seconds: float) -> None:
        """Handle the next thing to arrive within that time."""
        if self.hurried:
            self._answer_next_call()
        else:
            self._executor.spin_once(timeout_sec=max(seconds, 0.0))

    def close(self) -> None:
        self._executor.shutdown()

    def _answer_next_call(self) -> None:
        self.hurried = False
        self._waiting.clear_entities()
        for service in self._services:
            self._waiting.add_service(service.handle)
        self._waiting.wait(_LINGER)
        for service in self._services:
            request, header = service.handle.service_take_request(service.srv_type.Request)
            if header is not None:
                response = service.callback(request, service.srv_type.Response())
                service.send_response(response, header)
                return
