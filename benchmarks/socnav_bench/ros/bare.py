"""A node that does no work of its own: `bare NAMESPACE [TRAFFIC]`.

It serves an empty `echo` service, or publishes TRAFFIC: a JSON object that maps each topic to its
message size in bytes and its period in seconds.
"""

import json
import sys
import time

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import String
from std_srvs.srv import Empty

from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import ShutdownRequest, open_node
from socnav_sim.ros.runtime.pacing import Pacer


def _echo(node: Node, shutdown: ShutdownRequest) -> None:
    node.create_service(Empty, "echo", lambda _, response: response)
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    while not shutdown.requested:
        executor.spin_once(timeout_sec=0.1)


def _publish(node: Node, traffic: dict[str, tuple[int, float]], shutdown: ShutdownRequest) -> None:
    streams = []
    for topic, (size, period) in traffic.items():
        publisher = node.create_publisher(String, topic, qos.STREAM)
        streams.append((publisher, serialize_message(String(data="x" * size)), Pacer(), period))
    shortest = min(period for _, period in traffic.values())
    while not shutdown.requested:
        now = time.monotonic()
        for publisher, message, pacer, period in streams:
            if pacer.take(now, period):
                publisher.publish(message)
        time.sleep(max(now + shortest - time.monotonic(), 0))


def _serve(namespace: str, traffic: str = "") -> None:
    shutdown = ShutdownRequest()
    shutdown.immediate = False  # Python drops an exception that is raised in rclpy's finalisers
    with open_node("bare", [], {}, namespace=namespace) as node:
        if traffic:
            _publish(node, json.loads(traffic), shutdown)
        else:
            _echo(node, shutdown)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
