"""The simulator node's start-up."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from socnav_sim.ros.runtime.node import run_simulating
from socnav_sim.ros.runtime.world_loop import hosting
from socnav_sim.ros.simulator.controls import listen_to_tools, offer_services, update_window
from socnav_sim.ros.simulator.parameters import LiveParameters, WorldRequest, read_settings
from socnav_sim.ros.simulator.session import SimulatorSession
from socnav_sim.ros.simulator.world import LiveWorld

_USUAL_DISCOVERY = 0.5  # seconds


def main() -> None:
    run_simulating(run)


def run(arguments: Sequence[str], overrides: Mapping[str, Any], windowed: bool = False) -> None:
    """Simulate until interrupted. `overrides` are parameters that win over the ROS arguments."""
    read_settings(overrides)  # rclpy would meet a number too large for it with a traceback
    with hosting("simulator", arguments, overrides) as host:
        node = host.node
        parameters = LiveParameters(node)
        settings = parameters.settings
        world = LiveWorld(WorldRequest.of(settings).build(settings.seed))
        host.claim.stake([f"{robot.prefix}odom" for robot in world.robots], after=_USUAL_DISCOVERY)

        session = SimulatorSession(
            node, host.side, parameters, world, lambda: host.interruption.requested
        )
        offer_services(host.server, session)
        for robot in world.robots:
            listen_to_tools(node, session, robot, robot.prefix)
        if len(world.robots) > 1:
            listen_to_tools(node, session, world.robots[0], "")
        drive = node.resolve_topic_name(f"{world.robots[0].prefix}cmd_vel")
        show = _open_window(session, host.stack) if windowed else None
        node.get_logger().info(
            f"Ready: {world.sim.scenario.name} with {world.sim.humans.active.sum()} people, "
            f"seed {settings.seed}, {session.mode}; drive on {drive}"
        )
        host.serve(session, show)


def _open_window(session: SimulatorSession, stack: ExitStack) -> Callable[[], bool]:
    from socnav_sim.render.window import Window

    window = stack.enter_context(closing(Window("SocNav")))
    return partial(update_window, window, session)
