"""The simulator node: its start-up, its services, RViz's tools and the window."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Any

from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped
from rclpy.node import Node
from socnav_msgs.srv import AddHuman, RemoveHuman, Reset, Signal, Step
from std_srvs.srv import SetBool

from socnav_sim.errors import SocNavError
from socnav_sim.ros.messages.cdr import enclose
from socnav_sim.ros.messages.conversions import pose_of, stamp_of, velocity_of
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.ros.runtime import qos
from socnav_sim.ros.runtime.cmd_vel import StampedCommandNode
from socnav_sim.ros.runtime.node import run_locally, start_node
from socnav_sim.ros.runtime.world_loop import WorldLoop, offer_service
from socnav_sim.ros.simulator.parameters import ADJUSTABLE, SimulatorParameters, WorldRequest
from socnav_sim.ros.simulator.session import SimulatorSession
from socnav_sim.ros.simulator.world import LiveRobot, LiveWorld

if TYPE_CHECKING:  # pygame is loaded only for a window
    from socnav_sim.render.window import Window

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
        offer_people_services(node, session)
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


def offer_services(node: Node, session: SimulatorSession) -> None:
    def step(request: Step.Request, _: Step.Response) -> None:
        session.step(request.ticks, [velocity_of(twist) for twist in request.commands])

    def reset(request: Reset.Request, response: Reset.Response) -> None:
        response.was_running = session.running
        session.reset(request)
        response.obstacles_stamp = stamp_of(session.topics.layout_sent_at)
        response.robots = session.topics.profiles

    def pause(request: SetBool.Request, response: SetBool.Response) -> None:
        response.message = f"was {session.mode}"
        session.pause(request.data)

    def reporting(handle: Callable[[Any, Any], None], request: Any, response: Any) -> None:
        try:
            handle(request, response)
        finally:
            response.stamp = stamp_of(session.world.now)
        enclose(response, [session.topics.latest(topic) for topic in request.enclose])

    offer_service(node, Step, "step", partial(reporting, step))
    offer_service(node, Reset, "reset", partial(reporting, reset))
    offer_service(node, SetBool, "pause", pause)


def offer_people_services(node: Node, session: SimulatorSession) -> None:
    def add_human(request: AddHuman.Request, response: AddHuman.Response) -> None:
        pose, goals = pose_of(request.pose), [(point.x, point.y) for point in request.goal]
        response.id = session.add_human(
            pose, yaw=pose.yaw, goal=goals[0] if goals else None, speed=request.speed or None
        )

    def remove_human(request: RemoveHuman.Request, _: RemoveHuman.Response) -> None:
        session.remove_human(request.id)

    def signal(request: Signal.Request, _: Signal.Response) -> None:
        session.world.sim.signal(request.event)

    offer_service(node, AddHuman, "add_human", add_human)
    offer_service(node, RemoveHuman, "remove_human", remove_human)
    offer_service(node, Signal, "signal", signal)


def subscribe_to_rviz_tools(
    node: Node, session: SimulatorSession, robot: LiveRobot, prefix: str
) -> None:
    """Subscribe to RViz's three tools. Stamps are ignored, since RViz may be on the wall clock."""

    def subscribe(
        kind: type, topic: str, read: Callable[[Any], Pose2D], handle: Callable[[Pose2D], Any]
    ) -> None:
        def receive(message: Any) -> None:
            try:
                handle(robot.in_map(message.header.frame_id, read(message)))
            except SocNavError as error:
                node.get_logger().warning(f"{prefix}{topic}: {error}", throttle_duration_sec=1)

        node.create_subscription(kind, prefix + topic, receive, qos.STREAM)

    subscribe(
        PoseStamped,
        "goal_pose",
        lambda message: pose_of(message.pose),
        partial(session.set_goal, robot.index, from_topic=True),
    )
    subscribe(
        PointStamped,
        "clicked_point",
        lambda message: Pose2D(message.point.x, message.point.y),
        session.add_human,
    )
    if not session.settings.external_localization:
        subscribe(
            PoseWithCovarianceStamped,
            "initialpose",
            lambda message: pose_of(message.pose.pose),
            partial(session.place_robot, robot.index),
        )


def update_window(window: "Window", session: SimulatorSession) -> bool:
    """Draw the world, do what the user has asked, and return whether the window is still open."""
    controls = window.update(session.world.sim)
    if session.manual_command is not None:
        session.inputs[0].stop()  # or releasing the key would resume an older command
    session.manual_command = controls.command
    try:
        if controls.reset:
            session.reset(Reset.Request())
        if controls.toggle_pause:
            session.pause(session.running)
            window.notify(session.mode.capitalize())
        if controls.goal is not None:
            session.set_goal(0, Pose2D(*controls.goal))
        if controls.person is not None:
            session.add_human(Pose2D(*controls.person))
    except SocNavError as error:
        window.notify(str(error))
    return not controls.closed
