"""A scenario as constant arrays, which resets and the default crowd rules read."""

from typing import NamedTuple

from socnav_sim.engine.state import KINDS, Array, record

SQUARE, RECTANGLE, L_SHAPED, OPEN, RANDOM_SHAPE = range(5)
MIXED = 2  # beside ORCA and SOCIAL_FORCE: each person has one of the two
USER_MODEL = 3  # the crowd model is a function in the user's own file
WALK, STAND, TALK, WALK_TOGETHER, WORK = range(5)  # what a person may choose to do
SCRIPTED_GROUPS = 2**20  # the first label of a group that the scenario names

BUILDING = record(
    shape="i4",
    centre=("f4", 2),
    width=("f4", 2),  # least and most, like every pair here
    depth=("f4", 2),
    rooms="i4",
    corridor="f4",  # width, or 0 for none
    door_width=("f4", 2),
    extra_doors="f4",  # chance of each door that no room depends on
    askew="f4",  # greatest shift of a room's corner
    ragged="f4",  # greatest depth of a ledge on a wall
    aisle_width=("f4", 2),  # between rows of shelves, or 0 for no rows
    shelf_depth=("f4", 2),
    passage="f4",  # least width of the ways that furniture leaves
    fewest=("i4", KINDS),  # pieces of furniture, by kind
    most=("i4", KINDS),
    unmapped="f4",  # share of the clutter
    overhead="?",  # robots pass under the generated tables
    floor_point=("f4", 2),  # on the floor in use; NaN leaves it to the generator
)

CROWD = record(
    count=("i4", 2),  # least and most, like the radius and the group size
    model="i4",
    speed="f4",
    speed_spread="f4",  # standard deviation, as a share of the speed
    radius=("f4", 2),
    largest_radius="f4",  # of anybody, including the people whom the scenario places
    max_acceleration="f4",
    max_yaw_rate="f4",
    field_of_view="f4",
    notice_robot="f4",
    late_notice="f4",
    neighbours="i4",
    neighbour_range="f4",
    time_horizon="f4",
    group_size=("i4", 2),
    activities=("f4", 5),  # cumulative probabilities of WALK ... WORK
    reactions=("f4", 6),  # cumulative probabilities of REGULAR ... THREATENING
)

# A person whom the scenario places. A value of NaN or NONE is drawn at random.
PERSON = record(
    x="f4",
    y="f4",
    yaw="f4",
    spread=("f4", 2),  # greatest shift of the whole script, along x and y
    pace=("f4", 2),  # least and most
    radius="f4",
    attentive="i4",
    reaction="i4",
    group="i4",
    first_step="i4",  # in `Model.steps`; without a script, STAY or NONE
    escort_step="i4",  # the step at which the first robot leads them to its goal, else NONE
    absent="?",  # until a step makes them enter
)

STOP = record(x="f4", y="f4", yaw="f4")  # the way to face, in a queue


class Model(NamedTuple):
    """The constant part of a batch, shared by all its worlds."""

    building: Array  # BUILDING (1,)
    obstacles: Array  # OBSTACLE: those that the scenario places
    crowd: Array  # CROWD (1,)
    people: Array  # PERSON: those that the scenario places
    steps: Array  # STEP: their scripts
    stops: Array  # STOP: the places that those lead to
    spreads: Array  # float32 (robots, 2): greatest shift of a given start, along x and y
    robots: Array  # ROBOT: as each starts; a NaN pose or goal is drawn at random
    nobody: Array  # HUMAN (1,): an unused row
    no_group: Array  # GROUP (1,)
