"""The engine's whole state, as NumPy record arrays whose first axis is the world.

Units are metres, seconds and radians; time is whole ticks. Poses and velocities are in the
world's frame unless a comment says otherwise. The id of a person or an obstacle is its index.

After adding or removing a field or an array, list it in `socnav_sim.snapshot.CHANGES`.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from socnav_sim.engine.compiler import view

# `Array` and `Record` are for what a type checker cannot describe: values in compiled code, and
# arrays that are tensors on a GPU. Elsewhere, use `NDArray` or `RecordArray`.
Array: TypeAlias = Any
Record: TypeAlias = Any
RecordArray: TypeAlias = np.recarray[Any, np.dtype[np.void]]  # its fields are also attributes

NONE = -1  # an index that points at nothing
FOREVER = 2**62  # a tick that never comes


def record(**fields: Any) -> np.dtype[np.void]:
    """Make a record type from `name=format` pairs."""
    return np.dtype(list(fields.items()), align=True)


# Why a reset failed (`episode.fault`).
NO_FAULT, NO_ROOM_FOR_FURNITURE = 0, 100  # the second has the kind of obstacle added to it
NO_ROOM_FOR_ROBOT, NO_ROOM_FOR_PEOPLE, BAD_START, BAD_GOAL, BAD_PERSON, BAD_STOP = range(4, 10)

EPISODE = record(
    stream="u8",  # position in the world's random numbers
    seed="u8",
    number="i8",  # episodes started since the seed was set
    tick="i8",  # since the episode began
    tick_seconds="f4",  # robots move every tick
    ticks_per_step="i4",  # people move, and sensors read, every step
    fault="i4",
    fault_index="i4",  # how many were placed, or which one could not be
    fault_total="i4",  # how many were wanted
)

# What a person is doing (`human.activity`). The values are those of socnav_msgs/Human.
STANDING, WALKING, TALKING, WORKING, SITTING = range(1, 6)
# How a person avoids others (`human.model`).
ORCA, SOCIAL_FORCE = range(2)
# How a person reacts to a robot (`human.reaction`).
REGULAR, IMPASSIVE, SURPRISED, SCARED, CURIOUS, THREATENING = range(6)
# Whom a person lets through a door or a narrow passage (`human.gives_way`).
NOBODY, TO_PERSON, TO_ROBOT = range(3)

HUMAN = record(
    x="f4",
    y="f4",
    yaw="f4",
    vx="f4",
    vy="f4",
    yaw_rate="f4",
    radius="f4",
    pace="f4",  # preferred walking speed
    stride_count="f4",  # counted by the sensors, for the swing of their legs
    gaze="f4",  # direction of the head
    field_of_view="f4",  # full angle, centred on the gaze
    active="?",  # rows that are not active are unused
    activity="u1",
    model="u1",
    attentive="?",  # notices a robot on seeing it; others only at `humans.late_notice`
    notices_robot="?",
    reaction="u1",
    reacting_to="i4",  # a robot, else NONE
    group="i4",  # shared by people who are talking or walking together, else NONE
    laptop="i4",  # the obstacle that they work at or are heading for, else NONE
    # Intentions, which no sensor reveals.
    next_activity="u1",  # on arrival
    in_formation="?",  # can walk straight to their place beside the group's leader
    waiting="?",  # to begin the step of their script
    gives_way="u1",
    under_way="?",  # has reached a walking speed since they last stopped
    course_x="f4",  # unit direction in which they walk; zero until they set off
    course_y="f4",
    want_vx="f4",  # preferred velocity
    want_vy="f4",
    goal_x="f4",
    goal_y="f4",
    goal_yaw="f4",  # the way to face on arrival
    glance="f4",  # angle that the head is turning to, relative to the body
    stalled="f4",  # seconds of recent walking without progress; negative while backing off
    detour="f4",  # angle by which they turn from their route to get past a blockage
    gives_way_to="i4",  # index of that person or robot
    aside_x="f4",  # where they wait meanwhile
    aside_y="f4",
    onward_x="f4",  # unit direction to a point some strides along their route; zero off it
    onward_y="f4",
    queuing="?",  # slowed by somebody ahead who is going the same way
    held="f4",  # seconds for which they have been walking without getting far from this place:
    held_x="f4",
    held_y="f4",
    right_of_way="f4",  # seconds for which they still count as being let through
    hindered_by="i4",  # the robot that was last in their way
    hindered="f4",  # seconds for which a delay is still put down to it
    search_radius="f4",  # where the last search found enough neighbours; only a hint
    waypoint="i4",  # being walked to; NONE is the goal itself
    next_waypoint="i4",
    last_waypoint="i4",
    meeting="i4",  # the group that they belong to or are heading for, else NONE
    stop="i4",  # NONE if they roam; else their place in a queue, in `Model.stops`, or STAY
    step="i4",  # the row of `Model.steps` that they are at, else NONE
    usual_pace="f4",  # to which they return after a step that has a speed
    step_until="i8",  # tick at which the step ends
    events="i8",  # a bit for each event that has been signalled, and that no step has used
    shift_x="f4",  # random offset of all the places in their script
    shift_y="f4",
    watching="f4",  # direction of the robot that they react to
    sight="f4",  # ORCA's neighbour range, in the CrowdNav benchmarks
    until="i8",  # tick at which the activity ends
    reacts_until="i8",  # tick at which the reaction to a robot ends
    calm_until="i8",  # tick before which no new reaction starts
    born="i8",  # tick at which this person appeared, since rows are reused
    notices_until="i8",  # tick at which they forget a robot that is out of view
    memory=("f4", 8),  # belongs to a user's crowd model
)

MAX_GROUP_SIZE = 6

GROUP = record(
    until="i8",  # tick at which the conversation ends
    x="f4",  # centre of the circle in which they talk, or will
    y="f4",
    yaw="f4",  # direction of the first place on the circle
    radius="f4",
    places="i4",
    members=("i4", MAX_GROUP_SIZE),  # who has each place, else NONE
    leader="i4",  # whom the others walk beside; NONE unless they are walking together
    lag="f4",  # distance from the leader to the farthest of them
    walks_on="?",  # the group walks on together when the conversation ends
    active="?",
)

# What a robot touches (bits of `robot.contact`).
TOUCHES_OBSTACLE, TOUCHES_HUMAN, TOUCHES_ROBOT = 1, 2, 4

ROBOT = record(
    stream="u8",  # random numbers for noise, so that sensors never disturb the crowd
    x="f4",
    y="f4",
    yaw="f4",
    vx="f4",
    vy="f4",
    yaw_rate="f4",
    forward="f4",  # the same velocity in the robot's frame
    leftward="f4",
    radius="f4",
    active="?",
    holonomic="?",
    contact="u1",  # touched during the current or latest step
    arrived="?",  # has reached the goal since it was set
    escorted="?",  # false while the person whom it leads or follows is not there yet
    follows="i4",  # the person behind whom its goal moves, else NONE
    goal_x="f4",
    goal_y="f4",
    goal_radius="f4",
    # Dead reckoning, from (0, 0, 0) at the start of the episode.
    odom_x="f4",
    odom_y="f4",
    odom_yaw="f4",
    odom_drift="f4",  # standard deviation of the two biases below
    distance_bias="f4",  # share of each metre that odometry adds
    heading_bias="f4",  # radians that odometry adds per metre and per radian
    # Limits and sensors belong to the robot, so that each episode may have its own.
    max_speed="f4",
    max_reverse_speed="f4",
    max_yaw_rate="f4",
    max_acceleration="f4",
    max_yaw_acceleration="f4",
    delay_ticks="i4",
    lidar_min_range="f4",
    lidar_range="f4",
    lidar_noise="f4",
    lidar_period="f4",  # of a turn; 0 for a lidar that scans in an instant at every step
    lidar_clockwise="?",
    lidar_first_beam="i4",  # the one with which its driver's messages begin
    lidar_dropout="f4",  # this and the next two are a beam's chances
    lidar_edge_dropout="f4",
    lidar_mixed_pixels="f4",
    lidar_grazing_angle="f4",
    lidar_dark_share="f4",
    lidar_dark_range="f4",
    blind_centre="f4",  # a sector in which the lidar reads NaN
    blind_width="f4",
    sees_legs="?",  # the lidar is at shin height, and sees each person as two legs
    sees_table_legs="?",
    tracker_range="f4",  # 0 if there is no tracker
    tracker_field_of_view="f4",
    tracker_noise="f4",
    tracker_velocity_noise="f4",
    tracker_miss_rate="f4",
    tracker_ghost_rate="f4",  # false tracks (ghosts) that appear per second
    ghost_x="f4",
    ghost_y="f4",
    ghost_id="i4",
    ghost_until="i8",
    sensed_tick="i8",  # when the sensors were last read, else NONE
    # The latest scan. A pose or a motion is x, y and yaw, by odometry.
    scan_is_new="?",  # otherwise it is held from an earlier step
    scan_age="f4",  # since its sweep ended
    scan_duration="f4",
    scan_pose=("f4", 3),  # at the end of the sweep
    sweep_motion=("f4", 3),  # during the sweep
    since_scan=("f4", 3),
    # Localisation.
    localisation_error="f4",  # standard deviation of x and of y; 0 if it is perfect
    pose_error=("f4", 3),  # the estimated pose less the true one
    odom_in_map=("f4", 3),  # the estimated pose of the odometry's origin
    localised_at=("f4", 3),  # the odometry's pose at the last update
    # Running totals of the episode.
    travelled="f4",
    closest_gap="f4",  # least surface distance to any person
    obstacle_contacts="i4",  # separate touches, however long each lasts
    human_contacts="i4",
    robot_contacts="i4",
    human_delay="f4",  # seconds that people have lost to it, summed
    human_stops="i4",  # times that it has made somebody stop
    previous_contact="u1",
)

FIRST_GHOST = 2**30  # track ids from here on are false tracks

# A person as the tracker reports them: in the robot's frame, with velocity over the ground.
TRACK = record(x="f4", y="f4", yaw="f4", vx="f4", vy="f4", radius="f4", id="i4", active="?")

# Kinds of obstacle. The values are those of socnav_msgs/Obstacle.
KINDS = 11
WALL, TABLE, PLANT, LAPTOP, CHAIR, BIN, BOX, SHELF, SOFA, BED, LEDGE = range(KINDS)

OBSTACLE = record(
    x="f4",  # centre
    y="f4",
    z="f4",  # of the underside; only what stands on the floor is in anyone's way
    yaw="f4",
    length="f4",  # along the yaw; a laptop's user stands on its right-hand (-y) side
    width="f4",  # 0 for a piece of a map's outline, which has the floor on its right
    height="f4",
    kind="u1",
    round="?",  # a cylinder whose diameter is the length, else a box
    unmapped="?",  # not on the robots' map, so their routes lead through it
    overhead="?",  # a table that the robots pass under: only its legs are in their way
)

# What takes no notice of an edge (bits of `edge.ignored_by`).
PEOPLE_ROUTES, ROBOT_ROUTES, ROBOT_BODIES, WAYPOINTS = 1, 2, 4, 8

# One side of an obstacle, which lies to its left. A cylinder is one edge with no length.
EDGE = record(
    x="f4",  # start
    y="f4",
    dx="f4",  # unit direction
    dy="f4",
    length="f4",
    radius="f4",  # of a cylinder, else 0
    previous_dx="f4",  # direction of the edge before it on the outline
    previous_dy="f4",
    next_dx="f4",
    next_dy="f4",
    convex_start="?",
    convex_end="?",
    tabletop="?",  # belongs to a table or a chair, under which a low lidar sees
    opaque="?",  # hides people from eyes and from the tracker
    ignored_by="u1",
)

WAYPOINT = record(x="f4", y="f4", out_x="f4", out_y="f4")  # and the direction from its corner

# A layout's bounds and counts, and the shape of its grid.
PLAN = record(
    min_x="f4",  # where people and goals may be put
    min_y="f4",
    max_x="f4",
    max_y="f4",
    notch=("f4", 4),  # the corner that an L lacks, as least x and y, then greatest; else zeros
    corridor=("f4", 4),  # likewise; nobody stops there, and it has no furniture
    clearance="f4",  # that routes keep from obstacles
    reach="f4",  # a grid cell lists every edge within this distance of any point in it
    grid_x="f4",
    grid_y="f4",
    cell_size="f4",
    columns="i4",
    rows="i4",
    obstacle_count="i4",
    edge_count="i4",
    waypoint_count="i4",
    spacing="f4",  # least distance between waypoints, where a map would have too many
    ring_start="i4",  # first edge of the outline that is being added
    outlined="?",  # the floor is enclosed by a map's outline
    shared="?",  # nothing in it is random, so it serves all worlds and episodes
    enclosed="?",  # generated walls stand around the bounds
    viewer="u1",  # PEOPLE_ROUTES or ROBOT_ROUTES; 0 where one route graph serves both
)

_INDEX_FIELDS = {
    "group",
    "laptop",
    "meeting",
    "stop",
    "step",
    "waypoint",
    "members",
    "leader",
    "reacting_to",
}


def unused(dtype: np.dtype[np.void], shape: int | tuple[int, ...]) -> Array:
    """Return unused records: all zeros, except that index fields are NONE."""
    rows = np.zeros(shape, dtype)
    for name in _INDEX_FIELDS.intersection(dtype.names or ()):
        rows[name] = NONE
    return rows


class Layout(NamedTuple):
    """The static part of a world: obstacles, their grid index and the route graph.

    In `State`, each array has one more axis in front: of length one where all worlds share a
    layout, else with an entry for each world. Where robots need routes of their own, `plan`,
    `waypoints` and `distances` are twice as long: the people's entries, and then the robots'.
    """

    plan: Record  # PLAN
    obstacles: Array  # OBSTACLE
    edges: Array  # EDGE
    cell_starts: Array  # uint32: where each grid cell's list begins in `cell_edges`
    cell_edges: Array  # uint32
    waypoints: Array  # WAYPOINT; the first lies on the floor that is in use
    distances: Array  # float32 (waypoints, waypoints): length of the shortest route


class State(NamedTuple):
    """A batch of worlds."""

    episodes: Array  # EPISODE (worlds,)
    humans: Array  # HUMAN (worlds, people)
    groups: Array  # GROUP (worlds, groups)
    users: Array  # int32 (worlds, obstacles): who has claimed each laptop, else NONE
    robots: Array  # ROBOT (worlds, robots)
    pending: Array  # float32 (worlds, robots, ticks, 3): a ring of delayed commands
    scans: Array  # float32 (worlds, robots, beams): +inf for no return, -inf for too close
    tracks: Array  # TRACK (worlds, robots, tracks), nearest first
    layouts: Layout
    rules: Any  # a named tuple of any further arrays that the scenario's rules keep


class World(NamedTuple):
    """A view of one world of a `State`."""

    episode: Record
    humans: Array
    groups: Array
    users: Array
    robots: Array
    layout: Layout


@view
def _view_of(layouts: Layout, index: int, offset: int) -> Layout:
    i = min(index, len(layouts.obstacles) - 1)
    return Layout(
        layouts.plan[i + offset],
        layouts.obstacles[i],
        layouts.edges[i],
        layouts.cell_starts[i],
        layouts.cell_edges[i],
        layouts.waypoints[i + offset],
        layouts.distances[i + offset],
    )


@view
def layout_of(layouts: Layout, index: int) -> Layout:
    """Return the layout that world `index` uses, as people know it."""
    return _view_of(layouts, index, 0)


@view
def robot_layout_of(layouts: Layout, index: int) -> Layout:
    """Return the same layout as robots know it: with their map, clearance and routes."""
    return _view_of(layouts, index, len(layouts.plan) - len(layouts.obstacles))


@view
def world_of(state: State, index: int) -> World:
    """Return a view of one world."""
    return World(
        state.episodes[index],
        state.humans[index],
        state.groups[index],
        state.users[index],
        state.robots[index],
        layout_of(state.layouts, index),
    )
