"""The methods of `Simulation` that query or change one world while it runs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socnav_sim import snapshot
from socnav_sim.engine import drivers
from socnav_sim.engine.crowd import editing
from socnav_sim.engine.crowd.steering import HURRY
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import NONE, Array
from socnav_sim.errors import PlacementError, UsageError
from socnav_sim.rules import Rules
from socnav_sim.scenario.floor import largest_person
from socnav_sim.scenario.quantities import MAX_SIZE
from socnav_sim.scenario.sections.scripts import MAX_SPEED, events_of, unknown_event
from socnav_sim.worlds import Worlds, check_integer


class EditableWorlds(Worlds):
    """A batch of worlds in which goals, robots and people can be placed between steps."""

    # `Simulation` sets these.
    _rules: Rules
    _scratch: Scratch
    _selected: Array  # the worlds on which `_sense` works
    _sense: Callable[[], None]

    def route(
        self, start: tuple[float, float], goal: tuple[float, float], world: int = 0
    ) -> NDArray[np.float32]:
        """Return the shortest route's corners, both ends included, as (corners, 2) in metres.

        The array is empty if there is no route.
        """
        _check_point("a route's start", *start)
        _check_point("a route's goal", *goal)
        corners = np.empty((self.state.layouts.waypoints.shape[1] + 2, 2), np.float32)
        count = self._edit(drivers.trace, world, (self._scratch, corners), *start, *goal)
        return corners[:count]

    def set_goal(self, x: float, y: float, world: int = 0, robot: int = 0) -> None:
        """Give a robot a new goal, or raise `PlacementError` if it cannot get there."""
        _check_point("the goal", x, y)
        if not self._edit(drivers.set_goal, world, (self._robot(robot),), x, y):
            raise PlacementError(f"the robot cannot reach a goal at ({x:.2f}, {y:.2f})")

    def place_robot(
        self, x: float, y: float, yaw: float = 0.0, world: int = 0, robot: int = 0
    ) -> None:
        """Teleport a robot and leave it at rest. Its odometry does not register the move.

        Raises `PlacementError` if it does not fit there.
        """
        _check_point("the robot", x, y, yaw)
        yaw = math.remainder(yaw, math.tau)
        if not self._edit(drivers.place_robot, world, (self._robot(robot),), x, y, yaw):
            raise PlacementError(f"no free floor for the robot at ({x:.2f}, {y:.2f})")
        self._sense_again(world)

    def add_human(
        self,
        x: float,
        y: float,
        world: int = 0,
        *,
        yaw: float | None = None,
        goal: tuple[float, float] | None = None,
        speed: float | None = None,
    ) -> int:
        """Add a person until the next reset, and return their id.

        With a `goal` they walk there and stand; without, they behave like the rest. A `yaw` or a
        `speed` that is not given is drawn. Raises `PlacementError` if they do not fit, or no route
        leads to the goal. The arrays may be replaced by longer ones, so read `humans` again.
        """
        _check_point("a person", x, y, yaw or 0.0)
        if goal is not None or speed is not None:
            self._require_natural_crowd("be given a goal or a speed")
        if speed is not None:
            self._check_speed(speed)
        if goal is not None:
            if len(goal) != 2:
                raise UsageError(f"goal: expected (x, y), got {goal!r}")
            _check_point("a person's goal", *goal)
        placed = sum(person.copies for person in self.scenario.people)
        if self.humans.active[self._world(world), placed:].all():
            self._grow()
        stream = self.state.episodes["stream"][world]
        index: int = self._edit(self._rules.add_human, world, (self._rules.settings,), x, y)
        if index == NONE:
            raise PlacementError(f"no free floor for a person at ({x:.2f}, {y:.2f})")
        human = self.humans[world, index]
        if yaw is not None:
            human.yaw = human.gaze = human.goal_yaw = math.remainder(yaw, math.tau)
        if speed is not None:
            human.pace = speed
        if goal is not None and not self._edit(
            editing.send_human, world, (self._scratch, index), *goal
        ):
            self._edit(editing.remove_human, world, (self._rules.settings, index))
            self.state.episodes["stream"][world] = stream
            raise PlacementError(f"no route for a person to ({goal[0]:.2f}, {goal[1]:.2f})")
        self._sense_again(world)
        return index

    def remove_human(self, person: int, world: int = 0) -> None:
        """Remove a person until the next reset, or end the script of one who is yet to enter."""
        self._require_natural_crowd("be removed")
        person = check_integer("person", person, 0, 2**32 - 1)
        humans = self.humans[self._world(world)]
        if person >= len(humans) or not (humans.active[person] or humans.step[person] != NONE):
            raise UsageError(f"person: nobody has the id {person}")
        self._edit(editing.remove_human, world, (self._rules.settings, person))
        self._sense_again(world)

    def signal(self, event: str, world: int = 0) -> None:
        """Signal an event that the scenario's scripts wait for."""
        if event not in (events := events_of(self.scenario.people)):
            raise UsageError(f"event: {unknown_event(str(event), events)}")
        self.humans.events[self._world(world)] |= 1 << events.index(event)

    def _require_natural_crowd(self, action: str) -> None:
        if not self.scenario.has_natural_crowd:
            raise UsageError(
                f"{self.scenario.source}: the people of a benchmark, a SocNavGym config or a "
                f"recording cannot {action}"
            )

    def _check_speed(self, speed: float) -> None:
        """Refuse a speed at which one step could take somebody past the walls that they know of."""
        reach = self.state.layouts.plan["reach"][0] - largest_person(self.scenario)
        most = min(MAX_SPEED, float(reach) / (HURRY * self.scenario.step))
        if not 0.1 <= speed <= most:
            raise UsageError(f"speed: expected 0.1 to {most:.3g} metres per second, got {speed!r}")

    def _sense_again(self, world: int) -> None:
        """Bring one world's scans, tracks and contacts up to date after an edit."""
        self._selected[:] = False
        self._selected[self._world(world)] = True
        self._sense()
        self._selected[:] = True

    def prepare_editing(self) -> None:
        """Compile `route` and the methods that change a running world now, not at first use."""
        common = (self.state, 0)
        zero, corners = np.float32(0), np.empty((1, 2), np.float32)
        drivers.trace.compiled_for(*common, self._scratch, corners, zero, zero, zero, zero)
        drivers.set_goal.compiled_for(*common, 0, zero, zero)
        drivers.place_robot.compiled_for(*common, 0, zero, zero, zero)
        self._rules.add_human.compiled_for(*common, self._rules.settings, zero, zero)
        if self.scenario.has_natural_crowd:
            editing.send_human.compiled_for(*common, self._scratch, 0, zero, zero)
            editing.remove_human.compiled_for(*common, self._rules.settings, 0)

    def _edit(self, driver: Any, world: int, subject: tuple[Any, ...], *numbers: float) -> Any:
        return driver(self.state, self._world(world), *subject, *map(np.float32, numbers))

    def _grow(self) -> None:
        self._attach(snapshot.with_more_people(self.state, 16 + self.humans.shape[1] // 8))

    def _robot(self, robot: int) -> int:
        return check_integer("robot", robot, 0, self.robots.shape[1] - 1)


def _check_point(what: str, x: float, y: float, yaw: float = 0.0) -> None:
    if not (abs(x) <= 2 * MAX_SIZE and abs(y) <= 2 * MAX_SIZE and math.isfinite(yaw)):
        raise PlacementError(f"{what} cannot be at ({x:g}, {y:g}) with yaw {yaw:g}")
