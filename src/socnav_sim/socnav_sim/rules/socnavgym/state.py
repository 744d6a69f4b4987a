"""The extra state of SocNavGym's rules.

A "thing" is an obstacle, a "party" is a group, and a "pair" is a person with their laptop. A
"ticket" is a sequence number, which reproduces the order of SocNavGym's Python lists.

A person's role follows from the engine's own fields: see `role_of`. Somebody who is on their way
to a new group or a laptop is a walker whose `next_activity` is TALKING or WORKING.
"""

from typing import NamedTuple

import numpy as np

from socnav_sim.engine.compiler import kernel, subroutine, view
from socnav_sim.engine.crowd.neighbours import index_of, insert_key
from socnav_sim.engine.scratch import BODY, LINE, MAX_WALLS
from socnav_sim.engine.state import EDGE, NONE, STANDING, WALKING, Array, Record, State, record
from socnav_sim.scenario.socnavgym import COUNTS

# The config's keys, by their own names. A pair is the least and the most of a count.
NUMBERS = (
    "time_step",
    "robot_radius",
    "goal_radius",
    "human_diameter",
    "human_goal_radius",
    "gaze_angle",
    "fov_angle",
    "prob_to_avoid_robot",
    "laptop_width",
    "laptop_length",
    "plant_radius",
    "table_width",
    "table_length",
    "wall_thickness",
    "interaction_radius",
    "interaction_goal_radius",
    "noise_variance",  # a standard deviation, despite its name
    "human_laptop_distance",
    "margin",
    "max_advance_human",
    "max_advance_robot",
    "max_rotation",
    "wall_segment_size",
    "speed_threshold",
    "crowd_dispersal_probability",
    "human_laptop_dispersal_probability",
    "crowd_formation_probability",
    "human_laptop_formation_probability",
)
CONFIG = record(
    **dict.fromkeys(COUNTS, ("i4", 2)),
    **dict.fromkeys(NUMBERS, "f4"),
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
    people="i4",  # rows in use; they are the first ones
    things="i4",
    zones="i4",
    ids="i4",  # assigned so far
    tickets="i4",
    outlined="i4",  # `tickets` when `edges` were listed; whatever changes an obstacle takes one
    edges="i4",
    forming="i4",  # TALKING or WORKING while a group or a pair is forming, else 0
    forming_steps="i4",
    huddled_steps="i4",  # in a row, that those forming a group have stood close together
    ring_x="f4",  # where they are to meet
    ring_y="f4",
    events_due="?",
)

PERSON = record(
    id="i4",  # SocNavGym's, which numbers people and things together
    ticket="i4",  # orders those of one role: whoever changes role takes a new one
    dispersible="?",  # may leave their laptop
)

# An obstacle, at the same index as in the layout; or a zone in which nothing is placed.
THING = record(
    x="f4",
    y="f4",
    yaw="f4",
    cos="f4",
    sin="f4",
    half_length="f4",  # a plant has no sides, only a rim
    half_width="f4",
    rim="f4",
    radius="f4",  # of the circumscribed circle
    id="i4",
    ticket="i4",  # orders the free laptops
    user="i4",  # who is paired with a laptop, else NONE
    kind="u1",
    raised="?",  # lies on a table
)

PARTY = record(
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
    zones: Array  # THING (worlds, 3): the notch and the doors
    parties: Array  # PARTY (worlds, groups)
    outlines: Array  # EDGE (worlds, edges): as somebody who sees everything avoids them


class SocNavGymModel(NamedTuple):
    """A config as arrays, shared by all worlds of a batch."""

    config: Array  # CONFIG (1,)
    robots: Array  # ROBOT (1,): as it starts
    nobody: Array  # HUMAN (1,): an unused row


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
    parties: Array
    edges: Array


class SocNavGymScratch(NamedTuple):
    """Scratch arrays for one thread."""

    order: Array  # int64: sort keys of people or laptops, as SocNavGym lists them
    keys: Array  # int64
    bodies: Array  # BODY
    edges: Array  # EDGE
    lists: Array  # int64: of edges
    lines: Array  # LINE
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
    """Sort the people by role and ticket; `listed(order, i)` is then the i-th of them."""
    for row in range(count):
        insert_key(order, row, count, role_of(humans[row]) << 60 | people[row].ticket << 32 | row)


@kernel
def listed(order: Array, i: int) -> int:
    """Return the row of the i-th in a list."""
    return index_of(order[i])
