"""The simulator node's start-up."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from socnav_sim.ros.runtime.cmd_vel import StampedCommandNode
from socnav_sim.ros.runtime.node import run_locally, start_node
from socnav_sim.ros.runtime.world_loop import WorldLoop
from socnav_sim.ros.simulator.controls import offer_services, subscribe_to_rviz_tools, update_window
from socnav_sim.ros.simulator.parameters import ADJUSTABLE, SimulatorParameters, WorldRequest
from socnav_sim.ros.simulator.session import SimulatorSession
from socnav_sim.ros.simulator.world import LiveWorld

_USUAL_DISCOVERY = 0.5  # seconds


def main() -> None:
    run_locally(run)


def run(arguments: Sequence[str], overrides: Mapping[str, Any], windowed: bool = False) -> None:
    """Run until shutdown. `overrides` are parameters that override the ROS arguments."""
    with start_node(
        "simulator", arguments, overrides, SimulatorParameters, adjustable=ADJUSTABLE
    ) as process:
        node, settings, loop = process.node, process.parameters, WorldLoop(process)
        stamped_node = process.stack.enter_context(closing(StampedCommandNode(node)))
        world = LiveWorld(WorldRequest.of(settings).build(settings.seed))
        loop.claim_topics([f"{robot.prefix}odom" for robot in world.robots], _USUAL_DISCOVERY)

        session = SimulatorSession(
            node, stamped_node, settings, world, lambda: process.shutdown.requested
        )
        offer_services(node, session)
        for robot in world.robots:
            subscribe_to_rviz_tools(node, session, robot, robot.prefix)
        if len(world.robots) > 1:
            subscribe_to_rviz_tools(node, session, world.robots[0], "")
        drive = node.resolve_topic_name(f"{world.robots[0].prefix}cmd_vel")
        show = _open_window(session, process.stack) if windowed else None
        node.get_logger().info(
            f"Ready: {world.sim.scenario.name} with {world.sim.humans.active.sum()} people, "
            f"seed {settings.seed}, {session.mode}; drive on {drive}"
        )
        loop.run(session, show)


def _open_window(session: SimulatorSession, stack: ExitStack) -> Callable[[], bool]:
    from socnav_sim.render.window import Window

    window = stack.enter_context(closing(Window("SocNav")))
    return partial(update_window, window, session)
