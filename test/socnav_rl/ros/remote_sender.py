"""Another computer's node, which publishes what each line of its input says, and echoes the line.

It speaks only UDP, so that `losing_sends.c` can lose its messages.
"""

import os
import select
import sys
import time

from socnav_cli import runtime

runtime.activate()

from geometry_msgs.msg import PoseStamped  # noqa: E402
from std_msgs.msg import Bool  # noqa: E402

from socnav_sim.ros.runtime import qos  # noqa: E402
from socnav_sim.ros.runtime.node import open_node  # noqa: E402

with open_node("remote", [], {}, namespace=sys.argv[1]) as node:
    goals = node.create_publisher(PoseStamped, "goal_pose", qos.STREAM)
    stops = node.create_publisher(Bool, "estop", qos.STREAM)
    while goals.get_subscription_count() < 2 or stops.get_subscription_count() < 2:
        select.select([], [], [], 0.02)  # libfaketime 0.9.10 breaks `time.sleep`
    goal = PoseStamped()
    goal.header.frame_id, goal.pose.position.x = "chassis", 5.0
    print(time.time(), flush=True)
    for line in sys.stdin:
        word = line.strip()
        if word == "cut":
            os.environ["LOSE_SENDS"] = "1"
        elif word == "mend":
            del os.environ["LOSE_SENDS"]
            goals.wait_for_all_acked()
        elif word == "goal":
            goals.publish(goal)
        else:
            stops.publish(Bool(data=word == "press"))
        print(word, flush=True)
