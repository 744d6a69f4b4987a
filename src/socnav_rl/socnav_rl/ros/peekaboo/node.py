"""The bridge node's start-up, and its window."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from socnav_rl.mlagents.client import EDITOR
from socnav_rl.mlagents.wire import EDITOR_PORT
from socnav_rl.ros.peekaboo.parameters import PeekabooParameters
from socnav_rl.ros.peekaboo.peer import GameProcess
from socnav_rl.ros.peekaboo.session import PeekabooSession
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.window import GameWindow
from socnav_sim.ros.runtime.cmd_vel import StampedCommandNode
from socnav_sim.ros.runtime.node import ShutdownRequest, run_locally, start_node
from socnav_sim.ros.runtime.world_loop import WorldLoop


def main() -> None:
    run_locally(run)


def run(arguments: Sequence[str], overrides: Mapping[str, Any], windowed: bool = False) -> None:
    """Run until shutdown. `overrides` are parameters that override the ROS arguments."""
    with start_node("peekaboo", arguments, overrides, PeekabooParameters) as process:
        node, stack, settings = process.node, process.stack, process.parameters
        loop = WorldLoop(process)
        stamped_node = stack.enter_context(closing(StampedCommandNode(node)))
        if settings.executable == EDITOR:
            port = settings.port or EDITOR_PORT
            node.get_logger().info(f"Waiting on port {port}; press Play in the Unity editor")
        while_waiting = partial(_stop_if_asked, process.shutdown)
        peer = stack.enter_context(closing(GameProcess(settings, while_waiting)))
        loop.claim_topics(["clock"])
        session, show = PeekabooSession(node, stamped_node, peer, settings), None
        if windowed and peer.game:
            window = stack.enter_context(closing(GameWindow()))
            show = partial(_update_window, window, session, peer.game)
        node.get_logger().info(
            f"Ready: {settings.executable or settings.map} with {', '.join(session.agents)}; "
            f"seed {settings.seed}, {session.mode}"
        )
        loop.run(session, show)


def _stop_if_asked(shutdown: ShutdownRequest) -> None:
    if shutdown.requested:
        raise KeyboardInterrupt


def _update_window(window: GameWindow, session: PeekabooSession, game: Game) -> bool:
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
