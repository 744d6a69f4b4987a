"""The one thread of a node that stays on a robot: its clock, its topics and its parameters."""

import gc
import math
import time
from collections.abc import Callable

from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from socnav_rl.ros.robot_io.link import Mailbox
from socnav_sim.ros.messages.conversions import nanoseconds_of
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.executor import answer, take_all
from socnav_sim.ros.runtime.process import Interruption

_GLANCE = 0.01  # seconds; a timeout is noticed within this
# Unlike `time.monotonic`, it counts a laptop's sleep, after which no drive may go on.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_BETWEEN_RUNS = 7200 * 10**9  # nanoseconds; longer than any `patience`


class Station(Mailbox):
    """Messages age by the steady clock or, with `use_sim_time`, as `clock` advances."""

    def __init__(self, node: Node) -> None:
        super().__init__(node, {}, list(node.services))
        self.simulated: bool = node.get_parameter("use_sim_time").value
        self._told: int | None = None
        self._elapsed, self._ticked_at = 0, -math.inf
        if self.simulated:
            self.subscribe(Clock, "clock", qos.ANY_STREAM, self._on_clock)

    def now(self) -> float:
        """Return seconds that never go back. If `clock` does, all that came before is long ago."""
        if not self.simulated:
            return time.clock_gettime(_STEADY)
        take_all(self._subscriptions[0])  # or a message could be older than its own tick
        return self._elapsed / 1e9

    def date(self) -> int:
        self.now()
        return self._told or 0 if self.simulated else super().date()

    def date_sent(self) -> int:
        return self.date() if self.simulated else super().date_sent()

    def standstill(self, seconds: float) -> str | None:
        """Say so if `clock` rules, and has not advanced for that many real seconds."""
        if not self.simulated or time.monotonic() - self._ticked_at < seconds:
            return None
        return f"use_sim_time is set, but {self.name('clock')} does not advance"

    def serve(self, act: Callable[[], None], interruption: Interruption) -> None:
        """Take turns until interrupted."""
        gc.freeze()  # or a full collection would walk through all of Numba, in mid-drive
        interruption.immediate = False
        while not interruption.requested:
            self.turn(act)

    def turn(self, act: Callable[[], None]) -> None:
        """Wait for news, take it, and act.

        A service is answered last, so a reply says that all before its request has been handled.
        """
        self.await_messages(_GLANCE)
        requests = [
            (service, *service.handle.service_take_request(service.srv_type.Request))
            for index, service in enumerate(self._services)
            if self._messages.is_ready("service", index)
        ]
        self.take()
        act()
        for service, request, header in requests:
            if header is not None:
                answer(service, request, header)

    def _on_clock(self, message: Clock) -> None:
        told = nanoseconds_of(message.clock)
        if self._told is not None and told > self._told:
            self._elapsed += told - self._told
            self._ticked_at = time.monotonic()
        elif self._told is not None and told < self._told:  # another simulator, in another world
            self._elapsed += _BETWEEN_RUNS
        self._told = told
