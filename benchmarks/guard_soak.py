"""Measures how often the guard stops a robot whose sensors work correctly.

    python benchmarks/guard_soak.py --minutes 60

A policy drives each preset to goal after goal through the guard's logic, on the robot of
`stand_in.py`. A false stop is any time in which the guard reports a fault, or holds the robot still
although the limiter used in training would let it move, given the same scan and odometry.
"""

import argparse
import math
import random
from collections import Counter, deque
from contextlib import suppress

from stand_in import RATES, TICK, StandIn

from socnav_rl.ros.guard.velocity_limiter import MotionEstimate, VelocityLimiter
from socnav_rl.ros.policy.fit import RobotPolicy
from socnav_rl.ros.policy.stepping import observe
from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot_io.parameters import RobotParameters
from socnav_rl.tasks.navigation.policy_io import PolicyIO
from socnav_sim import load_scenario
from socnav_sim.engine.state import TOUCHES_OBSTACLE
from socnav_sim.errors import PlacementError
from socnav_sim.ros.messages.frames import Pose2D, Velocity
from socnav_sim.scenario.loading import changed

STEP_SECONDS, GOAL_SECONDS, WORLD_SECONDS = 0.1, 60, 300
PUSH_SECONDS = 1.5  # a cancellation this soon after a contact is attributed to that contact


class PolicyStepper:
    """Replaces the policy node: it runs a policy on the stand-in robot's sensor readings."""

    def __init__(self, rig: StandIn, policy: str) -> None:
        self._rig, self._policy = rig, RobotPolicy(RobotParameters(policy=policy))
        card = self._policy.card
        self._policy_io = PolicyIO(card.settings, (1, 1), card.period, True, rig.sim.state.layouts)
        self._policy.bind(self._policy_io, holonomic=False)
        self._rng, self.reached, self.cancelled = random.Random(0), 0, Counter[str]()
        self._touched = -math.inf, ""
        self._new_goal()

    def wish(self) -> Velocity:
        """Return the velocity that the policy asks for, after setting a new goal if one is due."""
        rig, sensors, record = self._rig, self._rig.sensors, self._rig.robot.record
        if record["contact"]:
            what = "furniture" if record["contact"] & TOUCHES_OBSTACLE else "a person"
            self._touched = rig.now(), f", while the robot pushed against {what}"
        if cancelled := rig.permit != rig.guard.arbiter.permit:
            cause = rig.guard.decision.detail.rpartition("cancelled: ")[2].partition(". ")[0]
            touched_at, pushing = self._touched
            self.cancelled[cause + (pushing if rig.now() - touched_at < PUSH_SECONDS else "")] += 1
        self.reached += bool(record["arrived"])
        if record["arrived"] or cancelled or rig.now() > self._deadline:
            self._new_goal()
        robots, restart, self._restart = sensors.robots("odom"), self._restart, False
        for name in ("x", "y", "yaw", "goal_x", "goal_y"):  # perfect localisation
            robots[name] = record[name]
        inputs = sensors.current_scan(), rig.sim.state.tracks[0, 0], rig.guard.limiter.command
        observation = observe(self._policy_io, robots, sensors.model.tick, *inputs, restart)
        forward, leftward, turn = self._policy.act(observation, restart)
        speed, yaw_rate = record[["max_speed", "max_yaw_rate"]].item()
        return forward * speed, leftward * speed, turn * yaw_rate

    def new_world(self) -> None:
        """Teleport the robot to another building, without its odometry or the guard noticing."""
        self._rig.run(5, STOP)  # a reset would stop it dead, which the guard takes as a fault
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
        self._restart, self._deadline = True, rig.now() + GOAL_SECONDS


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


def soak(robot: str, options: argparse.Namespace) -> None:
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
            estimate = MotionEstimate(sensors.velocity, Pose2D())
            age, scan = (sensors.clock - sensors.stamp) / 1e9, sensors.current_scan()
            plain.limit(rig.guard.time, wish, sensors.model, scan, [estimate], age)
            held = not any(command[:2]) and any(plain.command[:2])
            plain.command = command
        if rig.guard.decision.velocity is None:
            stops[rig.guard.decision.detail.partition(". ")[0]] += 1
        elif held:
            stops["held by the commanded motion or by a remembered surface"] += 1
        rig.advance()
        metres += TICK * math.hypot(*rig.robot.record[["forward", "leftward"]].item())
    print(
        f"{robot}: false stops {stops.total() / ticks:.2%} of the time; {stepper.reached} goals "
        f"reached and {stepper.cancelled.total()} cancelled; {metres:.0f} m"
    )
    for cause, count in stops.most_common():
        print(f"  {count / ticks:.2%}: {cause}")
    for cause, count in stepper.cancelled.items():
        print(f"  {count} cancelled: {cause}")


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
        soak(robot, options)


if __name__ == "__main__":
    main()
