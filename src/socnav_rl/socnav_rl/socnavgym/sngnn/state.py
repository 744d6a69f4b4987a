"""The arrays of SNGNN's network, of its history of frames, and of one graph."""

import math
from typing import NamedTuple

import numpy as np

from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.compute.memory import check_memory
from socnav_sim.engine.compiler import f32
from socnav_sim.engine.state import Array, record

FEATURES, EDGE_TYPES = 42, 18
LANES = 48  # floats for each node: the widest layer, rounded up to whole vector registers
FRAMES, FRAME_GAP = 3, 1.0  # frames in a graph, and the least seconds between them
WALL_PIECE = f32(0.97)  # metres, at most
BUCKETS = 256  # each type's edges are sorted into this many ranges of distance, from 0 to 1.5

(
    GOAL_TO_ROOM,
    LAPTOP_TO_HUMAN,
    OBJECT_TO_ROOM,
    HUMAN_TO_LAPTOP,
    MEMBER_TO_MEMBER,
    HUMAN_TO_ROOM,
    HUMAN_TO_WALL,
    ROOM_TO_GOAL,
    ROOM_TO_OBJECT,
    ROOM_TO_HUMAN,
    ROOM_TO_WALL,
    SELF_LOOP,
    WALL_TO_HUMAN,
    WALL_TO_ROOM,
    TO_OLDER,  # these two join the newest frame and the middle one; add 2 for the next pair
    TO_NEWER,
) = range(16)

# The operations of `score_worlds` on a world's history, as bits, in the order in which they apply.
CLEAR, EVALUATE, STORE = 1, 2, 4  # the last keeps the poses for measuring the next step's motion

LAYER = record(
    inputs="i8",
    outputs="i8",
    bias=("f4", LANES),
    first_knot=("i8", EDGE_TYPES + 1),  # each type's first index in `knots`; then the end
    first_value="i8",  # in `matrices`
)

POSE = record(x="f4", y="f4", heading="f4")  # in the robot's frame

# A person or an object in one frame, in the robot's frame of that time.
BODY = record(
    x="f4",
    y="f4",
    heading="f4",
    back_x="f4",  # the previous step's pose minus this one
    back_y="f4",
    back_turn="f4",
    length="f4",
    width="f4",
    group="i2",
    laptop="i2",  # its index among the bodies, else NONE
)

# The robot in one frame.
FRAME = record(
    tick="i4",
    bodies="i4",
    x="f4",
    y="f4",
    cos="f4",
    sin="f4",
    forward="f4",
    yaw_rate="f4",
    goal_x="f4",
    goal_y="f4",
)

GRAPH_EDGE = record(source="i4", target="i4", type="i4", distance="f4", copies="f4")
NODE = record(
    degree="f4",  # incoming edges, counting their copies
    hops="i4",  # to the newest room node, from which the score is read
)
SIZE = record(nodes="i8", edges="i8")


class NetworkTables(NamedTuple):
    """For each layer and type of edge, a matrix that is piecewise linear in the distance."""

    layers: Array  # LAYER
    knots: Array  # float32: distances
    matrices: Array  # float32, flat: (inputs, outputs) for each knot, then LANES of padding


class FrameHistory(NamedTuple):
    """The recent frames of each world's episode."""

    time_step: Array  # float64 (1,): float32 rounding would select other frames
    stored: Array  # int64 (worlds,): frames so far; frame i is at i modulo the capacity
    frames: Array  # FRAME (worlds, frames)
    bodies: Array  # BODY (worlds, frames, bodies): people by row, then objects by id
    previous: Array  # POSE (worlds, bodies)


class SceneGraph(NamedTuple):
    """One world's graph, as scratch space for one thread. Node 0 is the newest frame's room."""

    size: Array  # SIZE (1,)
    nodes: Array  # NODE
    edges: Array  # GRAPH_EDGE
    features: Array  # float32 (nodes, LANES)
    hidden: Array  # float32 (2, nodes, LANES): a layer's outputs, and those of the one before
    sorted_edges: Array  # GRAPH_EDGE
    buckets: Array  # int64


def _most_bodies(sim: SocNavGymWorlds) -> int:
    return sum(rows for kind, rows in sim.capacity.items() if kind != "walls")


def allocate_history(sim: SocNavGymWorlds) -> FrameHistory:
    """Return a history that reaches back to any frame that a graph can use."""
    time_step, bodies = sim.config.episode.time_step, _most_bodies(sim)
    frames = (FRAMES - 1) * (math.floor(FRAME_GAP / time_step) + 1) + 1
    frames = min(frames, sim.config.episode.episode_length + 1)
    check_memory(
        sim.worlds * frames * (FRAME.itemsize + bodies * BODY.itemsize),
        f"{sim.scenario.source}: SNGNN's history of {sim.worlds:,} worlds",
        "use fewer worlds or people, or a longer time_step",
    )
    return FrameHistory(
        time_step=np.array([time_step], np.float64),
        stored=np.zeros(sim.worlds, np.int64),
        frames=np.zeros((sim.worlds, frames), FRAME),
        bodies=np.zeros((sim.worlds, frames, bodies), BODY),
        previous=np.zeros((sim.worlds, bodies), POSE),
    )


def allocate_graph(sim: SocNavGymWorlds) -> SceneGraph:
    """Return a graph that is large enough for any one world of `sim`."""
    config, people, bodies = sim.config, sim.capacity["humans"], _most_bodies(sim)
    walls = sim.state.rules.things.shape[1] - (bodies - people)
    longest = max(config.env.largest_map) + config.wall.wall_thickness
    pieces = walls * (math.ceil(longest / WALL_PIECE) + 1)
    nodes = FRAMES * (bodies + pieces + 2)
    edges = 5 * nodes + FRAMES * people * (2 * pieces + people + 2)
    return SceneGraph(
        size=np.zeros(1, SIZE),
        nodes=np.zeros(nodes, NODE),
        edges=np.zeros(edges, GRAPH_EDGE),
        features=np.zeros((nodes, LANES), np.float32),
        hidden=np.zeros((2, nodes, LANES), np.float32),
        sorted_edges=np.zeros(edges, GRAPH_EDGE),
        buckets=np.zeros(EDGE_TYPES * BUCKETS + 1, np.int64),
    )
