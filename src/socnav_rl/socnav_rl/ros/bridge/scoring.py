"""A live ROS graph as a task, in which the user's own planner drives. It sends no command."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from gymnasium.spaces import Box
from numpy.typing import NDArray

from socnav_rl.policies.base import Policy
from socnav_rl.ros.bridge.plant import ResetRequest, Resetter
from socnav_rl.ros.bridge.sensors import TaskSensors
from socnav_rl.ros.bridge.task import PerceptFeed, task_of
from socnav_rl.ros.robot_io.body import base_of, load_profile
from socnav_rl.ros.robot_io.client import GraphClient, WaitCheck, require_service
from socnav_rl.ros.robot_io.percepts import SensorSnapshot
from socnav_rl.tasks.base import EpisodeMetrics, Mask, Scene, Step, Task
from socnav_rl.tasks.modes import RESTART, STEP
from socnav_rl.tasks.motion_metrics import MotionMetrics
from socnav_rl.tasks.navigation.interface import NavigationStep
from socnav_rl.tasks.simulation import positions_of, scene_of
from socnav_sim.engine.state import Array
from socnav_sim.errors import UsageError
from socnav_sim.ros.messages.conversions import nanoseconds_of
from socnav_sim.ros.runtime import qos

_DISCOVERY = 2.0  # seconds
_FIRST_REMINDER = 5.0  # seconds of the episode; each later one waits twice as long
_COMPANION_WAIT = 0.003  # seconds, for the messages that are sent along with a scan


class LivePlanner(Policy):
    """Stands for whatever drives the robot of a live graph."""

    source = "live"

    def act(self, *_: Any) -> NDArray[np.float32]:
        return np.zeros((1, 1), np.float32)


class _LiveMetrics(EpisodeMetrics):
    """The task measures the motion itself, at each scan's own time."""

    def __init__(self, task: Task, read: Callable[[Array], dict[str, Array]]) -> None:
        super().__init__(task)
        self.read = read  # type: ignore[assignment]


class LiveTask(Task):
    """Samples the graph at every scan, and ends episodes by the rules of `SocNav-v0`.

    SocNav's simulator is reset to each seed. On any other graph an episode begins with each goal
    that comes on `goal_pose` or `goal`, and the robot's size is that of the requested robot.
    """

    name, worlds = "a live graph", 1
    action_space = Box(-1.0, 1.0, (1,))  # which is ignored

    def __init__(self, graph: GraphClient, request: ResetRequest) -> None:
        self._graph, self._request = graph, request
        self._resetter = Resetter(graph, request)
        graph.use_stock_names(base_of(request.robot))
        self._sensors = TaskSensors(graph)
        self._seeded = False
        self._await(self._sensors.missing_input)
        self._seeded = self._resetter.client.wait_for_service(_DISCOVERY)
        discovered_at = time.monotonic() + _DISCOVERY * self._seeded  # by the planner
        if self._seeded:
            self._profile = self._resetter.configure().robots[0]
            self._goals = graph.advertise(PoseStamped, "goal_pose", qos.STREAM)
        else:
            self._await(lambda: self._sensors.missing_latched("profile"))
            published = self._sensors.latest.get("profile")
            self._profile = published or load_profile(request.robot, request.scenario)
        self.period, self._seed = self._profile.step, 0
        self._feed = PerceptFeed(task_of(self._profile), self._profile)
        self._policy_io, self._motion = self._feed.policy_io, MotionMetrics((1, 1))
        self._await(self._missing)
        self._sample(RESTART)  # compiles, while no episode is waiting
        time.sleep(max(discovered_at - time.monotonic(), 0))

    def seed(self, seeds: NDArray[np.integer], mask: Mask) -> None:  # noqa: ARG002
        self._seed = int(seeds[0])

    def reset(self, mask: Mask) -> None:
        if self._seeded:
            self._restart(self._seed)
        elif self._sensors.goal is None:
            print(f"Waiting for a goal on {self._graph.name('goal_pose')}", file=sys.stderr)
            while self._sensors.goal is None:
                self._await_scan()
        self._await(self._missing)
        self._sensors.begin()
        self._motion.begin(mask)
        self._courtesy_at_start = self._courtesy()
        self._sample(RESTART)

    def step(self, actions: Array) -> Step:  # noqa: ARG002
        self._await_scan()
        if self._seeded:
            self._repeat_goal((self._snapshot.stamp - self._began) / 1e9)
        self._sample(STEP)
        if self._policy_io.episodes["finished"].all():
            self._sensors.goal = None
        return NavigationStep(None, self._ending[0])

    def metrics(self) -> EpisodeMetrics:
        return _LiveMetrics(self, self._summary)

    def describe(self) -> dict[str, Any]:
        episode = self._sensors.latest.get("episode")
        return {
            "scenario": episode.scenario if episode else "live",
            "seeded": self._seeded,
            "definition": {
                "humans": self._request.humans,
                "randomise": self._request.randomise,
                "radius": self._profile.radius,
                "max_speed": self._profile.max_speed,
                "goal_radius": self._profile.goal_radius,
            },
        }

    def positions(self) -> Array:
        return positions_of(self._snapshot.robots, self._humans[None])

    def scene(self, world: int) -> Scene:
        return scene_of(self._snapshot.site.obstacles, self._snapshot.robots[world], self._humans)

    def _summary(self, worlds: Array) -> dict[str, Array]:
        metrics = self._motion.summary(worlds, self._ending)
        delay, stops = (self._courtesy() - self._courtesy_at_start).reshape(2, 1, 1)
        return (
            metrics if np.isnan(delay) else metrics | {"human_delay": delay, "human_stops": stops}
        )

    def _courtesy(self) -> NDArray[np.float64]:
        """Return the time that people have lost and their stops, which only our simulator knows."""
        episode = self._sensors.latest.get("episode")
        return np.array([episode.human_delay, episode.human_stops] if episode else [np.nan] * 2)

    def _restart(self, seed: int) -> None:
        reply = self._resetter.reset(seed)
        self._profile, since = reply.robots[0], nanoseconds_of(reply.stamp)
        sensors = self._sensors
        self._await(lambda: sensors.missing_after_reset(reply) or sensors.missing_transform(since))
        self._listeners_told, self._remind_at = 0, _FIRST_REMINDER
        self._repeat_goal(0.0)

    def _repeat_goal(self, seconds: float) -> None:
        """Send the goal where Nav2 listens; again to new listeners, and until the robot moves."""
        if any(self._sensors.velocity):
            self._remind_at = math.inf
        if overdue := seconds >= self._remind_at:
            self._remind_at *= 2
        if (listeners := self._goals.get_subscription_count()) > self._listeners_told or overdue:
            self._goals.publish(self._sensors.latest["goal"])
        self._listeners_told = listeners

    def _sample(self, mode: int) -> None:
        policy_io, modes = self._policy_io, np.full(1, mode, np.uint8)
        self._snapshot = snapshot = self._sensors.snapshot(self._profile)
        if mode == RESTART:
            self._began = snapshot.stamp
            self._rows: dict[int, int] = {}
        seconds = (snapshot.stamp - self._began) / 1e9
        if seconds < self._motion.totals["time"][0, 0] and mode == STEP:
            raise UsageError(f"{self._graph.name('odom')}: its clock went back during an episode")
        self._humans = humans = self._in_stable_rows(snapshot)
        self._feed.observe(snapshot, modes)
        # Steps are counted by the clock, because scans need not come at every step.
        policy_io.episodes["steps"] = int(seconds / self.period) - 1
        self._ending = policy_io.score(snapshot.robots, humans[None], modes)
        self._motion.sample(
            modes[None], [[seconds]], policy_io.ego_states["remaining"], snapshot.robots,
            humans[None], policy_io.layouts,
        )  # fmt: skip

    def _in_stable_rows(self, snapshot: SensorSnapshot) -> Array:
        """Return the people, each in the row that they had before, whatever a tracker's order."""
        rows = [self._rows.setdefault(i, len(self._rows)) for i in snapshot.human_ids.tolist()]
        humans = np.zeros(len(self._rows), snapshot.humans.dtype)
        humans[rows] = snapshot.humans
        return humans

    def _await_scan(self) -> None:
        last = self._sensors.latest["scan"]
        silent = f"{self._sensors.silence(['scan'])}; is the simulator paused?"
        self._await(lambda: silent if self._sensors.latest["scan"] is last else self._missing())
        time.sleep(_COMPANION_WAIT)
        self._graph.take()

    def _missing(self) -> str | None:
        return self._sensors.missing_input() or self._sensors.missing_transform()

    def _await(self, missing: WaitCheck) -> None:
        def listen(seconds: float) -> None:
            self._graph.listen(seconds)
            if self._seeded:
                require_service(self._resetter.client)

        self._graph.wait_until(missing, listen)
