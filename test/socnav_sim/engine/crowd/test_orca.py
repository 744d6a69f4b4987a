"""Our ORCA against the RVO2 library, on seeded random scenes."""

import numpy as np
import pyrvo
import pytest

from socnav_sim.engine.compiler import driver
from socnav_sim.engine.crowd.neighbours import (
    index_of,
    nearest_bodies,
    nearest_edges,
    sort_bodies,
    squared_distance_of,
)
from socnav_sim.engine.crowd.orca import avoid_bodies, avoid_edges, solve
from socnav_sim.engine.layout.obstacles import index_edges
from socnav_sim.engine.scratch import MAX_WALLS, allocate_scratch
from socnav_sim.engine.state import WALKING, world_of

# Both sides compute in float32, in another order. In a few scenes, such as somebody wedged inside
# a wall, rounding decides the answer. There ours may differ by as much as RVO2's own does when
# the scene is nudged by a micrometre.
TOLERANCE, NUDGE = 1e-4, 1e-6
MOST_PEOPLE = 120


@driver
def solve_everybody(state, scratch, limit, farthest, horizon, wall_horizon, step, order, result):
    world = world_of(state, 0)
    index_edges(world.layout)
    for body in range(sort_bodies(scratch, world.layout.plan, world.humans, 0.0)):
        own = scratch.bodies[body]
        human = world.humans[own.index]
        sight = wall_horizon * human.pace + human.radius
        walls = scratch.walls[: nearest_edges(scratch, world.layout, own.x, own.y, sight)]
        # Two edges whose nearest point is their common corner tie, and which is taken first can
        # matter. Break each tie as RVO2 did.
        for i in range(len(walls) - 1):
            tied = squared_distance_of(walls[i + 1]) < squared_distance_of(walls[i]) * 1.0001
            if tied and index_of(walls[i + 1]) == order[own.index, i]:
                walls[i], walls[i + 1] = walls[i + 1], walls[i]
        firm = avoid_edges(scratch.lines, world.layout.edges, walls, own, own.radius, wall_horizon)
        count, _ = nearest_bodies(scratch, body, limit, farthest)
        people = scratch.neighbours[:count]
        avoid_bodies(scratch, scratch.lines[firm:], people, own, 0.0, horizon, step)
        result[own.index, 0], result[own.index, 1] = solve(
            scratch.lines[: firm + count], scratch.projected, firm, human.pace, human.want_vx,
            human.want_vy,
        )  # fmt: skip


def random_outline(rng, side):
    """A box, a bare segment, or a star with concave corners; anticlockwise."""
    kind = rng.integers(3)
    if kind == 0:
        w, h = rng.uniform(0.1, 2, 2)
        points = np.array([-w - 1j * h, w - 1j * h, w + 1j * h, -w + 1j * h])
    elif kind == 1:
        points = np.array([-1, 1]) * rng.uniform(0.3, 3)
    else:
        corners = rng.integers(5, 9)
        points = rng.uniform(0.5, 2, corners) * np.exp(2j * np.pi * np.arange(corners) / corners)
    points = points * np.exp(1j * rng.uniform(0, 7)) + complex(*rng.uniform(-side, side, 2))
    return [(point.real, point.imag) for point in points]


def copy_edges(reference, layouts):
    """Take RVO2's edges as they are after its tree has cut some of them in two."""
    count = reference.get_num_obstacle_vertices()
    layouts.plan["edge_count"] = count
    if count:
        vertices = map(reference.get_obstacle_vertex, range(count))
        points = np.array([complex(vertex.x, vertex.y) for vertex in vertices])
        after = [reference.get_next_obstacle_vertex(i) for i in range(count)]
        before = [reference.get_prev_obstacle_vertex(i) for i in range(count)]
        length = abs(points[after] - points)
        direction = (points[after] - points) / length
        convex = (direction[before].conj() * direction).imag >= -1e-3
        edges = layouts.edges[0, :count].view(np.recarray)
        edges.x, edges.y, edges.length, edges.radius = points.real, points.imag, length, 0
        edges.dx, edges.dy = direction.real, direction.imag
        edges.previous_dx, edges.previous_dy = direction[before].real, direction[before].imag
        edges.next_dx, edges.next_dy = direction[after].real, direction[after].imag
        edges.convex_start, edges.convex_end = convex, convex[after]


def differences(state, scratch, rng, people, outlines):
    side = np.sqrt(people / rng.uniform(0.1, 1.5)) / 2 + 0.5
    limit, farthest = int(rng.integers(1, 20)), rng.uniform(1, 10)
    horizon, wall_horizon, step = rng.uniform(0.5, 6), rng.uniform(0.3, 3), rng.uniform(0.05, 0.5)
    humans = state.humans[0].view(np.recarray)
    humans.active = np.arange(MOST_PEOPLE) < people
    humans.activity = WALKING
    for name in ("x", "y"):
        humans[name] = rng.uniform(-side, side, MOST_PEOPLE)
    for name in ("vx", "vy", "want_vx", "want_vy"):
        humans[name] = rng.uniform(-1.3, 1.3, MOST_PEOPLE)
    humans.radius = rng.uniform(0.15, 0.45, MOST_PEOPLE)
    humans.pace = rng.uniform(0.5, 2, MOST_PEOPLE)
    humans.search_radius = rng.uniform(0, 12, MOST_PEOPLE)

    fields = ["x", "y", "vx", "vy", "radius", "pace", "want_vx", "want_vy"]
    rows = np.array(humans[:people][fields].tolist())
    shapes = [random_outline(rng, side) for _ in range(outlines)]

    def ask_rvo2(rows):
        reference = pyrvo.RVOSimulator()
        reference.set_time_step(step)
        reference.set_agent_defaults(farthest, limit, horizon, wall_horizon, 0.3, 1.0)
        for i, (x, y, vx, vy, radius, pace, *want) in enumerate(rows.tolist()):
            reference.add_agent((x, y))
            reference.set_agent_velocity(i, (vx, vy))
            reference.set_agent_pref_velocity(i, tuple(want))
            reference.set_agent_radius(i, radius)
            reference.set_agent_max_speed(i, pace)
        for shape in shapes:
            reference.add_obstacle(shape)
        reference.process_obstacles()
        reference.do_step()
        velocities = map(reference.get_agent_velocity, range(people))
        return reference, np.array([(velocity.x, velocity.y) for velocity in velocities])

    reference, theirs = ask_rvo2(rows)
    copy_edges(reference, state.layouts)
    ours = np.full((people, 2), np.inf, np.float32)
    settings = map(np.float32, (farthest, horizon, wall_horizon, step))
    order = np.full((people, MAX_WALLS), -1)
    for i in range(people):
        for rank in range(reference.get_agent_num_obstacle_neighbors(i)):
            order[i, rank] = reference.get_agent_obstacle_neighbor(i, rank)
    solve_everybody(state, scratch, limit, *settings, order, ours)
    errors = np.linalg.norm(ours - theirs, axis=1)

    wobble = np.zeros(people)
    if errors.max() > TOLERANCE:
        for nudge in np.random.default_rng(0).normal(0, NUDGE, (100, *rows.shape)):
            wobble = np.maximum(wobble, np.linalg.norm(ask_rvo2(rows + nudge)[1] - theirs, axis=1))
    return errors, wobble


@pytest.mark.parametrize(
    ("scenes", "people", "outlines"),
    [
        (1500, (2, 25), (0, 1)),
        (1500, (1, 2), (1, 5)),
        (1500, (2, 15), (1, 4)),
        (150, (50, 120), (0, 4)),
    ],
    ids=["crowds", "walls", "crowds among walls", "crowds on the grid"],
)
def test_velocities_equal_rvo2s(stage, scenes, people, outlines):
    roomy = {"shape": "square", "width": 60, "tables": 80}
    state = stage(world=roomy, humans={"count": MOST_PEOPLE}).state
    state.layouts.plan["reach"], state.layouts.plan["cell_size"] = 6.5, 5
    scratch = allocate_scratch(state)
    rng = np.random.default_rng(scenes + sum(people))
    results = [
        differences(state, scratch, rng, rng.integers(*people), rng.integers(*outlines))
        for _ in range(scenes)
    ]
    errors, wobble = np.concatenate(results, axis=1)
    assert (errors <= TOLERANCE).mean() > 0.998
    assert (errors <= TOLERANCE + 2 * wobble).all()
