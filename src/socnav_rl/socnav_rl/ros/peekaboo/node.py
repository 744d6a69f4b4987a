"""The Peekaboo node: its start-up, whose actions count, when it advances, and its services."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from socnav_msgs.msg import Agents, AgentStep
from socnav_msgs.srv import Reset, StepAgents
from std_srvs.srv import SetBool

from socnav_rl.mlagents.client import EDITOR, Action, AgentUpdate
from socnav_rl.mlagents.wire import EDITOR_PORT
from socnav_rl.peekaboo import ScriptedTeam
from socnav_rl.ros.peekaboo.agents import AgentTopics, agent_message
from socnav_rl.ros.peekaboo.game_process import GameProcess, PeekabooParameters
from socnav_rl.ros.peekaboo.world import GameTopics
from socnav_sim.errors import UsageError
from socnav_sim.files.fields import show
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.window import GameWindow
from socnav_sim.ros.messages.conversions import stamp_of
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.cmd_vel import StampedCommandNode
from socnav_sim.ros.runtime.lazy_publisher import LazyPublisher
from socnav_sim.ros.runtime.node import ShutdownRequest, run_locally, start_node
from socnav_sim.ros.runtime.world_loop import WorldLoop, WorldSession, offer_service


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


class PeekabooSession(WorldSession):
    """Publishes everything that the game reports, and sends it the current actions."""

    settings: PeekabooParameters

    def __init__(
        self,
        node: Node,
        stamped_node: StampedCommandNode,
        peer: GameProcess,
        settings: PeekabooParameters,
    ) -> None:
        self._node, self._stamped_node, self.peer = node, stamped_node, peer
        self.settings, self.update_seconds = settings, peer.step_seconds
        self.manual: dict[str, Action] = {}  # from the window's keys, for the next step
        self.agents: dict[str, AgentTopics] = {}
        self.world = GameTopics(node, peer, peer.game) if peer.game else None
        self._autopilot = ScriptedTeam(peer.game) if peer.game and settings.autopilot else None
        self._clock = LazyPublisher(node, Clock, "clock", lambda: Clock(clock=stamp_of(peer.now)))
        self._roster = node.create_publisher(Agents, "agents", qos.LATCHED)
        self.reset(settings.seed)
        offer_service(node, StepAgents, "step", self._serve_step)
        offer_service(node, Reset, "reset", self._serve_reset)
        offer_service(
            node, SetBool, "pause", lambda request, _: setattr(self, "paused", request.data)
        )

    @property
    def answered(self) -> bool:
        """Whether, in lockstep, every agent that must decide has been sent its action."""
        if self.paused or not self.settings.lockstep:
            return False
        awaited = [self.agents[agent.name] for agent in self.peer.client.deciding]
        if self._autopilot:
            awaited = [topics for topics in awaited if topics.held or topics.has_driver]
        return bool(awaited) and all(topics.held for topics in awaited)

    def reset(self, seed: int | None = None) -> None:
        self._publish(self.peer.reset(seed))
        self.manual = {}
        for topics in self.agents.values():
            topics.stop()

    def update(self, due: bool) -> None:
        if due or self.answered:
            self._stamped_node.poll()
            self.advance({})

    def advance(self, given: Mapping[str, Action]) -> list[AgentStep]:
        """Play one step. `given` overrides the window's keys, which override the topics."""
        deciding = self.peer.client.deciding
        actions = {agent.name: self.agents[agent.name].action() for agent in deciding}
        if self._autopilot:
            plan = self._autopilot.act()[0]
            for agent in deciding:
                if not self.agents[agent.name].has_driver:
                    actions[agent.name] = agent.action(plan[agent.id])
        for agent in deciding if self.settings.lockstep else ():
            self.agents[agent.name].held = None
        pressed, self.manual = self.manual, {}
        return self._publish(self.peer.advance({**actions, **pressed, **given}))

    def follow_graph(self, now: float) -> None:  # noqa: ARG002
        """Track the publishers. While the game is paused, resend to new subscribers."""
        self.peer.client.connection.check()
        self._stamped_node.poll()
        publishers = [self._clock, *(self.world.publishers if self.world else ())]
        for topics in self.agents.values():
            topics.follow_graph()
            publishers += topics.publishers
        for publisher in publishers:
            if publisher.has_new_subscriber() and not self.running:
                publisher.send()

    def draw(self, now: float) -> None:
        if self.world:
            self.world.draw(now)

    def _publish(self, groups: Iterable[list[AgentUpdate]]) -> list[AgentStep]:
        steps = []
        for reports in groups:
            self._clock.send()
            if self.world:
                self.world.publish()
            known = len(self.agents)
            for report in reports:
                agent = report.agent
                if agent.name not in self.agents:
                    topics = AgentTopics(
                        self._node, self._stamped_node, self.peer, agent, self.settings
                    )
                    self.agents[agent.name] = topics
                self.agents[agent.name].publish(report)
                steps.append(self.agents[agent.name].step)
            if len(self.agents) > known:
                everyone = self.peer.client.agents.values()
                self._roster.publish(Agents(agents=[*map(agent_message, everyone)]))
        return steps

    def _serve_reset(self, request: Reset.Request, response: Reset.Response) -> None:
        if request != Reset.Request(seed=request.seed):
            raise UsageError("the bridge takes only a seed; its map is fixed when it starts")
        self.reset(None if request.seed == Reset.Request.NEXT_SEED else request.seed)
        response.stamp = stamp_of(self.peer.now)

    def _serve_step(self, request: StepAgents.Request, response: StepAgents.Response) -> None:
        if self.running:
            raise UsageError("the game runs by itself; pause it, or start it in lockstep")
        deciding, given = {agent.name: agent for agent in self.peer.client.deciding}, {}
        for action in request.actions:
            if action.agent not in deciding or action.agent in given:
                raise UsageError(
                    f"agent: expected each of {[*deciding]} once, got {show(action.agent)}"
                )
            if not self.agents[action.agent].is_current(action):
                raise UsageError(f"{action.agent}: the stamp is not that of its latest step")
            given[action.agent] = deciding[action.agent].action(action.discrete, action.continuous)
        response.steps = self.advance(given)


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
