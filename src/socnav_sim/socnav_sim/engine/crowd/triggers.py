"""The conditions that end a step of a script, or decide whether it is taken."""

import math

from socnav_sim.engine.compiler import f32, i64, kernel, subroutine
from socnav_sim.engine.geometry import bearing, norm, rotate, within, wrap
from socnav_sim.engine.layout.obstacles import in_sight
from socnav_sim.engine.state import NONE, Array, Layout, Record, World
from socnav_sim.engine.steps import A_ROBOT, AHEAD, EVENT, INSIDE, PASSED, SEEN, TIME

_RECEDING = f32(0.1)  # metres per second at which somebody who has passed moves away, at least


@kernel
def candidates(bodies: Array, chosen: int) -> tuple[int, int]:
    """Return the range of rows that holds the chosen robot or person, or for NONE all of them."""
    if chosen == NONE:
        return i64(0), i64(len(bodies))
    return i64(chosen), i64(chosen + 1)


@kernel
def _sets_off(step: Record, layout: Layout, human: Record, body: Record) -> bool:
    if step.trigger == INSIDE:
        return within(step.area, body.x, body.y)
    x, y = body.x - human.x, body.y - human.y
    distance = norm(x, y)
    if distance >= step.threshold:
        return False
    if step.trigger == PASSED:
        return bool(x * body.vx + y * body.vy > _RECEDING * distance)
    if step.trigger == AHEAD:
        along, aside = rotate(-x, -y, math.cos(body.yaw), -math.sin(body.yaw))
        in_view = along > 0.0 and abs(aside) < human.radius
    elif step.trigger == SEEN:
        in_view = abs(wrap(bearing(x, y) - human.gaze)) <= 0.5 * human.field_of_view
    else:
        return True
    return bool(in_view and in_sight(layout, human.x, human.y, body.x, body.y))


@kernel
def _any_sets_off(step: Record, layout: Layout, human: Record, bodies: Array, skip: int) -> bool:
    first, end = candidates(bodies, step.subject)
    for i in range(first, end):
        if i != skip and bodies[i].active and _sets_off(step, layout, human, bodies[i]):
            return True
    return False


@subroutine
def fires(world: World, step: Record, person: int) -> bool:
    """Return whether a step's trigger holds for a person. An event is used up by that."""
    human, episode = world.humans[person], world.episode
    if step.trigger == EVENT:
        heard = human.events & step.event
        human.events -= heard
        return bool(heard != 0)
    if step.trigger == TIME:
        return bool((f32(episode.tick) + 0.5) * episode.tick_seconds >= step.threshold)
    if step.subject_kind == A_ROBOT:
        return _any_sets_off(step, world.layout, human, world.robots, i64(NONE))
    return _any_sets_off(step, world.layout, human, world.humans, person)
