"""A game as RViz markers, in the window's colours."""

import math

import numpy as np

from socnav_sim.engine.state import Array
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.painter import COMPLETED, MOVABLE, team_colour
from socnav_sim.peekaboo.state import LOW_WALL, RADIUS
from socnav_sim.render import palette
from socnav_sim.render.pen import mix
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.markers.shapes import Points, box, circle, fan, join, loft, place, ring

EYES = 0.08  # the rays' height, at which they meet low walls too

_R = float(RADIUS)
_PLASTER = (226, 229, 235)
_HURDLE = mix(palette.WALL, palette.FLOOR, 0.4)
_CAP = 0.012
_KERB = 0.1  # barriers are cut away, so that the floor can be seen
_TILE = 0.4


def _turned(sides: int, *profile: tuple[float, float]) -> Points:
    """Return a solid of revolution from heights and radii."""
    return loft(sides, *((0, 0, z, radius, radius) for z, radius in profile))


def _dome(base: float, radius: float) -> list[tuple[float, float]]:
    angles = np.linspace(0, 0.48 * math.pi, 5)
    return list(zip(base + radius * np.sin(angles), radius * np.cos(angles), strict=True))


_BODY = _turned(16, (0.03, 0.9 * _R), (0.06, _R), (0.17, _R))
_HEAD = _turned(16, (0.17, _R), *_dome(0.24, _R))
_SKIRT = _turned(16, (0, 0.8 * _R), (0.03, 0.85 * _R))
_VISOR = loft(10, *((0.045, 0, z, 0.066, 0.075) for z in (0.205, 0.255)))
_ARROW = fan(np.array([(0.21, 0, 0.004), (0.13, 0.055, 0.004), (0.13, -0.055, 0.004)]))
_GEM = _turned(6, (0.05, 0.002), (0.19, 0.8 * _R), (0.24, 0.8 * _R), (0.3, 0.4 * _R))
_HALO = fan(circle(24) * 1.6 * _R + (0, 0, 0.003))
_RIM = ring(24) * 1.6 * _R + (0, 0, 0.004)
_POLE = _turned(6, (0, 0.05), (0.02, 0.05), (0.02, 0.008), (0.5, 0.008))
_FLAG = loft(4, (0.01, 0, 0.34, 0.002, 0.004), (0.1, 0, 0.42, 0.1, 0.004), (0.01, 0, 0.5, 0, 0.004))


def _at(shape: Points, things: Array) -> Points:
    """Return a copy of a shape at each agent or goal."""
    if "yaw" not in things.dtype.names:
        return place(shape, things["x"], things["y"])
    points = place(shape, things["x"], things["y"], things["yaw"])
    points[..., 2] += things["z"][:, None]
    return points


def _blocks(walls: Array, caps: bool = False) -> Points:
    blocks = []
    for x, y, cos, sin, half_length, half_width, height, _, _ in walls.tolist():
        bottom, top = (height - _CAP, height) if caps else (0, height - _CAP)
        block = box(0, 0, bottom, top, 2 * half_length, 2 * half_width)
        blocks.append(place(block, x, y, math.atan2(sin, cos)))
    return join(blocks)


def draw_scenery(builder: MarkerArrayBuilder, game: Game) -> None:
    """Draw what never changes."""
    rules, walls = game.arena.rules[0], game.arena.walls
    x, y, (edge_x, edge_y) = float(rules["half_x"]), float(rules["half_y"]), game.bounds[2:]
    builder.triangles("floor", box(0, 0, -0.1, -0.002, 2 * edge_x, 2 * edge_y), palette.FLOOR)
    xs, ys = (_TILE * np.arange(-(half // _TILE), half // _TILE + 1) for half in (x, y))
    seams = [
        place(np.array([(0, -y, 0), (0, y, 0)]), xs, 0 * xs),
        place(np.array([(-x, 0, 0), (x, 0, 0)]), 0 * ys, ys),
    ]
    builder.lines("floor", join(seams), 0.006, mix(palette.GRID, palette.WALL, 0.08))
    if rules["barriers"]:
        kerbs = [
            (sign * (x + edge_x) / 2, 0, 0, _KERB, edge_x - x, 2 * edge_y) for sign in (1, -1)
        ] + [(0, sign * (y + edge_y) / 2, 0, _KERB, 2 * x, edge_y - y) for sign in (1, -1)]
        builder.triangles("barriers", join(box(*kerb) for kerb in kerbs), palette.WALL)
    fixed = walls[~walls["movable"]]
    low = fixed["height"] <= LOW_WALL
    builder.triangles("walls", _blocks(fixed), _PLASTER)
    builder.triangles("walls", _blocks(fixed[~low], caps=True), palette.WALL)
    builder.triangles("walls", _blocks(fixed[low], caps=True), _HURDLE)


def draw_play(builder: MarkerArrayBuilder, game: Game) -> None:
    """Draw the movable walls, goals, agents and rays."""
    walls, goals, agents = game.state.walls[0], game.state.goals[0], game.state.agents[0]
    for unlocked, colour in ((False, MOVABLE), (True, mix(MOVABLE, palette.PAPER, 0.5))):
        doors = walls[walls["movable"] & (walls["unlocked"] == unlocked)]
        builder.triangles("doors", join([_blocks(doors), _blocks(doors, caps=True)]), colour)

    waiting = goals[~goals["completed"]]
    builder.triangles("goals", _at(_GEM, waiting), mix(palette.GOAL, palette.PAPER, 0.1))
    builder.triangles("goals", _at(_HALO, waiting), mix(palette.GOAL, palette.FLOOR, 0.8))
    builder.lines("goals", _at(_RIM, waiting), 0.012, palette.GOAL)
    builder.triangles("goals", _at(_POLE, goals[goals["completed"]]), palette.INK)

    lengths = np.minimum(game.ranges(), game.settings.ray_length)
    ends = lengths * np.exp(1j * game.ray_angles)
    rays = np.zeros((*ends.shape, 2, 3))
    rays[..., 1, 0], rays[..., 1, 1], rays[..., 2] = ends.real, ends.imag, EYES
    rays = _at(rays.reshape(len(agents), -1, 3), agents)

    for team in sorted(set(game.teams)):
        colour, members = team_colour(team), agents["team"] == team
        flags = _at(_FLAG, goals[goals["team"] == team])
        builder.triangles("goals", flags, colour if game.competitive else COMPLETED)
        painted = [
            _at(_BODY, agents[members]),
            _at(_ARROW, agents[members]),
            _at(_HEAD, agents[members & agents["active"]]),
        ]
        builder.triangles("agents", join(painted), colour)
        builder.lines("rays", rays[members], 0.006, mix(colour, palette.FLOOR, 0.55))
        builder.spheres("rays", rays[members, 1::2], 0.03, colour)
    builder.triangles("agents", _at(_HEAD, agents[~agents["active"]]), palette.PAPER)
    builder.triangles("agents", join([_at(_VISOR, agents), _at(_SKIRT, agents)]), palette.INK)
