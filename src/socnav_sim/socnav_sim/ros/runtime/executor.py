"""Serving a node's callbacks and services between the steps of a world."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from socnav_sim.errors import SocNavError
from socnav_sim.ros.runtime.pacing import Throttle

_EVENTS_PERIOD = 1.0  # seconds


def arrivals(subscription: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Take the messages that have arrived, with no executor; each with what DDS knows of it."""
    for _ in range(subscription.qos_profile.depth):  # or a flood would never end
        if not (taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)):
            return
        yield taken


def take_all(subscription: Any) -> None:
    """Hand the messages that have arrived to a subscription's callback."""
    for message, _ in arrivals(subscription):
        subscription.callback(message)


def answer(service: Any, request: Any, header: Any) -> None:
    """Reply to a request that has been taken, with no executor."""
    response = service.srv_type.Response()
    try:
        response = service.callback(request, response)
    except ValueError:  # as rclpy raises for a parameter of no known type; nothing has been set
        if service.srv_type not in (SetParameters, SetParametersAtomically):
            raise
    service.send_response(response, header)


class Server:
    """Serves a node's topics and services itself, since one turn of an executor outlasts a step."""

    def __init__(self, node: Node) -> None:
        self._node, self._events = node, Throttle(_EVENTS_PERIOD)
        self._counts: tuple[int, ...] = ()

    def offer(self, kind: type, name: str, act: Callable[[Any, Any], None]) -> None:
        """Offer a service whose reply says `success`, or the `message` of a `SocNavError`."""

        def respond(request: Any, response: Any) -> Any:
            try:
                act(request, response)
                response.success = True
            except SocNavError as error:
                response.message = str(error)
            return response

        self._node.create_service(kind, name, respond)

    def serve(self, seconds: float) -> None:
        """Handle what arrives within that time: messages first, as a call may go by them."""
        if self._events.take(time.monotonic()):
            self._handle_events()
        subscriptions, services = list(self._node.subscriptions), list(self._node.services)
        waiting = self._wait(subscriptions, services, seconds)
        for subscription in _ready(waiting, "subscription", subscriptions):
            take_all(subscription)
        for service in _ready(waiting, "service", services):
            request, header = service.handle.service_take_request(service.srv_type.Request)
            if header is not None:
                answer(service, request, header)

    def _handle_events(self) -> None:
        """Let rclpy warn of peers whose QoS does not match."""
        ends: list[Any] = [*self._node.publishers, *self._node.subscriptions]
        events = [event for end in ends for event in end.event_handlers]
        if not events:  # as on middleware that has none
            return
        waiting = rclpy_implementation.WaitSet(
            0, 0, 0, 0, 0, len(events), self._node.context.handle
        )
        for event in events:
            event.add_to_wait_set(waiting)
        waiting.wait(0)
        for event in events:
            if event.is_ready(waiting):
                event.callback(event.take_data())

    def _wait(self, subscriptions: list[Any], services: list[Any], seconds: float) -> Any:
        if (counts := (len(subscriptions), 0, 0, 0, len(services), 0)) != self._counts:
            self._counts = counts
            self._waiting = rclpy_implementation.WaitSet(*counts, self._node.context.handle)
        self._waiting.clear_entities()
        for subscription in subscriptions:
            self._waiting.add_subscription(subscription.handle)
        for service in services:
            self._waiting.add_service(service.handle)
        self._waiting.wait(int(max(seconds, 0) * 1e9))
        return self._waiting


def _ready(waiting: Any, kind: str, entities: list[Any]) -> list[Any]:
    pointers = waiting.get_ready_entities(kind)
    return [each for each in entities if each.handle.pointer in pointers] if pointers else []
