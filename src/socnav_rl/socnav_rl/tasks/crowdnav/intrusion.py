"""CrowdNav++'s intrusions: steps at which the robot stands where a visible person is about to be.

People ignore the robot, so their future is simply what happens next. Each step is therefore judged
as that future arrives, and at the end of an episode a copy of the crowd walks on to finish the job.
"""

from socnav_rl.tasks.crowdnav.rules import STEP
from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.geometry import INFINITY, lesser, norm
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import Array, Record, record
from socnav_sim.rules.crowdnav import cross_circle

AHEAD = 5  # steps
_INTRUDING = f32(0.6)  # between centres

# An episode's totals are complete from its last step until its world restarts.
TALLY = record(
    intrusions="i4",
    intrusion_distances="f4",  # summed over the intrusions
    path_length="f4",  # without the last step
    # The last few steps, each at its number modulo AHEAD.
    x=("f4", AHEAD),
    y=("f4", AHEAD),
    nearest=("f4", AHEAD),
    tick=("i8", AHEAD),  # -1 if it is not to be judged
)


@kernel
def begin_tally(tally: Record) -> None:
    """Start an episode's totals."""
    tally.intrusions, tally.intrusion_distances, tally.path_length = 0, 0.0, 0.0
    for slot in range(AHEAD):
        tally.tick[slot] = -1


@kernel
def open_step(tally: Record, seen: Array, tick: int, robot: Record, sightings: Array) -> None:
    """Remember where the robot stands at a step that does not end the episode, and whom it sees."""
    slot = tick % AHEAD
    tally.x[slot], tally.y[slot], tally.nearest[slot], tally.tick[slot] = (
        robot.x,
        robot.y,
        INFINITY,
        tick,
    )
    tally.path_length += STEP * norm(robot.vx, robot.vy)
    for i in range(len(sightings)):
        seen[slot, i] = sightings[i].visible


@kernel
def compare_steps(tally: Record, seen: Array, tick: int, humans: Array) -> None:
    """Hold the open steps against the people after step `tick`'s move, and close the oldest."""
    for slot in range(AHEAD):
        then, nearest = tally.tick[slot], tally.nearest[slot]
        if then < 0:
            continue
        for i in range(len(humans)):
            distance = norm(humans[i].x - tally.x[slot], humans[i].y - tally.y[slot])
            nearest = lesser(
                nearest, distance if seen[slot, i] & (humans[i].born <= then) else INFINITY
            )
        tally.nearest[slot] = nearest
        if then == tick - AHEAD + 1:
            tally.tick[slot] = -1
            if nearest < _INTRUDING:
                tally.intrusions += 1
                tally.intrusion_distances += nearest


@kernel
def close_tally(
    tally: Record,
    seen: Array,
    tick: int,
    humans: Array,
    spare: Array,
    plan: Record,
    scratch: Scratch,
    kind: int,
) -> None:
    """Judge the steps that are still open when the episode has ended at step `tick`."""
    for i in range(len(humans)):
        spare[i] = humans[i]
    for later in range(tick + 1, tick + AHEAD - 1):
        cross_circle(spare, plan, scratch, kind, STEP)
        compare_steps(tally, seen, later, spare)
