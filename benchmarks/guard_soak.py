"""Measures how often the guard stops a robot whose sensors work correctly.

    python benchmarks/guard_soak.py --minutes 60

A policy drives each preset to goal after goal through the guard's logic, on the robot of
`stand_in.py`. A false stop is any time in which the guard reports a fault, or holds the robot still
although the limiter used in training would let it move, given the same scan and odometry.
"""

import argparse
import math
import random
import time
from collections import Counter, deque
from contextlib import suppress
from typing import Any

import numpy as np
from stand_in import RATES, TICK, StandIn

from socnav_rl.policies.choice import load_policy
from socnav_rl.ros.guard.velocity_limiter import MotionEstimate, VelocityLimiter
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.scans import fill_percept
from socnav_rl.tasks.modes import RESTART, STEP
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim import load_scenario
from socnav_sim.engine.state import TOUCHES_OBSTACLE
from socnav_sim.errors import PlacementError
from socnav_sim.ros.messages.frames import Pose2D, Velocity
from socnav_sim.scenario.loading import changed

STEP_SECONDS, PUSH_SECONDS, GOAL_SECONDS, WORLD_SECONDS = 0.1, 1, 60, 300


class PolicyStepper:
    """Replaces the policy node: it runs a policy on the stand-in robot's sensor readings."""

    def __init__(self, rig: StandIn, policy: str) -> None:
        self._rig, self._runner = rig, load_policy(policy)
        card = self._runner.card
        self._policy_io = PolicyIO(card.settings, (1, 1), card.period, True, rig.sim.state.layouts)
        self._rng, self.reached, self.cancelled = random.Random(0), 0, Counter[str]()
        self._touched = -math.inf, ""
        self._new_goal()

    def wish(self) -> Velocity:
        rig, policy_io, record = self._rig, self._policy_io, self._rig.robot.record
        if record["contact"]:
            what = "furniture" if record["contact"] & TOUCHES_OBSTACLE else "a person"
            self._touched = rig.now(), f", while the robot pushed against {what}"
        if rig.permit != rig.guard.arbiter.permit:
            cause, (at, pushed) = (
                rig.guard.decision.detail.rpartition("cancelled: ")[2].partition(". ")[0],
                self._touched,
            )
            self.cancelled[cause + pushed * (rig.now() - at < PUSH_SECONDS)] += 1
        self.reached += bool(record["arrived"])
        if (
            record["arrived"]
            or rig.now() > self._deadline
            or rig.permit != rig.guard.arbiter.permit
        ):
            self._new_goal()
        robots, modes = rig.sensors.robots("odom"), np.array([self._mode], np.uint8)
        for name in ("x", "y", "yaw", "goal_x", "goal_y"):
            robots[name] = record[name]
        tracks, sweep = rig.sim.state.tracks[0, 0], rig.sensors.current_scan()
        fill_percept(policy_io, robots, rig.sensors.model.tick, sweep, tracks, modes)
        policy_io.senses["sent"][0, 0, 0], self._mode = rig.guard.limiter.command, STEP
        policy_io.observe(modes, observation := policy_io.new_observations())
        limits = record["max_speed"], record["max_speed"], record["max_yaw_rate"]
        return tuple((self._runner(observation[0, 0], drive="holonomic") * limits).tolist())

    def new_world(self) -> None:
        """Teleport the robot to another building, without its odometry or the guard noticing."""
        self._rig.world.reset()
        self._policy_io.use_layouts(self._rig.sim.state.layouts)
        self._new_goal()

    def _new_goal(self) -> None:
        rig = self._rig
        left, bottom, right, top = rig.sim.bounds()
        for _ in range(100):
            with suppress(PlacementError):
                uniform = self._rng.uniform
                rig.robot.set_goal(uniform(left, right), uniform(bottom, top))
                break
        rig.give_goal()
        self._mode, self._deadline = RESTART, rig.now() + GOAL_SECONDS


def lose_messages(rig: StandIn, delay: float, loss: float) -> None:
    """Delay and drop readings on their way to the guard, and commands on their way back."""
    rng, commands = random.Random(0), deque([STOP] * (round(delay / TICK) + 1))
    rig.scan_delay = rig.odometry_delay = delay
    rig.scan_fault = rig.odometry_fault = lambda each: each if rng.random() >= loss else None

    def base(command: Velocity) -> Velocity:
        commands.append(command if rng.random() >= loss else commands[-1])
        commands.popleft()
        return commands[0]

    rig.base = base


def soak(robot: str, options: argparse.Namespace) -> dict[str, Any]:
    scenario = load_scenario(options.scenario, robot=robot, map=options.map, randomise=False)
    scenario = changed(scenario, "lidar", table_legs=not options.solid_tables)
    rig = StandIn(scenario, RATES[robot], options.seed, extra_delay=2 * options.delay)
    lose_messages(rig, options.delay, options.loss)
    stepper, plain, stops = PolicyStepper(rig, options.policy), VelocityLimiter(), Counter[str]()
    ticks, wish, held, metres = round(60 * options.minutes / TICK), STOP, False, 0.0
    for tick in range(ticks):
        if tick and tick % round(WORLD_SECONDS / TICK) == 0:
            stepper.new_world()
        if tick % round(STEP_SECONDS / TICK) == 0:
            wish = stepper.wish()
        if rig.decide(wish):
            sensors, command = rig.sensors, rig.guard.limiter.command
            belief, age = (
                MotionEstimate(sensors.velocity, Pose2D()),
                (sensors.clock - sensors.stamp) / 1e9,
            )
            plain.limit(rig.guard.time, wish, sensors.model, sensors.current_scan(), [belief], age)
            held = not any(command[:2]) and any(plain.command[:2])
            plain.command = command
        if rig.guard.decision.velocity is None:
            stops[rig.guard.decision.detail.partition(". ")[0]] += 1
        elif held:
            stops["held by the commanded motion or by a remembered surface"] += 1
        rig.advance()
        metres += TICK * math.hypot(*rig.robot.record[["forward", "leftward"]].item())
    shares = {cause: count / ticks for cause, count in stops.most_common()}
    return {"stops": shares, "metres": metres, "stepper": stepper}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robots", nargs="+", choices=RATES, default=list(RATES))
    parser.add_argument("--policy", default="office")
    parser.add_argument("--scenario", default="office")
    parser.add_argument("--map")
    parser.add_argument("--solid-tables", action="store_true", help="the lidar sees their tops")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--delay", type=float, default=0.0, help="seconds each way")
    parser.add_argument("--loss", type=float, default=0.0, help="share of messages, each way")
    options = parser.parse_args()
    for robot in options.robots:
        began, result = time.process_time(), soak(robot, options)
        stepper, stops = result["stepper"], result["stops"]
        print(
            f"{robot}: false stops {sum(stops.values()):.2%} of the time; {stepper.reached} goals "
            f"reached and {stepper.cancelled.total()} cancelled; {result['metres']:.0f} m; "
            f"{time.process_time() - began:.0f} processor seconds"
        )
        for cause, share in stops.items():
            print(f"  {share:.2%}: {cause}")
        for cause, count in stepper.cancelled.items():
            print(f"  {count} cancelled: {cause}", flush=True)


if __name__ == "__main__":
    main()
