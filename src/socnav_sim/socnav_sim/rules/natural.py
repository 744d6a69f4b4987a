"""The rules of SocNav's own scenarios."""

from collections.abc import Callable, Sequence

from socnav_sim.compute.devices import CPU, Device
from socnav_sim.compute.user_drivers import UserDriver, UserFunctionSlot
from socnav_sim.compute.workers import Workers
from socnav_sim.engine import drivers, editing
from socnav_sim.engine.crowd import user_model
from socnav_sim.engine.model import Model
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.state import Array, State
from socnav_sim.scenario import Scenario
from socnav_sim.scenario.arrays import allocate, natural_capacity
from socnav_sim.scenario.engine_model import make_model
from socnav_sim.scenario.faults import raise_fault


class _ModelDriver(UserDriver):
    slot = UserFunctionSlot(
        user_model.steer_crowd,
        user_model.arguments,
        ("person", "others", "robots", "walls", "seconds"),
        "(vx, vy)",
    )


def bind_restart(
    workers: Workers, scratches: Sequence[Scratch], state: State, plan: Model, selected: Array
) -> list[Callable[[], None]]:
    """Return the calls that build the selected worlds, and place their robots and people."""
    if state.layouts.plan["shared"][0]:  # a large map would take one thread of a GPU minutes
        drivers.build(0, 1, state, plan, selected)
    return [
        workers.bind(drivers.build, None, state, plan, selected),
        workers.bind(drivers.populate, scratches, state, plan, selected),
    ]


class NaturalRules:
    """Generated or laid-out buildings, and a crowd that goes about its day."""

    add_human = editing.add_human

    def __init__(self, scenario: Scenario, device: Device = CPU) -> None:
        self.scenario, self.settings = scenario, device.keep(make_model(scenario))
        reference = scenario.humans.user_model
        if reference:
            device.require_cpu(f"{scenario.source}: humans.model: a function of your own")
        self._model = _ModelDriver(reference) if reference else None

    def allocate(self, worlds: int) -> State:
        return allocate(self.scenario, natural_capacity(self.scenario, self.settings), worlds)

    def bind(
        self, workers: Workers, scratches: Sequence[Scratch], state: State, selected: Array
    ) -> tuple[list[Callable[[], None]], Callable[[], None]]:
        restart = bind_restart(workers, scratches, state, self.settings, selected)
        move = workers.bind(drivers.move_crowd, scratches, state, self.settings)
        if self._model is None:
            return restart, move
        buffers = [
            user_model.allocate_user_scratch(each, state.robots.shape[1]) for each in scratches
        ]
        steer = workers.bind(self._model, buffers, state, self.settings)

        def move_by_model() -> None:
            move()
            steer()

        return restart, move_by_model

    def check(self, state: State) -> None:
        raise_fault(self.scenario, state)
