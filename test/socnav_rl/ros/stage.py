"""A robot on real topics, whose clock a test turns, and whose messages it can spoil.

The nodes run on that clock, so what they do when is the same however busy the machine is. The base
holds its last command for ever.
"""

import array
import math
import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Pose, PoseArray, PoseStamped, Twist
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rcl_interfaces.srv import GetParameterTypes
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import GuardStatus, Humans, RobotProfile
from std_msgs.msg import Bool, Empty, Float32MultiArray
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from socnav_rl.ros.robot_io.client import GraphClient
from socnav_rl.tasks.navigation.observation import observation_layout
from socnav_rl.tasks.navigation.view import view_of
from socnav_sim import Simulation, load_scenario
from socnav_sim.ros.messages import conversions
from socnav_sim.ros.messages.cdr import deserialise_people, serialise_people
from socnav_sim.ros.messages.conversions import header, pose_message, transform_message, velocity_of
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.simulator import messages, streams
from socnav_sim.ros.simulator.world import LiveWorld

TICK = 0.02
MAP, ODOM, BASE, LASER = "building", "wheels", "chassis", "spinner"
SITE = Pose2D(7.0, -3.0, 0.8)  # where the simulation lies in the map
START = Pose2D(-20.0, 11.0, -2.1)  # and where the odometry begins
LASER_YAW = 1.0  # it is also upside down
HALL = {
    "world": {"shape": "square", "width": 30},
    "robot": {"start": [-10, 0], "yaw": 0, "goal": [10, 0]},
    "people": [{"position": [-7, 1.5]}],
}
SENT = {
    "clock": Clock,
    "tf": TFMessage,
    "odom": Odometry,
    "tracks": Humans,
    "detections": PoseArray,
    "scan": LaserScan,
    "goal_pose": PoseStamped,
    "cancel_goal": Empty,
    "plan": Path,
    "estop": Bool,
    "joy_vel": Twist,
}
LATCHED = {"tf_static": TFMessage, "map": OccupancyGrid, "profile": RobotProfile}
HEARD = {
    "cmd_vel": Twist,
    "guard/status": GuardStatus,
    "guard/markers": MarkerArray,
    "policy/observation": Float32MultiArray,
    "policy/markers": MarkerArray,
    "/diagnostics": DiagnosticArray,
}


class Stage:
    def __init__(self, namespace):
        self.link = link = GraphClient("stage", namespace, False, {}, 600)
        self.now, self.spoilers, self.command = 10**9, {}, (0.0, 0.0, 0.0)
        self.publishers = {t: link.advertise(kind, t, qos.STREAM) for t, kind in SENT.items()}
        self.publishers |= {t: link.advertise(kind, t, qos.LATCHED) for t, kind in LATCHED.items()}
        self.heard = {topic: [] for topic in HEARD}
        for topic, kind in HEARD.items():
            link.subscribe(kind, topic, qos.TRANSFORMS, self.heard[topic].append)
        self.barriers = [
            link.node.create_client(GetParameterTypes, f"{name}/get_parameter_types")
            for name in ("policy", "guard")
        ]

    @property
    def status(self):
        return self.heard["guard/status"][-1]

    @property
    def robot(self):
        return self.world.robots[0]

    @property
    def view(self):
        latest = np.array(self.heard["policy/observation"][-1].data)
        return view_of(latest, observation_layout(64, 10))

    def close(self):
        self.link.close()

    def connect(self):
        def complaint():
            assert all(process.poll() is None for process in self.processes)
            self.link.take()
            lacking = [
                t for t, each in self.publishers.items() if not each.get_subscription_count()
            ]
            lacking += [each.srv_name for each in self.barriers if not each.service_is_ready()]
            return None if self.heard["guard/status"] and not lacking else f"{lacking} not matched"

        self.link.wait_until(complaint, time.sleep)
        self.link.timeout = 30

    def enter(self, scenario=HALL, robot=None, laser=None, people=None):
        """Put the robot in a new world, and wait until the nodes are ready."""
        sim = scenario
        if not isinstance(sim, Simulation):
            sim = Simulation(load_scenario(scenario, robot=robot), seed=0)
        self.send("cancel_goal", Empty())
        self.world, self.people, self.spoilers = LiveWorld(sim), people, {}
        self.robot.odometry_origin, self.command = START, (0.0, 0.0, 0.0)
        self.send("profile", conversions.profile_message(sim.scenario, self.robot.record, 0))
        mount = transform_message(
            BASE, LASER, 0, Pose2D(*laser or sim.scenario.lidar.position), 0.2
        )
        q = mount.transform.rotation
        q.x, q.y, q.w = math.cos(LASER_YAW / 2), math.sin(LASER_YAW / 2), 0.0
        self.send("tf_static", TFMessage(transforms=[mount]))
        for _ in range(2):  # long enough for all of the last world to go stale
            self.advance(0.6)
            self.sense()

        def complaint():
            self.advance(0.1)
            self.sense()
            return None if self.status.ready else self.status.detail

        self.link.wait_until(complaint, lambda _: None)
        self.forget()

    def forget(self):
        for topic, heard in self.heard.items():
            del heard[: -1 if topic == "guard/status" else None]

    def send(self, topic, message):
        message = self.spoilers.get(topic, lambda message: message)(message)
        if message is not None:
            self.publishers[topic].publish(message)

    def send_goal(self, x=None, y=None):
        place = SITE @ Pose2D(*(self.robot.goal if x is None else (x, y)))
        self.send("goal_pose", PoseStamped(header=header(MAP, 0), pose=pose_message(place)))

    def send_map(self, grid):
        message = OccupancyGrid(header=header(MAP, 0), data=array.array("b", grid.cells.tobytes()))
        message.info.height, message.info.width = grid.cells.shape
        message.info.resolution = grid.resolution
        message.info.origin = pose_message(SITE @ Pose2D(*grid.origin))
        self.send("map", message)

    def advance(self, seconds):
        self.now += round(seconds * 1e9)
        self.send("clock", Clock(clock=conversions.stamp_of(self.now)))

    def sense(self, scanned=True):
        """Publish how things stand, and wait until both nodes have dealt with it."""
        robot, now = self.robot, self.now
        link = transform_message(MAP, ODOM, now, SITE @ robot.map_to_odom)
        wheels = transform_message(ODOM, BASE, now, robot.odometry)
        self.send("tf", TFMessage(transforms=[link, wheels]))
        odometry = deserialize_message(streams.odometry_message(robot), Odometry)
        odometry.header, odometry.child_frame_id = header(ODOM, now), BASE
        self.send("odom", odometry)
        if scanned:
            self._send_people(deserialise_people(messages.tracks_message(robot)))
            self.send("scan", self._scan())
        self.settle()

    def settle(self):
        for client in self.barriers:
            self.link.call(client, GetParameterTypes.Request())
        self.link.take()
        if self.heard["cmd_vel"]:
            self.command = velocity_of(self.heard["cmd_vel"][-1])

    def run(self, seconds, until=lambda: False):
        """Let the robot obey its last command. Return how long it took until a condition held."""
        for tick in range(1, round(seconds / TICK) + 1):
            self.advance(TICK)
            self.sense(self.world.tick([[self.command]]))
            if until():
                return tick * TICK
        return math.inf

    def stays_put(self, seconds=0.6):
        self.forget()
        self.run(seconds)
        return not any(any(velocity_of(command)) for command in self.heard["cmd_vel"])

    def _scan(self):
        lidar, record = self.world.sim.scenario.lidar, self.robot.record
        last = lidar.angle_min + (lidar.beams - 1) * lidar.angle_increment
        return LaserScan(
            header=header(LASER, self.now),
            angle_min=LASER_YAW - last,
            angle_max=LASER_YAW - lidar.angle_min,
            angle_increment=lidar.angle_increment,
            range_min=float(record["lidar_min_range"]),
            range_max=float(record["lidar_range"]),
            ranges=array.array("f", self.world.sim.scans[0, 0, ::-1].tobytes()),
        )

    def _send_people(self, people):
        if self.people == "tracks":
            self.send("tracks", serialise_people(people._replace(frame=BASE, stamp=self.now)))
        elif self.people == "detections":
            seen = (people.rows["x"] - 1j * people.rows["y"]) * np.exp(1j * LASER_YAW)
            poses = [Pose() for _ in seen]
            for pose, place in zip(poses, seen.tolist(), strict=True):
                pose.position.x, pose.position.y = place.real, place.imag
            self.send("detections", PoseArray(header=header(LASER, self.now), poses=poses))
