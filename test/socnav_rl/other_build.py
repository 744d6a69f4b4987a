"""A game unlike Peekaboo, with a real build's awkward habits. Agents observe their last actions.

Two walkers have two sensors and discrete actions. Walker 0 ends every third step, and comes back in
the same message under a new id. The flyer has hybrid actions, decides on every second step, and is
interrupted on the sixth. Walker 1 ends on the eighth. A reset is answered with a stale ending.
"""

import os
import sys
import time

from socnav_rl.mlagents.player import TrainerConnection, TrainerLeft, vector_observation

WALKER, FLYER = "Walker?team=0", "3D Flyer?team=1"
SPECS = {
    WALKER: {"num_discrete_actions": 3, "discrete_branch_sizes": [4, 3, 2]},
    FLYER: {"num_continuous_actions": 2, "num_discrete_actions": 1, "discrete_branch_sizes": [3]},
}
# Nine rays with one tag: ray i goes (i + 1) / 10 of its length, and the last misses.
RAYS = [value for i in range(9) for value in (i < 8, i == 8, (i + 1) / 10)]


def walker(number, echo, **fields):
    sensors = [vector_observation("Echo", echo), vector_observation("RayPerceptionSensor", RAYS)]
    return {"id": number, "observations": sensors, "action_mask": [True] + [False] * 8, **fields}


def flyer(echo, **fields):
    return {"id": -7, "observations": [vector_observation("Echo", echo)], **fields}


def play(trainer):
    step, specs = 0, SPECS
    while True:
        if step == 0:
            ids, echoes, flown = [40, 20], [[0] * 3] * 2, [0] * 3
        records = {WALKER: [walker(ids[i], echoes[i], reward=step) for i in (0, 1)]}
        if step == 0:
            records[WALKER].append(walker(20, [9] * 3, done=True))
        elif step % 3 == 0:
            ids[0] += 1
            records[WALKER][0] |= {"done": True, "group_reward": 0.5}
            records[WALKER].insert(0, walker(ids[0], [0] * 3))
        if step == 8:
            records[WALKER].append(walker(20, echoes[1], done=True, reward=-1))
            records[WALKER][1]["reward"] = 0
        if step % 2 == 0:
            records[FLYER] = [flyer(flown)]
        if step == 6:
            records[FLYER].append(flyer(flown, done=True, max_step_reached=True))
        request, specs = trainer.exchange(records, specs), None
        if not request.reset:
            echoes = [list(action.discrete_actions) for action in request.actions[WALKER]]
            for action in request.actions.get(FLYER, ()):
                flown = [*action.continuous_actions, *action.discrete_actions]
            if "crash" in trainer.parameters:
                print("out of memory", file=sys.stderr, flush=True)
                os._exit(3)
            if "freeze" in trainer.parameters:
                time.sleep(60)
        step = 0 if request.reset else step + 1


try:
    play(TrainerConnection(int(sys.argv[sys.argv.index("--mlagents-port") + 1]), "Other", "1.0"))
except TrainerLeft:
    sys.exit()
