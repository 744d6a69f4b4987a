"""Turning a map and settings into the arrays that the compiled game reads."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from socnav_sim.engine.state import NONE, Array
from socnav_sim.errors import ScenarioError
from socnav_sim.peekaboo.floorplan import FloorPlan, nearest
from socnav_sim.peekaboo.settings import Settings
from socnav_sim.peekaboo.state import (
    ACTIVE_AGENT,
    DOOR_MARGIN,
    EPISODE,
    FIXED_WALL,
    LANES,
    LOW_WALL,
    OBSERVER,
    PASSIVE_AGENT,
    RADIUS,
    RAYS,
    RULES,
    SHAPE,
    SKIN,
    STRIDE,
    SURFACE,
    TAGS,
    WALL,
    Arena,
    GameScratch,
    GameState,
)

# How a thing looks when its own tag is not among those observed.
_LOOKALIKES = {"completed_goal": "goal", "unlocked_wall": "movable_obstacle", "surface": "obstacle"}
_GOAL_DROP = 0.034  # metres from the rays' level down to a goal's centre
_CACHE_LINE = 64  # bytes
_SEAM = 1e-4  # metres between two blocks that are one wall
_SPOTS_EACH = 4  # with fewer spots than this for each, agents and goals stay where the map has them


def ray_angles(settings: Settings) -> NDArray[np.float64]:
    """Return the rays' angles from an agent's heading, right to left, as (rays,) radians."""
    sides = settings.rays_per_side
    return np.radians(settings.ray_degrees) * np.arange(-sides, sides + 1) / max(sides, 1)


def build_arena(plan: FloorPlan, settings: Settings) -> Arena:
    rules = _rules(plan, settings)
    agents = plan.agents.copy()
    if not rules["competitive"][0]:
        agents["team"] = 0
    movable = plan.walls["movable"]
    walls = np.array([*plan.walls[movable], *_joined(plan.walls[~movable])], WALL)
    return Arena(rules, agents, plan.goals, walls, *_pools(plan, settings))


def allocate(arena: Arena, settings: Settings, worlds: int) -> GameState:
    earlier = (settings.stacks - 1) * settings.frame_size
    return GameState(
        np.zeros(worlds, EPISODE),
        np.tile(arena.agents, (worlds, 1)),
        np.tile(arena.goals, (worlds, 1)),
        np.tile(arena.walls, (worlds, 1)),
        np.zeros((worlds, len(arena.agents), _bundles(arena)), np.uint16),
        np.zeros((worlds, len(arena.agents), earlier), np.float32),
    )


def allocate_scratch(arena: Arena, settings: Settings) -> GameScratch:
    angles = np.pad(ray_angles(settings), (0, -settings.ray_count % LANES)).reshape(-1, LANES)
    agents, walls = len(arena.agents), len(arena.walls)
    rays = _aligned(RAYS, LANES, len(angles))
    rays["cos"], rays["sin"] = np.cos(angles), np.sin(angles)
    return GameScratch(
        _shapes(arena),
        _aligned(OBSERVER, 1),
        rays,
        np.zeros((_bundles(arena), LANES), np.int32),
        arena.walls.copy(),
        np.zeros(agents, np.uint32),
        np.zeros((agents, walls), np.uint32),
        np.zeros(agents, np.int32),
    )


def _aligned(dtype: np.dtype[np.void], *shape: int) -> Array:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def _bundles(arena: Arena) -> int:
    return -(-(len(arena.walls) + len(arena.goals) + len(arena.agents)) // LANES)


def _shapes(arena: Arena) -> Array:
    """Return the shapes, complete but for what moves or changes during an episode."""
    walls, agents, ray_radius = arena.walls, arena.agents, arena.rules["ray_radius"][0]
    shapes = _aligned(SHAPE, len(walls) + len(arena.goals) + len(agents))
    shapes["cos"], shapes["height"], shapes["team"] = 1, np.inf, NONE
    of_walls, of_goals, of_agents = np.split(shapes, [len(walls), len(shapes) - len(agents)])
    of_walls["x"], of_walls["y"] = walls["x"][:, None], walls["y"][:, None]
    for name in ("cos", "sin", "half_length", "half_width", "height"):
        of_walls[name] = walls[name]
    for _ in range(3):  # by quarter turns, so that walls square to each other share their axes
        turn = (of_walls["cos"] <= 0) | (of_walls["sin"] < 0)
        turned = of_walls[turn]
        of_walls["cos"][turn], of_walls["sin"][turn] = -turned["sin"], turned["cos"]
        of_walls["half_length"][turn] = turned["half_width"]
        of_walls["half_width"][turn] = turned["half_length"]
    axes = {(1.0, 0.0): 0}
    of_walls["axes"] = [
        axes.setdefault(way, len(axes)) for way in of_walls[["cos", "sin"]].tolist()
    ]
    of_walls["thing"] = np.where(walls["height"] <= LOW_WALL, SURFACE, FIXED_WALL)[:, None]
    of_walls["reach"] = DOOR_MARGIN * walls["movable"]
    of_goals["rounding"] = of_goals["reach"] = of_agents["rounding"] = RADIUS
    of_agents["thing"] = np.where(agents["active"], ACTIVE_AGENT, PASSIVE_AGENT)[:, None]
    of_agents["team"], of_agents["reach"] = agents["team"], RADIUS + STRIDE
    shapes["reach"] += RADIUS + STRIDE + SKIN
    shapes["swept"] = shapes["rounding"] + ray_radius
    of_goals["swept"] = np.sqrt(of_goals["swept"] ** 2 - _GOAL_DROP**2)
    return shapes


def _rules(plan: FloorPlan, settings: Settings) -> Array:
    teams = len(set(plan.agents["team"]))
    if settings.competitive and teams < 2:
        raise ScenarioError(f"{plan.map.name}: a competitive game needs agents of two Teams")
    headings, tags, rewards = settings.random_headings, settings.tags, settings.rewards
    shown = [tag if tag in tags else _LOOKALIKES.get(tag) for tag in TAGS]
    fan = ray_angles(settings)[-1]
    fields: dict[str, Any] = rewards.model_dump(exclude={"solved_per_goal"}) | {
        "solved": rewards.solved + rewards.solved_per_goal * len(plan.goals),
        "step": -1 / (1 + settings.max_steps) if rewards.step is None else rewards.step,
        "half_x": plan.half_x,
        "half_y": plan.half_y,
        "barriers": plan.map.map.barriers,
        "competitive": teams > 1 and settings.competitive is not False,
        "passive_goals": settings.passive_goals,
        "random_headings": _spawns(plan, settings)[1] != "fixed" if headings is None else headings,
        "max_steps": settings.max_steps,
        "movable_count": plan.walls["movable"].sum(),
        "spot_size": plan.spot_size,
        "ray_count": settings.ray_count,
        "ray_length": settings.ray_length,
        "ray_scale": np.float32(1.000001) / np.float32(settings.ray_length),
        "ray_radius": settings.ray_radius,
        "fan_cos": np.cos(fan),
        "fan_sin": np.sin(fan),
        "tag_count": len(tags),
        "slots": [*(tags.index(tag) if tag in tags else len(tags) + 1 for tag in shown), len(tags)],
        "opponents_tagged": "opponent" in tags,
    }
    return np.array([tuple(fields[name] for name in RULES.names or ())], RULES)


def _joined(blocks: Array) -> list[tuple[Any, ...]]:
    """Join the blocks that continue each other, so that rays have fewer walls to test."""
    lines = defaultdict(list)
    for x, y, *axis, half_length, half_width, height, _, _ in blocks.tolist():
        cos, sin = max(axis, [-part for part in axis])
        along, across = x * cos + y * sin, round(y * cos - x * sin, 5)
        lines[cos, sin, across, half_width, height].append(
            [along - half_length, along + half_length]
        )
    walls = []
    for (cos, sin, across, half_width, height), spans in lines.items():
        runs: list[list[float]] = []
        for start, end in sorted(spans):
            if runs and start <= runs[-1][1] + _SEAM:
                runs[-1][1] = end
            else:
                runs.append([start, end])
        for start, end in runs:
            centre = complex((start + end) / 2, across) / complex(cos, -sin)
            size = (end - start) / 2, half_width, height
            walls.append((centre.real, centre.imag, cos, sin, *size, False, False))
    return walls


def _spawns(plan: FloorPlan, settings: Settings) -> tuple[str, str]:
    """Return how goals, then agents, are placed."""
    return settings.goal_spawn or plan.map.map.spawn, settings.agent_spawn or plan.map.map.spawn


def _pools(plan: FloorPlan, settings: Settings) -> tuple[Array, Array]:
    """Return the spots on which goals and agents may start, and the range of them for each.

    "Anywhere" is within one zone, so that whatever is drawn can be solved.
    """
    goal_spawn, agent_spawn = _spawns(plan, settings)
    spawns = [goal_spawn] * len(plan.goals) + [agent_spawn] * len(plan.agents)
    pools = np.zeros((len(spawns), 2), np.int32)
    chunks = [np.empty((0, 2))]
    if set(spawns) != {"fixed"} and len(plan.spots):
        goals, agents = (shapely.points(r["x"], r["y"]) for r in (plan.goals, plan.agents))
        active = agents[plan.agents["active"]]
        anchors = goals if goal_spawn != "anywhere" or not len(active) else active
        zone = max(plan.zones[nearest(plan.zones, anchors)], key=shapely.area)
        rooms = plan.rooms[nearest(plan.rooms, np.concatenate([goals, agents]))]
        sharers = defaultdict(list)
        for index, (spawn, room) in enumerate(zip(spawns, rooms, strict=True)):
            if spawn != "fixed":
                sharers[zone if spawn == "anywhere" else room].append(index)
        for region, indices in sharers.items():
            spots = plan.spots[shapely.contains_xy(region, *plan.spots.T)]
            if len(spots) >= _SPOTS_EACH * len(indices):
                first = sum(map(len, chunks))
                pools[indices] = first, first + len(spots)
                chunks.append(spots)
    return np.concatenate(chunks).astype(np.float32), pools
