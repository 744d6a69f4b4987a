"""Checks of how `scan` and `odom` arrive: their rate, their age and their clock. No ROS."""

import math
from array import array
from collections.abc import Mapping

import numpy as np

from socnav_cli.doctor.findings import Finding
from socnav_rl.tasks.navigation.policy_io import MOST_BEAMS

SYNCHRONISE = "synchronise the computers' clocks, as with chrony"
CLOCKS_APART = 0.25  # seconds; a sweep can take nearly this long

_TRANSFORMS_APART = 1.5  # seconds; AMCL dates its transform a second ahead
_LATE = 0.25  # share of the messages, from which the robot would hardly move
_USABLE = {
    "scan": f"up to {MOST_BEAMS} beams, with finite angles that span at most a turn",
    "odom": "a finite pose and velocity",
}


class Stream:
    """Counts the messages of one topic. Times are seconds."""

    def __init__(self, topic: str, timeout: float) -> None:
        self._topic, self._timeout = topic, timeout
        self.count, self._stamp, self._stamps_change = 0, 0, False
        self._ages, self._accepted = array("d"), array("d")

    def add(self, stamp: int, now: float, age: float, accepted: bool) -> None:
        """Note a message, with how old it was on arrival and whether the guard would take it."""
        self._stamps_change |= self.count > 0 and stamp != self._stamp
        self.count, self._stamp = self.count + 1, stamp
        self._ages.append(age)
        if accepted:
            self._accepted.append(now)

    def check(self, name: str, began: float, ended: float) -> Finding:
        """Judge what came between two times against the guard's timeout."""
        topic, timeout, span = self._topic, self._timeout, max(ended - began, 1e-3)
        if not self.count:
            fix = "see that the device is on, the simulator not paused, and no firewall drops UDP"
            return Finding("error", topic, f"nothing came on {name} in {span:.1f} s", fix)
        if self.count > 1 and not self._stamps_change:
            text = f"the stamp on {name} never changes, so it counts as stale"
            return Finding("error", topic, text, "make its driver stamp each message with its time")
        ages = np.array(self._ages)
        if late := np.mean(ages >= timeout):
            text = (
                f"{late:.0%} of the messages on {name} are too old when they arrive, by their "
                f"stamps up to {ages.max():.2f} s; the guard drops those over {timeout:g} s"
            )
            fix = (
                "remove the backlog: shorten the queues of the driver and of any filter or bridge, "
                f"and run SocNav on the robot. If the stamps are wrong, {SYNCHRONISE}"
            )
            return Finding("error" if late >= _LATE else "warning", topic, text, fix)
        if not self._accepted:
            text = f"nothing usable comes on {name}"
            return Finding("error", topic, text, f"make its driver send {_USABLE[topic]}")
        arrivals = [each for each in self._accepted if each >= began]
        rate, gap = len(arrivals) / span, np.diff([began, *arrivals, ended]).max()
        measured = f"{name} comes at {rate:.3g} Hz, with gaps of up to {gap:.2f} s"
        stops = f"{measured}; the guard stops after {timeout:g} s"
        if rate * timeout < 1:
            fix = f"publish it at {math.ceil(2 / timeout)} Hz or more"
            return Finding("error", topic, stops, fix)
        if gap > timeout:
            return Finding("warning", topic, stops, "run SocNav on the robot, or mend the network")
        if (age := float(np.median(ages))) > CLOCKS_APART:
            text = f"{measured}, but is {age:.2f} s old on arrival, so the guard drives more slowly"
            return Finding("warning", topic, text, "shorten the queues that it passes through")
        return Finding("ok", topic, measured)


def stray_stamps(offsets: Mapping[str, float]) -> str:
    """List the topics and transforms whose stamps are ahead of a clock, or behind it, by much."""
    strays = [
        f"{what} by {offset:+,.1f} s"
        for what, offset in offsets.items()
        if abs(offset) > (CLOCKS_APART if what in _USABLE else _TRANSFORMS_APART)
    ]
    return ", ".join(strays[:4])
