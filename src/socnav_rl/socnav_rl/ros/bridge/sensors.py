"""A running robot's topics and TF, read as snapshots. Any robot with `scan` and `odom` works."""

import math
from collections.abc import Collection, Iterable
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseStamped
from socnav_msgs.msg import Episode, Humans, Obstacles, RobotProfile
from socnav_msgs.srv import Reset

from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot.cache import GoalPoint
from socnav_rl.ros.robot.mounts import IDENTITY, Mount
from socnav_rl.ros.robot.scans import CleanScan
from socnav_rl.ros.robot_io import percepts
from socnav_rl.ros.robot_io.client import WaitCheck
from socnav_rl.ros.robot_io.graph import LiveGraph
from socnav_rl.ros.robot_io.percepts import NO_OBSTACLES, SensorSnapshot
from socnav_rl.ros.robot_io.sensors import SensorSubscriptions, goal_of
from socnav_sim.engine.state import TOUCHES_OBSTACLE, Array
from socnav_sim.ros.messages.cdr import blank_people, deserialise_people
from socnav_sim.ros.messages.conversions import nanoseconds_of
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos

_TOUCHING_BEAMS = 3
_NOBODY = blank_people(0)


class TaskSensors(SensorSubscriptions):
    """Adds what a task's reward and ending need: the goal, people, obstacles and contacts."""

    def __init__(self, graph: LiveGraph) -> None:
        super().__init__(graph)
        self.goal: GoalPoint | None = None
        self._simulators_goal: GoalPoint | None = None
        self._obstacles: tuple[Obstacles | None, percepts.ObstacleMap] = None, NO_OBSTACLES
        self._contact = 0
        for topic in ("tracks", "humans"):
            graph.subscribe(
                Humans, topic, qos.ANY_STREAM, partial(self._on_people, topic), raw=True
            )
        for kind, topic in ((Obstacles, "obstacles"), (RobotProfile, "profile")):
            graph.subscribe(kind, topic, qos.LATCHED, partial(self.keep, topic))
        graph.subscribe(Episode, "episode", qos.STREAM, self._on_episode)
        graph.subscribe(PoseStamped, "goal", qos.LATCHED, partial(self._on_goal, "goal"))
        graph.subscribe(
            PoseStamped, "goal_pose", qos.ANY_STREAM, partial(self._on_goal, "goal_pose")
        )

    def missing_transform(self, since: int = 0) -> str | None:
        """Name a needed transform that TF lacks, or has only from before the stamp `since`."""
        try:
            self.lidar_mount()
            self.tf.lookup(self._world, self.odom_frame, since)
            if self.goal is not None:
                self.in_odom(self.goal.frame, self.stamp)
        except GraphError as error:
            return str(error)
        return None

    def missing_after_reset(self, reply: Reset.Response) -> str | None:
        """Name a topic that has not yet delivered a message of the episode that a reset began."""
        since = nanoseconds_of(reply.stamp)
        wanted = dict.fromkeys(("odom", "scan", "episode", "goal", "profile"), since)
        wanted["obstacles"] = nanoseconds_of(reply.obstacles_stamp)
        return self.silence(
            topic for topic, stamp in wanted.items() if self.stamp_on(topic) < stamp
        )

    def silence(self, late: Iterable[str]) -> str | None:
        """Return a report of the first of these topics, or None if there are none."""
        return next((f"nothing new arrives on {self._graph.name(topic)}" for topic in late), None)

    def missing_since(self, *topics: str) -> WaitCheck:
        """Return a check that passes once each topic has another message than it has now."""
        before = {topic: self.latest.get(topic) for topic in topics}
        return lambda: self.silence(
            each for each in topics if self.latest.get(each) is before[each]
        )

    def missing_latched(self, *topics: str, required: Collection[str] = ()) -> str | None:
        """Name one of these latched topics that is published or `required`, but has not arrived."""
        expected = (each for each in topics if each in required or self._graph.offered(each))
        return self.silence(topic for topic in expected if topic not in self.latest)

    def begin(self) -> None:
        """Start an episode: dead reckoning counts from here, and earlier contacts are forgotten."""
        super().begin()
        self._contact = 0

    def snapshot(self, profile: RobotProfile) -> SensorSnapshot:
        """Return the present state. Call it only when no input or transform is missing."""
        self.set_profile(profile)
        robots, sweep = self.robots(self._world), self.current_scan()
        robot = robots[0, 0]
        pose = Pose2D(*robot[["x", "y", "yaw"]].item())
        if self.goal is not None:
            self.goal = self.fixed_goal(self.goal, self._world)
            robot["goal_x"], robot["goal_y"] = goal = self.locate(self.goal, self._world)
            robot["arrived"] = self._arrived(math.dist(goal, pose[:2]) <= profile.goal_radius)
        robot["contact"] = (
            self._contact if self.fresh("episode") else _contact_in(sweep, profile.radius)
        )
        if not self.fresh("tracks"):
            robot["tracker_range"] = 0
        tracked, on_robot = self._people("tracks", self.base)
        people, on_site = tracked, on_robot.transformed(pose)
        if self.fresh("humans"):
            people, on_site = self._people("humans", self._world)
        tracks, humans = percepts.tracks_of(tracked, on_robot), percepts.humans_of(people, on_site)
        stamp, site = self.stamp, self._current_site()
        return SensorSnapshot(
            stamp, self.base, profile, robots, sweep, tracks, humans, people["id"], site
        )

    @property
    def _world(self) -> str:
        return self._current_site().frame or self.odom_frame

    def _current_site(self) -> percepts.ObstacleMap:
        if (message := self.latest.get("obstacles")) is not self._obstacles[0]:
            self._obstacles = message, percepts.site_of(message)
        return self._obstacles[1]

    def _arrived(self, near: bool) -> bool:
        """Let a simulator decide on its own goal: when following someone, near is not enough."""
        if self.goal != self._simulators_goal or not self.fresh("episode"):
            return near
        reported, given = (nanoseconds_of(self.latest[t].header.stamp) for t in ("episode", "goal"))
        return reported > given and bool(self.latest["episode"].arrived)

    def _people(self, topic: str, frame: str) -> tuple[Array, Mount]:
        if not self.fresh(topic):
            return _NOBODY, IDENTITY
        people = self.latest[topic]
        return people.rows, self.tf.mount(frame, people.frame)

    def _on_people(self, topic: str, data: bytes) -> None:
        self.keep(topic, deserialise_people(data))

    def _on_episode(self, message: Episode) -> None:
        self._contact |= message.contact
        self.keep("episode", message)

    def _on_goal(self, topic: str, message: PoseStamped) -> None:
        if (goal := goal_of(message)) is not None:
            self.goal = goal
            self.keep(topic, message)
            if topic == "goal":
                self._simulators_goal = self.goal


def _contact_in(sweep: CleanScan, radius: float) -> int:
    """Emulate a bumper: report contact if several beams end within the robot's radius."""
    with np.errstate(invalid="ignore"):
        x, y = sweep.ranges * sweep.beams.cos, sweep.ranges * sweep.beams.sin
    distances = np.hypot(sweep.mount.x + x, sweep.mount.y + y)
    touching = np.count_nonzero(distances <= radius)
    return TOUCHES_OBSTACLE * int(touching >= _TOUCHING_BEAMS)
