"""A publisher whose messages are built only while the topic has subscribers."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message

from socnav_sim.ros.runtime import qos


class LazyPublisher:
    """`build` returns the next message, as an object or serialised, or None to send nothing."""

    def __init__(
        self,
        node: Node,
        kind: type,
        topic: str,
        build: Callable[[], Any],
        profile: QoSProfile = qos.STREAM,
    ) -> None:
        self._publisher = node.create_publisher(kind, topic, profile)
        self.topic: str = self._publisher.topic_name
        self._build = build
        self._subscribers = 0

    def send(self, build: Callable[[], Any] | None = None) -> None:
        """Publish the next message if there are subscribers. `build` replaces the usual one."""
        if self._publisher.get_subscription_count():
            message = (build or self._build)()
            if message is not None:
                self._publisher.publish(message)

    def serialised(self) -> bytes:
        """Return the next message as bytes, without publishing it."""
        message = self._build() or b""
        return message if isinstance(message, bytes) else serialize_message(message)

    def has_new_subscriber(self) -> bool:
        """Return whether subscribers have grown in number since the last call."""
        earlier, self._subscribers = self._subscribers, self._publisher.get_subscription_count()
        return self._subscribers > earlier
