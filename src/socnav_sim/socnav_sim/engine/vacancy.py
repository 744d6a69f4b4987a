"""Finding free space for people while an episode is set up.

People are kept in a spatial hash, so a look-up takes the same time wherever a scenario puts them
and however large its floor is. `scratch.cell_starts` heads each bucket's linked list, and
`scratch.candidates` holds the links. Both count people from one, and zero ends a list.
"""

import math

from socnav_sim.engine.compiler import f32, kernel, subroutine
from socnav_sim.engine.geometry import norm
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import Array, Record

_CELL = f32(2.0)  # metres
_LARGEST_RADIUS = f32(0.6)  # that a scenario may give a person


@kernel
def clear_places(scratch: Scratch, plan: Record) -> None:
    """Empty the hash, and number the cells so that few on this floor share a bucket."""
    square = int(math.sqrt(f32(len(scratch.cell_starts))))  # people may be placed beyond its bounds
    scratch.grid[0].columns = max(_cell(plan.max_x - plan.min_x) + 2, square)
    for bucket in range(len(scratch.cell_starts)):
        scratch.cell_starts[bucket] = 0


@kernel
def _cell(coordinate: float) -> int:
    return int(math.floor(coordinate / _CELL))  # noqa: RUF046 - on a GPU, `floor` gives a float


@kernel
def _bucket(scratch: Scratch, column: int, row: int) -> int:
    return int((row * scratch.grid[0].columns + column) % len(scratch.cell_starts))


@subroutine
def stand(humans: Array, scratch: Scratch, person: int, x: float, y: float, yaw: float) -> None:
    """Place a person, and add them to the hash."""
    human = humans[person]
    human.x, human.y, human.active = x, y, True
    human.yaw = human.gaze = human.goal_yaw = yaw
    bucket = _bucket(scratch, _cell(x), _cell(y))
    scratch.candidates[person] = scratch.cell_starts[bucket]
    scratch.cell_starts[bucket] = person + 1


@subroutine
def vacant(
    humans: Array, robots: Array, scratch: Scratch, x: float, y: float, radius: float, gap: float
) -> bool:
    """Return whether a disc overlaps nobody placed so far, and keeps `gap` from every robot."""
    reach = radius + _LARGEST_RADIUS
    for row in range(_cell(y - reach), _cell(y + reach) + 1):
        for column in range(_cell(x - reach), _cell(x + reach) + 1):
            link = scratch.cell_starts[_bucket(scratch, column, row)]
            while link:
                other = humans[link - 1]
                if norm(other.x - x, other.y - y) < radius + other.radius:
                    return False
                link = scratch.candidates[link - 1]
    for robot in robots:
        if robot.active and norm(robot.x - x, robot.y - y) < radius + robot.radius + gap:
            return False
    return True
