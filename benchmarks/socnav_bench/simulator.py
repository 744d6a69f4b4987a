"""The engine through `Simulation`: crowds, buildings, maps and recorded crowds."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from socnav_bench.processes import peer_rows
from socnav_bench.results import Row, SuiteInputs
from socnav_bench.samples import ROOM, draw_building, record_crowd, scratch_folder
from socnav_bench.timing import seconds_of
from socnav_bench.workloads import Workload, circling
from socnav_sim import Simulation, load_scenario
from socnav_sim.engine.crowd.steering import HURRY
from socnav_sim.scenario.loading import changed

_WORLDS, _PEOPLE = 16, 20


def plaza(inputs: SuiteInputs) -> Iterator[Row]:
    """One large crowd. Our step includes decisions, the robot and its sensors; RVO2's does not."""
    for people in (1_000, 10_000, 100_000):
        sim = Simulation("plaza", humans=people, threads=1)
        rate = Workload(sim.step).after(30).rate(2.0)
        yield Row(f"{people:,} people", rate, note=f"{1e9 / rate / people:.0f} ns a person")
        if people <= 10_000:
            yield from peer_rows("rvo2_crowd", inputs.peers, scene_file(sim, scratch_folder()))
    sim = Simulation(changed(load_scenario("plaza", 10_000), "humans", model="social_force"))
    yield Row("10,000 people, by social force", Workload(sim.step).after(30).rate())


def scene_file(sim: Simulation, folder: Path) -> Path:
    """Write the crowd's current state to a file, so that RVO2 steps the same scene."""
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


def office(inputs: SuiteInputs) -> Iterator[Row]:
    """Buildings, with moving robots, a scan and tracks on every step."""
    yield Row("`office`, one world", circling(Simulation("office")).after(100).rate(2.0))
    yield from peer_rows("ir_sim_lidar", inputs.peers)
    sim = Simulation("office", worlds=256, threads=1)
    yield Row("`office`, 256 worlds", circling(sim).after(100).rate(2.0))
    yield from peer_rows("social_jym_lidar", inputs.peers)
    yield Row("`office`, building a new one", Workload(sim.reset, sim.worlds).rate(), "resets/s")
    for title, scenario in (
        ("`office` with 120 people", load_scenario("office", humans=120)),
        ("`office` with 16 robots", load_scenario("office", robots=16)),
        ("`cafe`", load_scenario("cafe")),
        ("`lobby`", load_scenario("lobby")),
    ):
        sim = Simulation(scenario, worlds=16, threads=1)
        yield Row(f"{title}, 16 worlds", circling(sim).after(100).rate())


def offices(worlds: int, threads: int = 1, beams: int = 360, **changes: Any) -> Workload:
    """Return the step of a warmed-up batch of offices."""
    scenario = changed(load_scenario("office", **changes), "lidar", beams=beams)
    return circling(Simulation(scenario, worlds, threads=threads)).after(50)


def maps(inputs: SuiteInputs) -> Iterator[Row]:
    """Generated buildings and the user's maps, each with `office`'s robot and twenty people."""
    Simulation("office")  # so that the first map does not pay for loading the engine
    for columns, rows in ((4, 3), (10, 8)):
        title = f"{columns * rows} rooms, {ROOM * columns} × {ROOM * rows} m"
        yield from _map_rows(title, draw_building(scratch_folder(), columns, rows))
    for path in inputs.maps:
        yield from _map_rows(f"`{path.stem}`", path)


def _map_rows(title: str, path: Path) -> Iterator[Row]:
    from socnav_bench.environments import navigation_batch  # the other suites need no Gymnasium

    place: dict[str, Any] = {"map": path, "humans": _PEOPLE}
    yield Row(f"{title}: loading", seconds_of(partial(Simulation, **place)), "s")
    sim = Simulation(worlds=_WORLDS, threads=1, **place)
    yield Row(f"{title}: {_WORLDS} worlds", circling(sim).after(100).rate())
    yield Row(f"{title}: `reset`", Workload(sim.reset, _WORLDS).rate(), "resets/s")
    yield Row(f"{title}: `SocNav-v0`, {_WORLDS} worlds", navigation_batch(_WORLDS, **place).rate())


def replay(inputs: SuiteInputs) -> Iterator[Row]:
    """Generated recordings and the user's own, with a robot, its scan and its tracks."""
    for people, rows in ((20, 10_000), (1000, 500_000)):
        title = f"{people:,} people at once, {rows:,} rows"
        yield from _replay_rows(title, record_crowd(scratch_folder(), people, rows))
    for path in inputs.recordings:
        yield from _replay_rows(f"`{path.stem}`", path)


def _replay_rows(title: str, scenario: Any) -> Iterator[Row]:
    sim = Simulation(scenario, _WORLDS, threads=1)
    yield Row(f"{title}: loading", seconds_of(partial(Simulation, scenario)), "s")
    yield Row(f"{title}: {_WORLDS} worlds", circling(sim).rate())
    yield Row(f"{title}: `reset`", Workload(sim.reset, _WORLDS).rate(), "resets/s")
