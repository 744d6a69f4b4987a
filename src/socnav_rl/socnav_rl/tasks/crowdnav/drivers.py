"""The benchmarks' loop over worlds. It is one driver, since a step takes under a microsecond."""

from typing import NamedTuple

from socnav_rl.tasks.crowdnav.intrusion import begin_tally, close_tally, compare_steps, open_step
from socnav_rl.tasks.crowdnav.rules import STEP, judge, perceive
from socnav_rl.tasks.modes import RESTART, SKIP
from socnav_rl.tasks.modes import STEP as STEPPING
from socnav_rl.tasks.navigation.observation import observe
from socnav_rl.tasks.navigation.percept import Percepts, PerceptScratch, ScanStack, percept_of
from socnav_sim.engine.compiler import driver
from socnav_sim.engine.geometry import clamp, norm, shorten
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import Array, State, world_of
from socnav_sim.rules.crowdnav import (
    CROWDNAV,
    CrowdNavModel,
    cross_circle,
    renew_people,
    spawn,
)

LOADED = RESTART + 1  # a mode: begin the episode whose people have just been put in place


class CrowdNavState(NamedTuple):
    """What the task keeps of a batch."""

    weights: Array  # WEIGHTS (1,)
    look_ahead: float
    step_limit: int
    actions: Array  # the policy_io's, as are the scores
    scores: Array
    sightings: Array  # SIGHTING (worlds, people)
    tallies: Array  # TALLY (worlds,)
    seen: Array  # bool (worlds, AHEAD, people): whom the robot saw at the tally's open steps


class CrowdNavScratch(NamedTuple):
    """Working space for one thread."""

    scratch: Scratch
    sorting: PerceptScratch
    spare: Array  # HUMAN (people,)


@driver
def advance(
    first: int,
    end: int,
    desk: CrowdNavScratch,
    state: State,
    benchmark: CrowdNavModel,
    books: CrowdNavState,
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
        world, score, tally = world_of(state, index), books.scores[index, 0], books.tallies[index]
        robot, humans, plan = world.robots[0], world.humans, world.layout.plan
        sightings, seen, tick = books.sightings[index], books.seen[index], world.episode.tick
        if modes[index] != STEPPING:
            if modes[index] == RESTART:
                spawn(world, benchmark)
            score.steps, score.step_limit, score.finished = 0, books.step_limit, False
            score.remaining = norm(robot.goal_x - robot.x, robot.goal_y - robot.y)
            begin_tally(tally)
            for sighting in sightings:
                sighting.visible = False
        elif not score.finished:
            action, top = books.actions[index, 0], robot.max_speed
            x, y = clamp(action[0], -1e6, 1e6), clamp(action[1], -1e6, 1e6)
            robot.vx, robot.vy = shorten(top * x, top * y, top)
            robot.forward, robot.leftward = robot.vx, robot.vy
            judge(robot, humans, kind, books.weights[0], score, outcomes[index, 0])
            if kind != CROWDNAV and not score.finished:
                open_step(tally, seen, tick, robot, sightings)
            robot.x += STEP * robot.vx
            robot.y += STEP * robot.vy
            cross_circle(humans, plan, desk.scratch, kind, STEP)
            world.episode.tick += 1
            if kind != CROWDNAV:
                compare_steps(tally, seen, tick, humans)
                if score.finished:
                    close_tally(tally, seen, tick, humans, desk.spare, plan, desk.scratch, kind)
                else:
                    renew_people(world, kind)
        percept = percept_of(percepts, index, 0)
        perceive(robot, humans, kind, books.look_ahead, sightings, percept.sense, percept.tracks)
        observe(
            percept,
            desk.sorting,
            memory.points[index, 0],
            memory.poses[index, 0],
            0,
            0,
            out[index, 0],
        )
