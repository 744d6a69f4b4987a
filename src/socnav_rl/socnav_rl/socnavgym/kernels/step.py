"""One step of the task: moving the robot, ending the episode, the DSRNN reward and the metrics.

An invisible reference robot drives to the same goal by ORCA. Its time is the numerator of
`success_weighted_by_time_length`.
"""

import math

import numpy as np

from socnav_rl.socnavgym.kernels.observation import observe, track_headings
from socnav_rl.socnavgym.kernels.state import (
    OBSERVE_IN_WORLD,
    RESTART,
    SKIP,
    STEP,
    BatchResult,
    TaskMemory,
)
from socnav_sim.engine.compiler import driver, f32, i64, kernel
from socnav_sim.engine.geometry import (
    INFINITY,
    bearing,
    clamp,
    greater,
    lesser,
    norm,
    rotate,
    unit,
    wrap,
)
from socnav_sim.engine.state import (
    LAPTOP,
    NONE,
    TOUCHES_HUMAN,
    TOUCHES_OBSTACLE,
    Array,
    Record,
    State,
)
from socnav_sim.rules.socnavgym.crowd import CONTACT_TOLERANCE, random_events, step_crowd
from socnav_sim.rules.socnavgym.placement import distance_to
from socnav_sim.rules.socnavgym.spawning import spawn
from socnav_sim.rules.socnavgym.state import (
    PAIR,
    RoomView,
    SocNavGymModel,
    SocNavGymScratch,
    role_of,
    room_of,
)
from socnav_sim.rules.socnavgym.steering import SteeringAgent, orca_velocity

_ALIVE_REWARD = f32(-1e-5)
_PROGRESS_REWARD = f32(5.0)  # for each metre
_DISCOMFORT_DISTANCE, _DISCOMFORT_PENALTY = f32(0.6), f32(0.5)
_PERSONAL_SPACE = f32(0.45)


@kernel
def _move(
    pose: Record, forward: float, leftward: float, yaw_rate: float, step: float
) -> tuple[float, float]:
    """Turn, then advance along the new heading. Return the velocity in the world's frame."""
    pose.yaw = wrap(pose.yaw + yaw_rate * step)
    vx, vy = rotate(forward, leftward, math.cos(pose.yaw), math.sin(pose.yaw))
    pose.x += vx * step
    pose.y += vy * step
    return vx, vy


@kernel
def _move_robot(config: Record, robot: Record, action: Array) -> None:
    """Clip and scale an action (vx, vy, va), and apply it with no limit on acceleration."""
    robot.forward = config.max_advance_robot * clamp(action[0], -1.0, 1.0)
    robot.leftward = config.max_advance_robot * clamp(action[1], -1.0, 1.0)
    robot.yaw_rate = config.max_rotation * clamp(action[2], -1.0, 1.0)
    robot.vx, robot.vy = _move(
        robot, robot.forward, robot.leftward, robot.yaw_rate, config.time_step
    )


@kernel
def _contacts(scene: RoomView, x: float, y: float, radius: float) -> tuple[bool, bool]:
    """Return whether a disc _contacts a person, and whether it _contacts a thing."""
    person = thing = False
    for human in scene.humans[: scene.room.people]:
        person |= (human.x - x) ** 2 + (human.y - y) ** 2 <= (radius + human.radius) ** 2
    for i in range(scene.room.things):
        thing |= distance_to(scene.things[i], x, y) <= radius
    return person, thing


@kernel
def _move_reference(scene: RoomView, scratch: SocNavGymScratch, reference: Record) -> None:
    """Drive the reference robot by ORCA with a full view, until it collides or arrives."""
    if reference.collided or reference.reach_step:
        return
    config, robot = scene.config, scene.robot
    top, step = config.max_advance_robot, config.time_step
    x, y = unit(robot.goal_x - reference.x, robot.goal_y - reference.y)
    agent = SteeringAgent(
        reference.x, reference.y, robot.radius, top * x, top * y, top,
        scene.room.orca_neighbor_dist, i64(NONE), i64(NONE), np.bool_(False),
    )  # fmt: skip
    vx, vy = orca_velocity(scene, scratch, agent)
    yaw_rate = wrap(bearing(vx, vy) - reference.yaw) / step
    yaw_rate = clamp(yaw_rate, -config.max_rotation, config.max_rotation)
    forward, leftward = norm(vx, vy), 0.0
    if robot.holonomic:
        yaw = reference.yaw + yaw_rate * step
        forward, leftward = rotate(vx, vy, math.cos(yaw), -math.sin(yaw))
    _move(reference, forward, leftward, yaw_rate, step)
    if norm(robot.goal_x - reference.x, robot.goal_y - reference.y) < robot.goal_radius:
        reference.reach_step = scene.episode.tick
    else:
        person, thing = _contacts(scene, reference.x, reference.y, robot.radius - CONTACT_TOLERANCE)
        reference.collided = person or thing


@kernel
def _closest_approach(x: float, y: float, dx: float, dy: float) -> float:
    """Return the squared distance from the origin to the segment from (x, y) along (dx, dy)."""
    along = clamp(-(x * dx + y * dy) / greater(dx * dx + dy * dy, 1e-20), 0.0, 1.0)
    return (x + along * dx) ** 2 + (y + along * dy) ** 2


@kernel
def _least_clearance_ahead(scene: RoomView) -> float:
    """Return the robot's least clearance from a person, group centre or pair in the next step."""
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
    for index in range(len(scene.groups)):
        group = scene.groups[index]
        if group.size:
            x, y, share = -dx, -dy, step / f32(group.size)
            for human in humans:
                if human.group == index:
                    x, y = x + share * human.vx, y + share * human.vy
            least = lesser(least, _closest_approach(group.x - robot.x, group.y - robot.y, x, y))
    return f32(math.sqrt(least) - robot.radius - 0.5 * config.human_diameter)


@kernel
def _write_metrics(scene: RoomView, progress: Record, outcome: Record, steps: int) -> None:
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
def finish_step(scene: RoomView, progress: Record, headings: Array, outcome: Record) -> None:
    """Once everybody has moved, write the step's ending, reward and metrics to a zeroed OUTCOME.

    Only the first ending that applies counts.
    """
    config, room, robot, steps = scene.config, scene.room, scene.robot, scene.episode.tick
    track_headings(scene, headings, 1.0 / config.time_step)
    _write_metrics(scene, progress, outcome, steps)
    distance = norm(robot.goal_x - robot.x, robot.goal_y - robot.y)
    person, thing = _contacts(scene, robot.x, robot.y, robot.radius)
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
        closeness = lesser(_least_clearance_ahead(scene) - _DISCOMFORT_DISTANCE, 0.0)
        outcome.DISCOMFORT_DSRNN = _DISCOMFORT_PENALTY * config.time_step * closeness
        if not math.isnan(progress.goal_distance):
            outcome.distance_reward = _PROGRESS_REWARD * (progress.goal_distance - distance)
        progress.goal_distance, outcome.alive_reward = distance, _ALIVE_REWARD
        outcome.reward = outcome.DISCOMFORT_DSRNN + outcome.distance_reward + _ALIVE_REWARD
        outcome.terminated = False


@kernel
def _begin_episode(scene: RoomView, progress: Record, headings: Array) -> None:
    progress.x, progress.y, progress.yaw = scene.robot.x, scene.robot.y, scene.robot.yaw
    progress.goal_distance, progress.collided = math.nan, False
    progress.compliant_steps = progress.reach_step = 0
    track_headings(scene, headings, 0.0)


@driver
def advance(
    first: int,
    end: int,
    scratch: SocNavGymScratch,
    state: State,
    settings: SocNavGymModel,
    memory: TaskMemory,
    actions: Array,
    modes: Array,
    result: BatchResult,
) -> None:
    """Step, restart or only observe each world, as its mode says, and write its observation."""
    for index in range(first, end):
        mode = modes[index]
        if mode == SKIP:
            continue
        scene = room_of(state, settings, index)
        progress, headings = memory.progress[index], memory.headings[index]
        if mode == STEP:
            # The last step's events are drawn only now, so that its observation matched the state.
            random_events(scene)
            scene.episode.tick += 1
            _move_robot(scene.config, scene.robot, actions[index])
            _move_reference(scene, scratch, progress)
            step_crowd(scene, scratch)
            finish_step(scene, progress, headings, result.outcomes[index])
        elif mode == RESTART:
            spawn(scene, settings, state, index)
            _begin_episode(scene, progress, headings)
        observe(scene, scratch, headings, mode == OBSERVE_IN_WORLD, result, index)


@driver
def find_bad_actions(
    first: int, end: int, actions: Array, holonomic: bool, bad: Array, modes: Array
) -> None:
    """Mark each stepped world whose action holds a NaN, or a vy on a diff-drive robot."""
    for index in range(first, end):
        forward, leftward, turn = actions[index, 0], actions[index, 1], actions[index, 2]
        undefined = math.isnan(forward) or math.isnan(leftward) or math.isnan(turn)
        bad[index] = modes[index] == STEP and (undefined or (leftward != 0.0 and not holonomic))
