"""The benchmarks' loop over worlds. It is one driver, since a step takes under a microsecond."""

from typing import NamedTuple

from socnav_rl.tasks.crowdnav.intrusion import (
    begin_intrusions,
    check_intrusions,
    finish_intrusions,
    record_step,
)
from socnav_rl.tasks.crowdnav.rules import STEP, perceive, score_step
from socnav_rl.tasks.modes import RESTART, SKIP
from socnav_rl.tasks.modes import STEP as STEPPING
from socnav_rl.tasks.navigation.observation import observe
from socnav_rl.tasks.navigation.percept import Percepts, PerceptScratch, ScanStack, percept_of
from socnav_sim.engine.compiler import driver
from socnav_sim.engine.geometry import clamp, norm, shorten
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import Array, State, world_of
from socnav_sim.rules.crowdnav import CROWDNAV, CrowdNavModel, cross_circle, renew_people, spawn

LOADED = RESTART + 1  # a mode: begin the episode whose people have just been put in place


class CrowdNavState(NamedTuple):
    """The task's settings and state, for a whole batch."""

    weights: Array  # WEIGHTS (1,)
    look_ahead: float
    step_limit: int
    actions: Array  # this and `episodes` are shared with the PolicyIO
    episodes: Array
    last_seen: Array  # LAST_SEEN (worlds, people)
    totals: Array  # INTRUSIONS (worlds,)
    seen: Array  # bool (worlds, AHEAD, people): whom the robot saw at the last few steps


class CrowdNavScratch(NamedTuple):
    """Working space for one thread."""

    crowd: Scratch
    percept: PerceptScratch
    future_people: Array  # HUMAN (people,)


@driver
def advance(
    first: int,
    end: int,
    scratch: CrowdNavScratch,
    state: State,
    benchmark: CrowdNavModel,
    task: CrowdNavState,
    percepts: Percepts,
    memory: ScanStack,
    modes: Array,
    out: Array,
    outcomes: Array,
) -> None:
    """Step or restart each world, as its mode says, and write its observation."""
    kind = benchmark.kind
    for index in range(first, end):
        if modes[index] == SKIP:
            continue
        world, episode, totals = world_of(state, index), task.episodes[index, 0], task.totals[index]
        robot, humans, plan = world.robots[0], world.humans, world.layout.plan
        last_seen, seen, tick = task.last_seen[index], task.seen[index], world.episode.tick
        if modes[index] != STEPPING:
            if modes[index] == RESTART:
                spawn(world, benchmark)
            episode.steps, episode.step_limit, episode.finished = 0, task.step_limit, False
            episode.remaining = norm(robot.goal_x - robot.x, robot.goal_y - robot.y)
            begin_intrusions(totals)
            for person in last_seen:
                person.visible = False
        elif not episode.finished:
            action, top = task.actions[index, 0], robot.max_speed
            x, y = clamp(action[0], -1e6, 1e6), clamp(action[1], -1e6, 1e6)
            robot.vx, robot.vy = shorten(top * x, top * y, top)
            robot.forward, robot.leftward = robot.vx, robot.vy
            score_step(robot, humans, kind, task.weights[0], episode, outcomes[index, 0])
            if kind != CROWDNAV and not episode.finished:
                record_step(totals, seen, tick, robot, last_seen)
            robot.x += STEP * robot.vx
            robot.y += STEP * robot.vy
            cross_circle(humans, plan, scratch.crowd, kind, STEP)
            world.episode.tick += 1
            if kind != CROWDNAV:
                check_intrusions(totals, seen, tick, humans)
                if episode.finished:
                    future = scratch.future_people
                    finish_intrusions(totals, seen, tick, humans, future, plan, scratch.crowd, kind)
                else:
                    renew_people(world, kind)
        percept = percept_of(percepts, index, 0)
        perceive(robot, humans, kind, task.look_ahead, last_seen, percept.ego, percept.tracks)
        points, poses = memory.points[index, 0], memory.poses[index, 0]
        observe(percept, scratch.percept, points, poses, 0, 0, out[index, 0])
