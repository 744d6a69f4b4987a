"""The simulator node: start-up, and the one loop that serves callbacks between ticks."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

from rclpy.node import Node

from socnav_sim.ros.claim import Claim
from socnav_sim.ros.commands import SideNode
from socnav_sim.ros.diagnostics import Diagnostics
from socnav_sim.ros.live import LiveWorld
from socnav_sim.ros.pacing import Every, Pacer
from socnav_sim.ros.parameters import Parameters, read_settings
from socnav_sim.ros.process import Interruption, open_node, run_simulating
from socnav_sim.ros.recipe import Recipe
from socnav_sim.ros.server import Server
from socnav_sim.ros.services import offer_services
from socnav_sim.ros.session import Session
from socnav_sim.ros.tools import listen_to_tools

# Seconds on the wall clock.
_GRAPH_PERIOD = 0.05
_WINDOW_PERIOD = 1 / 30
_USUAL_DISCOVERY = 0.5


def main() -> None:
    run_simulating(run)


def run(arguments: Sequence[str], overrides: Mapping[str, Any], windowed: bool = False) -> None:
    """Simulate until interrupted. `overrides` are parameters that win over the ROS arguments."""
    read_settings(overrides)  # rclpy would meet a number too large for it with a traceback
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        interruption = Interruption()
        node = stack.enter_context(open_node("simulator", arguments, overrides))
        claim = Claim(node)
        parameters = Parameters(node)
        side = stack.enter_context(closing(SideNode(node)))
        settings = parameters.settings
        world = LiveWorld(Recipe.of(settings).build(settings.seed))
        claim.stake([f"{robot.prefix}odom" for robot in world.robots], after=_USUAL_DISCOVERY)

        session = Session(node, side, parameters, world, lambda: interruption.requested)
        server = Server(node)
        offer_services(server, session)
        for robot in world.robots:
            listen_to_tools(node, session, robot, robot.prefix)
        if len(world.robots) > 1:
            listen_to_tools(node, session, world.robots[0], "")
        drive = node.resolve_topic_name(f"{world.robots[0].prefix}cmd_vel")
        show = _open_window(session, stack) if windowed else None
        node.get_logger().info(
            f"Ready: {world.sim.scenario.name} with {world.sim.humans.active.sum()} people, "
            f"seed {settings.seed}, {session.mode}; drive on {drive}"
        )
        interruption.immediate = False
        _serve(node, session, server, claim, interruption, show)


def _open_window(session: Session, stack: ExitStack) -> Callable[[], bool]:
    from socnav_sim.render.window import Window
    from socnav_sim.ros.window import update_window

    window = stack.enter_context(closing(Window("SocNav")))
    return partial(update_window, window, session)


def _serve(
    node: Node,
    session: Session,
    server: Server,
    claim: Claim,
    interruption: Interruption,
    show: Callable[[], bool] | None,
) -> None:
    diagnostics = Diagnostics(node, session.world, time.monotonic())
    pacer, graph, frame = Pacer(), Every(_GRAPH_PERIOD), Every(_WINDOW_PERIOD)
    mode = session.mode
    while not interruption.requested:
        now = time.monotonic()
        factor = session.settings.real_time_factor if session.running else 0.0
        period = session.world.sim.tick_seconds / factor if factor else 0.0
        if session.running and pacer.take(now, period):
            session.tick()
        if mode != session.mode:
            mode = session.mode
            diagnostics.restart(now)
        if graph.take(now):
            claim.check(now)
            for each in session.inputs:
                each.follow_graph()
            session.topics.repeat(now, session.running)
            diagnostics.report(now, mode, factor)
        session.topics.draw(now)

        wake = min(graph.due, pacer.due(period)) if session.running else graph.due
        if show is not None:
            if frame.take(now) and not show():
                break
            wake = min(wake, frame.due)
        server.serve(wake - time.monotonic())
