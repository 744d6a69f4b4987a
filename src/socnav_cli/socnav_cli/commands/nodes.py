"""The commands that run one ROS node: `socnav sim`, `bridge`, `peekaboo` and `teleop`."""

import os
import sys
from typing import Annotated, Any

import typer

from socnav_cli.commands import flags
from socnav_cli.commands.flags import POLICY_HELP, option, switch
from socnav_cli.commands.robot import PARAMETER_FILE, RobotNamespace, deployment
from socnav_cli.processes import Job, run_together
from socnav_sim.errors import UsageError

_MAX_TELEOP_SPEED = 10.0  # m/s or rad/s


def sim(
    context: typer.Context,
    scenario: flags.Scenario = None,
    humans: flags.Humans = None,
    map: Annotated[str | None, option("YAML", "ROS map to replace the scenario's walls.")] = None,
    robot: flags.Robot = None,
    robots: Annotated[int | None, option("N", "Number of robots, each in a namespace.")] = None,
    randomise: flags.Randomise = False,
    people: Annotated[
        str | None, option("both|tracks|detections|none", "Which topics of people to publish.")
    ] = None,
    policy: Annotated[
        str | None, option("NAME|FILE", f"Drive from goal to goal with a policy. {POLICY_HELP}")
    ] = None,
    seed: flags.Seed = None,
    lockstep: Annotated[bool, switch("--lockstep", "Advance only by the step service.")] = False,
    real_time_factor: flags.RealTimeFactor = None,
    namespace: flags.Namespace = "",
    headless: flags.Headless = False,
    network: flags.Network = False,
) -> None:
    """Run the simulator as a ROS 2 node. Arguments after --ros-args go to ROS."""
    arguments = flags.ros_arguments(context, "simulator.yaml", namespace)
    overrides = flags.parameter_overrides(context, "policy")
    flags.activate_ros(network)
    windowed = not headless and _has_display()
    if not (headless or windowed):
        advice = " Drive from another terminal with `socnav teleop`, or publish on cmd_vel."
        print(f"No display, so no window.{'' if policy else advice}", file=sys.stderr)
    if policy is not None:
        raise typer.Exit(_run_with_policy(policy, namespace, arguments, overrides, windowed))
    from socnav_sim.ros.simulator import node

    node.run(arguments, overrides, windowed)


def _run_with_policy(
    policy: str, namespace: str, arguments: list[str], overrides: dict[str, Any], windowed: bool
) -> int:
    from socnav_sim import load_scenario

    scenario = load_scenario(overrides.get("scenario", "office"), robots=overrides.get("robots"))
    count, overrides = scenario.robot.count, overrides | {"goal_after_goal": True}
    module, options = "socnav_sim.ros.simulator.node", {"windowed": windowed}
    jobs = [Job("simulator", module, arguments, overrides, options)]
    for prefix in [f"robot_{index}" for index in range(count)] if count > 1 else [""]:
        own = flags.shipped_arguments(PARAMETER_FILE, f"{namespace.strip('/')}/{prefix}")
        jobs += deployment(
            [*own, "-p", "use_sim_time:=true"], {"policy": policy, "open_ground": True}
        )
    return run_together(jobs)


def bridge(
    context: typer.Context,
    agent: Annotated[str | None, option("NAME|FILE", f"{POLICY_HELP} Default: follower.")] = None,
    config: Annotated[str | None, option("NAME|FILE", "Use this SocNavGym config's task.")] = None,
    scenario: Annotated[
        str | None, option("NAME|FILE", "Scenario to load. Default: the simulator's.")
    ] = None,
    robot: Annotated[str | None, option("NAME|FILE", flags.ROBOT_HELP)] = None,
    randomise: flags.Randomise = False,
    seed: flags.Seed = None,
    episodes: Annotated[int | None, option("N", "Stop after this many episodes.")] = None,
    lockstep: Annotated[
        bool | None,
        switch("--lockstep/--real-time", "Step the simulator (default), or publish on cmd_vel."),
    ] = None,
    real_time_factor: Annotated[
        float | None, option("X", "In lockstep, run at X times real time; 0 is unlimited.")
    ] = None,
    namespace: flags.Namespace = "",
    network: flags.Network = False,
) -> None:
    """Run an agent on a running simulator or robot. Arguments after --ros-args go to ROS."""
    arguments = flags.ros_arguments(context, "gym_bridge.yaml", namespace)
    flags.activate_ros(network)
    from socnav_rl.ros.bridge import node

    node.run(arguments, flags.parameter_overrides(context))


def peekaboo(
    context: typer.Context,
    map: Annotated[str | None, option("NAME|FILE", "Peekaboo map. Default: four_rooms.")] = None,
    executable: Annotated[
        str | None, option("FILE|editor", "Start this Unity build, or wait for the Unity editor.")
    ] = None,
    seed: flags.Seed = None,
    lockstep: Annotated[bool, switch("--lockstep", "Wait until every agent has acted.")] = False,
    real_time_factor: flags.RealTimeFactor = None,
    autopilot: Annotated[
        bool, switch("--autopilot", "Let a script play the agents that get no actions.")
    ] = False,
    namespace: flags.Namespace = "",
    headless: flags.Headless = False,
    network: flags.Network = False,
) -> None:
    """Bridge Peekaboo, or any ML-Agents build, to ROS 2. Arguments after --ros-args go to ROS."""
    arguments = flags.ros_arguments(context, "peekaboo.yaml", namespace)
    flags.activate_ros(network)
    from socnav_rl.ros.peekaboo import node

    node.run(arguments, flags.parameter_overrides(context), not headless and _has_display())


def teleop(
    context: typer.Context,
    speed: Annotated[float, option("M/S", "Driving speed.")] = 0.5,
    turn: Annotated[float, option("RAD/S", "Turning speed.")] = 1.0,
    namespace: RobotNamespace = "",
    network: flags.Network = False,
) -> None:
    """Drive a robot over ROS with the arrow keys or WASD.

    It looks for a subscriber to cmd_vel on this computer only, unless you pass --network.
    Arguments after --ros-args go to ROS.
    """
    for name, value in (("--speed", speed), ("--turn", turn)):
        if not 0 < value <= _MAX_TELEOP_SPEED:
            expected = f"a number above 0, up to {_MAX_TELEOP_SPEED:g}"
            raise UsageError(f"{name}: expected {expected}, got {value:g}")
    arguments = [*flags.namespace_arguments(namespace), *flags.own_arguments(context)]
    if not os.isatty(0):
        raise UsageError("teleop needs a terminal to read keys from; run it in one of its own")
    flags.activate_ros(network)
    from socnav_cli.teleop.node import run

    run(speed, turn, arguments)


def _has_display() -> bool:
    from socnav_sim.render.window import display_available

    return display_available()
