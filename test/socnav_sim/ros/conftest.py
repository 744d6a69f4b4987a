"""Simulators in other processes, each in a namespace, and a client that reads them over DDS."""

import math
import runpy
import signal
import subprocess
from pathlib import Path

import pytest

ProbeClient = runpy.run_path(str(Path(__file__).parents[2] / "graph_client.py"))["ProbeClient"]
ROOM = """
walls:
  - points: [[-6, -5], [6, -5], [6, 5], [-6, 5], [-6, -5]]
furniture:
  - {kind: table, position: [3, 3], yaw: 0.5}
  - {kind: laptop, position: [3, 3]}
  - {kind: plant, position: [-4, 3]}
people:
  - {position: [2, -3]}
robot: {start: [-1, -3], yaw: 0, goal: [0, 3], odometry_drift: 0.05}
lidar: {noise: 0}
tracker: {noise: 0, velocity_noise: 0, miss_rate: 0}
"""


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    """A scenario in which the robot faces one standing person, 3 m away."""
    path = tmp_path_factory.mktemp("scenarios") / "room.yaml"
    path.write_text(ROOM)
    return str(path)


@pytest.fixture(scope="session")
def shared_simulator(ros, socnav):
    """`shared_simulator(namespace, *flags)` starts one at the first call with that namespace."""
    processes = {}

    def start(namespace, *flags):
        if namespace not in processes:
            command = [socnav, "sim", "--headless", "--namespace", namespace, *flags]
            processes[namespace] = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        return processes[namespace]

    yield start
    for process in processes.values():
        process.send_signal(signal.SIGINT)
    for process in processes.values():
        try:
            assert process.wait(timeout=20) == 0
        finally:
            process.kill()


class Client(ProbeClient):
    """A node in a simulator's namespace."""

    def __init__(self, node, spin_until, process):
        super().__init__(node, spin_until, process)
        # The first start may have to compile the engine.
        spin_until(lambda: self.publishers("odom") or process.poll() is not None, timeout=600)
        assert process.poll() is None

    def publishers(self, topic):
        return self.node.get_publishers_info_by_topic(self.node.resolve_topic_name(topic))

    def listen(self, *topics):
        """Subscribe with the type and QoS that are offered, and wait for a message on each."""
        from rclpy.qos import QoSProfile

        for topic in topics:
            (offer,) = self.spin_until(lambda topic=topic: self.publishers(topic))
            package, _, name = offer.topic_type.split("/")
            kind = getattr(__import__(f"{package}.msg").msg, name)
            qos = QoSProfile(depth=1000, durability=offer.qos_profile.durability)
            self.node.create_subscription(kind, topic, self.received[topic].append, qos)
        self.spin_until(lambda: all(self.received[topic] for topic in topics))

    def latest(self, topic):
        return self.received[topic][-1]

    def at(self, topic, stamp):
        """Wait for the message with this stamp."""
        return self.spin_until(
            lambda: next((m for m in self.received[topic][::-1] if m.header.stamp == stamp), None)
        )

    def reset(self, **fields):
        from socnav_msgs.srv import Reset

        response = self.call(Reset, "reset", **fields)
        assert response.success, response.message
        return response.stamp

    def step(self, forward=0.0, yaw_rate=0.0, ticks=0):
        from geometry_msgs.msg import Twist
        from socnav_msgs.srv import Step

        twist = Twist()
        twist.linear.x, twist.angular.z = float(forward), float(yaw_rate)
        response = self.call(Step, "step", ticks=ticks, commands=[twist])
        assert response.success, response.message
        return response.stamp

    def set_parameter(self, name, value):
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "simulator/set_parameters", parameters=parameters).results[
            0
        ]

    def follow_tf(self):
        from rclpy.duration import Duration
        from tf2_ros import Buffer, TransformListener

        self.tf = Buffer(cache_time=Duration(seconds=1000))
        self._listener = TransformListener(self.tf, self.node)
        self.spin_until(lambda: self.tf.can_transform("map", "laser", self.time()))

    def locate(self, parent, child, stamp=None):
        """Return x, y and yaw of one frame in another."""
        self.spin_until(lambda: self.tf.can_transform(parent, child, self.time(stamp)))
        transform = self.tf.lookup_transform(parent, child, self.time(stamp)).transform
        yaw = 2 * math.atan2(transform.rotation.z, transform.rotation.w)
        return transform.translation.x, transform.translation.y, math.remainder(yaw, math.tau)

    @staticmethod
    def time(stamp=None):
        from rclpy.time import Time

        return Time() if stamp is None else Time.from_msg(stamp)

    @staticmethod
    def seconds(stamp):
        return stamp.sec + stamp.nanosec / 1e9


@pytest.fixture
def connect(make_node, spin_until, shared_simulator):
    def connect(namespace, *flags, robot=""):
        remaps = ["--ros-args", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
        node = make_node(namespace=f"{namespace}/{robot}".strip("/"), cli_args=remaps)
        return Client(node, spin_until, shared_simulator(namespace, *flags))

    return connect


@pytest.fixture
def lockstep(connect, room):
    """A client of a simulator in lockstep, at the start of `room`."""
    client = connect("lockstep", "--lockstep")
    client.reset(scenario=room, seed=0)
    return client


@pytest.fixture
def real_time(connect, room):
    """A client of a running simulator, at the start of `room`."""
    client = connect("real_time")
    client.reset(scenario=room, seed=0)
    return client
