"""Passes a simulator's topics and services to another namespace, each after a random delay."""

import contextlib
import heapq
import itertools
import random
import sys
import time
from functools import partial

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import Episode, Humans, Obstacles
from socnav_msgs.srv import Reset, Step
from std_srvs.srv import SetBool

from socnav_rl.ros.robot_io.client import GraphClient
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.node import ShutdownRequest
from socnav_sim.ros.runtime.rclpy_internals import WaitSet, take_request

source, target = sys.argv[1:]
link = GraphClient("relay", "", False, {}, 600)
chance, order, due, clients = random.Random(0), itertools.count(), [], {}


def later(act):
    delay = chance.uniform(0, 0.05 if chance.random() < 0.01 else 0.002)
    heapq.heappush(due, (time.monotonic() + delay, next(order), act))


def relay_topic(kind, name, profile):
    publisher = link.advertise(kind, f"{target}/{name}", qos.LATCHED)
    waiting = []  # a topic keeps its own order, as on DDS

    def receive(data):
        waiting.append(data)
        later(lambda: publisher.publish(waiting.pop(0)))

    link.subscribe(kind, f"{source}/{name}", profile, receive, raw=True)


def relay_calls():
    for service, client in clients.items():
        if taken := take_request(service):
            request, header = taken
            later(partial(service.send_response, link.call(client, request), header))


for kind, name in ((SetBool, "pause"), (Reset, "reset"), (Step, "step")):
    client = link.node.create_client(kind, f"{source}/{name}")
    client.wait_for_service()
    clients[link.node.create_service(kind, f"{target}/{name}", None)] = client
for kind, name in (
    (Odometry, "odom"),
    (LaserScan, "scan"),
    (Humans, "tracks"),
    (Humans, "humans"),
    (Episode, "episode"),
):
    relay_topic(kind, name, qos.STREAM)
relay_topic(Obstacles, "obstacles", qos.LATCHED)
relay_topic(PoseStamped, "goal", qos.LATCHED)
work = WaitSet(link.node.context, list(link.node.subscriptions), list(clients))
ShutdownRequest()
with contextlib.suppress(KeyboardInterrupt), contextlib.closing(link):
    while True:
        work.wait(due[0][0] - time.monotonic() if due else 0.1)
        relay_calls()
        link.take()
        while due and due[0][0] <= time.monotonic():
            heapq.heappop(due)[2]()
