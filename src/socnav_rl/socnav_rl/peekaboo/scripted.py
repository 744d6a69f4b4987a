"""A baseline team that knows the whole map and plans its way to the goals."""

import cmath
import math
import random
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy  # it loads `sparse`, which is slow to import, only on first use
from numpy.typing import NDArray

from socnav_sim.engine.state import Array
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.state import (
    ANTICLOCKWISE,
    BACK,
    CLOCKWISE,
    FORWARD,
    LEFT,
    LOW_WALL,
    RADIUS,
    RIGHT,
    STAY,
    STRAIGHT,
)

CELL = 0.04  # side of a cell of the planning grid
LOOK_AHEAD = 3  # cells
REPLAN_STEPS = 40
PUSH_REPLAN_STEPS = 4
STUCK_STEPS = 12
CLEARANCE = 0.2  # an agent's centre nearer to a wall than this costs extra
PUSH_COST, JUMP_COST, AGENT_COST, WALL_COST = 12.0, 3.0, 40.0, 1e4  # a free cell costs 1
_MOVES = (FORWARD, LEFT, BACK, RIGHT)

Action = tuple[int, int, int, int]  # move, turn, jump, use


@dataclass
class _Plan:
    """One agent's route to its goal."""

    goal: int = -1
    next_cell: Array = None  # from each cell
    age: int = 0  # steps since it was planned
    stalled: int = 0  # steps in which the agent has tried to move, and failed
    escape: list[Action] = field(default_factory=list)  # random moves, to get unstuck


class ScriptedTeam:
    """Plays every agent of a game. It reads the true state, which a learned policy cannot.

    Active agents divide the goals and follow the cheapest path on a grid, where pushing and
    jumping cost extra. The others keep out of their way.

    >>> game = Game("blocked_door")
    >>> team = ScriptedTeam(game)
    >>> while not (outcome := game.step(team.act())).endings[0]:
    ...     pass
    >>> bool(outcome.terminated[0])
    True
    """

    def __init__(self, game: Game) -> None:
        self._game = game
        rules, walls = game.arena.rules[0], game.arena.walls
        self._half = complex(rules["half_x"], rules["half_y"])
        xs, ys = (np.arange(-half, half, CELL) for half in (self._half.real, self._half.imag))
        self._shape = len(xs), len(ys)
        self._cells = (xs[:, None] + 1j * ys).ravel() + CELL * (0.5 + 0.5j)
        self._grid = _grid_graph(*self._shape)
        to_edge = np.minimum(
            self._half.real - abs(self._cells.real), self._half.imag - abs(self._cells.imag)
        )
        self._fixed_costs = 1 + _wall_costs(to_edge)
        for wall in walls[~walls["movable"]]:
            distance = _distance(wall, self._cells)
            low = wall["height"] <= LOW_WALL
            self._fixed_costs += (
                JUMP_COST * (distance < CLEARANCE) if low else _wall_costs(distance)
            )
        self._hurdles = walls[~walls["movable"] & (walls["height"] <= LOW_WALL)]
        self._episodes: dict[int, tuple[tuple[int, int], random.Random, list[_Plan]]] = {}

    def act(self, playing: bool | NDArray[np.bool_] = True) -> NDArray[np.int64]:
        """Return (worlds, agents, 4) actions: zeros outside the (worlds,) mask `playing`."""
        actions = np.zeros((*self._game.state.agents.shape, 4), np.int64)
        for world in np.flatnonzero(np.broadcast_to(playing, len(actions))).tolist():
            actions[world] = self._act_in(world)
        return actions

    def _act_in(self, world: int) -> list[Action]:
        state = self._game.state
        episode, agents, goals = state.episodes[world], state.agents[world], state.goals[world]
        identity = int(episode["seed"]), int(episode["number"])
        known = world in self._episodes and self._episodes[world][0] == identity
        if not known or not episode["steps"]:
            plans = [_Plan() for _ in agents]
            self._episodes[world] = identity, random.Random(str(identity)), plans
        _, rng, plans = self._episodes[world]
        doors = state.walls[world][state.walls[world]["movable"]]
        targets = _assign_goals(agents, goals, [plan.goal for plan in plans])
        busy = _points(agents)[[target >= 0 for target in targets]]
        return [
            _make_way(agents[i], busy, self._game.sight.masks[world, i])
            if target < 0
            else self._pursue(i, agents, goals, target, doors, plans[i], rng)
            for i, target in enumerate(targets)
        ]

    def _pursue(
        self,
        index: int,
        agents: Array,
        goals: Array,
        target: int,
        doors: Array,
        plan: _Plan,
        rng: random.Random,
    ) -> Action:
        agent = agents[index]
        here = complex(_points(agent))
        if plan.escape:
            return plan.escape.pop()
        at_door = bool((_distance(doors, here) < CLEARANCE).any())
        if target != plan.goal or plan.age >= (PUSH_REPLAN_STEPS if at_door else REPLAN_STEPS):
            others = np.delete(_points(agents), index)
            plan.next_cell = self._route(complex(_points(goals[target])), here, doors, others)
            plan.goal, plan.age = target, 0
        plan.age += 1
        cell = self._cell(here)
        for _ in range(LOOK_AHEAD):
            cell = plan.next_cell[cell] if plan.next_cell[cell] >= 0 else cell
        way = self._cells[cell] - here
        move, turn = _steer(agent, way)
        moving = math.hypot(agent["vx"], agent["vy"]) > 0.2
        plan.stalled = 0 if moving else plan.stalled + (move != STAY)
        if plan.stalled > STUCK_STEPS:
            plan.stalled, plan.age = 0, REPLAN_STEPS
            plan.escape = [(rng.choice(_MOVES), STRAIGHT, 0, 0)] * rng.randint(2, 5)
        ahead = here + 2 * RADIUS * way / max(abs(way), 1e-6)
        jump = move != STAY and bool((_distance(self._hurdles, ahead) < RADIUS).any())
        return move, turn, int(jump), int(at_door)

    def _cell(self, point: complex) -> int:
        offset = (point + self._half) / CELL
        return int(np.ravel_multi_index((int(offset.real), int(offset.imag)), self._shape, "clip"))

    def _route(self, goal: complex, here: complex, doors: Array, others: Array) -> Array:
        """Return, for each cell, the next one on the cheapest way to touch a goal."""
        costs = self._fixed_costs.copy()
        for door in doors:
            near = np.flatnonzero(
                abs(self._cells - _points(door)) < door["half_length"] + 2 * CLEARANCE
            )
            cells = self._cells[near]
            around = _wall_costs(_distance(door, cells))
            # A door is pushed by the middle of its side.
            middle = abs(_in_frame(door, cells).real) < 1.5 * CELL
            costs[near] += np.where(middle, np.minimum(around, PUSH_COST), around)
        for other in others[abs(others - here) < 1.5]:
            costs += AGENT_COST * (abs(self._cells - other) < 2.3 * RADIUS)
        grid = self._grid
        weights = grid.data * costs[grid.indices]
        graph = scipy.sparse.csr_array((weights, grid.indices, grid.indptr), grid.shape)
        touching = np.flatnonzero(abs(self._cells - goal) < RADIUS)
        ends = touching if len(touching) else [self._cell(goal)]
        search = scipy.sparse.csgraph.dijkstra
        return search(graph, indices=ends, min_only=True, return_predecessors=True)[1]


def _points(records: Array) -> Array:
    """Return positions as complex numbers, x + iy, as all points in this file are."""
    return records["x"] + 1j * records["y"]


def _in_frame(walls: Array, points: Array) -> Array:
    return (points - _points(walls)) * (walls["cos"] - 1j * walls["sin"])


def _distance(walls: Array, points: Array) -> Array:
    local = _in_frame(walls, points)
    past_end, past_side = (
        abs(local.real) - walls["half_length"],
        abs(local.imag) - walls["half_width"],
    )
    return np.hypot(np.maximum(past_end, 0), np.maximum(past_side, 0))


def _wall_costs(distance: Array) -> Array:
    return np.where(distance < RADIUS, WALL_COST, 40 * np.maximum(CLEARANCE - distance, 0))


def _grid_graph(columns: int, rows: int) -> Any:
    """Return a sparse matrix of the distances, in cells, from each cell to its 8 neighbours."""
    cells = np.arange(columns * rows, dtype=np.int32).reshape(columns, rows)
    padded = np.pad(cells, 1, constant_values=-1)
    steps = [(right, up) for right in (-1, 0, 1) for up in (-1, 0, 1) if right or up]
    ends = np.stack([padded[1 + r :, 1 + u :][:columns, :rows].ravel() for r, u in steps], axis=1)
    starts, ways = np.nonzero(ends >= 0)
    lengths = np.hypot(*np.transpose(steps))[ways]
    return scipy.sparse.csr_array((lengths, (starts.astype(np.int32), ends[starts, ways])))


def _assign_goals(agents: Array, goals: Array, current: list[int]) -> list[int]:
    """Return each agent's goal, or -1. Agents keep theirs, and team-mates never share one."""
    targets = [goal if goal >= 0 and not goals["completed"][goal] else -1 for goal in current]
    distances = abs(_points(agents)[:, None] - _points(goals))
    distances[~agents["active"]] = distances[:, goals["completed"]] = np.inf
    claims = {(agents["team"][i], goal) for i, goal in enumerate(targets)}
    for pair in np.argsort(distances, axis=None)[: np.isfinite(distances).sum()]:
        i, goal = divmod(int(pair), len(goals))
        if targets[i] < 0 and (agents["team"][i], goal) not in claims:
            targets[i] = goal
            claims.add((agents["team"][i], goal))
    return targets


def _steer(agent: Array, way: complex) -> tuple[int, int]:
    """Turn to face a direction, and meanwhile take whichever move points nearly that way."""
    error = cmath.phase(way * complex(agent["cos"], -agent["sin"]))
    quarters = round(error / (math.pi / 2))
    move = _MOVES[quarters % 4] if abs(error - quarters * math.pi / 2) < 0.45 else STAY
    return move, STRAIGHT if abs(error) < 0.06 else ANTICLOCKWISE if error > 0 else CLOCKWISE


def _make_way(agent: Array, busy: Array, mask: Array) -> Action:
    """Step away from the nearest agent that has a goal, if it is close."""
    offsets = (_points(agent) - busy) * complex(agent["cos"], -agent["sin"])
    if not len(busy) or abs(away := offsets[abs(offsets).argmin()]) > 4.5 * RADIUS:
        return STAY, STRAIGHT, 0, 0
    gains = {move: (away * (-1j) ** i).real for i, move in enumerate(_MOVES) if mask[move]}
    move = max(gains, key=gains.__getitem__, default=STAY)
    return (move if gains.get(move, 0) > -RADIUS else STAY), STRAIGHT, 0, 0
