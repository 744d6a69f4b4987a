"""The task's loops over worlds and their robots. A world's mode says what a call does to it."""

from socnav_rl.tasks.modes import RESTART, SKIP, STEP
from socnav_rl.tasks.navigation.cleaning import clean_scan, deskew, is_skewed
from socnav_rl.tasks.navigation.guidance import guide
from socnav_rl.tasks.navigation.limiter import limit
from socnav_rl.tasks.navigation.observation import observe
from socnav_rl.tasks.navigation.percept import Percepts, PerceptScratch, ScanStack, percept_of
from socnav_rl.tasks.navigation.reward import begin_episode, score_step
from socnav_sim.engine.compiler import driver, f32
from socnav_sim.engine.geometry import clamp
from socnav_sim.engine.state import Array, Layout, robot_layout_of


@driver
def read_robots(
    first: int,
    end: int,
    robots: Array,
    tick_seconds: float,
    ego_states: Array,
    routes: Array,
    modes: Array,
) -> None:
    """Copy what simulated robots can know of themselves."""
    for world in range(first, end):
        for i in range(robots.shape[1] * (modes[world] != SKIP)):
            robot, ego, route = robots[world, i], ego_states[world, i], routes[world, i]
            ego.forward, ego.leftward = robot.forward, robot.leftward
            ego.yaw_rate = robot.yaw_rate
            ego.odom_x, ego.odom_y, ego.odom_yaw = robot.odom_x, robot.odom_y, robot.odom_yaw
            error = robot.pose_error
            route.x, route.y, route.yaw = (
                robot.x + error[0],
                robot.y + error[1],
                robot.yaw + error[2],
            )
            if route.goal_x != robot.goal_x or route.goal_y != robot.goal_y:
                route.goal_x, route.goal_y, route.age = robot.goal_x, robot.goal_y, 0
            ego.radius = route.radius = robot.radius
            ego.max_speed, ego.max_reverse_speed = robot.max_speed, robot.max_reverse_speed
            ego.max_yaw_rate, ego.holonomic = robot.max_yaw_rate, robot.holonomic
            ego.max_acceleration = robot.max_acceleration
            ego.max_yaw_acceleration = robot.max_yaw_acceleration
            ego.sees_legs = robot.sees_legs
            ego.delay = f32(robot.delay_ticks) * tick_seconds
            ego.min_range, ego.tracking = robot.lidar_min_range, robot.tracker_range > 0.0


@driver
def clean_scans(
    first: int, end: int, scratch: PerceptScratch, robots: Array, raw: Array, percepts: Percepts,
    modes: Array,
) -> None:  # fmt: skip
    """Fill each robot's Percept with its clean scan, as seen from where it is now."""
    for world in range(first, end):
        for i in range(robots.shape[1] * (modes[world] != SKIP)):
            ego, out = percepts.ego_states[world, i], percepts.scans[world, i]
            x, y = ego.laser_x, ego.laser_y
            clean_scan(robots[world, i], x, y, percepts.beams, raw[world, i], out, True)
            if is_skewed(robots[world, i]):
                deskew(robots[world, i], x, y, percepts.beams, scratch, out)


@driver
def plan_paths(
    first: int, end: int, scratch: Array, layouts: Layout, routes: Array, look_ahead: float,
    ego_states: Array, modes: Array,
) -> None:  # fmt: skip
    """Update each robot's path to its goal, and its look-ahead point."""
    for world in range(first, end):
        for i in range(routes.shape[1] * (modes[world] != SKIP)):
            if modes[world] == RESTART:
                routes[world, i].age = 0
            layout = robot_layout_of(layouts, world)
            guide(layout, scratch, routes[world, i], look_ahead, ego_states[world, i])


@driver
def write_observations(
    first: int, end: int, scratch: PerceptScratch, memory: ScanStack, sectors: int,
    percepts: Percepts, modes: Array, out: Array,
) -> None:  # fmt: skip
    """Write each robot's observation. A restart forgets earlier scans and commands."""
    for world in range(first, end):
        for i in range(out.shape[1] * (modes[world] != SKIP)):
            percept = percept_of(percepts, world, i)
            if modes[world] == RESTART:
                memory.counts[world, i] = 0
                for sent in percept.ego.sent:
                    sent[0] = sent[1] = sent[2] = 0.0
            points, poses = memory.points[world, i], memory.poses[world, i]
            taken = memory.counts[world, i]
            observe(percept, scratch, points, poses, taken, sectors, out[world, i])
            memory.counts[world, i] = taken + 1


@driver
def limit_actions(
    first: int,
    end: int,
    scratch: PerceptScratch,
    episodes: Array,
    commands: Array,
    percepts: Percepts,
    actions: Array,
) -> None:
    """Scale each action to its robot's limits, and pass it through the limiter.

    A robot that has finished is told to stop.
    """
    for world in range(first, end):
        for i in range(commands.shape[1]):
            percept = percept_of(percepts, world, i)
            action, command = actions[world, i], commands[world, i]
            ego, live = percept.ego, f32(not episodes[world, i].finished)
            command[0] = live * ego.max_speed * clamp(action[0], -1.0, 1.0)
            sideways = f32(len(action) == 3)
            command[1] = live * ego.max_speed * clamp(action[1], -1.0, 1.0) * sideways
            command[2] = live * ego.max_yaw_rate * clamp(action[-1], -1.0, 1.0)
            episodes[world, i].limited = limit(percept, scratch, command)


@driver
def score_steps(
    first: int, end: int, ego_states: Array, weights: Array, time_limit: float, episodes: Array,
    robots: Array, humans: Array, modes: Array, outcomes: Array,
) -> None:  # fmt: skip
    """Score each robot that stepped and had not finished, and reset those that restarted."""
    for world in range(first, end):
        for i in range(robots.shape[1]):
            ego, episode = ego_states[world, i], episodes[world, i]
            if modes[world] == RESTART:
                begin_episode(episode, ego, time_limit)
            elif modes[world] == STEP and not episode.finished:
                score_step(
                    robots[world, i], humans[world], ego, weights[0], episode, outcomes[world, i]
                )
