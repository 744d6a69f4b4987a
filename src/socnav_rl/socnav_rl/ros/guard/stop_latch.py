"""The emergency stops on one topic, of which each publisher holds its own. It needs no ROS."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from socnav_rl.ros.robot_io.precedence import Origin

Publishers: TypeAlias = Mapping[bytes, str]  # those in the graph, with their nodes' names if known

_MOST_SENDERS = 10_000  # each run of `ros2 topic pub` is another


@dataclass
class _Stop:
    press: Origin  # the latest
    bystanders: frozenset[bytes]  # the topic's publishers at the first press
    node: str = ""
    abandoned: bool = False  # its publisher has left the graph
    newcomers: set[bytes] = field(default_factory=set)  # other processes that have started since


class StopLatch:
    """A stop is released by a later false from its own publisher.

    If that has left the graph, the stop passes to the next publisher that speaks for the first
    time, such as `ros2 topic pub`, or to the same node after a restart. So a publisher that only
    goes on repeating false never releases another's stop.
    """

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._stops: dict[bytes, _Stop] = {}
        self._senders: dict[bytes, None] = {}  # the one that spoke last comes last
        self._ids_match = False  # Cyclone DDS gives a sender another id than the graph does

    @property
    def held(self) -> bool:
        return bool(self._stops)

    def hear(self, origin: Origin, pressed: bool, publishers: Publishers) -> None:
        """Take a message. It may come more than once, and out of order."""
        sender = origin.publisher
        self._ids_match |= sender in publishers
        if self._is_first_message(sender):
            self.review(publishers)
            self._stops = {key: stop for key, stop in self._stops.items() if not stop.abandoned}
            for other in self._stops.values():
                if sender not in other.bystanders and origin.participant != other.press.participant:
                    other.newcomers.add(sender)
        stop = self._stops.get(sender)
        if stop is None and pressed:
            self._stops[sender] = _Stop(origin, frozenset(publishers))
        elif stop is not None and origin.number > stop.press.number:
            stop.press = origin
            if not pressed:
                del self._stops[sender]
        self.review(publishers)

    def review(self, publishers: Publishers) -> None:
        """Follow the graph. DDS takes some 20 s to drop a publisher that was killed."""
        for sender, stop in list(self._stops.items()):
            stop.node = publishers.get(sender) or stop.node
            if self._ids_match:
                stop.abandoned = sender not in publishers
            else:
                stop.abandoned = not stop.bystanders or not stop.bystanders <= publishers.keys()
            stop.newcomers &= publishers.keys()
            restarted = stop.node and any(publishers[each] == stop.node for each in stop.newcomers)
            if stop.abandoned and restarted:
                del self._stops[sender]

    def cause(self) -> str | None:
        """Say who holds a stop and how to release it, if anybody does."""
        if not self._stops:
            return None
        present = [stop for stop in self._stops.values() if not stop.abandoned]
        nodes = sorted({stop.node or "an unnamed node" for stop in present or self._stops.values()})
        pressed = f"the emergency stop on {self._topic} was pressed by {' and '.join(nodes)}"
        if present:
            return f"{pressed}; only a false from there releases it"
        command = f"ros2 topic pub --times 3 {self._topic} std_msgs/msg/Bool '{{data: false}}'"
        return f"{pressed}; that node has gone, so release it with: {command}"

    def _is_first_message(self, sender: bytes) -> bool:
        first = sender not in self._senders
        self._senders.pop(sender, None)
        self._senders[sender] = None
        if len(self._senders) > _MOST_SENDERS:
            del self._senders[next(iter(self._senders))]
        return first
