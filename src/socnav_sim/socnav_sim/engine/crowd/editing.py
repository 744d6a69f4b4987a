"""Drivers that direct or remove one person of the natural crowd, in the world `index`."""

import math

from socnav_sim.engine.compiler import driver, i64, kernel
from socnav_sim.engine.crowd.activities import head_for, release
from socnav_sim.engine.crowd.scripts import update_escort
from socnav_sim.engine.model import Model
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import STANDING, State, World, world_of
from socnav_sim.engine.steps import STAY


@driver
def send_human(state: State, index: int, scratch: Scratch, person: int, x: float, y: float) -> bool:
    """Send somebody to stand at a place for good, if a route leads there."""
    world = world_of(state, index)
    human = world.humans[person]
    human.stop, human.goal_yaw = STAY, math.atan2(y - human.y, x - human.x)
    return head_for(world, scratch, human, x, y, i64(STANDING))


@kernel
def _remove(world: World, model: Model, person: int) -> None:
    release(world, person)
    world.humans[person] = model.nobody[0]  # in the driver itself, Numba drops this as dead code
    update_escort(world, model)


@driver
def remove_human(state: State, index: int, model: Model, person: int) -> None:
    """Empty a person's row, and give up all that they held."""
    _remove(world_of(state, index), model, person)
