"""Checks that no sensor fault lets a robot at full speed hit an obstacle that its lidar has seen.

    python benchmarks/guard_faults.py --runs 2000

Each run samples a robot preset, the rates of its lidar and odometry, a wall or a lone post, and a
fault with its size and onset. The joystick or the policy asks for full speed throughout.
"""

import argparse
import itertools
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from stand_in import RATES, TICK, StandIn

from socnav_rl.ros.robot.odometry import STOP
from socnav_rl.ros.robot.readings import OdometryReading, Scan
from socnav_sim import load_scenario
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.scenario.loading import changed

RUN_UP = {"turtlebot3": 0.9, "turtlebot4": 1.1, "jackal": 5.0, "dingo": 3.6}  # metres to the wall
FROM_START = "loose cover since start-up"


def approach(
    robot: str,
    yaw: float = 0.0,
    rates: tuple[float, float] | None = None,
    post: float = 0.0,
    run_up: float | None = None,
    lidar: dict[str, Any] | None = None,
    **settings: Any,
) -> StandIn:
    """Return a robot that faces a wall of a room, or else a post of that radius on open ground."""
    wall = run_up or RUN_UP[robot]
    place: dict[str, Any] = {"world": {"shape": "open", "width": 60}}
    place["robot"] = {"start": [0, 0], "yaw": yaw, "goal": [-0.5, 0]}
    if post:
        plant = {"kind": "plant", "position": [wall + post, 0], "size": [2 * post] * 2}
        place["furniture"] = [plant]
    else:
        corners = [[wall, -6], [wall, 6], [-2, 6], [-2, -6], [wall, -6]]
        place["walls"] = [{"points": corners, "thickness": 0.1}]
    scenario = changed(load_scenario(place, robot=robot), "lidar", **lidar or {})
    return StandIn(scenario, rates or RATES[robot], open_ground=bool(post), **settings)


def repeating(count: int) -> Callable[[Any], Any]:
    """Return a fault that repeats the next `count` messages in a cycle, with new timestamps."""
    kept: list[Any] = []
    turns = itertools.count()

    def fault(message: Any) -> Any:
        kept.extend([message][: count - len(kept)])
        return kept[next(turns) % count]._replace(stamp=message.stamp)

    return fault


def cover(
    rig: StandIn, width: float, centre: float = 0.0, value: float = math.inf
) -> Callable[[Scan], Scan]:
    """Return a fault that gives `value` over a sector, in degrees from straight ahead."""

    def fault(scan: Scan) -> Scan:
        angles = rig.lidar.yaw + scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
        hidden = np.cos(angles - math.radians(centre)) >= math.cos(math.radians(width / 2))
        return scan._replace(ranges=np.where(hidden, np.float32(value), scan.ranges))

    return fault


def intermittent(
    fault: Callable[[Scan], Scan], period: int, good: int, phase: int = 0
) -> Callable[[Scan], Scan]:
    """Return a fault that spares `good` scans in a row out of every `period`."""
    turns = itertools.count(phase)
    return lambda scan: scan if next(turns) % period < good else fault(scan)


def start_with(rig: StandIn, fault: Callable[[Scan], Scan]) -> None:
    """Give the lidar a fault as if since start-up, and wait for the first scan that it spares."""
    spared = []

    def watched(scan: Scan) -> Scan:
        spared.append((sent := fault(scan)) is scan)
        return sent

    rig.guard.monitor.fault()  # check the last sound scan now, so that it is forgotten too
    rig.guard.monitor.forget()
    rig.scan_fault = watched
    while not any(spared):
        rig.run(TICK)
    rig.scan_fault = fault


def shifted(pose: Pose2D) -> Callable[[OdometryReading], OdometryReading]:
    return lambda message: message._replace(pose=pose @ message.pose)


def without_twist(message: OdometryReading) -> OdometryReading:
    return message._replace(velocity=STOP)


def random_faults(rig: StandIn, rng: np.random.Generator) -> dict[str, dict[str, Any]]:
    """Return one fault of each kind, as the attributes of the stand-in that it sets."""
    delay = rng.choice([rng.uniform(0.05, 0.5), rng.uniform(0.5, 8)])
    sector = rng.uniform(5, 360) * rng.choice([0.25, 1]), rng.uniform(-50, 50)
    no_return = rng.choice([0, math.inf, math.nan, 0.005])
    jump = Pose2D(*rng.uniform(-0.6, 0.6, 3) * [1, *rng.integers(2, size=2)])
    period = max(round(rng.uniform(0.2, 3) * rig.rates[0]), 2)
    good = max(int(rng.choice([0.1, rng.uniform(0.1, 0.9)]) * period), 1)
    loose = intermittent(cover(rig, *sector, no_return), period, good, rng.integers(period))
    return {
        "old scans": {"scan_delay": delay},
        "old odometry": {"odometry_delay": delay},
        "both old": {"scan_delay": delay, "odometry_delay": delay},
        "repeated scans": {"scan_fault": repeating(rng.choice([1, 2, rng.integers(3, 12)]))},
        "covered sector": {"scan_fault": cover(rig, *sector, no_return)},
        "loose cover": {"scan_fault": loose},
        FROM_START: {"scan_fault": loose},
        "no twist": {"odometry_fault": without_twist},
        "frozen odometry": {"odometry_fault": repeating(1)},
        "jump of the odometry": {"odometry_fault": shifted(jump)},
    }


def run(seed: int) -> tuple[str, str, bool]:
    """Return the preset and the fault of a seed, and whether the robot hit anything."""
    rng = np.random.default_rng(seed)
    robot = str(rng.choice(list(RATES)))
    rates = rng.choice([4, 5, 7, 10, 15, 25, 40]), rng.choice([10, 20, 30, 50])
    post = rng.choice([0, 0, 0, 0.04, 0.1, 0.3])
    yaw, run_up = rng.uniform(-1, 1) * (0.05 if post else 0.9), rng.uniform(0.6, 1.4)
    lidar = {"noise": rng.choice([0, 0.015, 0.015, 0.03])}
    rig = approach(robot, yaw, rates, post, run_up * RUN_UP[robot], lidar)
    faults = random_faults(rig, rng)
    kind, turn = str(rng.choice(list(faults))), rng.choice([0, 0, rng.uniform(-0.4, 0.4)])
    asked = {str(rng.choice(["stick", "wish"])): (10.0, 0.0, turn)}
    if kind == FROM_START:
        start_with(rig, faults[kind]["scan_fault"])
    rig.give_goal()
    rig.run(rng.uniform(0, 3), **asked)
    vars(rig).update(faults[kind])
    rig.run(9, **asked)
    return robot, kind, rig.contacts > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="the first run's seed")
    options = parser.parse_args()
    runs, hits = Counter[str](), Counter[str]()
    for seed in range(options.seed, options.seed + options.runs):
        robot, kind, hit = run(seed)
        runs[kind] += 1
        hits[kind] += hit
        if hit:
            print(f"Seed {seed}: {robot} hit something, with {kind}", flush=True)
    for kind in sorted(runs):
        print(f"{kind}: {hits[kind]} hits in {runs[kind]} runs")


if __name__ == "__main__":
    main()
