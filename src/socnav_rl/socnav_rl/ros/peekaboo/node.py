"""The bridge node: start-up, and the one loop that serves callbacks between steps."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

from socnav_rl.mlagents.client import EDITOR
from socnav_rl.mlagents.wire import EDITOR_PORT
from socnav_rl.ros.peekaboo.parameters import declare_parameters, read_settings
from socnav_rl.ros.peekaboo.peer import Peer
from socnav_rl.ros.peekaboo.session import Session
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.window import Window
from socnav_sim.ros.claim import Claim
from socnav_sim.ros.commands import SideNode
from socnav_sim.ros.pacing import Every, Pacer
from socnav_sim.ros.process import Interruption, open_node, run_simulating
from socnav_sim.ros.server import Server

# Seconds on the wall clock.
_GRAPH_PERIOD = 0.05
_WINDOW_PERIOD = 1 / 30


def main() -> None:
    run_simulating(run)


def run(arguments: Sequence[str], overrides: Mapping[str, Any], windowed: bool = False) -> None:
    """Bridge until interrupted. `overrides` are parameters that win over the ROS arguments."""
    read_settings(overrides)  # rclpy would meet a number too large for it with a traceback
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        interruption = Interruption()
        node = stack.enter_context(open_node("peekaboo", arguments, overrides))
        claim = Claim(node)
        settings = declare_parameters(node)
        side = stack.enter_context(closing(SideNode(node)))
        if settings.executable == EDITOR:
            port = settings.port or EDITOR_PORT
            node.get_logger().info(f"Waiting on port {port}; press Play in the Unity editor")
        peer = stack.enter_context(closing(Peer(settings, partial(_stop_if_asked, interruption))))
        claim.stake(["clock"])
        server = Server(node)
        session, show = Session(node, side, server, peer, settings), None
        if windowed and peer.game:
            window = stack.enter_context(closing(Window()))
            show = partial(_update_window, window, session, peer.game)
        node.get_logger().info(
            f"Ready: {settings.executable or settings.map} with {', '.join(session.agents)}; "
            f"seed {settings.seed}, {'lockstep' if settings.lockstep else 'running'}"
        )
        interruption.immediate = False
        _serve(side, session, server, claim, interruption, show)


def _stop_if_asked(interruption: Interruption) -> None:
    if interruption.requested:
        raise KeyboardInterrupt


def _update_window(window: Window, session: Session, game: Game) -> bool:
    """Draw the game, do what the user has asked, and return whether the window is still open."""
    controls = window.update(game)
    if controls.action is not None:
        agent = session.peer.client.agents[game.names[controls.agent]]
        session.manual = {agent.name: agent.action(controls.action)}
        session.agents[agent.name].stop()  # or releasing the key would resume an older command
    session.paused ^= controls.toggle_pause
    if controls.reset:
        session.reset()
    return not controls.closed


def _serve(
    side: SideNode,
    session: Session,
    server: Server,
    claim: Claim,
    interruption: Interruption,
    show: Callable[[], bool] | None,
) -> None:
    factor = session.settings.real_time_factor
    period = session.peer.step_seconds / factor if factor else 0.0
    pacer, graph, frame = Pacer(), Every(_GRAPH_PERIOD), Every(_WINDOW_PERIOD)
    while not interruption.requested:
        now = time.monotonic()
        if session.answered or (session.running and pacer.take(now, period)):
            side.poll()
            session.advance({})
        if graph.take(now):
            session.peer.client.connection.check()
            claim.check(now)
            side.poll()
            session.follow_graph()
        if session.world:
            session.world.draw(now)

        wake = min(graph.due, pacer.due(period)) if session.running else graph.due
        if show is not None:
            if frame.take(now) and not show():
                break
            wake = min(wake, frame.due)
        server.serve(wake - time.monotonic())
