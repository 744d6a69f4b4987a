"""Stand-ins with the topics of stock robots, whose wheels and lidar face a round wall.

The Clearpath's mux follows twist_mux's rules and Clearpath's priorities.
"""

import math
import time
from contextlib import closing
from functools import partial

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from socnav_rl.ros.robot_io.client import GraphClient
from socnav_sim.ros.messages.conversions import header, transform_message
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos

WALL = 5.0  # metres from the start


class StockRobot:
    """It only ever drives straight ahead."""

    scan, odom, wheels, tf, prefix = "scan", "odom", "cmd_vel", "", ""

    def __init__(self, stack, namespace):
        self._stack, self.namespace = stack, namespace
        self.link = link = self.node("drivers")
        self.x, self.speed, self.scanning, self._moved_at = 0.0, 0.0, True, time.monotonic()
        link.subscribe(TwistStamped, self.wheels, qos.STREAM, self._obey)
        self._scans = link.advertise(LaserScan, self.scan, qos.STREAM)
        self._odometry = link.advertise(Odometry, self.odom, qos.STREAM)
        self._tf = link.advertise(TFMessage, f"{self.tf}tf", qos.TRANSFORMS)
        mount = transform_message(f"{self.prefix}base_link", f"{self.prefix}laser", 0, Pose2D())
        static = link.advertise(TFMessage, f"{self.tf}tf_static", qos.LATCHED)
        static.publish(TFMessage(transforms=[mount]))

    def node(self, name):
        return self._stack.enter_context(closing(GraphClient(name, self.namespace, False, {}, 30)))

    def tick(self):
        self.link.take()
        stamp, now, odom, base = time.time_ns(), time.monotonic(), "odom", "base_link"
        self.x += self.speed * (now - self._moved_at)
        self._moved_at, odom, base = now, self.prefix + odom, self.prefix + base
        odometry = Odometry(header=header(odom, stamp), child_frame_id=base)
        odometry.pose.pose.position.x, odometry.twist.twist.linear.x = self.x, self.speed
        self._odometry.publish(odometry)
        self._tf.publish(
            TFMessage(transforms=[transform_message(odom, base, stamp, Pose2D(self.x))])
        )
        scan = LaserScan(header=header(f"{self.prefix}laser", stamp), range_max=30.0)
        scan.angle_increment = math.tau / 120
        angles = (beam * scan.angle_increment for beam in range(120))
        scan.ranges = [
            math.sqrt(WALL**2 - (self.x * math.sin(a)) ** 2) - self.x * math.cos(a) for a in angles
        ]
        if self.scanning:
            self._scans.publish(scan)

    def _obey(self, command):
        self.speed = command.twist.linear.x


class Clearpath(StockRobot):
    scan, odom, wheels = "sensors/lidar2d_0/scan", "platform/odom/filtered", "platform/cmd_vel"
    inputs = "joy_teleop/cmd_vel", "cmd_vel"  # by priority

    def __init__(self, stack, namespace, mux=True):
        super().__init__(stack, namespace)
        self.link.advertise(Odometry, "platform/odom", qos.STREAM)
        self.button = self.link.advertise(Bool, "platform/emergency_stop", qos.ANY_STREAM)
        self.gamepad = self.link.advertise(TwistStamped, self.inputs[0], qos.STREAM)
        self._mux, self._locked, self._gamepad_at = None, False, -math.inf
        if mux:
            self._mux = self.node("twist_mux")
            self._output = self._mux.advertise(TwistStamped, self.wheels, qos.STREAM)
            self._mux.subscribe(Bool, "platform/emergency_stop", qos.ANY_STREAM, self._lock)
            for topic in self.inputs:
                self._mux.subscribe(TwistStamped, topic, qos.STREAM, partial(self._pass, topic))

    def tick(self):
        if self._mux is not None:
            self._mux.take()
        super().tick()

    def _lock(self, message):
        self._locked = message.data
        self.speed *= not self._locked  # the button cuts the motors too

    def _pass(self, topic, command):
        if topic == self.inputs[0]:
            self._gamepad_at = time.monotonic()
        elif time.monotonic() - self._gamepad_at < 0.5:
            return
        if not self._locked:
            self._output.publish(command)


class TurtleBot3(StockRobot):
    tf = "/"

    def __init__(self, stack, namespace):
        self.prefix = f"{namespace}/"
        super().__init__(stack, namespace)


class TurtleBot4(StockRobot):
    def __init__(self, stack, namespace):
        from irobot_create_msgs.msg import DockStatus, HazardDetectionVector, WheelStatus

        super().__init__(stack, namespace)
        self.dock, self.hazards = DockStatus(), HazardDetectionVector()
        self.motors = WheelStatus(wheels_enabled=True)
        self._statuses = [
            (self.link.advertise(type(message), topic, profile), message)
            for message, topic, profile in (
                (self.dock, "dock_status", qos.LATCHED),
                (self.motors, "wheel_status", qos.LATCHED),
                (self.hazards, "_do_not_use/hazard_detection", qos.ANY_STREAM),
            )
        ]

    def tick(self):
        super().tick()
        for publisher, message in self._statuses:
            publisher.publish(message)
