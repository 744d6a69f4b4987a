"""Latches the emergency stops on one topic, separately for each publisher. Needs no ROS."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from socnav_rl.ros.errors import Problem
from socnav_rl.ros.robot_io.precedence import Origin

# The id of each publisher, and its node's name if known.
Publishers: TypeAlias = Mapping[bytes, str]

_MAX_SENDERS = 10_000  # each run of `ros2 topic pub` is a new sender


@dataclass
class _Stop:
    press: Origin  # the latest message that pressed it
    known_at_press: frozenset[bytes]  # the topic's publishers at the first press
    node: str = ""
    abandoned: bool = False  # its publisher has left the graph
    newcomers: set[bytes] = field(default_factory=set)  # publishers of other processes since then


class StopLatch:
    """Holds each stop until the publisher that pressed it sends false.

    If that publisher has left the graph, the stop passes to the next publisher that sends its first
    message, such as `ros2 topic pub`, or to the same node after a restart. A publisher that keeps
    repeating false therefore never releases another's stop.
    """

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._stops: dict[bytes, _Stop] = {}
        self._senders: dict[bytes, None] = {}  # an ordered set, the most recent last
        self._ids_match = False  # in Cyclone DDS, ids in messages differ from the graph's

    @property
    def held(self) -> bool:
        return bool(self._stops)

    def on_message(self, origin: Origin, pressed: bool, publishers: Publishers) -> None:
        """Handle a message. Messages may arrive more than once, and out of order."""
        sender = origin.publisher
        self._ids_match |= sender in publishers
        if self._is_first_message(sender):
            self.update_publishers(publishers)
            self._stops = {key: stop for key, stop in self._stops.items() if not stop.abandoned}
            for other in self._stops.values():
                same_process = origin.participant == other.press.participant
                if not (same_process or sender in other.known_at_press):
                    other.newcomers.add(sender)
        stop = self._stops.get(sender)
        if stop is None and pressed:
            self._stops[sender] = _Stop(origin, frozenset(publishers))
        elif stop is not None and origin.number > stop.press.number:
            stop.press = origin
            if not pressed:
                del self._stops[sender]
        self.update_publishers(publishers)

    def update_publishers(self, publishers: Publishers) -> None:
        """Check which holders of a stop have left. DDS takes 20 s to notice a killed one."""
        for sender, stop in list(self._stops.items()):
            stop.node = publishers.get(sender) or stop.node
            if self._ids_match:
                stop.abandoned = sender not in publishers
            else:
                suspects = stop.known_at_press  # any of them may have pressed it
                stop.abandoned = not (suspects and suspects <= publishers.keys())
            stop.newcomers &= publishers.keys()
            restarted = stop.node and any(publishers[each] == stop.node for each in stop.newcomers)
            if stop.abandoned and restarted:
                del self._stops[sender]

    def cause(self) -> Problem | None:
        """Return who holds a stop and how to release it, or None if no stop is held."""
        if not self._stops:
            return None
        present = [stop for stop in self._stops.values() if not stop.abandoned]
        nodes = sorted({stop.node or "an unnamed node" for stop in present or self._stops.values()})
        pressed = f"the emergency stop on {self._topic} was pressed by {' and '.join(nodes)}"
        if present:
            return Problem(pressed, "to release it, publish false from the same node")
        command = f"ros2 topic pub --times 3 {self._topic} std_msgs/msg/Bool '{{data: false}}'"
        return Problem(pressed, f"that node has exited, so release the stop with `{command}`")

    def _is_first_message(self, sender: bytes) -> bool:
        first = sender not in self._senders
        self._senders.pop(sender, None)
        self._senders[sender] = None
        if len(self._senders) > _MAX_SENDERS:
            del self._senders[next(iter(self._senders))]
        return first
