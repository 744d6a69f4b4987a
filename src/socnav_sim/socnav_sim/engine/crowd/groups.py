"""Groups: people gather in a circle, talk, walk on together and disperse."""

import math

from socnav_sim.engine.clock import tick_in, tick_within
from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.crowd.neighbours import gather, gathered
from socnav_sim.engine.geometry import INFINITY, PI, TAU, greater, norm, wrap
from socnav_sim.engine.layout.obstacles import in_sight
from socnav_sim.engine.layout.places import TRIP, out_of_the_way, point_near
from socnav_sim.engine.layout.routes import start_route
from socnav_sim.engine.model import TALK, WALK_TOGETHER
from socnav_sim.engine.rng import happens, heading, randint, uniform
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import (
    FOREVER,
    MAX_GROUP_SIZE,
    NONE,
    STANDING,
    TALKING,
    WALKING,
    Array,
    Record,
    World,
)

_INVITATION_RANGE = f32(7.0)  # metres
_MAX_LAG = f32(7.0)  # metres from the leader at which somebody stops walking with them
_CHECKED_GROUPS = 64  # a new circle keeps clear of this many others, which bounds the cost


@kernel
def _circle_radius(crowd: Record, places: int) -> float:
    """Return the radius of a circle in which neighbours stand at a comfortable distance."""
    return greater((crowd.radius[1] + 0.2) / math.sin(PI / f32(places)), crowd.radius[1] + 0.25)


@kernel
def place_on(group: Record, place: int) -> tuple[float, float, float]:
    """Return the pose of a place on a group's circle, facing its centre."""
    angle = group.yaw + TAU * f32(place) / f32(group.places)
    x, y = group.x + group.radius * math.cos(angle), group.y + group.radius * math.sin(angle)
    return x, y, wrap(angle + PI)


@subroutine
def open_group(groups: Array, episode: Record, crowd: Record, founder: int, places: int) -> int:
    """Prepare an unused group, without making it active yet. Return its index, or NONE."""
    for offset in range(len(groups)):
        index = (founder // 2 + offset) % len(groups)
        group = groups[index]
        if not group.active:
            group.places, group.radius = places, _circle_radius(crowd, places)
            group.leader, group.yaw = NONE, heading(episode)
            for place in range(MAX_GROUP_SIZE):
                group.members[place] = NONE
            return index
    return NONE


@subroutine
def _find_circle(world: World, scratch: Scratch, index: int, spread: float) -> bool:
    """Move a group's circle to a free spot within `spread` of where it is, if there is one."""
    group = world.groups[index]
    for _ in range(20):
        x, y = point_near(world.layout.plan, world.episode, group.x, group.y, spread)
        free = out_of_the_way(world.layout, x, y, group.radius + 0.2)
        for i in range(min(len(world.groups), _CHECKED_GROUPS) if free else 0):
            other = world.groups[i]
            if other.active and norm(other.x - x, other.y - y) < group.radius + other.radius + 1.4:
                free = False
        for i in range(gather(scratch, x, y, group.radius + 1.0, NONE) if free else 0):
            if world.humans[gathered(scratch, i)].activity != WALKING:
                free = False
        if free:
            group.x, group.y = x, y
            return True
    return False


@subroutine
def _take_place(world: World, scratch: Scratch, index: int, person: int) -> bool:
    """Send somebody to the nearest free place on a group's circle."""
    group, human = world.groups[index], world.humans[person]
    best, nearest = NONE, INFINITY
    for place in range(group.places):
        x, y, _ = place_on(group, place)
        if group.members[place] == NONE and norm(x - human.x, y - human.y) < nearest:
            best, nearest = place, norm(x - human.x, y - human.y)
    if best == NONE:
        return False
    x, y, yaw = place_on(group, best)
    if not start_route(world.layout, scratch.remaining, human, x, y):
        return False
    group.members[best] = person
    human.meeting, human.goal_yaw, human.until = index, yaw, FOREVER
    human.activity, human.next_activity = WALKING, TALKING
    return True


@kernel
def _is_available(human: Record) -> bool:
    idle = human.next_activity == WALKING or human.activity == STANDING
    return bool(idle and human.stop == NONE and human.meeting == NONE)


@subroutine
def join_or_form_group(
    world: World, scratch: Scratch, crowd: Record, person: int, choice: int
) -> bool:
    """Join a conversation in sight, or call some passers-by together. Return whether it worked."""
    human, episode = world.humans[person], world.episode
    size = randint(episode, crowd.group_size[0], crowd.group_size[1])
    invited = 0
    for i in range(gather(scratch, human.x, human.y, _INVITATION_RANGE, NONE)):
        index = gathered(scratch, i)
        other = world.humans[index]
        if index == person or not in_sight(world.layout, human.x, human.y, other.x, other.y):
            continue
        if other.activity == TALKING and other.meeting != NONE and choice == TALK:
            if _take_place(world, scratch, int(other.meeting), person):
                return True
        elif _is_available(other) and invited < size - 1:
            scratch.neighbours[invited] = index
            invited += 1
    if invited + 1 < crowd.group_size[0]:
        return False

    index = open_group(world.groups, episode, crowd, person, min(size, invited + 2))
    if index == NONE:
        return False
    group = world.groups[index]
    group.x, group.y = human.x, human.y
    if not (
        _find_circle(world, scratch, index, 4.0) and _take_place(world, scratch, index, person)
    ):
        return False
    for i in range(invited):
        _take_place(world, scratch, index, scratch.neighbours[i])
    group.active, group.walks_on = True, choice == WALK_TOGETHER
    group.until = tick_in(episode, 8.0 + (0.0 if group.walks_on else uniform(episode, 12.0, 40.0)))
    return True


@subroutine
def break_up_around(world: World, scratch: Scratch, human: Record) -> None:
    """End a conversation in whose circle somebody else is caught, so that they can get out."""
    for i in range(gather(scratch, human.x, human.y, 1.5, NONE)):
        other = world.humans[gathered(scratch, i)]
        if other.activity == TALKING and other.meeting != NONE:
            group = world.groups[other.meeting]
            if norm(group.x - human.x, group.y - human.y) < 0.7 * group.radius:
                group.until = world.episode.tick


@kernel
def leave_group(groups: Array, human: Record, person: int) -> None:
    """Give up a place in a group, if there is one to give up."""
    if human.meeting != NONE:
        group = groups[human.meeting]
        for place in range(group.places):
            if group.members[place] == person:
                group.members[place] = NONE
        human.meeting = human.group = NONE


@subroutine
def _dismiss(groups: Array, humans: Array, episode: Record, person: int) -> None:
    """Remove a member from their group. They choose a new activity shortly afterwards."""
    human = humans[person]
    leave_group(groups, human, person)
    human.next_activity, human.until = WALKING, tick_within(episode, 0.0, 1.5)
    if human.activity == TALKING:
        human.activity = STANDING


@subroutine
def _walk_on_or_disperse(world: World, scratch: Scratch, index: int) -> None:
    """Start those who are talking on their way to a new circle, or dismiss them."""
    group, count = world.groups[index], 0
    for place in range(group.places):
        person = group.members[place]
        if person != NONE and group.walks_on and world.humans[person].activity == TALKING:
            scratch.neighbours[count] = person
            count += 1
        elif person != NONE:
            _dismiss(world.groups, world.humans, world.episode, int(person))
    group.leader = NONE
    found = count > 1 and _find_circle(world, scratch, index, TRIP)
    for place in range(group.places):
        group.members[place] = NONE
    for i in range(count):
        person = scratch.neighbours[i]
        if found and _take_place(world, scratch, index, person):
            group.leader = person
        else:
            _dismiss(world.groups, world.humans, world.episode, person)
    group.active, group.until = group.leader != NONE, FOREVER


@kernel
def _keep_together(world: World, group: Record) -> None:
    """Measure how far the others trail their leader, and end the walk near the new circle."""
    leader = world.humans[group.leader]
    group.lag = 0.0
    for place in range(group.places):
        person = group.members[place]
        if person != NONE:
            distance = norm(world.humans[person].x - leader.x, world.humans[person].y - leader.y)
            group.lag = greater(group.lag, distance)
            if distance > _MAX_LAG:
                _dismiss(world.groups, world.humans, world.episode, int(person))
    arriving = leader.waypoint == NONE and norm(group.x - leader.x, group.y - leader.y) < 2.0
    if arriving or leader.group == NONE:
        group.leader, group.walks_on = NONE, happens(world.episode, 0.4)
        group.until = tick_within(world.episode, 8.0, 20.0)


@kernel
def update_groups(world: World, scratch: Scratch) -> None:
    """Advance every group by one step."""
    for index in range(len(world.groups)):
        group = world.groups[index]
        if not group.active:
            continue
        members = 0
        for place in range(group.places):
            members += group.members[place] != NONE
        if members < 2 or world.episode.tick >= group.until:
            _walk_on_or_disperse(world, scratch, index)
        elif group.leader != NONE:
            _keep_together(world, group)
