"""Robots that share nothing with SocNav, each in a namespace named for what is wrong with it.

One that is sent a command prints its name.
"""

import math
import sys
import time

from socnav_cli import runtime

runtime.activate()

import rclpy  # noqa: E402
from geometry_msgs.msg import TransformStamped, Twist, TwistStamped  # noqa: E402
from nav_msgs.msg import OccupancyGrid, Odometry  # noqa: E402
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data  # noqa: E402
from rosgraph_msgs.msg import Clock  # noqa: E402
from sensor_msgs.msg import LaserScan  # noqa: E402
from std_msgs.msg import Bool, Empty  # noqa: E402
from tf2_msgs.msg import TFMessage  # noqa: E402

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CLEAR = [3.0] * 90  # beam 0 points ahead
MASKED = [math.inf] * 10 + CLEAR[20:] + [math.inf] * 10
nodes, chores = [], []


def node_in(namespace, name):
    node = rclpy.create_node(
        name, namespace=namespace, start_parameter_services=False, enable_rosout=False
    )
    nodes.append(node)
    return node


def stamped(message, frame, offset=0.0):
    """An offset of None freezes the stamp."""
    message.header.frame_id, stamp = frame, message.header.stamp
    stamp.sec, stamp.nanosec = divmod(
        0 if offset is None else int((time.time() + offset) * 1e9), 10**9
    )
    return message


def transform(parent, child, x=0.0):
    link = TransformStamped(child_frame_id=child)
    link.transform.translation.x = x
    return TFMessage(transforms=[stamped(link, parent)])


def repeat(node, kind, topic, make, every=1, qos=qos_profile_sensor_data):
    publisher = node.create_publisher(kind, topic, qos)
    chores.append((every, lambda: publisher.publish(make())))


def tell(message):  # rclpy needs a signature, which `print` lacks in Python 3.10
    print(message)


def robot(
    name,
    scan="scan",
    ranges=CLEAR,
    scan_every=1,
    scan_offset=0.0,
    odom_offset=0.0,
    speed=0.0,
    place=lambda: 0.0,
    static=LATCHED,
    lidar_x=0.0,
    frame="spinner",
    base=(Twist, "cmd_vel", 10),
):
    node, odometry = node_in(name, "driver"), Odometry(child_frame_id="chassis")
    odometry.twist.twist.linear.x = speed

    def sweep():
        seen = ranges() if callable(ranges) else ranges
        message = LaserScan(angle_increment=math.tau / 90, range_max=9.0, ranges=seen)
        return stamped(message, frame, scan_offset)

    def reckon():
        odometry.pose.pose.position.x = place()
        return stamped(odometry, "wheels", odom_offset)

    repeat(node, LaserScan, scan, sweep, scan_every)
    repeat(node, Odometry, "odom", reckon)
    repeat(node, TFMessage, "tf", lambda: transform("wheels", "chassis", place()))
    if static is not None:
        mount = transform("chassis", frame, lidar_x)
        node.create_publisher(TFMessage, "tf_static", static).publish(mount)
    kind, topic, qos = base
    listeners[name] = node.create_subscription(kind, topic, tell, qos)
    return node


rclpy.init()
listeners = {}

robot("sound")
robot("stretched", lidar_x=120.0)
robot("tardy", scan_offset=-0.6, odom_offset=-0.6)
robot("stock", frame="lidar2d_0_laser", static=None, ranges=[0.0] * 8 + CLEAR[8:])

began = time.time()
node = robot("stuck", place=lambda: 0.5 * (time.time() - began))
repeat(node, Bool, "estop", Bool, qos=10)
node_in("stuck", "button").create_publisher(Bool, "estop", LATCHED).publish(Bool(data=True))

robot("uneven", place=lambda: 2.0 + time.time() % 1 // 0.5)
robot("veiled", ranges=lambda: MASKED if time.time() % 1 > 0.3 else CLEAR)

robot("wheelless")
ahead = Twist()
ahead.linear.x = 0.4
repeat(node_in("wheelless", "teleop"), Twist, "cmd_vel", lambda: ahead, qos=10)
del listeners["wheelless"]

node = robot("renamed", scan="base_scan", ranges=MASKED, base=(Twist, "drive", 10))
node.create_publisher(Empty, "estop", 10)

node = robot("unlatched", static=10, base=(Twist, "cmd_vel", LATCHED))
node.create_publisher(OccupancyGrid, "map", 10)

node = robot("lost", scan_offset=-60.0, ranges=[0.1] * 8 + CLEAR[8:])
node.create_publisher(OccupancyGrid, "map", LATCHED).publish(stamped(OccupancyGrid(), "[b]\33c"))
node_in("lost", "amcl").create_subscription(Clock, "clock", tell, 10)

robot("contested", ranges=[0.18] * 3 + CLEAR[3:], base=(TwistStamped, "cmd_vel", 10))
repeat(node_in("contested", "nav2"), TwistStamped, "cmd_vel", TwistStamped, qos=10)
elsewhere = rclpy.Context()  # one context cannot hold two types of a topic
elsewhere.init()
joystick = rclpy.create_node("joystick", namespace="contested", context=elsewhere)
joystick.create_publisher(Twist, "cmd_vel", 10)
del listeners["contested"]

node = robot("frozen", scan_offset=None, speed=math.nan)
repeat(node, Clock, "clock", Clock)

node = robot("sluggish", scan_every=6, ranges=[math.inf] * 90)
repeat(node, Clock, "clock", lambda: Clock(clock=stamped(Odometry(), "", -1e9).header.stamp))
for name in ("guard", "amcl"):
    node_in("sluggish", name).create_subscription(Clock, "/clock", tell, 10)
node_in("sluggish", "twin").create_publisher(Odometry, "odom", 10)
node_in("sluggish", "nav2").create_publisher(Twist, "cmd_vel", 10)

print("ready", flush=True)
try:
    for tick in range(sys.maxsize):
        for every, chore in chores:
            if tick % every == 0:
                chore()
        for name, listener in listeners.items():
            if listener.handle.take_message(listener.msg_type, False):
                print(name, flush=True)
        time.sleep(0.1)
except (KeyboardInterrupt, RuntimeError):  # Ctrl-C shuts the context down
    sys.exit()
