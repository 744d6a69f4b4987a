"""People through a door: the flow in one direction against experiments, and in both directions.

python benchmarks/door_flow.py
"""

import argparse
from typing import Any

import numpy as np

from socnav_sim import Simulation

# Persons a second, by width in metres: Seyfried, Passon, Steffen, Boltes, Rupprecht and Klingsch,
# "New insights into pedestrian flow through bottlenecks", Transportation Science, 2009, table 2.
MEASURED = {0.8: 1.29, 0.9: 1.67, 1.0: 1.90, 1.1: 2.12, 1.2: 2.36}
_SECONDS = 240


def doorway(width: float, counts: tuple[int, int], model: str = "orca") -> dict[str, Any]:
    """Return two rooms with a door between them, and so many people bound east and west."""
    people = [
        {"position": [side * (3 + 0.65 * (i // 6)), 0.65 * (i % 6 - 2.5)], "spread": [0.03, 0.03]}
        | {"yaw": 3.14 * (side > 0), "goals": [[-side * (24 - i // 6), 1.1 * (i % 6 - 2.5)]]}
        for side, count in zip((-1, 1), counts, strict=True)
        for i in range(count)
    ]
    outline = [[0, width / 2], [0, 5], [26, 5], [26, -5], [-26, -5], [-26, 5], [0, 5]]
    return {
        "walls": [{"points": outline}, {"points": [[0, -5], [0, -width / 2]]}],
        "people": people,
        "humans": {"model": model},
        "robot": {"start": [25.5, 4.5]},
        "lidar": {"beams": 2},
    }


def flows(sim: Simulation) -> Any:
    """Return each world's persons a second from the first to the last; 0 if not all passed."""
    side, passed = np.sign(sim.humans.x), np.full(sim.humans.shape, np.inf)
    while sim.time[0] < _SECONDS and np.isinf(passed).any():
        sim.step()
        passed[(side * sim.humans.x < -0.3) & np.isinf(passed)] = sim.time[0]
    return (passed.shape[1] - 1) / (passed.max(axis=1) - passed.min(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="orca", choices=["orca", "social_force"])
    parser.add_argument("--worlds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    print("Persons a second: the mean, and the least of any run")
    print(f"{'width (m)':10}{'measured':>10}{'60 one way':>16}{'10 each way':>16}")
    for width, measured in MEASURED.items():
        row = f"{width:<10}{measured:10.2f}"
        for counts in (60, 0), (10, 10):
            scenario = doorway(width, counts, arguments.model)
            flow = flows(Simulation(scenario, arguments.worlds, arguments.seed))
            row += f"{flow.mean():10.2f}{flow.min():6.2f}"
        print(row, flush=True)


if __name__ == "__main__":
    main()
