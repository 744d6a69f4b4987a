"""Loading worlds that were recorded from SocNavGym; see test/data/socnavgym/README.md."""

import copy
import functools
import json
import math
import operator
import os
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import socnav_rl  # noqa: F401
from socnav_rl.socnavgym.kernels.state import OBSERVE
from socnav_rl.socnavgym.kernels.step import finish_step
from socnav_sim.engine import state as codes
from socnav_sim.engine.compiler import driver
from socnav_sim.rules.socnavgym.rules import POLICIES, SHAPES
from socnav_sim.rules.socnavgym.state import room_of

DATA = Path(__file__).parents[3] / "data" / "socnavgym"
GOLDENS = Path(os.environ.get("SOCNAV_GOLDENS") or DATA / "golden")
CASES = {"step_case": "steps.json", "reset_case": "resets.json", "sngnn_case": "sngnn.json"}
ACTIVITIES = {
    "static": codes.STANDING,
    "walker": codes.WALKING,
    "moving_group": codes.WALKING,
    "static_group": codes.TALKING,
    "laptop": codes.WORKING,
}


def read_golden(name):
    """A file that the other folder lacks is read from our own."""
    path = GOLDENS / name if (GOLDENS / name).exists() else DATA / "golden" / name
    return json.loads(path.read_text().replace('"inf"', "Infinity"))


def pytest_generate_tests(metafunc):
    for argument in CASES.keys() & metafunc.fixturenames:
        metafunc.parametrize(argument, read_golden(CASES[argument]), ids=lambda case: case["id"])


@driver
def finish_loaded_step(state, settings, memory, outcomes):
    scene = room_of(state, settings, 0)
    finish_step(scene, memory.progress[0], memory.headings[0], outcomes[0])


def assign(record, **fields):
    for name, value in fields.items():
        record[name] = value


class Replay:
    """An environment that can be put into a recorded state."""

    def __init__(self, case):
        files = [folder / "configs" / f"{case['config']}.yaml" for folder in (GOLDENS.parent, DATA)]
        self.env = gym.make("SocNavGym-v1", config=next(filter(Path.exists, files), case["config"]))
        self.sim, self.scene = self.env.sim, case["scene"]
        self.ids = {}  # a person keeps their row through a step

    def load(self, state):
        """Make `state` the world, as though it had just been observed."""
        self._load_things(state)
        self._load_people(state)
        self._load_robots(state)
        self.env._fit_space(self.sim.observe())
        return self.env

    def step_to(self, after, action, env=None):
        """Step `env`, or a wrapper of it, with the recorded outcome in place of the simulation."""
        task, memory, real = self.sim, self.sim.memory, self.sim._advance

        def jump(modes, result):
            task._advance = real
            headings, progress = memory.headings.copy(), memory.progress.copy()
            self.load(after)
            memory.headings[:] = headings
            for name in ("goal_distance", "compliant_steps"):
                memory.progress[name] = progress[name]
            finish_loaded_step(task.state, task.rules.settings, memory, result.outcomes)
            real(task.modes(OBSERVE), result)

        task._advance = jump
        return (env or self.env).step(action)

    def _load_things(self, state):
        config, scene, rules = self.sim.config, self.scene, self.sim.state.rules
        table, laptop = config.table, config.laptop
        sized = [
            *((w, codes.WALL, w["length"], config.wall.wall_thickness, 0) for w in scene["walls"]),
            *((p, codes.PLANT, 0, 0, config.plant.plant_radius) for p in scene["plants"]),
            *((t, codes.TABLE, table.table_length, table.table_width, 0) for t in scene["tables"]),
            *(
                (t, codes.LAPTOP, laptop.laptop_length, laptop.laptop_width, 0)
                for t in state["laptops"]
            ),
        ]
        for index, (entry, kind, length, width, rim) in enumerate(sized):
            yaw = entry["theta"]
            assign(
                rules.things[0, index],
                **{name: entry[name] for name in ("id", "x", "y")},
                yaw=yaw,
                cos=math.cos(yaw),
                sin=math.sin(yaw),
                kind=kind,
                half_length=length / 2,
                half_width=width / 2,
                rim=rim,
                radius=rim + math.hypot(length, width) / 2,
                ticket=index,
                user=-1,
            )
        self.first_laptop = len(sized) - len(state["laptops"])
        params = scene["params"] | {
            "orca_neighbor_dist": abs(scene["params"]["orca_neighbor_dist"])
        }
        assign(
            rules.rooms[0],
            **params,
            map_x=scene["map_x"],
            map_y=scene["map_y"],
            things=len(sized),
            zones=0,
            people=len(state["humans"]),
            tickets=1000,
            outlined=-1,
            forming=0,
            events_due=False,
            shape=SHAPES[scene["shape"].lower().replace("-", "_")],
        )

    def _load_people(self, state):
        rules, humans = self.sim.state.rules, self.sim.state.humans[0]
        humans[:] = codes.unused(codes.HUMAN, 1)
        rows = [self.ids.setdefault(entry["id"], len(self.ids)) for entry in state["humans"]]
        laptops = np.array([complex(laptop["x"], laptop["y"]) for laptop in state["laptops"]])
        for ticket, (row, entry) in enumerate(zip(rows, state["humans"], strict=True)):
            yaw, speed, activity = entry["theta"], entry["speed"], ACTIVITIES[entry["role"]]
            goal_x, goal_y = entry.get("goal", (entry["x"], entry["y"]))
            joining = {"group": codes.TALKING, "laptop": codes.WORKING}.get(entry.get("joining"))
            assign(
                humans[row],
                x=entry["x"],
                y=entry["y"],
                yaw=yaw,
                goal_x=goal_x,
                goal_y=goal_y,
                vx=speed * math.cos(yaw),
                vy=speed * math.sin(yaw),
                active=True,
                activity=activity,
                next_activity=joining or activity,
                radius=self.sim.config.human.human_diameter / 2,
                model=POLICIES[entry.get("policy", "orca")],
            )
            assign(rules.people[0, row], id=entry["id"], ticket=ticket)
            assign(self.sim.memory.headings[0, row], heading=yaw - state["robot"]["theta"], rate=0)
            if joining:
                assign(rules.rooms[0], forming=joining, forming_steps=0, huddled_steps=0)
            if joining == codes.WORKING:
                nearest = abs(laptops - complex(goal_x, goal_y)).argmin()
                humans[row]["laptop"] = self.first_laptop + nearest
        rules.parties["size"] = 0
        for index, group in enumerate(state["groups"]):
            humans["group"][[rows[member] for member in group["members"]]] = index
            goal_x, goal_y = group.get("goal", (0, 0))
            assign(
                rules.parties[0, index],
                **{name: group[name] for name in ("x", "y", "moving")},
                goal_x=goal_x,
                goal_y=goal_y,
                size=len(group["members"]),
            )
        for person, laptop in state["human_laptop"]:
            humans[rows[person]]["laptop"] = self.first_laptop + laptop
            rules.things[0, self.first_laptop + laptop]["user"] = rows[person]

    def _load_robots(self, state):
        robot, reference = state["robot"], state["reference_robot"]
        forward, leftward, yaw_rate = robot["vel"]
        velocity = complex(forward, leftward) * np.exp(1j * robot["theta"])
        assign(
            self.sim.state.robots[0, 0],
            x=robot["x"],
            y=robot["y"],
            yaw=robot["theta"],
            yaw_rate=yaw_rate,
            forward=forward,
            leftward=leftward,
            vx=velocity.real,
            vy=velocity.imag,
            goal_x=state["goal"][0],
            goal_y=state["goal"][1],
        )
        remembered = state["prev_goal_distance"]
        assign(
            self.sim.memory.progress[0],
            x=reference["x"],
            y=reference["y"],
            yaw=reference["theta"],
            collided=reference["collided"],
            reach_step=reference["reach_tick"] or 0,
            goal_distance=math.nan if remembered is None else remembered,
            compliant_steps=state["compliant_steps"],
        )
        self.sim.state.episodes["tick"] = state["ticks"]


@pytest.fixture
def replay():
    return Replay


@pytest.fixture(scope="session")
def episode_stats():
    return read_golden("episode_stats.json")["results"]


@pytest.fixture
def with_fixes():
    """`with_fixes(case)` is the case with the values that we change on purpose."""

    def apply(case):
        case = copy.deepcopy(case)
        for quirk in case["quirks"]:
            if quirk["fixed"] is not None:
                *path, last = (
                    int(p) if p.isdigit() else p for p in re.findall(r"[\w-]+", quirk["path"])
                )
                functools.reduce(operator.getitem, path, case)[last] = quirk["fixed"]
        return case

    return apply
