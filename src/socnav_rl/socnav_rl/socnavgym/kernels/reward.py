"""How a step ends, its DSRNN reward, and the measures in `info`."""

import math

from socnav_rl.socnavgym.kernels.robots import touches
from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.geometry import INFINITY, clamp, greater, lesser, norm, rotate
from socnav_sim.engine.state import LAPTOP, TOUCHES_HUMAN, TOUCHES_OBSTACLE, Record
from socnav_sim.rules.socnavgym.shapes import distance_to
from socnav_sim.rules.socnavgym.state import PAIR, RoomView, role_of

ALIVE_REWARD = f32(-1e-5)
_PROGRESS_REWARD = f32(5.0)  # for each metre
_DISCOMFORT_DISTANCE, _DISCOMFORT_PENALTY = f32(0.6), f32(0.5)
_PERSONAL_SPACE = f32(0.45)


@kernel
def _closest_approach(x: float, y: float, dx: float, dy: float) -> float:
    """Return the least squared distance from the origin on the way from (x, y) by (dx, dy)."""
    along = clamp(-(x * dx + y * dy) / greater(dx * dx + dy * dy, 1e-20), 0.0, 1.0)
    return (x + along * dx) ** 2 + (y + along * dy) ** 2


@kernel
def _least_gap_ahead(scene: RoomView) -> float:
    """Return the robot's least gap, over the next step, to a person, group centre or pair."""
    config, robot, humans = scene.config, scene.robot, scene.humans[: scene.room.people]
    step = config.time_step
    yaw = robot.yaw + robot.yaw_rate * step
    dx, dy = rotate(robot.forward * step, robot.leftward * step, math.cos(yaw), math.sin(yaw))
    least = INFINITY
    for human in humans:
        x, y = human.x - robot.x, human.y - robot.y
        least = lesser(least, _closest_approach(x, y, human.vx * step - dx, human.vy * step - dy))
        if role_of(human) == PAIR:
            laptop = scene.things[human.laptop]
            x, y = 0.5 * (x + laptop.x - robot.x), 0.5 * (y + laptop.y - robot.y)
            least = lesser(least, _closest_approach(x, y, -dx, -dy))
    for index in range(len(scene.parties)):
        party = scene.parties[index]
        if party.size:
            x, y, share = -dx, -dy, step / f32(party.size)
            for human in humans:
                if human.group == index:
                    x, y = x + share * human.vx, y + share * human.vy
            least = lesser(least, _closest_approach(party.x - robot.x, party.y - robot.y, x, y))
    return f32(math.sqrt(least) - robot.radius - 0.5 * config.human_diameter)


@kernel
def _measure(scene: RoomView, progress: Record, outcome: Record, steps: int) -> None:
    robot, person, thing = scene.robot, INFINITY, INFINITY
    for human in scene.humans[: scene.room.people]:
        person = lesser(person, (human.x - robot.x) ** 2 + (human.y - robot.y) ** 2)
    for i in range(scene.room.things):
        if scene.things[i].kind != LAPTOP:
            thing = lesser(thing, distance_to(scene.things[i], robot.x, robot.y))
    outcome.closest_human_dist = math.sqrt(person)
    outcome.closest_obstacle_dist = thing
    progress.compliant_steps += outcome.closest_human_dist - robot.radius >= _PERSONAL_SPACE
    outcome.personal_space_compliance = f32(progress.compliant_steps) / f32(steps)


@kernel
def judge(scene: RoomView, progress: Record, outcome: Record, steps: int) -> None:
    """Fill a zeroed outcome, after `steps` steps. Only the first ending that applies counts."""
    config, room, robot = scene.config, scene.room, scene.robot
    _measure(scene, progress, outcome, steps)
    distance = norm(robot.goal_x - robot.x, robot.goal_y - robot.y)
    person, thing = touches(scene, robot.x, robot.y, robot.radius)
    robot.contact = person * TOUCHES_HUMAN + thing * TOUCHES_OBSTACLE
    outcome.reward, outcome.terminated = -1.0, True
    if abs(robot.x) > 0.5 * room.map_x or abs(robot.y) > 0.5 * room.map_y:
        outcome.OUT_OF_MAP = True
    elif distance < robot.goal_radius:
        outcome.REACHED_GOAL, outcome.reward, robot.arrived = True, 1.0, True
        best = progress.reach_step if progress.reach_step and not progress.collided else steps
        outcome.success_weighted_by_time_length = lesser(f32(best) / f32(steps), 1.0)
    elif person or thing:
        outcome.COLLISION, outcome.COLLISION_HUMAN, outcome.COLLISION_OBJECT = True, person, thing
    elif steps >= config.episode_length:
        outcome.MAX_STEPS, outcome.terminated = True, False
    else:
        closeness = lesser(_least_gap_ahead(scene) - _DISCOMFORT_DISTANCE, 0.0)
        outcome.DISCOMFORT_DSRNN = _DISCOMFORT_PENALTY * config.time_step * closeness
        if not math.isnan(progress.goal_distance):
            outcome.distance_reward = _PROGRESS_REWARD * (progress.goal_distance - distance)
        progress.goal_distance, outcome.alive_reward = distance, ALIVE_REWARD
        outcome.reward = outcome.DISCOMFORT_DSRNN + outcome.distance_reward + ALIVE_REWARD
        outcome.terminated = False
