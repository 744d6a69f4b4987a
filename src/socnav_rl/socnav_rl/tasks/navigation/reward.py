"""The reward, as named and weighted terms, and how an episode ends.

Unlike the observation, these may use the truth: nobody computes them on a deployed robot.
"""

from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.geometry import (
    INFINITY,
    clamp,
    greater,
    lesser,
    norm,
    offset_from_segment,
    unit,
)
from socnav_sim.engine.state import (
    NONE,
    TOUCHES_HUMAN,
    TOUCHES_OBSTACLE,
    TOUCHES_ROBOT,
    Array,
    Record,
    record,
)

TERMS = (
    "progress",
    "arrival",
    "contact",
    "personal_space",
    "intrusion",
    "in_the_way",
    "groups",
    "smoothness",
    "time",
)
FLAGS = ("is_success", "collision", "timeout", "hit_human", "hit_obstacle", "hit_robot", "limited")
MEASURES = ("closest_gap", "remaining", "elapsed")
PERSONAL_SPACE = f32(0.5)  # metres between surfaces
_HORIZON = f32(1.25)  # seconds of a person's path that the robot should keep out of
_FADE = f32(0.2)  # metres to either side of that path
_MAX_GROUP_GAP = f32(3.0)  # metres; a robot may pass between members who are farther apart

WEIGHTS = record(**dict.fromkeys(TERMS, "f4"))

OUTCOME = record(
    **{f"reward_{term}": "f4" for term in TERMS},
    **dict.fromkeys(FLAGS, "?"),
    **dict.fromkeys(MEASURES, "f4"),
    reward="f4",
    terminated="?",
)

# What scoring keeps of one robot's episode between steps.
EPISODE_STATE = record(
    steps="i4",
    step_limit="i4",
    remaining="f4",
    limited="?",  # the scan slowed the last command
    finished="?",
)


@kernel
def begin_episode(episode: Record, ego: Record, time_limit: float) -> None:
    """Start an episode. A time limit of 0 allows 20 s more than three times the fastest drive."""
    seconds = time_limit if time_limit > 0.0 else 20.0 + 3.0 * ego.remaining / ego.max_speed
    episode.steps, episode.step_limit = 0, max(round(lesser(seconds / ego.period, 1e9)), 1)
    episode.remaining, episode.limited, episode.finished = ego.remaining, False, False


@kernel
def closest_gap(robot: Record, humans: Array) -> float:
    """Return the distance from the robot's surface to the nearest person's."""
    gap = INFINITY
    for human in humans:
        distance = norm(human.x - robot.x, human.y - robot.y) - human.radius
        gap = lesser(gap, distance if human.active else INFINITY)
    return f32(gap - robot.radius)


@kernel
def swept_gap(robot: Record, humans: Array, vx: float, vy: float, seconds: float) -> float:
    """Return the least gap to anybody, if the robot holds (vx, vy) and people their velocity."""
    least = INFINITY
    for human in humans:
        closing_x, closing_y = human.vx - vx, human.vy - vy
        dx, dy = unit(closing_x, closing_y)
        x, y = offset_from_segment(
            robot.x - human.x, robot.y - human.y, dx, dy, seconds * norm(closing_x, closing_y)
        )
        least = lesser(least, norm(x, y) - human.radius if human.active else INFINITY)
    return f32(least - robot.radius)


@kernel
def in_the_way_reward(robot: Record, humans: Array, weight: float) -> float:
    """Return `weight` if the robot stands in somebody's path, fading out in its margin."""
    if weight == 0.0:
        return 0.0
    return weight * clamp(1.0 - swept_gap(robot, humans, 0.0, 0.0, _HORIZON) / _FADE, 0.0, 1.0)


@kernel
def cuts_through_group(robot: Record, humans: Array) -> bool:
    """Return whether the robot is on the line between two people who are together."""
    near = _MAX_GROUP_GAP + robot.radius
    for i in range(len(humans)):
        one = humans[i]
        x, y = robot.x - one.x, robot.y - one.y
        if one.group == NONE or not one.active or x * x + y * y > near * near:
            continue
        for other in humans[i + 1 :]:
            if other.group == one.group and other.active:
                length = norm(other.x - one.x, other.y - one.y)
                dx, dy = unit(other.x - one.x, other.y - one.y)
                away_x, away_y = offset_from_segment(x, y, dx, dy, length)
                if length < _MAX_GROUP_GAP and norm(away_x, away_y) < robot.radius:
                    return True
    return False


@kernel
def _command_change(ego: Record) -> float:
    """Return the squared change of the command, as a share of the robot's limits, per second."""
    now, before = ego.sent[0], ego.sent[1]
    change = norm(now[0] - before[0], now[1] - before[1])
    turn = (now[2] - before[2]) / greater(ego.max_yaw_rate, 1e-6)
    return f32(((change / ego.max_speed) ** 2 + turn * turn) / ego.period)


@kernel
def score_step(
    robot: Record, humans: Array, ego: Record, weights: Record, episode: Record, outcome: Record
) -> None:
    """Score one step. Any contact ends the episode as a failure, even at the goal."""
    episode.steps += 1
    outcome.collision = robot.contact != 0
    outcome.hit_human = (robot.contact & TOUCHES_HUMAN) != 0
    outcome.hit_obstacle = (robot.contact & TOUCHES_OBSTACLE) != 0
    outcome.hit_robot = (robot.contact & TOUCHES_ROBOT) != 0
    outcome.is_success = robot.arrived and not outcome.collision
    outcome.terminated = outcome.is_success or outcome.collision
    outcome.timeout = episode.steps >= episode.step_limit and not outcome.terminated
    episode.finished = outcome.terminated or outcome.timeout
    outcome.limited, outcome.closest_gap = episode.limited, closest_gap(robot, humans)
    outcome.remaining, outcome.elapsed = ego.remaining, f32(episode.steps) * ego.period

    depth = greater(1.0 - greater(outcome.closest_gap, 0.0) / PERSONAL_SPACE, 0.0)
    outcome.reward_progress = weights.progress * (episode.remaining - ego.remaining)
    outcome.reward_arrival = weights.arrival * f32(outcome.is_success)
    outcome.reward_contact = weights.contact * f32(outcome.collision)
    outcome.reward_personal_space = weights.personal_space * depth * ego.period
    outcome.reward_intrusion = weights.intrusion * f32(depth > 0.0) * ego.period
    outcome.reward_in_the_way = in_the_way_reward(robot, humans, weights.in_the_way) * ego.period
    outcome.reward_groups = weights.groups * f32(cuts_through_group(robot, humans)) * ego.period
    outcome.reward_smoothness = weights.smoothness * _command_change(ego)
    outcome.reward_time = weights.time * ego.period
    episode.remaining = ego.remaining
    outcome.reward = (
        outcome.reward_progress
        + outcome.reward_arrival
        + outcome.reward_contact
        + outcome.reward_personal_space
        + outcome.reward_intrusion
        + outcome.reward_in_the_way
        + outcome.reward_groups
        + outcome.reward_smoothness
        + outcome.reward_time
    )
