"""The people tracker's errors against the simulator's truth, and its cost.

python benchmarks/tracking.py
"""

import time

import numpy as np

from socnav_rl.tracking import PeopleTracker
from socnav_sim import Simulation, load_scenario
from socnav_sim.engine.state import FIRST_GHOST
from socnav_sim.scenario.loading import changed

DETECTORS = {
    "default": {},
    "poor": {"noise": 0.1, "miss_rate": 0.2, "ghost_rate": 0.3},
}
SEEDS, STEPS = 20, 300
SAME_PERSON = 0.4  # metres between a track and the person that it is matched with


def measure(detector: dict[str, float]) -> str:
    sim = Simulation(changed(load_scenario("office"), "tracker", **detector), threads=1)
    errors, seconds, detected = [], [], 0
    for seed in range(SEEDS):
        sim.reset(seed)
        tracker = PeopleTracker()
        for step in range(STEPS):
            sim.step([0.3, 0.0, 0.4])
            robot, seen = sim.robots[0, 0], sim.tracks[0, 0][sim.tracks.active[0, 0]]
            points = robot.x + 1j * robot.y + np.exp(1j * robot.yaw) * (seen.x + 1j * seen.y)
            start = time.process_time()
            tracker.update(step * sim.scenario.step, np.column_stack([points.real, points.imag]))
            tracks = tracker.tracks()
            seconds.append(time.process_time() - start)
            for person in sim.humans[0, seen.id[seen.id < FIRST_GHOST]]:
                detected += 1
                gaps = np.hypot(tracks["x"] - person.x, tracks["y"] - person.y)
                if gaps.min(initial=np.inf) < SAME_PERSON:
                    track = tracks[gaps.argmin()]
                    errors.append(np.hypot(track["vx"] - person.vx, track["vy"] - person.vy))
    return (
        f"{len(errors) / detected:.1%} of {detected} sightings have a track; velocity error "
        f"{np.median(errors):.2f} m/s (median), {np.percentile(errors, 95):.2f} (95th percentile); "
        f"{1e3 * np.median(seconds):.2f} ms an update"
    )


if __name__ == "__main__":
    for name, detector in DETECTORS.items():
        print(f"{name} detector: {measure(detector)}")
