"""The engine, through `Simulation`."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from socnav_cli.bench.rows import Inputs, Row
from socnav_cli.bench.timing import peer_rows, rate_of
from socnav_sim import Simulation
from socnav_sim.engine.crowd.steering import HURRY


def plaza(inputs: Inputs) -> Iterator[Row]:
    """One large crowd. Our step includes decisions, the robot and its sensors; RVO2's does not."""
    for people in (1_000, 10_000, 100_000):
        sim = Simulation("plaza", humans=people, threads=1)
        for _ in range(30):
            sim.step()
        rate = rate_of(sim.step, seconds=2.0)
        yield Row(f"plaza, {people:,} people", rate, note=f"{1e9 / rate / people:.0f} ns a person")
        if people == 10_000:
            with tempfile.TemporaryDirectory() as folder:
                yield from peer_rows("rvo2_crowd", inputs.peers, scene_file(sim, Path(folder)))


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
    """The default scenario, with a moving robot, a scan and tracks on every step."""
    for worlds in (256, 1):
        sim = Simulation("office", worlds=worlds, threads=1)
        if worlds > 1:
            yield Row("office, building a new one", rate_of(sim.reset, worlds), "resets/s")
        commands = np.tile(np.array([0.4, 0.0, 0.5], np.float32), (worlds, 1, 1))
        rate = rate_of(partial(sim.step, commands), worlds, seconds=2.0)
        yield Row(f"office, {worlds} world{'s' * (worlds > 1)}", rate)
    yield from peer_rows("social_jym_lidar", inputs.peers)
    yield from peer_rows("ir_sim_lidar", inputs.peers)
