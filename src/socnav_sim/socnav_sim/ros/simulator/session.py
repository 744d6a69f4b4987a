"""The operations on a running world, which the services, RViz's tools and the window share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from socnav_msgs.srv import Reset

from socnav_sim.errors import PlacementError, SocNavError, UsageError
from socnav_sim.ros.messages.conversions import Velocity
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime.cmd_vel import CommandInput, StampedCommandNode
from socnav_sim.ros.runtime.overrides import validate_parameters
from socnav_sim.ros.runtime.world_loop import WorldSession
from socnav_sim.ros.simulator.goal_sampler import GoalSampler
from socnav_sim.ros.simulator.parameters import ADJUSTABLE, SimulatorParameters, WorldRequest
from socnav_sim.ros.simulator.topics import Diagnostics, SimulatorTopics
from socnav_sim.ros.simulator.world import LiveWorld

MOST_TICKS = 30_000  # in one call, during which nothing else is served


class SimulatorSession(WorldSession):
    """Changes the world and publishes the result. A request that it refuses is a `SocNavError`."""

    settings: SimulatorParameters

    def __init__(
        self,
        node: Node,
        stamped_node: StampedCommandNode,
        settings: SimulatorParameters,
        world: LiveWorld,
        stopping: Callable[[], bool],
    ) -> None:
        self._stamped_node, self.settings, self._stopping = stamped_node, settings, stopping
        self.world, self.update_seconds = world, world.sim.tick_seconds
        node.add_on_set_parameters_callback(self._set_parameters)
        self._request, self._first = WorldRequest.of(settings), world.sim.scenario
        self.manual_command: Velocity | None = None  # overrides the first robot's cmd_vel
        localised = not settings.external_localization
        if not localised:
            # SLAM starts its map at the odom frame, so the truth topics then line up with it.
            for robot in world.robots:
                robot.odometry_origin = robot.pose
        self.inputs = [
            CommandInput(node, stamped_node, f"{robot.prefix}cmd_vel", lambda: world.now)
            for robot in world.robots
        ]
        self.topics = SimulatorTopics(node, world, localised, settings.people, lambda: self.running)
        self._diagnostics = Diagnostics(node, world)
        sampled = world.robots if settings.goal_after_goal else []
        self._goal_samplers = {robot.index: GoalSampler(node, robot) for robot in sampled}

    def update(self, due: bool) -> None:
        if due:
            self.tick()

    def follow_graph(self, now: float) -> None:
        for each in self.inputs:
            each.follow_graph()
        self.topics.repeat(now, self.running)
        self._diagnostics.report(now, self.mode, self.settings.real_time_factor * self.running)

    def draw(self, now: float) -> None:
        self.topics.draw(now)

    def tick(self) -> None:
        """Advance by one tick under the current commands."""
        stepped = self.world.tick(self._commands())
        self.topics.robots_moved()
        if stepped:
            self._stepped()

    def step(self, ticks: int, commands: Sequence[Velocity]) -> None:
        """Advance by `ticks`, or with 0 to the end of the step. Publish each step and the end."""
        if self.running:
            raise UsageError("the simulator is running; pause it, or start it in lockstep")
        if ticks > MOST_TICKS:
            raise UsageError(f"ticks: expected at most {MOST_TICKS}, got {ticks}")
        if len(commands) not in (0, len(self.inputs)):
            raise UsageError(f"commands: expected none or {len(self.inputs)}, got {len(commands)}")
        if commands and not ticks:
            self.world.step([commands])
            self.topics.robots_moved()
            self._stepped()
            return
        for left in reversed(range(ticks or self.world.sim.ticks_per_step)):
            stepped = self.world.tick([commands] if commands else self._commands())
            if stepped or not left:
                self.topics.robots_moved()
            if stepped:
                self._stepped()
                if not ticks:
                    return
                if self._stopping():
                    raise UsageError("the simulator is shutting down")

    def pause(self, paused: bool) -> None:
        if self.settings.lockstep and not paused:
            raise UsageError("a simulator in lockstep advances only when `step` is called")
        self.paused = paused

    def reset(self, change: Reset.Request) -> None:
        seed = None if change.seed == Reset.Request.NEXT_SEED else change.seed
        request, replacement = self._request.with_change(change, self.settings), None
        # A named file is always read again, as it may have been edited.
        if change.scenario or change.robot or request != self._request:
            present = int(self.world.sim.state.episodes["seed"][0])
            replacement = request.build(present if seed is None else seed, self._first)
            if (count := replacement.scenario.robot.count) != len(self.inputs):
                raise UsageError(
                    f"{request.scenario}: it has {count} robots and this simulator has "
                    f"{len(self.inputs)}; start another for it"
                )
        self.world.reset(seed, replacement)
        self._request, self.update_seconds = request, self.world.sim.tick_seconds
        self.paused |= change.pause
        for each in self.inputs:
            each.stop()
        for sampler in self._goal_samplers.values():
            sampler.restart()
        self.topics.episode_started()

    def set_goal(self, robot: int, pose: Pose2D, from_topic: bool = False) -> None:
        """Set a robot's goal. `from_topic` says that it arrived on `goal_pose`."""
        self.world.robots[robot].set_goal(pose.x, pose.y)
        self.topics.goal_changed(robot)
        if robot in self._goal_samplers:
            self._goal_samplers[robot].take_goal(from_topic)

    def place_robot(self, robot: int, pose: Pose2D) -> None:
        self.world.robots[robot].place(pose)
        self.inputs[robot].stop()
        self.topics.robots_moved()
        self.topics.world_edited()

    def add_human(self, pose: Pose2D, **details: Any) -> int:
        """Add a person, and return their id. The `details` are those of `Simulation.add_human`."""
        person = self.world.sim.add_human(pose.x, pose.y, **details)
        self.topics.world_edited()
        return person

    def remove_human(self, person: int) -> None:
        self.world.sim.remove_human(person)
        self.topics.world_edited()

    def _set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters if each.name in ADJUSTABLE}
        try:
            self.settings = validate_parameters(SimulatorParameters, dict(self.settings) | changes)
        except SocNavError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _stepped(self) -> None:
        self.topics.sensors_read()
        for robot, sampler in self._goal_samplers.items():
            if sampler.wants_another_goal():
                with suppress(PlacementError):  # the next step draws again
                    self.set_goal(robot, Pose2D(*sampler.choose_goal(self.topics.grid)))

    def _commands(self) -> list[list[Velocity]]:
        self._stamped_node.poll()
        commands = [each.command(self.settings.command_timeout) for each in self.inputs]
        if self.manual_command is not None:
            commands[0] = self.manual_command
        return [commands]
