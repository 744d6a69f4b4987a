"""The people around the robot, from a tracker's `tracks` or a detector's `detections`."""

import numpy as np
from geometry_msgs.msg import PoseArray
from socnav_msgs.msg import Humans

from socnav_rl.ros.errors import GraphError, Problem
from socnav_rl.ros.guard.arbiter import LIDAR, describe_source, is_worse
from socnav_rl.ros.robot.cache import SensorCache
from socnav_rl.ros.robot.mounts import IDENTITY, Mount
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.percepts import tracks_of
from socnav_rl.tracking import PeopleTracker
from socnav_sim.engine.state import TRACK, Array
from socnav_sim.ros.messages.cdr import blank_people, deserialise_people
from socnav_sim.ros.messages.conversions import nanoseconds_of
from socnav_sim.ros.runtime import qos

_SOURCES = ("tracks", "detections")  # in order of preference
_DEFAULT_RADIUS = 0.25  # metres, for a tracker that gives none


class PeopleInput:
    """Stores people in the odometry frame, so that their places are right even in a late message.

    With `source` "auto", a topic that is received during a drive is required until the next goal.
    """

    def __init__(self, graph: LiveGraph, sensors: SensorCache, source: str) -> None:
        self._sensors, self._chosen, self._log = sensors, source, graph.node.get_logger()
        self._tracker, self._needed = PeopleTracker(), False
        self._reported = ""
        self._tracked = blank_people(0), IDENTITY
        self._measured_at: dict[str, int] = {}  # each topic's latest stamp, on the odometry's clock
        self._stamps: dict[str, int] = {}
        if source in ("auto", "tracks"):
            graph.subscribe(Humans, "tracks", qos.ANY_STREAM, self._on_tracks, raw=True)
        if source in ("auto", "detections"):
            graph.subscribe(PoseArray, "detections", qos.ANY_STREAM, self._on_detections)

    @property
    def source(self) -> str | None:
        """The topic in use, or None if neither is being received."""
        return next(filter(self._sensors.fresh, _SOURCES), None)

    def update_source(self) -> str:
        """Return the policy's source of people for the Wish message, and log it if it changed."""
        if self._chosen in _SOURCES:
            source = self._chosen
        elif self._needed and self.source is None:
            source = self._reported  # the robot waits for it
        else:
            source = self.source or LIDAR
        if is_worse(source, self._reported):
            lost = f"no usable message arrives on {self._reported} any more."
            self._log.warning(f"Now using {describe_source(source)}: {lost}")
        elif source != self._reported:
            self._log.info(f"Using {describe_source(source)}.")
        self._reported = source
        return source

    def release_source(self) -> None:
        """Stop requiring a source that has stopped. Call this only between goals."""
        self._needed = False

    def missing_input(self) -> Problem | None:
        """Return the problem if the source that this drive needs has stopped."""
        if self._chosen in _SOURCES:
            return self._sensors.check_topics(self._chosen)
        self._needed |= self.source is not None
        if self._needed and self.source is None:
            return self._sensors.check_topics(*self._measured_at)
        return None

    def tracks(self) -> Array:
        """Return TRACK records of shape (people,) in the robot's frame, extrapolated to now."""
        if (source := self.source) is None:
            return np.zeros(0, TRACK)
        sensors, (rows, mount) = self._sensors, self._tracked
        if source == "detections":
            rows, mount = _as_people(self._tracker.tracks()), IDENTITY
        tracks = tracks_of(rows, mount.transformed(sensors.odom_pose_at(sensors.present).inverse()))
        age = min(max(sensors.present - self._measured_at[source], 0) / 1e9, sensors.stale_after)
        tracks["x"] += age * tracks["vx"]
        tracks["y"] += age * tracks["vy"]
        tracks["radius"][tracks["radius"] <= 0] = _DEFAULT_RADIUS
        return tracks

    def _on_tracks(self, data: bytes) -> None:
        people = deserialise_people(data)
        if (mount := self._accept("tracks", people.frame, people.stamp)) is not None:
            self._tracked = people.rows, mount

    def _on_detections(self, message: PoseArray) -> None:
        if self._sensors.fresh("tracks"):
            return
        frame, stamp = message.header.frame_id, nanoseconds_of(message.header.stamp)
        if not (mount := self._accept("detections", frame, stamp)):
            return
        x, y = np.reshape([(each.position.x, each.position.y) for each in message.poses], (-1, 2)).T
        with np.errstate(invalid="ignore", over="ignore"):
            points = np.column_stack(mount.locate(x, y))
        robot = self._sensors.odom_pose_at(self._sensors.stamp)
        self._tracker.update(self._measured_at["detections"] / 1e9, points, near=robot[:2])

    def _accept(self, topic: str, frame: str, stamp: int) -> Mount | None:
        """Record a message's arrival and return its frame's pose, if it is new and TF has it."""
        sensors = self._sensors
        if "odom" not in sensors.latest or 0 != stamp == self._stamps.get(topic):
            return None
        measured_at = sensors.date(stamp)
        try:
            mount = sensors.in_odom(frame or sensors.base, measured_at)
        except GraphError as error:
            self._log.warning(f"Ignoring {topic}: {error}", throttle_duration_sec=10)
            return None
        self._measured_at[topic], self._stamps[topic] = measured_at, stamp
        sensors.keep(topic, None)
        return mount


def _as_people(tracks: Array) -> Array:
    tracks = tracks[tracks["active"]]
    rows = blank_people(len(tracks))
    for name in ("id", "x", "y", "vx", "vy", "radius"):
        rows[name] = tracks[name]
    return rows
