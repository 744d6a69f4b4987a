"""People as figures that walk, turn their heads and reach for laptops."""

import math

import numpy as np

from socnav_sim.engine.state import NONE, SITTING, TALKING, WORKING, Array
from socnav_sim.render import palette
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.markers.shapes import Points, circle, fan, join, loft, place, ring

_RADIUS = 0.24  # of the person for whom the figures below are drawn
_STRIDES_PER_SECOND = 0.9
_PERSONAL_SPACE = 0.45  # beyond the body: Hall's intimate distance
_TROUSERS = (84, 94, 118)
_SIDES = (-1, 1)
_HIPS, _SITTING_DROP = 0.82, 0.4  # their height, and by how much sitting lowers them


def _shirt(swing: float = 0, reach: float = 0) -> Points:
    torso = loft(
        6, (0, 0, 0.82, 0.11, 0.15), (0, 0, 1.36, 0.125, 0.19), (0, 0, 1.46, 0.05, 0.06), lid=False
    )
    arms = [
        loft(4, (x, y, z, 0.035, 0.03), (0, 0.22 * side, 1.38, 0.055, 0.045))
        for side, (x, y, z) in zip(_SIDES, _hands(swing, reach), strict=True)
    ]
    return join([torso, *arms])


def _hands(swing: float = 0, reach: float = 0) -> Points:
    return np.array(
        [
            (
                0.02 + 0.38 * reach - 0.24 * side * swing,
                side * (0.27 - 0.15 * reach),
                0.82 + 0.1 * reach,
            )
            for side in _SIDES
        ]
    )


def _legs(swing: float = 0, _reach: float = 0) -> Points:
    return join(
        loft(
            4,
            (0.3 * side * swing, 0.09 * side, 0, 0.055, 0.045),
            (0, 0.08 * side, 0.86, 0.08, 0.07),
            lid=False,
        )
        for side in _SIDES
    )


# Each part at rest, and how far its points move with a full swing and with a full reach.
_SHIRT, _HANDS, _LEGS = (
    np.stack([part(), part(1, 0) - part(), part(0, 1) - part()]) for part in (_shirt, _hands, _legs)
)
_FACE = np.array([(0.02, 0, 1.58)])
_HAIR = np.array([(-0.025, 0, 1.62)])
_EYES = np.array([(0.115, 0.048 * side, 1.595) for side in _SIDES])
_STICK_TORSO = np.array([(0, 0, 0.82), (0, 0, 1.45)])
_STICK_LEGS = np.array([(0, 0.09 * side, z) for side in _SIDES for z in (0, 0.85)])
_GAZE = fan(np.array([(0, 0, 0.04), (1.1, -0.4, 0.04), (1.2, 0, 0.04), (1.1, 0.4, 0.04)]))
_SPACE = ring(16)
_GROUND = circle(20)


def draw_people(
    builder: MarkerArrayBuilder, ids: Array, people: Array, detailed: int, seconds: float
) -> None:
    """Draw the first `detailed` people as solid figures, and the rest with a few strokes."""
    near, far = people[:detailed], people[detailed:]
    speed = np.hypot(near["vx"], near["vy"])
    phase = math.tau * _STRIDES_PER_SECOND * seconds + 2.4 * ids[:detailed]
    gesture = 0.3 + 0.3 * np.sin(phase / 3)
    reach = (near["activity"] == WORKING) + (near["activity"] == TALKING) * gesture
    weights = np.column_stack([np.ones(len(near)), np.minimum(speed, 1) * np.sin(phase), reach])

    def posed(part: Points) -> Points:
        shapes = np.tensordot(weights, part, axes=1)
        shapes[..., :2] *= near["radius"][:, None, None] / _RADIUS
        seated = near["activity"] == SITTING
        shapes[seated] = _seated(shapes[seated])
        return place(shapes, near["x"], near["y"], near["yaw"])

    shirts, sticks = posed(_SHIRT), place(_STICK_TORSO, far["x"], far["y"])
    clothes = ids % len(palette.PEOPLE)
    for index, colour in enumerate(palette.PEOPLE):
        builder.triangles("bodies", shirts[clothes[:detailed] == index], colour)
        builder.lines("bodies", sticks[clothes[detailed:] == index], 0.38, colour)
    builder.triangles("bodies", posed(_LEGS), _TROUSERS)
    builder.lines("bodies", place(_STICK_LEGS, far["x"], far["y"], far["yaw"]), 0.13, _TROUSERS)
    builder.spheres("bodies", posed(_HANDS), 0.09, palette.SKIN)

    builder.spheres("heads", _looking(_FACE, people), 0.25, palette.SKIN)
    builder.spheres("heads", _looking(_HAIR, people), 0.26, palette.HAIR)
    builder.spheres("heads", _looking(_EYES, near), 0.035, palette.INK)

    gazes, noticing = _looking(_GAZE, near), near["notices_robot"]
    builder.triangles("gaze", gazes[~noticing], palette.GAZE, 0.2)
    builder.triangles("gaze", gazes[noticing], palette.NOTICED, 0.45)
    spaces = _SPACE * (near["radius"] + _PERSONAL_SPACE)[:, None, None] + (0, 0, 0.03)
    builder.lines(
        "personal_space", place(spaces, near["x"], near["y"]), 0.02, palette.PERSONAL_SPACE
    )


def _seated(shapes: Points) -> Points:
    """Lower a figure's hips, and put its feet forward."""
    share = np.minimum(shapes[..., 2:] / _HIPS, 1)
    return shapes + _SITTING_DROP * ((1 - share) * (1, 0, 0) - share * (0, 0, 1))


def _looking(shape: Points, people: Array) -> Points:
    points = place(shape, people["x"], people["y"], people["gaze"])
    if shape is not _GAZE:  # which lies on the floor
        points[people["activity"] == SITTING, ..., 2] -= _SITTING_DROP
    return points


def draw_groups(builder: MarkerArrayBuilder, people: Array) -> None:
    """Draw a disc of ground under each group."""
    members = people[people["group"] != NONE]
    groups, which, sizes = np.unique(members["group"], return_inverse=True, return_counts=True)
    x, y = (np.bincount(which, members[axis]) / sizes for axis in "xy")
    radii = np.zeros(len(groups))
    distances = np.hypot(members["x"] - x[which], members["y"] - y[which])
    np.maximum.at(radii, which, distances + members["radius"] + 0.15)
    discs = place(fan(_GROUND) * radii[:, None, None] + (0, 0, 0.02), x, y)
    for index, colour in enumerate(palette.GROUPS):
        builder.triangles("groups", discs[groups % len(palette.GROUPS) == index], colour, 0.35)
