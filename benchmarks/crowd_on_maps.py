"""How the default crowd behaves on real floors, around a parked robot.

    python benchmarks/crowd_on_maps.py office lab.yaml house.yaml --worlds 300

Each floor is a ROS map or a shipped scenario. Only positions, activities and contacts are read.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from realism import SAMPLE, sharp_turn_share

from socnav_sim import Simulation
from socnav_sim.engine.state import WALKING

SECONDS = 60.0
STUCK_TIME, STUCK_DISTANCE = 30.0, 1.0  # trying to walk for so long, within so many metres


class Behaviour(NamedTuple):
    """What a batch of worlds showed."""

    touched: float  # share of the robots
    longest_held: NDArray[np.float64]  # seconds, for each person
    sharp_turns: float  # share of the walking samples
    speed: float  # median, of all who mean to walk


def watch(sim: Simulation, seconds: float = SECONDS) -> Behaviour:
    """Run worlds whose robots stand still, and measure their people."""
    places, walking = [], []
    for _ in range(round(seconds / SAMPLE)):
        for _ in range(round(SAMPLE / sim.scenario.step)):
            sim.step()
        places.append(sim.humans.x + 1j * sim.humans.y)
        walking.append(sim.humans.active & (sim.humans.activity == WALKING))
    at, trying = np.array(places), np.array(walking)
    velocity = np.diff(at, axis=0) / SAMPLE
    return Behaviour(
        touched=float((sim.robots.human_contacts > 0).mean()),
        longest_held=_longest_held(at, trying),
        sharp_turns=sharp_turn_share(velocity[:-1], velocity[1:]),
        speed=float(np.median(abs(velocity[trying[1:]]))) if trying.any() else np.nan,
    )


def _longest_held(at: Any, trying: Any) -> NDArray[np.float64]:
    """Return each person's longest time of trying to walk, and staying near where it began."""
    longest = np.zeros(at.shape[1:])
    for start in range(0, len(at), 2):
        held = trying[start:] & (abs(at[start:] - at[start]) < STUCK_DISTANCE)
        longest = np.maximum(longest, np.logical_and.accumulate(held).sum(axis=0))
    return longest * SAMPLE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("floors", nargs="+", metavar="MAP.yaml|SCENARIO")
    parser.add_argument("--worlds", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--humans", type=int, help="in place of the default number")
    arguments = parser.parse_args()

    print(f"{'floor':24}people  touched  stuck  longest held  sharp turns  speed (m/s)")
    for floor in arguments.floors:
        where = {"map": floor} if floor.endswith(".yaml") else {"scenario": floor}
        sim = Simulation(
            **where, worlds=arguments.worlds, seed=arguments.seed, humans=arguments.humans
        )
        seen = watch(sim)
        print(
            f"{Path(floor).stem:24}{sim.humans.active[0].sum():6}{seen.touched:9.1%}"
            f"{(seen.longest_held >= STUCK_TIME).sum():7}{seen.longest_held.max():12.1f} s"
            f"{seen.sharp_turns:13.1%}{seen.speed:13.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
