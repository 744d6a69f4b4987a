"""One step of the natural crowd, whose people walk, stand, talk and work."""

from socnav_sim.engine.clock import step_seconds
from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.crowd.activities import choose_activity, has_arrived, settle
from socnav_sim.engine.crowd.attention import look_around, notice_nearby_robots
from socnav_sim.engine.crowd.groups import update_groups
from socnav_sim.engine.crowd.intentions import gives_up, set_preferred_velocity
from socnav_sim.engine.crowd.locomotion import turn
from socnav_sim.engine.crowd.neighbours import sort_bodies
from socnav_sim.engine.crowd.scripts import run_scripts
from socnav_sim.engine.crowd.steering import walk
from socnav_sim.engine.layout.routes import follow_route, start_route
from socnav_sim.engine.model import USER_MODEL, Model
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import WALKING, Record, World

_LOOKS_PER_SECOND = f32(2.4)  # how often a person checks their route and their surroundings
_SIGHT = f32(2.0)  # metres of their route that they then check
# People avoid others by a blend of their actual and preferred velocities. Without this share of the
# preferred one, nobody would make way for a person who has had to stop.
_PREFERRED_SHARE = f32(0.5)


@kernel
def step_crowd(world: World, scratch: Scratch, model: Model) -> None:
    """Advance one world's people by one step."""
    crowd, step = model.crowd[0], step_seconds(world.episode)
    if len(model.people):  # first, since people may enter and leave
        run_scripts(world, scratch, model)
    count = sort_bodies(scratch, world.layout.plan, world.humans, _PREFERRED_SHARE)
    update_groups(world, scratch)
    _update_intentions(world, scratch, model, step)
    if crowd.model == USER_MODEL:  # its own driver does the rest
        return
    for body in range(count):
        if world.humans[scratch.bodies[body].index].activity == WALKING:
            walk(world, scratch, crowd, body, step)
    turn_people(world, crowd, step)


@kernel
def turn_people(world: World, crowd: Record, step: float) -> None:
    """Turn everybody's body and head by one step."""
    for human in world.humans:
        if human.active:
            turn(human, crowd.max_yaw_rate, step)


@kernel
def _update_intentions(world: World, scratch: Scratch, model: Model, step: float) -> None:
    episode, crowd = world.episode, model.crowd[0]
    period = max(int(1.0 / (_LOOKS_PER_SECOND * step)), 1)
    turn_to_look = episode.tick // episode.ticks_per_step % period  # staggered
    for person in range(len(world.humans)):
        human = world.humans[person]
        turn_to_look = turn_to_look - 1 if turn_to_look else period - 1
        if not human.active:
            continue
        if turn_to_look == 0:
            look_around(world, human, f32(period) * step)
        notice_nearby_robots(world, human, crowd.late_notice)

        done, blocked = episode.tick >= human.until, False
        if human.activity == WALKING:
            if not has_arrived(human, crowd.max_acceleration * step):
                blocked = gives_up(episode, human, step)
            elif human.next_activity == WALKING:
                done = True
            else:
                settle(episode, human)
        if done or blocked:
            choose_activity(world, scratch, model, person, blocked)

        if human.activity == WALKING:
            checking = turn_to_look == 0 and world.layout.plan.edge_count > 0
            if checking and not follow_route(world.layout, human, 0.0, 0.5 * human.radius, _SIGHT):
                start_route(world.layout, scratch.remaining, human, human.goal_x, human.goal_y)
            set_preferred_velocity(world, scratch, crowd, person, turn_to_look == 0, step)
