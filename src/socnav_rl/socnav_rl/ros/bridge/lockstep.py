"""The bridge in lockstep: each action is one call of the simulator's `step` service.

The response gives the stamp of the messages that the step produced. It also encloses the messages
themselves, which costs far less than five topics. A topic that is remapped, or passes through
another node, is still read from its subscription.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Episode, Humans, Obstacles, RobotProfile
from socnav_msgs.srv import Reset, Step
from std_srvs.srv import SetBool

from socnav_rl.ros.bridge.plant import Plant, ResetRequest, Resetter
from socnav_rl.ros.errors import GraphError
from socnav_rl.ros.robot.model import note_motion
from socnav_rl.ros.robot.mounts import IDENTITY, Mount
from socnav_rl.ros.robot.readings import Scan, read_episode, read_odometry, read_scan
from socnav_rl.ros.robot.scans import clean_laser_scan
from socnav_rl.ros.robot_io import percepts
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_rl.ros.robot_io.percepts import NO_OBSTACLES, SensorSnapshot
from socnav_sim.errors import UsageError
from socnav_sim.ros.messages.cdr import deserialise_people, enclosures_of
from socnav_sim.ros.messages.conversions import Velocity, nanoseconds_of
from socnav_sim.ros.runtime import qos

_READINGS: dict[str, tuple[type, Callable[[bytes], Any]]] = {
    "odom": (Odometry, read_odometry),
    "scan": (LaserScan, read_scan),
    "tracks": (Humans, deserialise_people),
    "humans": (Humans, deserialise_people),
    "episode": (Episode, read_episode),
}
_CLOSING_TIMEOUT = 1.0  # seconds

_CLOCK_ROUNDING = 1e3  # nanoseconds
_ROUNDING = 1e-4  # radians; the engine decides in float32 which beams are blind


class Lockstep(Plant):
    """SocNav's simulator, paused between calls. A command lasts for one call."""

    def __init__(self, graph: GraphClient, world: ResetRequest) -> None:
        names = [graph.name(topic) for topic in _READINGS]
        self._graph, self._resetter = graph, Resetter(graph, world, enclose=names, pause=True)
        self._step = graph.node.create_client(Step, graph.name("step"))
        self._pause = graph.node.create_client(SetBool, graph.name("pause"))
        self._request = Step.Request(commands=[Twist()], enclose=names)
        self._latest: dict[str, Any] = {}
        self._stamps = dict.fromkeys((*_READINGS, "obstacles", "goal"), -1)
        self._obstacles, self._now = NO_OBSTACLES, 0
        for topic, (kind, _) in _READINGS.items():
            graph.subscribe(kind, topic, qos.STREAM, partial(self._read, topic), raw=True)
        graph.subscribe(PoseStamped, "goal", qos.LATCHED, partial(self._keep, "goal"))
        graph.subscribe(Obstacles, "obstacles", qos.LATCHED, self._keep_site)

    def connect(self) -> None:
        self._graph.wait_until(self._missing_service, time.sleep)
        reply = self._resetter.configure()
        if len(reply.robots) > 1:
            raise UsageError(
                f"{self._step.srv_name} moves {len(reply.robots)} robots at once; turn lockstep "
                "off, and give each robot's namespace a bridge"
            )
        for topic in compress(_READINGS, reply.sizes):
            self._graph.unsubscribe(topic)
        try:
            self._begin(reply)
        except GraphError:  # the messages were sent before discovery had finished
            self.reset(None, None)

    def reset(self, seed: int | None, goal: Any) -> SensorSnapshot:
        if goal is not None:
            raise UsageError("goal: in lockstep the simulator sets it")
        return self._begin(self._resetter.reset(seed))

    def step(self, command: Velocity, seconds: float) -> SensorSnapshot:
        twist, step = self._request.commands[0], self.profile.step
        twist.linear.x, twist.linear.y, twist.angular.z = command
        for _ in range(max(round(seconds / step), 1)):
            reply = self._graph.call(self._step, self._request)
            if not reply.success:
                raise GraphError(f"{self._step.srv_name} refused: {reply.message}")
            if abs(nanoseconds_of(reply.stamp) - self._now - step * 1e9) >= _CLOCK_ROUNDING:
                raise GraphError(
                    f"{self._step.srv_name}: somebody else has stepped, reset or restarted the "
                    "simulator; give each bridge its own, in a namespace"
                )
            self._now = nanoseconds_of(reply.stamp)
            self._receive(reply, dict.fromkeys(_READINGS, self._now))
            if self._latest["episode"].contact:
                break
        return self._snapshot()

    def close(self) -> None:
        if self._resetter.found_running:
            with suppress(GraphError):
                self._graph.call(self._pause, SetBool.Request(data=False), _CLOSING_TIMEOUT)

    def _missing_service(self) -> str | None:
        for client in (self._step, self._resetter.client, self._pause):
            if not client.service_is_ready():
                return (
                    f"nobody offers the service {client.srv_name}; start `socnav sim` in this "
                    "domain and namespace, or turn lockstep off for another simulator, a robot, "
                    "or one of several"
                )
        return None

    def _begin(self, reply: Reset.Response) -> SensorSnapshot:
        self.profile, self._now = reply.robots[0], nanoseconds_of(reply.stamp)
        self._model = percepts.model_of(self.profile)
        self._robots, self._mount = self._model.robots.copy(), Mount(*self._model.lidar_pose[:2])
        wanted = dict.fromkeys((*_READINGS, "goal"), self._now)
        self._receive(reply, wanted | {"obstacles": nanoseconds_of(reply.obstacles_stamp)})
        self._from_start = self._latest["odom"].pose.inverse()
        return self._snapshot()

    def _receive(self, reply: Any, wanted: dict[str, int]) -> None:
        """Wait until each topic's message with the wanted stamp has come, in the reply or not."""
        graph = self._graph
        for topic, data in zip(_READINGS, enclosures_of(reply), strict=False):
            if data:
                self._read(topic, data)

        def describe(topic: str) -> str:
            return f"the simulator answered, but its message on {graph.name(topic)} is missing"

        def missing() -> str | None:
            for topic, stamp in wanted.items():
                if self._stamps[topic] != stamp:
                    return describe(topic)
            return None if self._goal_is_current() else describe("goal")

        graph.wait_until(missing)

    def _goal_is_current(self) -> bool:
        """`goal` is published only when it moves, so check it against the episode's distance."""
        episode, goal = self._latest["episode"], self._latest["goal"].pose.position
        distance = math.dist(episode.pose[:2], (goal.x, goal.y))
        return self._stamps["goal"] >= self._now or abs(distance - episode.goal_distance) < 1e-12

    def _snapshot(self) -> SensorSnapshot:
        odometry, scan, tracks, humans, episode = (self._latest[topic] for topic in _READINGS)
        profile, robots, goal = self.profile, self._robots, self._latest["goal"].pose.position
        note_motion(robots, odometry.velocity, self._from_start @ odometry.pose, episode.pose)
        robot = robots[0, 0]
        robot["goal_x"], robot["goal_y"] = goal.x, goal.y
        robot["contact"], robot["arrived"] = episode.contact, episode.arrived
        robot["pose_error"] = episode.pose_error
        sweep = episode.sweep_motion, episode.since_scan, profile.lidar_first_beam
        return SensorSnapshot(
            self._now,
            odometry.base,
            profile,
            robots,
            clean_laser_scan(as_simulated(scan, profile), self._mount, self._model, *sweep),
            percepts.tracks_of(tracks.rows, IDENTITY),
            percepts.humans_of(humans.rows, IDENTITY),
            humans.rows["id"],
            self._obstacles,
        )

    def _keep(self, topic: str, message: Any) -> None:
        self._latest[topic], self._stamps[topic] = message, nanoseconds_of(message.header.stamp)

    def _read(self, topic: str, data: bytes) -> None:
        self._latest[topic] = reading = _READINGS[topic][1](data)
        self._stamps[topic] = reading.stamp

    def _keep_site(self, message: Obstacles) -> None:
        self._obstacles = percepts.site_of(message)
        self._keep("obstacles", message)


def as_simulated(scan: Scan, profile: RobotProfile) -> Scan:
    """Undo the simulator's imitation of a lidar driver, to get the scan of `Simulation.scans`."""
    increment = profile.angle_increment
    count = round(profile.lidar_field_of_view / increment)
    count += profile.lidar_field_of_view < math.tau  # a full circle has no beam at its end
    yaw = math.remainder(profile.lidar_yaw, math.tau)
    start = round((scan.angle_min + yaw - profile.angle_min) / increment)
    ranges = np.full(count, np.nan, np.float32)
    ranges[(start + np.arange(len(scan.ranges))) % count] = scan.ranges

    least, most = profile.lidar_min_range, profile.lidar_range
    read = np.isinf(ranges) | ((ranges > 0) & (ranges >= least) & (ranges <= most))
    if not read.all():
        angles = profile.angle_min + increment * np.arange(count)
        aside = abs((angles - profile.blind_centre + math.pi) % math.tau - math.pi)
        blind = (aside < profile.blind_width / 2 + _ROUNDING) & (profile.blind_width > 0)
        ranges[~read] = np.where(blind[~read], np.nan, np.inf)
    return scan._replace(
        angle_min=profile.angle_min,
        angle_increment=increment,
        range_min=least,
        range_max=most,
        ranges=ranges,
    )
