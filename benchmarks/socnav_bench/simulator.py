"""The engine, through `Simulation`."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from socnav_bench.driving import Work, circling
from socnav_bench.rows import Inputs, Row
from socnav_bench.timing import peer_rows
from socnav_sim import Simulation, load_scenario
from socnav_sim.engine.crowd.steering import HURRY
from socnav_sim.scenario.loading import changed


def plaza(inputs: Inputs) -> Iterator[Row]:
    """One large crowd. Our step includes decisions, the robot and its sensors; RVO2's does not."""
    for people in (1_000, 10_000, 100_000):
        sim = Simulation("plaza", humans=people, threads=1)
        rate = Work(sim.step).after(30).rate(2.0)
        yield Row(f"{people:,} people", rate, note=f"{1e9 / rate / people:.0f} ns a person")
        if people <= 10_000:
            with tempfile.TemporaryDirectory() as folder:
                yield from peer_rows("rvo2_crowd", inputs.peers, scene_file(sim, Path(folder)))
    sim = Simulation(changed(load_scenario("plaza", 10_000), "humans", model="social_force"))
    yield Row("10,000 people, by social force", Work(sim.step).after(30).rate())


def scene_file(sim: Simulation, folder: Path) -> Path:
    """Write the crowd as it stands, so that the peer steps the very same scene."""
    crowd, humans = sim.scenario.humans, sim.humans[0]
    columns = [humans[name] for name in ("x", "y", "vx", "vy", "want_vx", "want_vy", "radius")]
    scene = {
        "step": sim.scenario.step,
        "range": crowd.neighbour_range,
        "neighbours": crowd.neighbours,
        "horizon": crowd.time_horizon,
        "people": np.column_stack([*columns, HURRY * humans.pace]).tolist(),
    }
    path = folder / "scene.json"
    path.write_text(json.dumps(scene))
    return path


def office(inputs: Inputs) -> Iterator[Row]:
    """Buildings, with moving robots, a scan and tracks on every step."""
    yield Row("`office`, one world", circling(Simulation("office")).after(100).rate(2.0))
    yield from peer_rows("ir_sim_lidar", inputs.peers)
    sim = Simulation("office", worlds=256, threads=1)
    yield Row("`office`, 256 worlds", circling(sim).after(100).rate(2.0))
    yield from peer_rows("social_jym_lidar", inputs.peers)
    yield Row("`office`, building a new one", Work(sim.reset, sim.worlds).rate(), "resets/s")
    for title, scenario in (
        ("`office` with 120 people", load_scenario("office", humans=120)),
        ("`office` with 16 robots", load_scenario("office", robots=16)),
        ("`cafe`", load_scenario("cafe")),
        ("`lobby`", load_scenario("lobby")),
    ):
        sim = Simulation(scenario, worlds=16, threads=1)
        yield Row(f"{title}, 16 worlds", circling(sim).after(100).rate())


def offices(worlds: int, threads: int = 1, beams: int = 360, **changes: Any) -> Work:
    """Return the step of a batch that is well under way."""
    scenario = changed(load_scenario("office", **changes), "lidar", beams=beams)
    return circling(Simulation(scenario, worlds, threads=threads)).after(50)
