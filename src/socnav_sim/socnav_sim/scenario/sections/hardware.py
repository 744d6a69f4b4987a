"""What is particular to a real robot: its topics, its lidar's driver and the parts in view."""

import math
import re
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from socnav_sim.files.fields import Section, number, show
from socnav_sim.scenario.quantities import Heading, Point


def _topic(name: str) -> str:
    if not re.fullmatch(r"(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"expected a ROS topic name, such as platform/odom, got {show(name)}")
    return name


def _centre_and_width(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"expected [centre, width] in radians, got {show(value)}")
    return value


def _no_return(value: Any) -> Any:
    """Keep infinity and NaN as words, since a scenario is also stored as JSON."""
    word = str(value).strip().lower().lstrip("+.")
    if word in ("inf", "nan"):
        return word
    with suppress(ValueError):
        if 0 <= (code := float(str(value))) <= 1e6:
            return code
    raise ValueError(f"expected inf, nan or the number that is sent, got {show(value)}")


Topic = Annotated[str, AfterValidator(_topic)]
Sector = Annotated[
    tuple[Heading, Annotated[float, number("radians", 0, 2 * math.pi)]],
    BeforeValidator(_centre_and_width),
]


class Post(Section):
    """A round part of the robot that stands in the lidar's plane."""

    position: Point  # in the robot's frame
    radius: Annotated[float, number("metres", 0.001, 1)]


class LidarDriver(Section):
    """How a lidar's driver fills its messages. The defaults are those of REP 117."""

    no_return: Annotated[Literal["inf", "nan"] | float, BeforeValidator(_no_return)] = "inf"
    reports_too_near: bool = True  # otherwise, what is nearer than `min_range` gives no return
    range_min: Annotated[float, number("metres", 0, 5)] | None = None  # claimed; else the true one
    range_max: Annotated[float, number("metres", 0.1, 1000)] | None = None
    angle_min: Heading | None = None  # where a full circle begins, in the scan's frame
    trims: bool = False  # a scan runs from its first return to its last; with none, it is not sent

    def claimed_limits(self, min_range: float, max_range: float) -> tuple[float, float]:
        """Return the `range_min` and `range_max` of its messages, given the lidar's true limits."""
        return (
            min_range if self.range_min is None else self.range_min,
            max_range if self.range_max is None else self.range_max,
        )


class Base(Section):
    """A stock robot's topics, relative to its namespace, and what its controller needs."""

    scan: Topic = "scan"
    odom: Topic = "odom"
    cmd_vel: Topic = "cmd_vel"
    stops: Annotated[list[Topic], Field(max_length=16)] = []  # std_msgs/Bool
    takeovers: Annotated[list[Topic], Field(max_length=16)] = []  # override `cmd_vel` in a mux
    create3: bool = False  # it has the status topics of an iRobot Create 3
    command_rate: Annotated[float, number("hertz", 20, 200)] = 30.0
