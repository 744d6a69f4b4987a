"""A node that counts in its own loop, and has a timer, a guard condition and an action server."""

import sys
import threading
from pathlib import Path

from socnav_cli import runtime
from socnav_cli.runtime import messages

runtime.activate()
messages.load(Path(__file__).with_name("counting_msgs"))

from counting_msgs.action import Count  # noqa: E402
from rclpy.action import ActionServer, CancelResponse  # noqa: E402
from rclpy.task import Future  # noqa: E402
from std_msgs.msg import String  # noqa: E402

from socnav_sim.ros.runtime.node import start_node  # noqa: E402

counts = {}  # by the future of each running goal


async def execute(goal):
    finished = Future()
    counts[finished] = goal, 0
    return await finished


def update():
    events.publish(String(data="update"))
    for finished, (goal, count) in list(counts.items()):
        if goal.is_cancel_requested or count == goal.request.target:
            goal.canceled() if goal.is_cancel_requested else goal.succeed()
            finished.set_result(Count.Result(reached=count))
            del counts[finished]
        else:
            counts[finished] = goal, count + 1
            goal.publish_feedback(Count.Feedback(count=count + 1))


with start_node("counter", sys.argv, {}) as process:
    node = process.node
    events = node.create_publisher(String, "events", 100)
    node.create_timer(0.05, lambda: events.publish(String(data="timer")))
    condition = node.create_guard_condition(lambda: events.publish(String(data="condition")))
    node.create_subscription(
        String, "trigger", lambda _: threading.Thread(target=condition.trigger).start(), 10
    )
    server = ActionServer(
        node, Count, "count", execute, cancel_callback=lambda _: CancelResponse.ACCEPT
    )
    process.stack.callback(server.destroy)
    process.spin(update)
