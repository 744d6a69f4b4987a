"""A live ROS graph as an arena, in which somebody else's planner drives. It sends no command."""

import math
import sys
import time
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from socnav_msgs.msg import RobotProfile

from socnav_rl.evaluate.arena import Arena, Scene, bodies_of, scene_of
from socnav_rl.evaluate.metrics import episode_figures
from socnav_rl.ros.bridge.plant import ResetRequest, Resetter, missing_after_reset, no_new_message
from socnav_rl.ros.bridge.profiles import policy_io_for, task_of
from socnav_rl.ros.bridge.sensors import TaskSensors
from socnav_rl.ros.robot_io.body import base_of, load_profile
from socnav_rl.ros.robot_io.client import GraphClient, WaitCheck, require_service
from socnav_rl.ros.robot_io.percepts import PerceptFeed, SensorSnapshot
from socnav_rl.tasks.modes import RESTART, STEP
from socnav_rl.tasks.motion_metrics import MotionMetrics
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.ros.messages.conversions import nanoseconds_of
from socnav_sim.ros.runtime import qos

_DISCOVERY = 2.0  # seconds
_FIRST_REMINDER = 5.0  # seconds of the episode; each later one waits twice as long
_STRAGGLERS = 0.003  # for the messages that are sent along with a scan


class LiveArena(Arena):
    """Samples the graph at every scan, and ends episodes by the rules of `SocNav-v0`.

    SocNav's simulator is reset to each seed. On any other graph an episode begins with each goal
    that comes on `goal_pose` or `goal`, and the robot's size is that of the wished-for robot.
    """

    name = "a live graph"

    def __init__(self, link: GraphClient, wish: ResetRequest) -> None:
        self._link, self._wish = link, wish
        self._resetter = Resetter(link, wish)
        link.use_stock_names(base_of(wish.robot))
        self._sensors = TaskSensors(link)
        self._seeded = False
        self._await(self._sensors.missing_input)
        self._seeded = self._resetter.client.wait_for_service(_DISCOVERY)
        discovered_at = time.monotonic() + _DISCOVERY * self._seeded  # by the planner
        if self._seeded:
            self._profile = self._resetter.configure().robots[0]
            self._goals = link.node.create_publisher(
                PoseStamped, link.name("goal_pose"), qos.STREAM
            )
        else:
            self._profile = self._described_robot()
        super().__init__(1, 1, self._profile.step)
        self._policy_io = policy_io_for(task_of(self._profile), self._profile)
        self._feed, self._meter = PerceptFeed(self._policy_io), MotionMetrics((1, 1))
        self._await(self._lacking)
        self._sample(RESTART)  # compiles, while no episode is waiting
        time.sleep(max(discovered_at - time.monotonic(), 0))

    def begin(self, chosen: Array) -> None:
        if self._seeded:
            self._restart(int(self.seeds[0]))
        elif self._sensors.goal is None:
            print(f"Waiting for a goal on {self._link.name('goal_pose')}", file=sys.stderr)
            while self._sensors.goal is None:
                self._await_scan()
        self._await(self._lacking)
        self._sensors.begin()
        self._meter.begin(chosen)
        self._sample(RESTART)

    def step(self, actions: Any) -> Array:  # noqa: ARG002
        self._await_scan()
        if self._seeded:
            self._repeat_goal((self._moment.stamp - self._began) / 1e9)
        self._sample(STEP)
        finished = self._policy_io.scores["finished"][0].copy()
        if finished.all():
            self._sensors.goal = None
        return finished

    def figures(self, worlds: Array) -> dict[str, Array]:
        return episode_figures(self._meter, worlds, self._ending)

    def setting(self) -> dict[str, Any]:
        episode = self._sensors.latest.get("episode")
        return {
            "scenario": episode.scenario if episode else "live",
            "seeded": self._seeded,
            "definition": {
                "humans": self._wish.humans,
                "randomise": self._wish.randomise,
                "radius": self._profile.radius,
                "max_speed": self._profile.max_speed,
                "goal_radius": self._profile.goal_radius,
            },
        }

    def bodies(self) -> Array:
        return bodies_of(self._moment.robots, self._humans[None])

    def scene(self, world: int) -> Scene:
        return scene_of(self._moment.site.obstacles, self._moment.robots[world], self._humans)

    def _described_robot(self) -> RobotProfile:
        if self._link.offered("profile"):
            latest = self._sensors.latest
            self._await(
                lambda: None if "profile" in latest else no_new_message(self._link, "profile")
            )
            return latest["profile"]
        return load_profile(self._wish.robot, self._wish.scenario)

    def _restart(self, seed: int) -> None:
        reply = self._resetter.reset(seed)
        self._profile, since = reply.robots[0], nanoseconds_of(reply.stamp)
        sensors = self._sensors
        self._await(
            lambda: (
                missing_after_reset(self._link, sensors, reply) or sensors.missing_transform(since)
            )
        )
        self._told, self._remind_at = 0, _FIRST_REMINDER
        self._repeat_goal(0.0)

    def _repeat_goal(self, seconds: float) -> None:
        """Send the goal where Nav2 listens; again to new listeners, and until the robot moves."""
        if any(self._sensors.velocity):
            self._remind_at = math.inf
        if overdue := seconds >= self._remind_at:
            self._remind_at *= 2
        if (listeners := self._goals.get_subscription_count()) > self._told or overdue:
            self._goals.publish(self._sensors.latest["goal"])
        self._told = listeners

    def _sample(self, mode: int) -> None:
        policy_io, modes = self._policy_io, np.full(1, mode, np.uint8)
        self._moment = moment = self._sensors.snapshot(self._profile)
        if mode == RESTART:
            self._began = moment.stamp
            self._rows: dict[int, int] = {}
        seconds = (moment.stamp - self._began) / 1e9
        if seconds < self._meter.totals["time"][0, 0] and mode == STEP:
            raise UsageError(f"{self._link.name('odom')}: its clock went back during an episode")
        self._humans = humans = self._in_steady_rows(moment)
        self._feed.fill(moment, modes)
        policy_io.observe(modes, policy_io.new_observations())
        policy_io.scores["steps"] = int(seconds / self.period) - 1  # scans need not come every step
        self._ending = policy_io.judge(moment.robots, humans[None], modes)
        self._meter.sample(
            modes[None], [[seconds]], policy_io.senses["remaining"], moment.robots, humans[None],
            policy_io.layouts,
        )  # fmt: skip

    def _in_steady_rows(self, moment: SensorSnapshot) -> Array:
        """Return the people, each in the row that they had before, whatever a tracker's order."""
        rows = [self._rows.setdefault(i, len(self._rows)) for i in moment.human_ids.tolist()]
        humans = np.zeros(len(self._rows), moment.humans.dtype)
        humans[rows] = moment.humans
        return humans

    def _await_scan(self) -> None:
        last = self._sensors.latest["scan"]
        silent = f"{no_new_message(self._link, 'scan')}; is the simulator paused?"
        self._await(lambda: silent if self._sensors.latest["scan"] is last else self._lacking())
        time.sleep(_STRAGGLERS)
        self._link.take()

    def _lacking(self) -> str | None:
        return self._sensors.missing_input() or self._sensors.missing_transform()

    def _await(self, complaint: WaitCheck) -> None:
        def listen(seconds: float) -> None:
            self._link.wait_for_messages(seconds)
            self._link.take()
            if self._seeded:
                require_service(self._resetter.client)

        self._link.wait_until(complaint, listen)
