"""The walls of a room, in the order and with the headings that the observation shows."""

import numpy as np

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import PI, greater, lesser
from socnav_sim.engine.model import L_SHAPED, OPEN, RANDOM_SHAPE, SQUARE
from socnav_sim.engine.rng import randint, uniform
from socnav_sim.engine.state import WALL, Array, Record
from socnav_sim.rules.socnavgym.placement import rectangle, write_thing
from socnav_sim.rules.socnavgym.state import RoomView

# Each wall: x and y in sixths of the room, heading in quarter turns, length in thirds.
FOUR_WALLS = np.array([(3, 0, -1, 3), (0, -3, -2, 3), (-3, 0, 1, 3), (0, 3, 0, 3)])
L_WALLS = np.array([
    [(-1, 2, 1, 1), (-2, 3, 2, 1), (-3, 2, -1, 1), (-3, -1, -1, 2),
     (-2, -3, 0, 1), (1, -3, 0, 2), (3, -1, 1, 2), (1, 1, 2, 2)],
    [(-2, -1, 2, 1), (-3, -2, -1, 1), (-2, -3, 0, 1), (1, -3, 0, 2),
     (3, -2, 1, 1), (3, 1, 1, 2), (1, 3, 2, 2), (-1, 1, 1, 2)],
    [(2, 1, 0, 1), (3, 2, 1, 1), (2, 3, 2, 1), (-1, 3, 2, 2),
     (-3, 2, -1, 1), (-3, -1, -1, 2), (-1, -3, 0, 2), (1, -1, 1, 2)],
    [(1, -2, -1, 1), (2, -3, 0, 1), (3, -2, 1, 1), (3, 1, 1, 2),
     (2, 3, 2, 1), (-1, 3, 2, 2), (-3, 1, -1, 2), (-1, -1, 0, 2)],
])  # fmt: skip
# The missing corner of each L: x and y of its inner and then its outer corner, in sixths.
NOTCHES = np.array([(-1, 1, 3, 3), (-1, -1, -3, 3), (1, 1, 3, -3), (1, -1, -3, -3)])


@kernel
def min_door_width(config: Record) -> float:
    """Return the width of the narrowest door; the widest is twice that."""
    return greater(2.0 * config.robot_radius, config.human_diameter) + 0.5


@subroutine
def _add_wall(scene: RoomView, x: float, y: float, yaw: float, length: float) -> None:
    shape = rectangle(x, y, yaw, length, scene.config.wall_thickness)
    write_thing(scene.things[scene.room.things], i64(WALL), shape, yaw)
    scene.room.things += 1


@subroutine
def _add_zone(scene: RoomView, x: float, y: float, yaw: float, length: float, width: float) -> None:
    write_thing(scene.zones[scene.room.zones], i64(WALL), rectangle(x, y, yaw, length, width), yaw)
    scene.room.zones += 1


@kernel
def _add_outline(scene: RoomView, walls: Array) -> None:
    room, inset = scene.room, 0.5 * scene.config.wall_thickness
    for i in range(len(walls)):
        column, row, turns, thirds = walls[i, 0], walls[i, 1], walls[i, 2], walls[i, 3]
        x = f32(column) * room.map_x / 6.0 - inset * f32(int(column / 3))
        y = f32(row) * room.map_y / 6.0 - inset * f32(int(row / 3))
        side = room.map_y if turns % 2 else room.map_x
        _add_wall(scene, x, y, 0.5 * PI * f32(turns), f32(thirds) * side / 3.0)


@subroutine
def _add_partition(
    scene: RoomView, vertical: int, across: float, one_end: float, other_end: float, biased: int
) -> None:
    """Add two walls with a door between them; if `biased`, the door's centre is above 0."""
    low, high = lesser(one_end, other_end), greater(one_end, other_end)
    least = min_door_width(scene.config)
    half = 0.5 * lesser(uniform(scene.episode, least, 2.0 * least), high - low)
    door = uniform(scene.episode, 0.0 if biased else low + half, high - half)
    yaw = 0.5 * PI * f32(vertical)
    for start, end in ((low, door - half), (door + half, high)):
        x, y = (across, 0.5 * (start + end)) if vertical else (0.5 * (start + end), across)
        _add_wall(scene, x, y, yaw, greater(end - start, 0.0))
    x, y = (across, door) if vertical else (door, across)
    _add_zone(scene, x, y, yaw, 2.0 * half, scene.config.wall_thickness + least)


@kernel
def _draw_side(episode: Record, bounds: Array) -> float:
    """Return the minimum size plus a random whole number of metres."""
    return f32(bounds[0] + f32(randint(episode, 0, int(bounds[1] - bounds[0] + 1e-4))))


@kernel
def build_room(scene: RoomView) -> None:
    """Draw the room's shape and size, and build its walls."""
    config, episode, room = scene.config, scene.episode, scene.room
    room.shape = (
        randint(episode, SQUARE, L_SHAPED) if config.shape == RANDOM_SHAPE else config.shape
    )
    room.map_x, room.map_y = _draw_side(episode, config.map_x), _draw_side(episode, config.map_y)
    if room.shape == SQUARE or room.shape == L_SHAPED:
        room.map_y = room.map_x
    room.things = room.zones = room.variant = 0
    if room.shape != L_SHAPED:
        _add_outline(scene, FOUR_WALLS[: 0 if room.shape == OPEN else 4])
        for side in range(2 * config.add_corridors):
            y = (f32(side) - 0.5) * room.map_y / 3.0
            _add_partition(scene, 0, y, -0.5 * room.map_x, 0.5 * room.map_x, 1)
        return

    room.variant = randint(episode, 0, 3)
    notch, sixth = NOTCHES[room.variant], room.map_x / 6.0
    x, y = f32(notch[0]) * sixth, f32(notch[1]) * sixth
    far_x, far_y = f32(notch[2]) * sixth, f32(notch[3]) * sixth
    _add_zone(scene, 0.5 * (x + far_x), 0.5 * (y + far_y), 0.0, abs(far_x - x), abs(far_y - y))
    if config.add_corridors:
        _add_partition(scene, 0, y, x, -far_x, 0)
        _add_partition(scene, 1, x, y, -far_y, 0)
    _add_outline(scene, L_WALLS[room.variant])
