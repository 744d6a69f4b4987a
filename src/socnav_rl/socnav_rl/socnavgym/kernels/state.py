"""What the task remembers between steps, and what a step returns."""

from typing import Any, NamedTuple, TypeAlias

from socnav_rl.tasks.modes import RESTART as RESTART
from socnav_rl.tasks.modes import SKIP as SKIP
from socnav_rl.tasks.modes import STEP as STEP
from socnav_sim.engine.state import Array, record

OBSERVE, OBSERVE_IN_WORLD = RESTART + 1, RESTART + 2  # modes that only observe a world

KINDS = ("humans", "tables", "laptops", "plants", "walls")
KEYS = ("robot", *KINDS)  # of an observation, in the order of the one-hot columns
PAIRS = ("human-human", "human-laptop")  # the keys of `info["interactions"]`
ROW = 14  # floats for each entity
ROBOT_ROW, ROBOT_ROW_IN_WORLD = 9, 16

PROGRESS = record(
    goal_distance="f4",  # after the last step that was rewarded; NaN before the first
    compliant_steps="i4",
    # The reference robot.
    x="f4",
    y="f4",
    yaw="f4",
    collided="?",
    reach_step="i4",  # 0 until it arrives
)

RELATIVE_HEADING = record(
    heading="f4",  # a person's heading minus the robot's, at the last step
    rate="f4",  # radians per second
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
METRICS = (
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
    **dict.fromkeys(METRICS, "f4"),
    reward="f4",
    terminated="?",
    **dict.fromkeys(KINDS, "i4"),  # how many rows are not padding
    human_human="i4",
    human_laptop="i4",
)

# What a reward file gave each world that stepped: its reward, and more `info`.
RewardsByWorld: TypeAlias = dict[int, tuple[float, dict[str, Any]]]


class TaskMemory(NamedTuple):
    """The task's part of a batch's state."""

    progress: Array  # PROGRESS (worlds,)
    headings: Array  # RELATIVE_HEADING (worlds, people)


class BatchResult(NamedTuple):
    """The observations and outcomes of a batch. Each kind of entity is padded with zeros."""

    robot: Array  # float32 (worlds, ROBOT_ROW or ROBOT_ROW_IN_WORLD)
    humans: Array  # float32 (worlds, capacity * ROW), as are the next four
    tables: Array
    laptops: Array
    plants: Array
    walls: Array
    human_human: Array  # int32 (worlds, pairs, 2): rows of `humans`, padded with -1
    human_laptop: Array  # likewise, a row of `humans` and a row of `laptops`
    outcomes: Array  # OUTCOME (worlds,)

    @property
    def observations(self) -> dict[str, Array]:
        return dict(zip(KEYS, self, strict=False))

    @property
    def interactions(self) -> dict[str, Array]:
        return dict(zip(PAIRS, (self.human_human, self.human_laptop), strict=True))
