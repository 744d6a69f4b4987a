"""The robot, its sensors, its stock ROS topics, and domain randomisation."""

import math
import re
from contextlib import suppress
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from socnav_sim.files.fields import Document, FieldError, Section, choice, count, number, show, span
from socnav_sim.scenario.quantities import (
    MAX_ROBOTS,
    Heading,
    Point,
    Sector,
    Share,
    Spread,
    ViewAngle,
)

# Defined here because, from Python 3.14, the field `RobotSettings.count` would hide `count`.
RobotCount = Annotated[int, count(1, MAX_ROBOTS)]
PersonIndex = Annotated[int, count(0, 10_000)]

# The keys of `Lidar` that are also fields of the engine's ROBOT, with "lidar_" in front.
LIDAR_FLAWS = (
    *("dropout", "edge_dropout", "mixed_pixels"),
    *("grazing_angle", "dark_share", "dark_range"),
)


def _topic(name: str) -> str:
    if not re.fullmatch(r"(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"expected a ROS topic name, such as platform/odom, got {show(name)}")
    return name


def _no_return(value: Any) -> Any:
    """Keep infinity and NaN as words, since a scenario is also stored as JSON."""
    word = str(value).strip().lower().lstrip("+.")
    if word in ("inf", "nan"):
        return word
    with suppress(ValueError):
        if 0 <= (code := float(str(value))) <= 1e6:
            return code
    raise ValueError(f"expected inf, nan or the number that is sent, got {show(value)}")


Factors = Annotated[tuple[float, float], span("a factor", 0.05, 4)]
Rates = Annotated[tuple[float, float], span("ghosts per second", 0, 10)]
Shares = Annotated[tuple[float, float], span("a share", 0, 1)]
Topic = Annotated[str, AfterValidator(_topic)]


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


class Trip(Section):
    """One robot's start and goal. Whatever is left out is drawn at random."""

    start: Point | None = None
    spread: Spread = (0.0, 0.0)
    yaw: Heading | None = None
    goal: Point | None = None


class RobotSettings(Trip):
    """The robot's base: size, limits, delay and drift. All robots of a scenario are alike."""

    follow: PersonIndex | None = None
    count: RobotCount = 1
    others: Annotated[list[Trip], Field(max_length=MAX_ROBOTS - 1)] = []
    drive: Annotated[Literal["differential", "holonomic"], choice] = "differential"
    radius: Annotated[float, number("metres", 0.05, 2)] = 0.25
    height: Annotated[float, number("metres", 0.02, 5)] | None = None  # else too tall for any table
    max_speed: Annotated[float, number("metres per second", 0.01, 10)] = 1.0
    max_reverse_speed: Annotated[float, number("metres per second", 0, 10)] | None = None
    max_yaw_rate: Annotated[float, number("radians per second", 0.01, 20)] = 2.0
    max_acceleration: Annotated[float, number("metres per second squared", 0.01, 1e4)] = 2.0
    max_yaw_acceleration: Annotated[float, number("radians per second squared", 0.01, 1e4)] = 5.0
    delay: Annotated[float, number("seconds", 0, 5)] = 0.04
    odometry_drift: Annotated[float, number("a share", 0, 0.5)] = 0.01
    localisation_error: Annotated[float, number("metres", 0, 1)] = 0.0
    goal_radius: Annotated[float, number("metres", 0.01, 10)] = 0.3

    @model_validator(mode="after")
    def _enough_robots(self) -> "RobotSettings":
        if len(self.others) >= self.count:
            raise FieldError(
                "count", f"with these `others`, it must be {len(self.others) + 1} or more"
            )
        return self

    @property
    def trips(self) -> list[Trip]:
        """The start and goal of each robot."""
        return [self, *self.others, *[Trip()] * self.count][: self.count]


class Lidar(Section):
    """A 2D scanner. Whatever its `yaw`, its field of view is centred on straight ahead."""

    beams: Annotated[int, count(2, 10_000)] = 360
    field_of_view: ViewAngle = 2 * math.pi
    min_range: Annotated[float, number("metres", 0, 5)] = 0.05
    range: Annotated[float, number("metres", 0.1, 200)] = 12.0
    noise: Annotated[float, number("metres", 0, 1)] = 0.01
    rate: Annotated[float, number("hertz", 3, 1000)] | None = None  # else an instant at each step
    dropout: Share = 0.0
    edge_dropout: Share = 0.0
    mixed_pixels: Share = 0.0
    grazing_angle: Annotated[float, number("radians", 0, 1)] = 0.0
    dark_share: Share = 0.0
    dark_range: Annotated[float, number("metres", 0, 200)] = 3.0
    legs: bool = False
    table_legs: bool = False
    position: Point = (0.0, 0.0)  # in the robot's frame
    yaw: Heading = 0.0  # of the scan's frame on the robot
    frame: str = ""  # the frame id of a stock robot's scans
    clockwise: bool = False  # the highest index is measured first, and the stamp is the sweep's end
    blind_sector: Sector | None = None  # centre and width, in the robot's frame
    posts: Annotated[list[Post], Field(max_length=16)] = []
    driver: LidarDriver = LidarDriver()

    @model_validator(mode="after")
    def _sees_something(self) -> "Lidar":
        if self.min_range >= self.range:
            raise ValueError(f"min_range ({self.min_range:g}) must be below range ({self.range:g})")
        for i, post in enumerate(self.posts):
            if math.dist(post.position, self.position) <= post.radius:
                raise FieldError(f"posts[{i}]", "the lidar is inside this post")
        return self

    @model_validator(mode="after")
    def _driver_agrees(self) -> "Lidar":
        driver = self.driver
        least, most = driver.claimed_limits(self.min_range, self.range)
        if least >= most:
            raise FieldError("driver", f"range_min ({least:g}) must be below range_max ({most:g})")
        if (code := float(driver.no_return)) > 0 and self.min_range <= code <= self.range:
            raise FieldError(
                "driver.no_return", f"{code:g} could be a reading: it is within min_range and range"
            )
        if driver.angle_min is not None and not self.full_circle:
            raise FieldError("driver.angle_min", "only a lidar that sees all round can set this")
        return self

    def check_fits(self, robot: RobotSettings) -> None:
        """Raise `FieldError` unless the lidar and the posts lie within a robot's radius."""
        extents = {"position": math.hypot(*self.position)}
        for i, post in enumerate(self.posts):
            extents[f"posts[{i}]"] = math.hypot(*post.position) + post.radius
        for key, distance in extents.items():
            if distance > robot.radius:
                raise FieldError(
                    f"lidar.{key}",
                    f"{distance:.3g} m from the centre is outside robot.radius ({robot.radius:g})",
                )

    @property
    def full_circle(self) -> bool:
        """Whether the beams go all the way round."""
        return self.field_of_view == 2 * math.pi

    @property
    def angles(self) -> NDArray[np.float64]:
        """Each beam's direction in radians from straight ahead, of shape (beams,)."""
        return self.angle_min + self.angle_increment * np.arange(self.beams, dtype=np.float64)

    @property
    def angle_min(self) -> float:
        """Direction of the first beam."""
        return -self.field_of_view / 2

    @property
    def first_beam(self) -> int:
        """The beam with which the driver's messages begin."""
        if not self.full_circle:
            return 0
        seam = self.angle_min if self.driver.angle_min is None else self.driver.angle_min
        return round((seam + self.yaw - self.angle_min) / self.angle_increment) % self.beams

    @property
    def angle_increment(self) -> float:
        """Angle between beams. In a full circle the last beam does not repeat the first."""
        gaps = self.beams if self.full_circle else self.beams - 1
        return self.field_of_view / gaps


class Tracker(Section):
    """A people tracker at the robot's centre."""

    range: Annotated[float, number("metres", 0, 200)] = 8.0
    field_of_view: ViewAngle = 2 * math.pi
    noise: Annotated[float, number("metres", 0, 2)] = 0.03
    velocity_noise: Annotated[float, number("metres per second", 0, 2)] = 0.08
    miss_rate: Share = 0.02
    ghost_rate: Annotated[float, number("ghosts per second", 0, 10)] = 0.0
    capacity: Annotated[int, count(1, 1000)] = 32


class Randomisation(Section):
    """Domain randomisation: what each episode draws for each robot, if `enabled`."""

    enabled: bool | None = None  # by default, only for the learning task
    radius: Factors = (0.7, 1.3)
    speed: Factors = (0.6, 1.3)
    yaw_rate: Factors = (0.7, 1.3)
    acceleration: Factors = (0.5, 1.5)
    delay: Annotated[tuple[float, float], span("seconds", 0, 5)] = (0.0, 0.2)
    lidar_range: Factors = (0.4, 1.0)
    lidar_noise: Annotated[tuple[float, float], span("metres", 0, 1)] = (0.0, 0.03)
    sweeps: Share = 0.5
    lidar_rate: Annotated[tuple[float, float], span("hertz", 3, 1000)] = (5.0, 15.0)
    lidar_dropout: Shares = (0.0, 0.02)
    lidar_edge_dropout: Shares = (0.0, 0.3)
    lidar_mixed_pixels: Shares = (0.0, 0.1)
    lidar_grazing_angle: Annotated[tuple[float, float], span("radians", 0, 1)] = (0.0, 0.2)
    lidar_dark_share: Shares = (0.0, 0.15)
    lidar_dark_range: Annotated[tuple[float, float], span("metres", 0, 200)] = (2.0, 5.0)
    localisation_error: Annotated[tuple[float, float], span("metres", 0, 1)] = (0.0, 0.08)
    blind: Share = 0.4
    blind_sector: Annotated[tuple[float, float], span("radians", 0, 5)] = (0.0, 1.6)
    legs: Share = 0.5
    table_legs: Share = 0.5
    tracker_range: Factors = (0.6, 1.0)
    tracker_noise: Annotated[tuple[float, float], span("metres", 0, 2)] = (0.0, 0.1)
    tracker_miss_rate: Shares = (0.0, 0.2)
    tracker_ghost_rate: Rates = (0.0, 0.3)
    no_tracker: Share = 0.25


class Preset(Document):
    """A file that describes a real robot."""

    robot: RobotSettings
    lidar: Lidar = Lidar()
    tracker: Tracker = Tracker()
    base: Base = Base()

    @model_validator(mode="after")
    def _lidar_fits(self) -> "Preset":
        self.lidar.check_fits(self.robot)
        return self
