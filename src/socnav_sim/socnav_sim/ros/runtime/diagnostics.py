"""How fast the world really runs, on `/diagnostics`."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from socnav_sim.ros.messages.conversions import header
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.simulator.world import LiveWorld

_PERIOD = 1.0
_GOOD_ENOUGH = 0.9  # of the real-time factor that was asked for


class Diagnostics:
    """Reports once a second."""

    def __init__(self, node: Node, world: LiveWorld) -> None:
        self._name, self._world = node.get_fully_qualified_name(), world
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", qos.STREAM)
        self._mode, self._since = "", (0.0, 0)

    def report(self, wall_time: float, mode: str, wanted_factor: float) -> None:
        """Publish if a period has passed in one mode."""
        world, (wall_start, start), changed = self._world, self._since, mode != self._mode
        if wall_time - wall_start < _PERIOD and not changed:
            return
        self._mode, self._since = mode, (wall_time, world.now)
        if changed:
            return
        factor = (world.now - start) / 1e9 / (wall_time - wall_start)
        slow = factor < _GOOD_ENOUGH * wanted_factor
        values = {
            "real_time_factor": f"{factor:.3f}",
            "scenario": world.sim.scenario.name,
            "humans": str(world.sim.humans.active.sum()),
        }
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if slow else DiagnosticStatus.OK,
            name=self._name,
            message=f"slower than {wanted_factor:g} times real time" if slow else mode,
            hardware_id="simulation",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        self._publisher.publish(DiagnosticArray(header=header("", world.now), status=[status]))
