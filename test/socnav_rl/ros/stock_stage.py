"""The policy node and the guard, told only a preset's name, on a robot of `stock_drivers.py`.

As in `stage.py`, the test turns the clock, so a busy machine changes nothing.
"""

import cmath
import runpy
import subprocess
import sys
import time
from pathlib import Path

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rcl_interfaces.srv import GetParameterTypes
from rosgraph_msgs.msg import Clock
from socnav_msgs.msg import GuardStatus, RobotProfile
from std_msgs.msg import Bool, Empty

from socnav_rl.ros.robot_io.client import GraphClient

STOCK = runpy.run_path(str(Path(__file__).with_name("stock_drivers.py")))
SECOND, RELIABLE, header = STOCK["SECOND"], STOCK["RELIABLE"], STOCK["header"]
SENT = {"clock": Clock, "goal_pose": PoseStamped, "cancel_goal": Empty, "joy_vel": Twist}


class StockStage:
    def __init__(self, preset):
        model = STOCK["MODELS"][preset]
        self.processes = [_start(name, preset, model.namespace) for name in ("policy", "guard")]
        self.link = link = GraphClient("robot", model.namespace, False, {}, 600)
        self.robot = STOCK["StockRobot"](link, model, 1_800_000_000 * SECOND)
        self.publishers = {t: link.advertise(kind, t, RELIABLE) for t, kind in SENT.items()}
        self.publishers["profile"] = link.advertise(RobotProfile, "profile", STOCK["LATCHED"])
        if model.ros2_control:
            self.gamepad = link.advertise(TwistStamped, "joy_teleop/cmd_vel", RELIABLE)
            self.button = link.advertise(Bool, "platform/emergency_stop", STOCK["LATEST"])
        self.statuses = []
        link.subscribe(GuardStatus, "guard/status", RELIABLE, self.statuses.append)
        self.barriers = [
            link.node.create_client(GetParameterTypes, f"{name}/get_parameter_types")
            for name in ("policy", "guard")
        ]

    @property
    def status(self):
        return self.statuses[-1]

    def connect(self):
        def complaint():
            assert all(process.poll() is None for process in self.processes)
            self.link.take()
            publishers = [*self.publishers.values(), *self.robot.publishers]
            lacking = [each.topic_name for each in publishers if not each.get_subscription_count()]
            lacking += [each.srv_name for each in self.barriers if not each.service_is_ready()]
            return None if self.statuses and not lacking else f"{lacking} not matched"

        self.link.wait_until(complaint, time.sleep)
        self.link.timeout = 30

    def close(self):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            process.wait(30)
        self.link.close()

    def enter(self, walls, *arguments, **changes):
        """Switch the robot on in a new place, and wait until the nodes are ready."""
        # This makes the guard forget the last place's walls. It describes no robot.
        self.publishers["profile"].publish(RobotProfile())
        self.publishers["cancel_goal"].publish(Empty())
        self.robot.now += 60 * SECOND
        self.robot.switch_on(walls, *arguments, **changes)
        self.run(0.5)

        def complaint():
            self.run(0.1)
            return None if self.status.ready else self.status.detail

        self.link.wait_until(complaint, lambda _: None, 10)
        del self.statuses[:-1]

    def send_goal(self, place):
        """Send a point of the place, in the odometry's frame."""
        robot, goal = self.robot, PoseStamped(header=header("odom", self.robot.now))
        seen = robot.odom_place + (place - robot.place) * cmath.exp(
            1j * (robot.odom_yaw - robot.yaw)
        )
        goal.pose.position.x, goal.pose.position.y = seen.real, seen.imag
        self.publishers["goal_pose"].publish(goal)

    def run(self, seconds, until=lambda: False, each_step=lambda: None):
        """Let time pass, and return whether a condition came to hold."""
        robot, end = self.robot, self.robot.now + seconds * SECOND
        while robot.now < end:
            now = robot.next_report
            self.publishers["clock"].publish(Clock(clock=header("", now).stamp))
            robot.advance(now)
            each_step()
            for client in self.barriers:
                self.link.call(client, GetParameterTypes.Request())
            self.link.take()
            if until():
                return True
        return False

    def stays_put(self, seconds=1.0):
        return not self.run(seconds, lambda: any(self.robot.velocity))

    def drive_to(self, place, seconds):
        """Return whether the guard reports the arrival in time."""
        before = self.status.goal
        self.send_goal(place)
        return self.run(
            seconds, lambda: self.status.goal > before and self.status.state == "arrived"
        )


def _start(name, preset, namespace):
    code = (
        "from socnav_cli import runtime; runtime.activate()\n"
        f"from socnav_sim.executables import run_node; run_node('socnav_rl.ros.{name}.node')"
    )
    arguments = ["-r", f"__ns:=/{namespace}", "-p", f"robot:={preset}", "-p", "use_sim_time:=true"]
    return subprocess.Popen([sys.executable, "-c", code, "--ros-args", *arguments])
