"""The state that SocNavGym's rules add to the engine's.

A "thing" is a wall, table, plant or laptop, and a "pair" is a person with their laptop. SocNavGym
keeps entities in Python lists, whose order shows in the observation. Here each has a "ticket", a
sequence number that it takes when it would be appended to a list, and sorting gives that order.

A person's role follows from the engine's own fields: see `role_of`. Somebody who is on their way
to a new group or a laptop is a walker whose `next_activity` is TALKING or WORKING.
"""

from typing import NamedTuple, get_type_hints

import numpy as np

from socnav_sim.engine.compiler import kernel, subroutine, view
from socnav_sim.engine.crowd.neighbours import index_of, insert_key
from socnav_sim.engine.scratch import BODY, LINE, MAX_WALLS
from socnav_sim.engine.state import EDGE, NONE, STANDING, WALKING, Array, Record, State, record
from socnav_sim.scenario.socnavgym import COUNTS, SocNavGymConfig

FLOAT_KEYS = tuple(
    key
    for section in get_type_hints(SocNavGymConfig).values()
    for key, field in getattr(section, "model_fields", {}).items()
    if field.annotation is float
)
# The config's keys, by their own names. A key with two values has its `min_` and its `max_`.
CONFIG = record(
    **dict.fromkeys(COUNTS, ("i4", 2)),
    **dict.fromkeys(FLOAT_KEYS, "f4"),
    map_x=("f4", 2),
    map_y=("f4", 2),
    episode_length="i4",
    human_policy="i4",  # ORCA, SOCIAL_FORCE or MIXED
    shape="i4",
    add_corridors="?",
)

ROOM = record(
    shape="i4",
    variant="i4",  # which corner an L lacks
    map_x="f4",
    map_y="f4",
    # Drawn for each episode.
    orca_neighbor_dist="f4",
    orca_time_horizon="f4",
    orca_time_horizon_obst="f4",
    orca_max_speed="f4",
    sfm_r0="f4",
    sfm_gamma="f4",
    sfm_n="f4",
    sfm_n_prime="f4",
    sfm_lambda="f4",
    people="i4",  # how many rows are in use; they are the first ones
    things="i4",
    zones="i4",
    ids="i4",  # how many have been assigned
    tickets="i4",
    # `outlines` is a cache. Every change to an obstacle takes a ticket, which invalidates it.
    outlined="i4",  # the value of `tickets` when it was filled
    edges="i4",  # its length
    forming="i4",  # TALKING or WORKING while a group or a pair is forming, else 0
    forming_steps="i4",
    huddled_steps="i4",  # consecutive steps in which a forming group has stood close together
    ring_x="f4",  # where that group is to meet
    ring_y="f4",
    events_due="?",  # the random events of the last step have not been drawn yet
)

PERSON = record(
    id="i4",  # SocNavGym's, which numbers people and things together
    ticket="i4",  # orders the people of one role; a change of role takes a new one
    dispersible="?",  # may leave their laptop
)

# An obstacle, at the same index as in the layout; or a zone in which nothing is placed.
THING = record(
    x="f4",
    y="f4",
    yaw="f4",
    cos="f4",
    sin="f4",
    half_length="f4",  # 0 for a disc
    half_width="f4",
    rim="f4",  # a disc's radius; 0 for a rectangle
    radius="f4",  # of the circumscribed circle
    id="i4",
    ticket="i4",  # orders the free laptops
    user="i4",  # the row of the person who uses this laptop, else NONE
    kind="u1",
    raised="?",  # lies on a table
)

GROUP_STATE = record(
    x="f4",  # centroid
    y="f4",
    goal_x="f4",
    goal_y="f4",
    vx="f4",  # what ORCA chose for the group as a whole
    vy="f4",
    size="i4",  # 0 if unused
    moving="?",
    dispersible="?",
)

STATIC, WALKER, MOVING_GROUP, STATIC_GROUP, PAIR = range(5)  # in the order of the observation


class SocNavGymState(NamedTuple):
    """`State.rules` of a batch of SocNavGym worlds."""

    rooms: Array  # ROOM (worlds,)
    people: Array  # PERSON (worlds, people)
    things: Array  # THING (worlds, obstacles)
    zones: Array  # THING (worlds, 3): an L's missing corner, and the doorways
    parties: Array  # GROUP_STATE (worlds, groups); in a snapshot, the name `groups` is the engine's
    outlines: Array  # EDGE (worlds, edges): every obstacle's edges, for ORCA


class SocNavGymModel(NamedTuple):
    """A config as arrays, shared by all worlds of a batch."""

    config: Array  # CONFIG (1,)
    robots: Array  # ROBOT (1,): the robot at the start of an episode
    unused_human: Array  # HUMAN (1,)


class RoomView(NamedTuple):
    """A view of one world."""

    config: Record
    episode: Record
    room: Record
    robot: Record
    humans: Array
    people: Array
    things: Array
    zones: Array
    groups: Array
    edges: Array


class SocNavGymScratch(NamedTuple):
    """Scratch arrays for one thread."""

    order: Array  # int64: sort keys of people or laptops, as SocNavGym lists them
    keys: Array  # int64: other sort keys
    bodies: Array  # BODY
    edges: Array  # EDGE
    lists: Array  # int64: a stack of lists of edges, for cutting them
    lines: Array  # LINE: ORCA's half-planes
    projected: Array  # LINE


def allocate_socnavgym_scratch(state: State) -> SocNavGymScratch:
    """Return scratch arrays that are large enough for any one world of `state`."""
    size = state.humans.shape[1] + state.rules.things.shape[1] + 2
    return SocNavGymScratch(
        order=np.zeros(size, np.int64),
        keys=np.zeros(size + MAX_WALLS, np.int64),
        bodies=np.zeros(size, BODY),
        edges=np.zeros(state.rules.outlines.shape[1], EDGE),
        lists=np.zeros(8 * state.rules.outlines.shape[1], np.int64),
        lines=np.zeros(size + MAX_WALLS, LINE),
        projected=np.zeros(size + MAX_WALLS, LINE),
    )


@view
def room_of(state: State, settings: SocNavGymModel, index: int) -> RoomView:
    """Return a view of one world."""
    return RoomView(
        settings.config[0],
        state.episodes[index],
        state.rules.rooms[index],
        state.robots[index, 0],
        state.humans[index],
        state.rules.people[index],
        state.rules.things[index],
        state.rules.zones[index],
        state.rules.parties[index],
        state.rules.outlines[index],
    )


@kernel
def role_of(human: Record) -> int:
    """Return STATIC, WALKER, MOVING_GROUP, STATIC_GROUP or PAIR."""
    if human.activity == STANDING:
        return STATIC
    if human.activity == WALKING:
        return WALKER if human.group == NONE else MOVING_GROUP
    return int(human.activity)  # TALKING and WORKING have the values of the last two roles


@kernel
def take_ticket(room: Record) -> int:
    """Return the next sequence number, which sorts after all earlier ones."""
    room.tickets += 1
    return int(room.tickets)


@subroutine
def list_people(humans: Array, people: Array, count: int, order: Array) -> None:
    """Sort the people by role and ticket; `row_at(order, i)` is then the i-th of them."""
    for row in range(count):
        insert_key(order, row, count, role_of(humans[row]) << 60 | people[row].ticket << 32 | row)


@kernel
def row_at(order: Array, i: int) -> int:
    """Return the row of the i-th entry of a list of sort keys."""
    return index_of(order[i])
