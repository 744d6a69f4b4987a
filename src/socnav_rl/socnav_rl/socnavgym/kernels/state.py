"""What the task remembers between steps, and what a step returns."""

from typing import NamedTuple

from socnav_rl.tasks.modes import RESTART as RESTART
from socnav_rl.tasks.modes import SKIP as SKIP
from socnav_rl.tasks.modes import STEP as STEP
from socnav_sim.engine.state import Array, record

OBSERVE, OBSERVE_IN_WORLD = RESTART + 1, RESTART + 2  # two more modes

KINDS = ("humans", "tables", "laptops", "plants", "walls")
KEYS = ("robot", *KINDS)  # of an observation, in the order of the one-hot columns
ROW = 14  # floats for each entity
ROBOT_ROW, ROBOT_ROW_IN_WORLD = 9, 16

PROGRESS = record(
    goal_distance="f4",  # after the last step that was rewarded; NaN before the first
    compliant_steps="i4",
    # The reference robot, by whose time an arrival is weighted.
    x="f4",
    y="f4",
    yaw="f4",
    collided="?",
    reach_step="i4",  # 0 until it arrives
)

BEARING = record(
    heading="f4",  # a person's, less the robot's, at the last step
    rate="f4",
)

# The keys of `info`, as SocNavGym spells them.
FLAGS = (
    "OUT_OF_MAP",
    "REACHED_GOAL",
    "COLLISION_HUMAN",
    "COLLISION_OBJECT",
    "COLLISION",
    "MAX_STEPS",
)
MEASURES = (
    "DISCOMFORT_SNGNN",
    "DISCOMFORT_DSRNN",
    "sngnn_reward",
    "distance_reward",
    "alive_reward",
    "closest_human_dist",
    "closest_obstacle_dist",
    "personal_space_compliance",
    "success_weighted_by_time_length",
)
OUTCOME = record(
    **dict.fromkeys(FLAGS, "?"),
    **dict.fromkeys(MEASURES, "f4"),
    reward="f4",
    terminated="?",
    **dict.fromkeys(KINDS, "i4"),  # rows that are real
    human_human="i4",
    human_laptop="i4",
)


class Memory(NamedTuple):
    """The task's part of a batch's state."""

    progress: Array  # PROGRESS (worlds,)
    bearings: Array  # BEARING (worlds, people)


class Result(NamedTuple):
    """What one call writes, with the world first. Rows past the real ones are zero."""

    robot: Array  # float32, as are the next five: flat rows
    humans: Array
    tables: Array
    laptops: Array
    plants: Array
    walls: Array
    human_human: Array  # int32 (worlds, pairs, 2): rows of `humans`; -1 past the real ones
    human_laptop: Array  # the same, of a row of `humans` and one of `laptops`
    outcomes: Array  # OUTCOME (worlds,)
