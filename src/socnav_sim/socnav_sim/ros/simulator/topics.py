"""What the simulator publishes, and when."""

from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseArray, PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Episode, Humans, Obstacles, RobotProfile
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from socnav_sim.mapping import rasterise
from socnav_sim.ros.messages import conversions, frames
from socnav_sim.ros.messages.conversions import header, pose_of, stamp_of, transform_message
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.messages.occupancy import map_message
from socnav_sim.ros.messages.urdf import joints, robot_description
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.lazy_publisher import LazyPublisher
from socnav_sim.ros.runtime.pacing import Throttle
from socnav_sim.ros.simulator import messages, streams
from socnav_sim.ros.simulator.markers import WorldMarkers
from socnav_sim.ros.simulator.world import LiveRobot, LiveWorld
from socnav_sim.scenario.sections.robot import Lidar

# Seconds on the wall clock.
_DRAWING_PERIOD = 0.04
_REPEAT_PERIOD = 3.0

_NOWHERE = "removed"

_DIAGNOSTICS_PERIOD = 1.0
_GOOD_ENOUGH = 0.9  # of the real-time factor that was asked for


class NamespaceTopics:
    """The world as one namespace sees it. With several robots, each and the root have one."""

    def __init__(self, node: Node, world: LiveWorld, prefix: str, localised: bool) -> None:
        self._node = node
        self.clock = LazyPublisher(
            node, Clock, f"{prefix}clock", lambda: Clock(clock=stamp_of(world.now))
        )
        self.humans = LazyPublisher(
            node, Humans, f"{prefix}humans", partial(messages.humans_message, world)
        )
        self.obstacles = node.create_publisher(Obstacles, f"{prefix}obstacles", qos.LATCHED)
        # tf2_ros's static broadcaster would keep the first pose of each obstacle for ever.
        self.tf_static = node.create_publisher(TFMessage, f"{prefix}tf_static", qos.LATCHED)
        self.has_robot = bool(prefix) or len(world.robots) == 1
        self.map = None
        if localised:
            self.map = node.create_publisher(OccupancyGrid, f"{prefix}map", qos.LATCHED)

    def map_has_only_viewers(self) -> bool:
        """Return whether the map may be resent. A lifecycle node, such as AMCL, would reload it."""
        readers = self.map and self._node.get_subscriptions_info_by_topic(self.map.topic_name)
        names = (f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in readers or ())
        lifecycles = (self._node.count_publishers(f"{name}/transition_event") for name in names)
        return bool(readers) and not any(lifecycles)


class RobotTopics:
    """The topics and the TF tree of one robot."""

    def __init__(
        self,
        node: Node,
        robot: LiveRobot,
        localised: bool,
        people: str,
        running: Callable[[], bool],
    ) -> None:
        self._robot, self._localised, prefix = robot, localised, robot.prefix

        def publisher(kind: type, topic: str, build: Callable[[LiveRobot], Any]) -> LazyPublisher:
            return LazyPublisher(node, kind, prefix + topic, partial(build, robot))

        def latched(kind: type, topic: str) -> Any:
            return node.create_publisher(kind, prefix + topic, qos.LATCHED)

        self.tf = LazyPublisher(node, TFMessage, f"{prefix}tf", self._transforms, qos.TRANSFORMS)
        self.odom = publisher(Odometry, "odom", streams.odometry_message)
        reports = {
            "tracks": (Humans, messages.tracks_message),
            "detections": (PoseArray, messages.detections_message),
        }
        # A node steps when a scan comes, so it must have the same step's people by then.
        self.readings = [
            *(
                publisher(kind, topic, build)
                for topic, (kind, build) in reports.items()
                if people in (topic, "both")
            ),
            publisher(LaserScan, "scan", lambda robot: streams.scan_message(robot, running())),
            publisher(Episode, "episode", streams.episode_message),
        ]
        self._goal, self._profile = latched(PoseStamped, "goal"), latched(RobotProfile, "profile")
        self._description = latched(String, "robot_description")
        self._described: tuple[float, bool, Lidar] | None = None
        self._sent_goal = robot.goal

    def send_goal(self) -> None:
        self._sent_goal = self._robot.goal
        self._goal.publish(messages.goal_message(self._robot))

    def send_goal_if_moved(self) -> None:
        """The goal of a robot that follows somebody moves with them."""
        if self._robot.goal != self._sent_goal:
            self.send_goal()

    def send_description(self) -> RobotProfile:
        world, record = self._robot.world, self._robot.record
        build = float(record["radius"]), bool(record["holonomic"]), world.sim.scenario.lidar
        if build != self._described:
            self._described = build
            self._description.publish(String(data=robot_description(*build)))
        profile = conversions.profile_message(world.sim.scenario, record, world.now)
        self._profile.publish(profile)
        return profile

    def _transforms(self) -> bytes:
        robot = self._robot
        links = [(frames.ODOM, frames.BASE_FOOTPRINT, robot.odometry)]
        if self._localised:
            links.append((frames.MAP, frames.ODOM, robot.map_to_odom))
        return streams.transforms_message(robot.world.now, links)


class SimulatorTopics:
    """All the topics of a world. The session calls a method for each kind of event.

    Clock, odometry and readings are never skipped. Markers and people's frames are costly to
    receive, so a fast simulation sends only the latest of them, at 25 Hz at most.
    """

    def __init__(
        self,
        node: Node,
        world: LiveWorld,
        localised: bool,
        people: str,
        running: Callable[[], bool],
    ) -> None:
        self._world = world
        self._scene = WorldMarkers(world)
        self._robots = [
            RobotTopics(node, robot, localised, people, running) for robot in world.robots
        ]
        prefixes = dict.fromkeys(["", *(robot.prefix for robot in world.robots)])
        self._views = [NamespaceTopics(node, world, prefix, localised) for prefix in prefixes]
        self._trees = [robot.tf for robot in self._robots]
        if len(world.robots) > 1:
            self._trees.append(LazyPublisher(node, TFMessage, "tf", self._overview, qos.TRANSFORMS))
        self._time = [*(view.clock for view in self._views), *self._trees]
        self._motion = [*self._time, *(robot.odom for robot in self._robots)]
        self._readings = [each for robot in self._robots for each in robot.readings]
        self._readings += [view.humans for view in self._views]
        self._streams = {
            publisher.topic: publisher for publisher in (*self._motion, *self._readings)
        }
        self._markers = LazyPublisher(node, MarkerArray, "markers", self._scene.moving)
        self._layout: object = None
        self._obstacle_ids: set[int] = set()
        self._drawing, self._repeat = Throttle(_DRAWING_PERIOD), Throttle(_REPEAT_PERIOD)
        self._markers_outdated = self._scenery_outdated = True
        self.episode_started()

    def robots_moved(self) -> None:
        for publisher in self._motion:
            publisher.send()

    def sensors_read(self) -> None:
        for robot in self._robots:
            robot.send_goal_if_moved()
        for publisher in self._readings:
            publisher.send()
        self._markers_outdated = True

    def latest(self, topic: str) -> bytes:
        """Return a streaming topic's latest message as bytes, or empty bytes for other topics."""
        return self._streams[topic].serialised() if topic in self._streams else b""

    def world_edited(self) -> None:
        self._markers_outdated = True

    def goal_changed(self, robot: int) -> None:
        self._robots[robot].send_goal()
        self._markers_outdated = True

    def episode_started(self) -> None:
        sim = self._world.sim
        layout = sim.bounds(), sim.obstacles().tolist(), joints(sim.scenario.lidar)
        if layout != self._layout:
            self._layout = layout
            self._send_layout()
        self.profiles = [robot.send_description() for robot in self._robots]
        for robot in self._robots:
            robot.send_goal()
        self._scene.forget_trails()
        self.robots_moved()
        self.sensors_read()

    def draw(self, wall_time: float) -> None:
        """Send markers and people's frames if they have changed, and it is time to."""
        if not (self._markers_outdated and self._drawing.take(wall_time)):
            return
        for tree in self._trees:
            tree.send(partial(messages.frames_message, self._world))
        if self._scenery_outdated:
            self._markers.send(partial(self._scene.scenery, self.grid))
        self._markers.send()
        self._markers_outdated = self._scenery_outdated = False

    def repeat(self, wall_time: float, running: bool) -> None:
        """Resend the latest messages to new subscribers, and what RViz's Reset erases."""
        for publisher in self._streams.values():
            if publisher.has_new_subscriber() and not running:
                publisher.send()
                self._markers_outdated = True
        if self._markers.has_new_subscriber():
            self._markers_outdated = self._scenery_outdated = True
        if not self._repeat.take(wall_time):
            return
        self._markers_outdated = self._scenery_outdated = True
        if not running:
            for publisher in self._time:
                publisher.send()
        for view in self._views:
            if view.map is not None and view.map_has_only_viewers():
                view.map.publish(map_message(self.grid))

    def _overview(self) -> bytes:
        """Return the root's tree of several robots: the true pose of each."""
        world = self._world
        links = [(frames.MAP, r.prefix + frames.BASE_FOOTPRINT, r.pose) for r in world.robots]
        return streams.transforms_message(world.now, links)

    def _send_layout(self) -> None:
        message = messages.obstacles_message(self._world)
        self.layout_sent_at = self._world.now
        self.grid = rasterise(self._world.sim)
        solids = [each for each in message.obstacles if each.size.y]  # not a map's outline
        transforms = [
            transform_message(
                frames.MAP, f"obstacle_{each.id}", 0, pose_of(each.pose), each.pose.position.z
            )
            for each in solids
        ]
        ids = {each.id for each in solids}
        # TF cannot delete a static frame, so those of an earlier layout are cut off from the map.
        transforms += [
            transform_message(_NOWHERE, f"obstacle_{index}", 0, Pose2D())
            for index in sorted(self._obstacle_ids - ids)
        ]
        self._obstacle_ids |= ids
        links = [
            transform_message(parent, child, 0, pose, height)
            for parent, child, pose, height in joints(self._world.sim.scenario.lidar)
        ]
        for view in self._views:
            view.obstacles.publish(message)
            view.tf_static.publish(
                TFMessage(transforms=(links if view.has_robot else []) + transforms)
            )
            if view.map is not None:
                view.map.publish(map_message(self.grid))
        self._scenery_outdated = True


class Diagnostics:
    """Publishes the achieved real-time factor on `/diagnostics`, once a second."""

    def __init__(self, node: Node, world: LiveWorld) -> None:
        self._name, self._world = node.get_fully_qualified_name(), world
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", qos.STREAM)
        self._mode, self._since = "", (0.0, 0)

    def report(self, wall_time: float, mode: str, wanted_factor: float) -> None:
        """Publish if a period has passed in one mode."""
        world, (wall_start, start), changed = self._world, self._since, mode != self._mode
        if wall_time - wall_start < _DIAGNOSTICS_PERIOD and not changed:
            return
        self._mode, self._since = mode, (wall_time, world.now)
        if changed:
            return
        factor = (world.now - start) / 1e9 / (wall_time - wall_start)
        slow = factor < _GOOD_ENOUGH * wanted_factor
        values = {
            "real_time_factor": f"{factor:.3f}",
            "scenario": world.sim.scenario.name,
            "humans": str(world.sim.humans.active.sum()),
        }
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if slow else DiagnosticStatus.OK,
            name=self._name,
            message=f"slower than {wanted_factor:g} times real time" if slow else mode,
            hardware_id="simulation",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        self._publisher.publish(DiagnosticArray(header=header("", world.now), status=[status]))
