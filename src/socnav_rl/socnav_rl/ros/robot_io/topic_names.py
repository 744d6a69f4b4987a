"""Which of a topic's two names is in use: the plain one, or a stock robot's. It needs no ROS."""

import re
from collections.abc import Callable
from pathlib import Path

from socnav_sim.scenario.loading import load_preset
from socnav_sim.scenario.sections.hardware import Base


def base_of(robot: str | Path | None) -> Base:
    """Return the `base` section of a preset or a robot file. With no robot, all names are plain."""
    return load_preset(robot).base if robot else Base()


class NameChoice:
    """The stock name serves until the plain one is in use, and never after that.

    The plain topic may carry a filtered scan, which the raw one must not replace if the filter
    dies. `in_use` says whether anybody is at the other end of a topic.
    """

    def __init__(self, plain: str, stock: str, in_use: Callable[[str], bool]) -> None:
        self.plain, self.stock, self._in_use = plain, stock, in_use
        self._chosen: str | None = None
        self._fixed = False

    def current(self) -> str:
        """Return the name in use, which is the plain one while neither is."""
        if not self._fixed:
            if self._in_use(self.plain):
                self._chosen, self._fixed = self.plain, True
            elif self._chosen is None and self._in_use(self.stock):
                self._chosen = self.stock
        return self._chosen or self.plain

    def fix(self) -> str:
        """Return the name in use, and keep to it from now on."""
        name, self._fixed = self.current(), True
        return name

    def accepts(self, name: str) -> bool:
        """Return whether a message that has arrived under one of the names counts."""
        if not self._fixed:
            self._chosen, self._fixed = name, name == self.plain
        return name == self.current()


def frames_under(namespace: str) -> re.Pattern[bytes]:
    """Return a pattern that finds, in a serialised message, a frame with a namespace's prefix."""
    # A string follows its length, whose last byte is zero in little-endian CDR.
    return re.compile(rb"\0/?" + re.escape(namespace.strip("/").encode()) + b"/")
