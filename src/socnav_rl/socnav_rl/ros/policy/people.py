"""People, from a tracker's `tracks` or a detector's `detections`."""

import numpy as np
from geometry_msgs.msg import PoseArray
from socnav_msgs.msg import Humans

from socnav_rl.ros.errors import GraphError, Problem
from socnav_rl.ros.guard.arbiter import LIDAR, describe_source, is_worse
from socnav_rl.ros.robot.mounts import IDENTITY, Mount
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.percepts import tracks_of
from socnav_rl.ros.robot_io.sensors import SensorSubscriptions
from socnav_rl.tracking import PeopleTracker
from socnav_sim.engine.state import TRACK, Array
from socnav_sim.ros.messages.cdr import CdrReader, blank_people, deserialise_people
from socnav_sim.ros.runtime import qos

_SOURCES = ("tracks", "detections")  # the better first
_USUAL_RADIUS = 0.25  # for a tracker that gives none


class PeopleInput:
    """Keeps them in the odometry's frame, so that they are right however late a message is.

    With `source` "auto", whichever is heard while there is a goal must go on being heard.
    """

    def __init__(self, link: LiveGraph, onboard: SensorSubscriptions, source: str) -> None:
        self._onboard, self._chosen, self._log = onboard, source, link.node.get_logger()
        self._tracker, self._needed = PeopleTracker(), False
        self._announced = ""
        self._tracked = blank_people(0), IDENTITY
        self._made: dict[str, int] = {}  # when the latest of each was
        self._stamps: dict[str, int] = {}
        if source in ("auto", "tracks"):
            link.subscribe(Humans, "tracks", qos.ANY_STREAM, self._on_tracks, raw=True)
        if source in ("auto", "detections"):
            link.subscribe(PoseArray, "detections", qos.ANY_STREAM, self._on_detections, raw=True)

    @property
    def source(self) -> str | None:
        """The topic in use."""
        return next(filter(self._onboard.fresh, _SOURCES), None)

    def update_source(self) -> str:
        """Return what the policy would know of people by, and log a change."""
        if self._chosen in _SOURCES:
            source = self._chosen
        elif self._needed and self.source is None:
            source = self._announced  # the robot waits for it
        else:
            source = self.source or LIDAR
        if is_worse(source, self._announced):
            lost = f"nothing usable arrives on {self._announced} any more"
            self._log.warning(f"Now using {describe_source(source)}: {lost}")
        elif source != self._announced:
            self._log.info(f"Using {describe_source(source)}")
        self._announced = source
        return source

    def release_source(self) -> None:
        """Do without a source that has gone, which is right only between goals."""
        self._needed = False

    def missing_input(self) -> Problem | None:
        """Return the problem if the source that this drive needs has stopped."""
        if self._chosen in _SOURCES:
            return self._onboard.check_topics(self._chosen)
        self._needed |= self.source is not None
        if self._needed and self.source is None:
            return self._onboard.check_topics(*self._made)
        return None

    def tracks(self) -> Array:
        """Return TRACK records in the robot's frame, where the people should be by now."""
        if (source := self.source) is None:
            return np.zeros(0, TRACK)
        onboard, (rows, mount) = self._onboard, self._tracked
        if source == "detections":
            rows, mount = _as_people(self._tracker.tracks()), IDENTITY
        tracks = tracks_of(rows, mount.transformed(onboard.odom_pose_at(onboard.present).inverse()))
        age = min(max(onboard.present - self._made[source], 0) / 1e9, onboard.stale_after)
        tracks["x"] += age * tracks["vx"]
        tracks["y"] += age * tracks["vy"]
        tracks["radius"][tracks["radius"] <= 0] = _USUAL_RADIUS
        return tracks

    def _on_tracks(self, data: bytes) -> None:
        people = deserialise_people(data)
        if (mount := self._accept("tracks", people.frame, people.stamp)) is not None:
            self._tracked = people.rows, mount

    def _on_detections(self, data: bytes) -> None:
        if self._onboard.fresh("tracks"):
            return
        message = CdrReader(data)
        poses = np.reshape(message.numbers("d", 7 * message.numbers("I", 1)[0]), (-1, 7))
        if not (mount := self._accept("detections", message.frame, message.stamp)):
            return
        with np.errstate(invalid="ignore", over="ignore"):
            points = np.column_stack(mount.locate(poses[:, 0], poses[:, 1]))
        robot = self._onboard.odom_pose_at(self._onboard.stamp)
        self._tracker.update(self._made["detections"] / 1e9, points, near=robot[:2])

    def _accept(self, topic: str, frame: str, stamp: int) -> Mount | None:
        """Count a message as arrived and return where its frame lay, if it is new and TF knows."""
        onboard = self._onboard
        if "odom" not in onboard.latest or 0 != stamp == self._stamps.get(topic):
            return None
        made = onboard.date(stamp)
        try:
            mount = onboard.in_odom(frame or onboard.base, made)
        except GraphError as error:
            self._log.warning(f"The {topic} are ignored: {error}", throttle_duration_sec=10)
            return None
        self._made[topic], self._stamps[topic] = made, stamp
        onboard.keep(topic, None)
        return mount


def _as_people(tracks: Array) -> Array:
    tracks = tracks[tracks["active"]]
    rows = blank_people(len(tracks))
    for name in ("id", "x", "y", "vx", "vy", "radius"):
        rows[name] = tracks[name]
    return rows
