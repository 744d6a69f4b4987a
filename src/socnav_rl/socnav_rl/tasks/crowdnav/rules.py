"""Each benchmark's order of events, reward, ending and view of the people."""

from socnav_rl.tasks.navigation.reward import closest_gap, in_the_way_reward, swept_gap
from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.geometry import norm, shorten
from socnav_sim.engine.state import Array, Record, record
from socnav_sim.rules.crowdnav import CROWDNAV, RADIUS

STEP = f32(0.25)  # seconds
UNPAID_TERMS = ("intrusion", "groups", "smoothness")  # terms that no benchmark computes
_VIEW = f32(5.0)  # between surfaces, in CrowdNav++

# What the robot last saw of one row of people.
LAST_SEEN = record(x="f4", y="f4", visible="?")


@kernel
def score_step(
    robot: Record, humans: Array, kind: int, weights: Record, episode: Record, outcome: Record
) -> None:
    """Score a step before anybody moves, given the robot's new velocity.

    CrowdNav looks ahead through the step. CrowdNav++ takes the positions as they stand, so its
    reward comes one step after the move that earned it.
    """
    x, y = robot.goal_x - robot.x, robot.goal_y - robot.y
    space, clock = 0.25, f32(episode.steps) * STEP
    if kind == CROWDNAV:
        gap = swept_gap(robot, humans, robot.vx, robot.vy, STEP)  # people as they last moved
        space, elapsed = 0.2, clock + STEP
        x, y = x - STEP * robot.vx, y - STEP * robot.vy
    else:
        gap, elapsed = closest_gap(robot, humans), clock
    outcome.closest_gap, outcome.remaining, outcome.elapsed = gap, norm(x, y), elapsed
    episode.steps += 1
    if episode.steps >= episode.step_limit:
        outcome.timeout = True
    elif gap < 0.0:
        outcome.collision = outcome.hit_human = outcome.terminated = True
        outcome.reward_contact = weights.contact
    elif outcome.remaining < robot.radius:
        outcome.is_success = outcome.terminated = robot.arrived = True
        outcome.reward_arrival = weights.arrival
    elif gap < space:
        outcome.reward_personal_space = weights.personal_space * (space - gap) * STEP
    else:
        outcome.reward_progress = weights.progress * (episode.remaining - outcome.remaining)
        episode.remaining = outcome.remaining
    outcome.reward_in_the_way = in_the_way_reward(robot, humans, weights.in_the_way) * STEP
    outcome.reward_time = weights.time * STEP
    outcome.reward = (
        outcome.reward_contact
        + outcome.reward_arrival
        + outcome.reward_personal_space
        + outcome.reward_in_the_way
        + outcome.reward_progress
        + outcome.reward_time
    )
    episode.finished = outcome.terminated or outcome.timeout


@kernel
def perceive(
    robot: Record, humans: Array, kind: int, look_ahead: float, last_seen: Array, ego: Record,
    tracks: Array,
) -> None:  # fmt: skip
    """Fill the Percept with no more than the published methods were given.

    CrowdNav shows everybody exactly. CrowdNav++ shows the positions of those in range; a velocity
    is the difference of two such positions, and everybody is taken to be of the usual size.
    """
    ego.forward = ego.sent[0, 0] = robot.vx
    ego.leftward = ego.sent[0, 1] = robot.vy
    ego.goal_x, ego.goal_y = robot.goal_x - robot.x, robot.goal_y - robot.y
    ego.ahead_x, ego.ahead_y = shorten(ego.goal_x, ego.goal_y, look_ahead)
    ego.remaining = norm(ego.goal_x, ego.goal_y)
    for i in range(len(humans)):
        human, track, last = humans[i], tracks[i], last_seen[i]
        track.x, track.y, track.id = human.x - robot.x, human.y - robot.y, i
        track.vx, track.vy = human.vx, human.vy
        track.radius, track.active = human.radius, human.active
        if kind != CROWDNAV:
            track.active &= norm(track.x, track.y) - human.radius - robot.radius <= _VIEW
            known = f32(last.visible) / STEP
            track.vx, track.vy = known * (human.x - last.x), known * (human.y - last.y)
            track.radius = RADIUS
        last.x, last.y, last.visible = human.x, human.y, track.active
