"""Compares a policy's success over a slow and lossy link with its success in a single process.

    python benchmarks/lossy_link.py --policy office --goals 200

The simulator, the policy node and the guard are processes on DDS. This one relays between the
first and the other two, and scores as `socnav eval --live` does. Simulated time advances only when
both nodes have handled all that they were sent. Load matters only if it stalls this process
for the guard's `timeout`, which the guard answers with a brief stop.
"""

import argparse
import os
import random
import struct
import sys
import time
from collections import Counter, deque
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import socnav_bench.ros  # noqa: F401 - activates ROS

# isort: split
import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped, Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from rcl_interfaces.srv import GetParameterTypes
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from socnav_msgs.msg import GuardStatus, Humans, RobotProfile
from socnav_msgs.srv import Step
from std_msgs.msg import Empty
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from socnav_cli.commands.flags import shipped_arguments
from socnav_cli.commands.robot import PARAMETER_FILE, deployment
from socnav_cli.processes import Job, started
from socnav_rl.evaluate import statistics
from socnav_rl.evaluate.choice import make_arena
from socnav_rl.evaluate.episodes import EpisodeResults, play
from socnav_rl.policies.choice import load_policy
from socnav_rl.ros.bridge.plant import ResetRequest, require_success
from socnav_rl.ros.bridge.scoring import LivePlanner, LiveTask
from socnav_rl.ros.robot_io.client import GraphClient
from socnav_sim import load_scenario
from socnav_sim.ros.messages.conversions import nanoseconds_of, stamp_of
from socnav_sim.ros.runtime import qos
from socnav_sim.scenario.engine_model import tick_plan
from socnav_sim.scenario.loading import changed

PEOPLE = {"tracks": Humans, "detections": PoseArray, "none": None}
LATCHED = {"tf_static": TFMessage, "profile": RobotProfile, "map": OccupancyGrid}
TIMEOUT = 120.0  # seconds; the first start compiles
TICKS_TO_GIVE_UP = 2  # after which the nodes have stopped waiting for a lost scan


class FrozenClockClient(GraphClient):
    """A client whose clock stands still, so that no message times out while the simulator waits."""

    def now(self) -> float:
        return 0.0


class Relay:
    """Delays and drops readings on their way to the nodes, and commands on their way back.

    Goals and latched topics are only delayed, since DDS would send them again. The base holds its
    last command. Times are simulated nanoseconds.
    """

    def __init__(
        self, link: GraphClient, sim_ns: str, robot: str, people: str, options: argparse.Namespace
    ) -> None:
        self._link, self._delay, self._loss = link, round(options.delay * 1e9), options.loss
        self._latest: dict[str, bytes] = {}
        self._publishers: dict[str, Any] = {}
        readings = {"tf": TFMessage, "odom": Odometry, people: PEOPLE[people], "scan": LaserScan}
        self._readings = [topic for topic, kind in readings.items() if kind]
        for topic, kind in (readings | LATCHED | {"goal_pose": PoseStamped}).items():
            if kind is not None:
                profile = qos.LATCHED if topic in LATCHED else qos.STREAM
                source = f"{sim_ns}/{'orders' if topic == 'goal_pose' else topic}"
                link.subscribe(kind, source, profile, partial(self._keep, topic), raw=True)
                self._publishers[topic] = link.advertise(kind, f"{robot}/{topic}", profile)
        for topic, kind in (("clock", Clock), ("cancel_goal", Empty)):
            self._publishers[topic] = link.advertise(kind, f"{robot}/{topic}", qos.STREAM)
        link.subscribe(Twist, f"{robot}/cmd_vel", qos.STREAM, self._on_command)
        link.subscribe(GuardStatus, f"{robot}/guard/status", qos.STREAM, self._on_status)
        self._step = link.node.create_client(Step, f"{sim_ns}/step")
        self._pause = link.node.create_client(SetBool, f"{sim_ns}/pause")
        self._barriers = [
            link.node.create_client(GetParameterTypes, f"{robot}/{node}/get_parameter_types")
            for node in ("policy", "guard")
        ]
        self._inward: deque[tuple[int, dict[str, bytes]]] = deque()
        self._outward: deque[tuple[int, Twist]] = deque()
        self._command, self._status, self._rng = Twist(), GuardStatus(), random.Random(0)
        self._now = self._clock = self._commanded_at = 0
        self._command_survives = True
        self._tick = self._ticks = 1
        self.states, self.cancellations = Counter[str](), Counter[str]()  # the first counts steps

    def connect(self, tick: float, ticks_per_step: int) -> None:
        """Take over the simulator's time, and run it, losing nothing, until the nodes are ready."""
        self._tick, self._ticks = round(tick * 1e9), ticks_per_step
        clients = self._pause, self._step, *self._barriers
        self._await(lambda: all(each.service_is_ready() for each in clients), "the services")
        self._await(lambda: self._latest.keys() >= {*self._readings, *LATCHED}, "the simulator")
        publishers = self._publishers.values()
        self._await(lambda: all(each.get_subscription_count() for each in publishers), "the nodes")
        self._link.call(self._pause, SetBool.Request(data=True))
        self._now = nanoseconds_of(self._link.call(self._step, Step.Request()).stamp)

        def run(seconds: float) -> None:
            time.sleep(seconds)
            self.advance(lossless=True)

        self._link.wait_until(lambda: None if self._status.ready else self._status.detail, run)
        self.states.clear()

    def begin(self, seed: int) -> None:
        """Switch to the episode that the simulator has just begun, and wait for its goal."""
        self._await(lambda: "goal_pose" in self._latest, "a goal")
        self._now, self._command = _stamp("goal_pose", self._latest["goal_pose"]), Twist()
        self._publishers["cancel_goal"].publish(Empty())
        self._settle()
        self._inward.clear()
        self._outward.clear()
        self._rng.seed(seed)

    def advance(self, lossless: bool = False) -> None:
        """Pass on what is due, let the nodes answer, and run the simulator for a step."""
        self._await(self._has_readings, "the step's readings")
        sent = {each: self._latest[each] for each in self._readings if lossless or self._survives()}
        for topic in (*LATCHED, "goal_pose"):
            if topic in self._latest:
                sent[topic] = self._latest.pop(topic)
        self._inward.append((self._now + self._delay, sent))

        self._set_clock(self._now)
        arrived = self._inward.popleft()[1] if self._inward[0][0] <= self._now else {}
        for topic, message in arrived.items():
            if topic not in self._readings:
                self._settle()  # the robot's new pose, the map and the goal must arrive in order
            self._publishers[topic].publish(message)
        self._settle()
        for tick in range(1, self._ticks):
            stepped = "scan" in arrived or tick > TICKS_TO_GIVE_UP
            if stepped and self._commanded_at >= self._now:
                break  # the guard could only repeat what the base is about to hold
            self._set_clock(self._now + tick * self._tick)
            self._settle()
        self.states[self._status.state] += 1
        self._drive(self._now + self._ticks * self._tick)

    def _drive(self, end: int) -> None:
        while self._now < end:
            while self._outward and self._outward[0][0] <= self._now:
                self._command = self._outward.popleft()[1]
            until = min(self._outward[0][0], end) if self._outward else end
            ticks = -((self._now - until) // self._tick)
            request = Step.Request(ticks=ticks % self._ticks, commands=[self._command])
            reply = require_success(self._link.call(self._step, request), self._step)
            self._now += ticks * self._tick
        self._now = nanoseconds_of(reply.stamp)

    def _set_clock(self, nanoseconds: int) -> None:
        # Draw once per instant, since the number of repeated commands depends on the wall clock.
        self._clock, self._command_survives = nanoseconds, self._survives()
        self._publishers["clock"].publish(Clock(clock=stamp_of(nanoseconds)))

    def _settle(self) -> None:
        """Wait until both nodes have handled every message, which they do before a service."""
        for barrier in self._barriers:
            self._link.call(barrier, GetParameterTypes.Request())
        self._link.take()

    def _has_readings(self) -> bool:
        return all(_stamp(topic, self._latest[topic]) >= self._now for topic in self._readings)

    def _survives(self) -> bool:
        return self._rng.random() >= self._loss

    def _await(self, condition: Any, what: str) -> None:
        def listen(seconds: float) -> None:
            self._link.wait_for_messages(seconds)
            self._link.take()

        self._link.wait_until(lambda: None if condition() else f"no sign of {what}", listen)

    def _keep(self, topic: str, message: bytes) -> None:
        if topic != "tf" or b"human_" not in message:  # no robot has the people's true frames
            self._latest[topic] = message

    def _on_command(self, command: Twist) -> None:
        if self._command_survives:
            self._outward.append((self._clock + self._delay, command))
            self._commanded_at = self._clock

    def _on_status(self, status: GuardStatus) -> None:
        if status.permit != self._status.permit and self._status.goal:
            self.cancellations[status.detail] += 1
        self._status = status


def _stamp(topic: str, message: bytes) -> int:
    """Return the first stamp of a serialised message, without deserialising the rest."""
    seconds, nanoseconds = struct.unpack_from("<iI", message, 8 if topic == "tf" else 4)
    return seconds * 10**9 + nanoseconds


def over_the_link(people: str, seeds: range, options: argparse.Namespace) -> EpisodeResults:
    sim_ns, robot = (f"/{name}_{people}_{os.getpid()}" for name in ("sim", "robot"))
    world = {"scenario": options.scenario, "people": people}
    simulator = shipped_arguments("simulator.yaml", sim_ns), world, {"windowed": False}
    arguments = [*shipped_arguments(PARAMETER_FILE, robot), "-p", "use_sim_time:=true"]
    arguments += ["-p", "open_ground:=true", "--log-level", options.log_level]
    overrides = {"policy": options.policy, "people": people, "extra_delay": 2 * options.delay}
    nodes = deployment(arguments, overrides)
    jobs = [Job("simulator", "socnav_sim.ros.simulator.node", *simulator)]
    jobs += [job for job in nodes if job.name != "brake"]  # it runs on the wall clock
    with ExitStack() as stack:
        stack.enter_context(started(jobs))
        link = stack.enter_context(closing(GraphClient("relay", "", False, {}, TIMEOUT)))
        relay = Relay(link, sim_ns, robot, people, options)
        scoring = FrozenClockClient("scoring", sim_ns, False, {"goal_pose": "orders"}, TIMEOUT)
        task = LiveTask(stack.enter_context(closing(scoring)), ResetRequest(randomise=False))
        ticks, tick = tick_plan(load_scenario(options.scenario))
        relay.connect(tick, ticks)

        class Relaying(LivePlanner):
            """Passes one step's messages over the link each time that it is asked to act."""

            def reset(self, _: Any = None, seeds: Any = None) -> None:
                self.restarted = True
                relay.begin(int(seeds[0]))

            def act(self, *arguments: Any) -> Any:
                relay.advance(lossless=self.restarted)  # the robot has just been teleported
                self.restarted = False
                return super().act(*arguments)

        run = EpisodeResults({}, {})
        play(task, Relaying(), seeds, progress=partial(print_progress, people, run), into=run)
    steps = relay.states.total()
    shares = ", ".join(f"{state} {count / steps:.2%}" for state, count in relay.states.items())
    print(f"The guard over {steps * ticks * tick / 60:.0f} minutes: {shares}")
    print(f"It cancelled {relay.cancellations.total()} goals", *relay.cancellations, sep="\n  ")
    return run


def print_progress(people: str, run: EpisodeResults, _: int) -> None:
    successes = run.metrics["success_rate"]
    if (ended := np.isfinite(successes).sum()) % 10 == 0:
        reached = f"{np.nansum(successes):.0f} of {ended} goals reached"
        print(f"{people}: {reached}, {len(successes) - ended} to go", file=sys.stderr)


def in_process(
    people: str, seeds: range, options: argparse.Namespace, delay: float = 0.0
) -> EpisodeResults:
    scenario = load_scenario(options.scenario, randomise=False)
    scenario = changed(scenario, "robot", delay=scenario.robot.delay + delay)
    if people == "none":
        scenario = changed(scenario, "tracker", range=0)
    task = make_arena(scenario, min(len(seeds), 64), threads=1).task
    return play(task, load_policy(options.policy).bind(task), seeds)


def describe(run: EpisodeResults) -> str:
    success, collisions, timeouts, seconds = (
        statistics.estimate(run.metrics[name][None]).mean
        for name in ("success_rate", "collision_rate", "timeout_rate", "navigation_time")
    )
    return f"success {success:.1%}, contact {collisions:.1%}, late {timeouts:.1%}, {seconds:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--policy", default="office")
    parser.add_argument("--scenario", default="office")
    parser.add_argument("--people", nargs="+", choices=PEOPLE, default=list(PEOPLE))
    parser.add_argument("--goals", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="the first episode's seed")
    parser.add_argument(
        "--delay", type=float, default=0.1, help="seconds each way, a multiple of the step"
    )
    parser.add_argument("--loss", type=float, default=0.1, help="share of messages, each way")
    parser.add_argument("--log-level", default="error", help="of the policy node and the guard")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.goals)
    for people in options.people:
        near, far = in_process(people, seeds, options), over_the_link(people, seeds, options)
        successes = (run.metrics["success_rate"][None] for run in (far, near))
        gap = [100 * value for value in statistics.difference(*successes, share=True)[:3]]
        delayed = in_process(people, seeds, options, 2 * options.delay)
        print(f"People: {people}\n  in process: {describe(near)}")
        print(f"  in process, with the link's delay: {describe(delayed)}")
        print(f"  over the link: {describe(far)}")
        print("  difference: {:+.1f} points (95%: {:+.1f} to {:+.1f})".format(*gap), flush=True)


if __name__ == "__main__":
    main()
