"""The executor of every SocNav node."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.executors import Executor, TimeoutException
from rclpy.node import Node
from rclpy.service import Service
from rclpy.subscription import Subscription

from socnav_sim.ros.runtime.rclpy_internals import (
    MessageInfo,
    WaitSet,
    queued_messages,
    queued_messages_with_gid,
    take_request,
)

# Seconds between the turns of rclpy's own scheduler.
_POLL_PERIOD = 0.01  # if the node has a guard condition, an action server or a client
_QOS_EVENTS_PERIOD = 1.0  # if it has only QoS events to report


class NodeExecutor(Executor):
    """A single-threaded executor for one node, which takes its messages in a fixed order.

    It serves subscriptions and services itself, for three reasons. rclpy's executor takes one
    message of a topic at a time, so the guard could decide on a backlog. Before Kilted it does not
    say who published a message, which emergency stops need. And on a node with 12 subscriptions it
    needs 170 µs of CPU time to deliver one message, against 11 µs here, which lockstep would feel.
    These callbacks are plain functions, and read `message_info` in place of a second argument.

    Timers, guard conditions, action servers, clients, tasks and QoS events are left to rclpy's
    scheduler, on the same thread. Their callbacks may be coroutines, but must not block.
    """

    def __init__(self, node: Node) -> None:
        super().__init__(context=node.context)
        self.node = node
        self.message_info: MessageInfo = {}  # of the message whose callback is running
        self.with_publisher_gid: set[Subscription] = set()  # raw subscriptions that need it
        self._polled_at = 0.0
        self._list_entities()
        self.add_node(node)

    def spin_once(
        self, timeout_sec: float | None = None, update: Callable[[], None] | None = None
    ) -> None:
        """Wait for work, and then do all that is ready: messages, `update`, requests, timers.

        Requests are taken before the messages and answered after `update`. A response therefore
        shows that the node has acted on every message that arrived before the request.
        """
        if self._entities_changed:
            self._list_entities()
        timeout = self._seconds_until_poll()
        self._all_work.wait(timeout if timeout_sec is None else min(timeout, timeout_sec))
        requests = [(each, take_request(each)) for each in self._all_work.ready("service")]
        if update is None:
            self._deliver(self._all_work.ready("subscription"))
        else:  # it needs the latest of every topic, including what came after the wait ended
            self.take_messages()
            update()
        for service, taken in requests:
            if taken is not None:
                _respond(service, *taken)
        if self._seconds_until_poll() <= 0:
            self._poll_rclpy()

    def wait_for_messages(self, seconds: float) -> None:
        """Block until a subscription has a message, or for at most `seconds`."""
        if self._entities_changed:
            self._list_entities()
        self._messages_only.wait(seconds)

    def take_messages(self) -> None:
        """Run the callbacks of all queued messages, topic by topic in the order of subscribing."""
        if self._entities_changed:
            self._list_entities()
        self._deliver(self._node_subscriptions)

    def can_execute(self, entity: Any) -> bool:
        """Keep rclpy's scheduler away from the subscriptions and services."""
        return not isinstance(entity, Subscription | Service) and super().can_execute(entity)

    def wake(self) -> None:
        """Note a change. The node calls this whenever it creates or destroys an entity."""
        self._entities_changed = True
        super().wake()

    def shutdown(self, timeout_sec: float | None = None) -> bool:
        self._messages_only.close()
        self._all_work.close()
        return bool(super().shutdown(timeout_sec))

    def _list_entities(self) -> None:
        node, self._entities_changed = self.node, False
        self._node_subscriptions = subscriptions = list(node.subscriptions)
        self._node_timers = list(node.timers)
        self._messages_only = WaitSet(node.context, subscriptions)
        self._all_work = WaitSet(node.context, subscriptions, list(node.services))
        endpoints: list[Any] = [*node.publishers, *subscriptions]
        events = {event for each in endpoints for event in each.event_handlers}
        polled = {*node.guards, *node.clients, *node.waitables} - events
        self._poll_period = _POLL_PERIOD if polled else _QOS_EVENTS_PERIOD

    def _deliver(self, subscriptions: Iterable[Subscription]) -> None:
        for each in subscriptions:
            if self._entities_changed and each not in self.node.subscriptions:
                continue  # an earlier callback has destroyed it
            take = queued_messages_with_gid if each in self.with_publisher_gid else queued_messages
            for message, self.message_info in take(each):
                each.callback(message)

    def _seconds_until_poll(self) -> float:
        seconds = self._polled_at + self._poll_period - time.monotonic()
        for timer in () if self._entities_changed else self._node_timers:
            if (nanoseconds := timer.time_until_next_call()) is not None:  # None if cancelled
                seconds = min(seconds, nanoseconds / 1e9)
        return seconds

    def _poll_rclpy(self) -> None:
        """Run each callback that rclpy finds ready, and resume each suspended coroutine once."""
        self._polled_at = time.monotonic()
        with suppress(TimeoutException):  # which ends the list of ready callbacks
            while True:
                task, _, _ = self.wait_for_ready_callbacks(timeout_sec=0)
                task()
                task.result()  # raises what the callback raised


def run_callbacks(subscription: Subscription) -> None:
    """Run one subscription's callback for its queued messages, outside any executor."""
    for message, _ in queued_messages(subscription):
        subscription.callback(message)


def _respond(service: Any, request: Any, header: Any) -> None:
    response = service.srv_type.Response()
    try:
        response = service.callback(request, response)
    except ValueError:  # rclpy raises it for a parameter of an unknown type, and sets nothing
        if service.srv_type not in (SetParameters, SetParametersAtomically):
            raise
    service.send_response(response, header)
