"""The table of steps that directs the people whom a scenario places."""

from socnav_sim.engine.state import record

# What a step does (`step.kind`). A BRANCH only chooses the next step.
GO, HOLD, FREEZE, QUEUE, FACE, APPROACH, FOLLOW, BLOCK, SIGNAL, ENTER, LEAVE, BRANCH = range(12)
# What ends a step early, or decides a BRANCH (`step.trigger`).
NO_TRIGGER, EVENT, TIME, NEAR, SEEN, PASSED, AHEAD, INSIDE = range(8)
# What a step or its trigger is about.
A_PLACE, A_ROBOT, A_PERSON = range(3)

STAY = -2  # as the next step, stand for good; NONE there means roam
MAX_EVENTS = 63  # each is a bit of `human.events`

STEP = record(
    kind="i4",
    next="i4",  # a row of the table, STAY or NONE
    otherwise="i4",  # in place of `next`, if a BRANCH is not taken
    chance="f4",  # that a BRANCH is taken
    seconds=("f4", 2),  # least and most that it lasts, or a queue's service does; NaN for no limit
    speed=("f4", 2),  # least and most; NaN for the person's own
    activity="i4",  # of somebody who holds still, or at the end of a walk
    first_stop="i4",  # in `Model.stops`: where a walk ends, or the head of a queue
    last_stop="i4",  # the far end of a queue
    target_kind="i4",
    target="i4",  # a robot or a person; NONE for the nearest
    x="f4",  # the place to face
    y="f4",
    distance="f4",  # to keep from the target
    signal="i8",  # the bit of the event to signal
    trigger="i4",
    subject_kind="i4",
    subject="i4",  # the robot or person who sets the trigger off; NONE for any
    threshold="f4",  # metres, or seconds into the episode
    area=("f4", 4),  # least x and y, then greatest
    event="i8",  # the bit of the event to wait for
)
