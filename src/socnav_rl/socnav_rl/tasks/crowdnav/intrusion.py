"""CrowdNav++'s intrusions: steps at which the robot stands where a visible person is about to be.

People ignore the robot, so their future path needs no prediction: each step is checked against the
next few as they happen. At the end of an episode, a copy of the crowd walks on for the last checks.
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
INTRUSIONS = record(
    intrusions="i4",
    intrusion_distances="f4",  # summed over the intrusions
    path_length="f4",  # without the last step
    # The last few steps, each at its number modulo AHEAD.
    x=("f4", AHEAD),
    y=("f4", AHEAD),
    nearest=("f4", AHEAD),
    tick=("i8", AHEAD),  # -1 for an empty slot
)


@kernel
def begin_intrusions(totals: Record) -> None:
    """Start an episode's totals."""
    totals.intrusions, totals.intrusion_distances, totals.path_length = 0, 0.0, 0.0
    for slot in range(AHEAD):
        totals.tick[slot] = -1


@kernel
def record_step(totals: Record, seen: Array, tick: int, robot: Record, last_seen: Array) -> None:
    """Remember where the robot stands at a step that does not end the episode, and whom it sees."""
    slot = tick % AHEAD
    totals.x[slot], totals.y[slot] = robot.x, robot.y
    totals.nearest[slot], totals.tick[slot] = INFINITY, tick
    totals.path_length += STEP * norm(robot.vx, robot.vy)
    for i in range(len(last_seen)):
        seen[slot, i] = last_seen[i].visible


@kernel
def check_intrusions(totals: Record, seen: Array, tick: int, humans: Array) -> None:
    """Compare the recorded steps with the people after step `tick`, and count the oldest."""
    for slot in range(AHEAD):
        then, nearest = totals.tick[slot], totals.nearest[slot]
        if then < 0:
            continue
        for i in range(len(humans)):
            distance = norm(humans[i].x - totals.x[slot], humans[i].y - totals.y[slot])
            counted = seen[slot, i] & (humans[i].born <= then)
            nearest = lesser(nearest, distance if counted else INFINITY)
        totals.nearest[slot] = nearest
        if then == tick - AHEAD + 1:
            totals.tick[slot] = -1
            if nearest < _INTRUDING:
                totals.intrusions += 1
                totals.intrusion_distances += nearest


@kernel
def finish_intrusions(
    totals: Record,
    seen: Array,
    tick: int,
    humans: Array,
    future: Array,
    plan: Record,
    scratch: Scratch,
    kind: int,
) -> None:
    """Finish checking the recorded steps of an episode that has ended at step `tick`."""
    for i in range(len(humans)):
        future[i] = humans[i]
    for later in range(tick + 1, tick + AHEAD - 1):
        cross_circle(future, plan, scratch, kind, STEP)
        check_intrusions(totals, seen, later, future)
