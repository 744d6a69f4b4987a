"""The game's whole state, as NumPy record arrays whose first axis is the world.

Units are metres, seconds and radians. The origin is the floor's centre, and yaw grows
anticlockwise from x, as in REP-103. After changing a record of `GameState`, see `saving.py`.
"""

import math
from typing import NamedTuple

from socnav_sim.engine.compiler import ON_GPU, f32, kernel, view
from socnav_sim.engine.state import Array, Record, record

METRES_PER_UNIT = 0.02  # maps are in Unity's units

TICK_SECONDS = f32(0.02)
TICKS_PER_STEP = 3
STEP_SECONDS = 0.06

RADIUS = f32(0.1)  # of an agent, and of a goal
SPEED = f32(1.38)
SIDEWAYS_SPEED = f32(1.035)
TURN_RATE = f32(math.radians(99.5))
PUSH_SPEED = f32(0.4)
GRAVITY = f32(9.81)
JUMP_HEIGHT = f32(0.15)
LOW_WALL = f32(0.14)  # the tallest wall that a jump is sure to clear
FALL_DEPTH = f32(0.24)  # an agent this far below the floor has fallen
USE_REACH = f32(0.1)  # the widest gap across which an agent unlocks a wall
SLOP = f32(0.001)  # overlap that is tolerated
SKIN = f32(0.004)  # gap within which two things touch
STRIDE = f32(SPEED * STEP_SECONDS + SKIN)  # the farthest that an agent gets in a step
DOOR_MARGIN = f32(USE_REACH + PUSH_SPEED * STEP_SECONDS)  # a movable wall matters this much sooner
BARRIER_INSET = 0.12  # from the floor's edge to a barrier's inner face
SPAWN_GAP = f32(0.202)  # from a randomly placed centre to anything else

# An action is one choice from each branch.
BRANCHES = (5, 3, 2, 2)
MOVE, TURN, JUMP, USE = range(4)
STAY, FORWARD, LEFT, BACK, RIGHT = range(5)
STRAIGHT, CLOCKWISE, ANTICLOCKWISE = range(3)

# What a ray can hit. The first seven are the tags of the Unity scene.
TAGS = (
    "goal",
    "obstacle",
    "agent",
    "active_agent",
    "surface",
    "barrier",
    "movable_obstacle",
    "completed_goal",
    "unlocked_wall",
    "opponent",
)
OPEN_GOAL, FIXED_WALL, PASSIVE_AGENT, ACTIVE_AGENT, SURFACE, BARRIER, LOCKED_WALL = range(7)
COMPLETED_GOAL, UNLOCKED_WALL, OPPONENT, NOTHING = range(7, 11)

# How an episode stands (`episode.ending`).
PLAYING, SOLVED, TIME_UP, FELL = range(4)
ENDINGS = ("playing", "solved", "time_up", "fell")

MAX_AGENTS = 64  # one bit each in `agent.touched_agents`
MAX_TEAMS = 8

EPISODE = record(
    stream="u8",  # position in the world's random numbers
    seed="u8",
    number="i8",  # episodes started since the seed was set
    steps="i4",
    goals_left="i4",
    winner="i4",  # the team that won, else NONE
    ending="u1",
)

AGENT = record(
    touched_agents="u8",  # a bit for each active agent that it is touching
    x="f4",
    y="f4",
    z="f4",  # of its feet
    yaw="f4",
    cos="f4",  # of the yaw
    sin="f4",
    vx="f4",  # over the latest step
    vy="f4",
    vz="f4",
    yaw_rate="f4",
    wall_hits="i4",
    team="i4",
    active="?",  # its role; the others are passive
    touches_wall="?",
    touches_barrier="?",
)

GOAL = record(x="f4", y="f4", team="i4", completed="?")  # the team that completed it, else NONE

WALL = record(
    x="f4",  # centre
    y="f4",
    cos="f4",  # direction of its length
    sin="f4",
    half_length="f4",
    half_width="f4",
    height="f4",
    movable="?",
    unlocked="?",
)

RULES = record(
    half_x="f4",  # from the centre to the barriers' faces, or without them the floor's edges
    half_y="f4",
    barriers="?",
    competitive="?",
    passive_goals="?",
    random_headings="?",
    max_steps="i4",
    movable_count="i4",  # the movable walls come first
    spot_size="f4",  # side of the square around each of `Arena.spots`
    ray_count="i4",
    ray_length="f4",
    ray_scale="f4",  # from metres to a share of the length; a miss is 1, whatever the rounding
    ray_radius="f4",
    fan_cos="f4",  # direction of the leftmost ray
    fan_sin="f4",
    tag_count="i4",
    slots=("i4", NOTHING + 1),  # each thing's float in a ray; if untagged, the distance's
    opponents_tagged="?",
    # Rewards, as in `settings.Rewards`.
    wall_hit_active="f4",
    wall_hit_passive="f4",
    wall_touch_active="f4",
    wall_touch_passive="f4",
    collision="f4",
    boundary="f4",
    goal="f4",
    step="f4",
    solved="f4",
    fall="f4",
    win="f4",
    loss="f4",
)

# Sixteen worlds are observed at once, and sixteen rays cast, one in each lane of the compiler's
# vector instructions, with no branch to mispredict.
LANES = 16
_FLOATS, _INTEGERS = ("f4", LANES), ("i4", LANES)

# To a ray, every wall, goal and agent is a box with round corners. Shapes come in that order, and
# sets of them are bits in bundles of `LANES`.
SHAPE = record(
    x=_FLOATS,  # in each world
    y=_FLOATS,
    thing=_INTEGERS,
    # As the latest observer sees it: in its own axes, with that agent at the origin.
    heading_cos=_FLOATS,
    heading_sin=_FLOATS,
    low_x=_FLOATS,  # sides of the box
    low_y=_FLOATS,
    high_x=_FLOATS,
    high_y=_FLOATS,
    from_low_x=_FLOATS,  # how far a sphere's centre goes to meet each side, from outside it
    from_low_y=_FLOATS,
    from_high_x=_FLOATS,
    from_high_y=_FLOATS,
    seen_as=_INTEGERS,
    # The same in every world.
    cos="f4",
    sin="f4",
    axes="i4",  # shared by the shapes with that cos and sin; 0 for the floor's
    half_length="f4",
    half_width="f4",
    rounding="f4",  # how far the shape extends beyond its box
    swept="f4",  # the same, for the centre of a ray's sphere
    swept_squared="f4",
    height="f4",
    reach="f4",  # from its box to an agent's centre, within which it matters to the next step
    team="i4",  # of an agent, else NONE
    padding=("u1", 20),  # to whole cache lines
)

# One agent in each world, and what it has found.
OBSERVER = record(
    x=_FLOATS,
    y=_FLOATS,
    z=_FLOATS,
    cos=_FLOATS,
    sin=_FLOATS,
    closed=_INTEGERS,  # a bit for each masked choice
    nearby=_INTEGERS,  # a bit for each shape of one bundle
    visible=_INTEGERS,
)

RAYS = record(
    cos=_FLOATS,  # direction in an agent's frame
    sin=_FLOATS,
    dx=_FLOATS,  # the same in the axes of the shape at which they were last cast
    dy=_FLOATS,
    per_x=_FLOATS,  # their length for each metre along those axes
    per_y=_FLOATS,
    nearest=("u4", LANES),  # the hit so far: a distance's bits, ending in those of a thing
)


class Arena(NamedTuple):
    """The map and the rules as constant arrays, shared by all worlds and episodes."""

    rules: Array  # RULES (1,)
    agents: Array  # AGENT: as the map places them
    goals: Array  # GOAL
    walls: Array  # WALL
    spots: Array  # float32 (spots, 2): where agents and goals may be put
    pools: Array  # int32 (goals + agents, 2): the range of spots of each; if empty, it stays put


class GameState(NamedTuple):
    """A batch of worlds."""

    episodes: Array  # EPISODE (worlds,)
    agents: Array  # AGENT (worlds, agents)
    goals: Array  # GOAL (worlds, goals)
    walls: Array  # WALL (worlds, walls)
    nearby: Array  # uint16 (worlds, agents, bundles): a bit for each shape within reach
    history: Array  # float32 (worlds, agents, floats): the earlier frames of a stacked observation


class GameScratch(NamedTuple):
    """Scratch arrays for moving one world at a time, and for observing one in each lane."""

    shapes: Array  # SHAPE
    observer: Array  # OBSERVER (1,)
    rays: Array  # RAYS (LANES, bundles of rays), from right to left
    found: Array  # int32 (bundles, LANES): the observer's `visible` bits, and above them `nearby`
    walls: Array  # WALL: those of the world that is moving
    busy: Array  # uint32 (agents,): those that may touch something in this step
    near: Array  # uint32 (agents, walls): the walls within each agent's reach, movable ones first
    near_counts: Array  # int32 (agents,)


class GameWorld(NamedTuple):
    """A view of one world of a `GameState`."""

    rules: Record
    episode: Record
    agents: Array
    goals: Array
    walls: Array
    nearby: Array


@kernel
def worlds_at_once() -> int:
    """Return how many lanes hold a world. On a GPU, each world has a thread of its own."""
    return 1 if ON_GPU else LANES


@view
def world_of(state: GameState, arena: Arena, index: int) -> GameWorld:
    """Return a view of one world."""
    return world_with_walls(state, arena, index, state.walls[index])


@view
def world_with_walls(state: GameState, arena: Arena, index: int, walls: Array) -> GameWorld:
    """Return a view of one world, with these walls in place of its own."""
    return GameWorld(
        arena.rules[0],
        state.episodes[index],
        state.agents[index],
        state.goals[index],
        walls,
        state.nearby[index],
    )
