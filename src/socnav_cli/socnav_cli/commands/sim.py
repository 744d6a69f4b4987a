"""`socnav sim`: the simulator node, with a window where there is a display."""

import sys
from typing import Annotated, Any

import typer

from socnav_cli.commands.deploy import PARAMETER_FILE, deployment
from socnav_cli.commands.flags import (
    Headless,
    Humans,
    Namespace,
    Network,
    Randomise,
    RealTimeFactor,
    Robot,
    Seed,
    activate_ros,
    option,
    parameter_overrides,
    ros_arguments,
    shipped_arguments,
)


def sim(
    context: typer.Context,
    scenario: Annotated[
        str | None, option("NAME|FILE", "Scenario to simulate. Default: office.")
    ] = None,
    humans: Humans = None,
    map: Annotated[
        str | None, option("YAML", "ROS map that replaces the scenario's walls.")
    ] = None,
    robot: Robot = None,
    robots: Annotated[
        int | None, option("N", "Number of robots. Several get one namespace each.")
    ] = None,
    randomise: Randomise = False,
    people: Annotated[
        str | None,
        option(
            "both|tracks|detections|none", "Which topics of perceived people the robot publishes."
        ),
    ] = None,
    policy: Annotated[
        str | None, option("NAME|FILE", "Drive to one goal after another with this policy.")
    ] = None,
    seed: Seed = None,
    lockstep: Annotated[
        bool, typer.Option("--lockstep", help="Advance only when the step service is called.")
    ] = False,
    real_time_factor: RealTimeFactor = None,
    namespace: Namespace = "",
    headless: Headless = False,
    network: Network = False,
) -> None:
    """Run the simulator as a ROS 2 node. Arguments after --ros-args go to ROS."""
    arguments = ros_arguments(context, "simulator.yaml", namespace)
    overrides = parameter_overrides(context, "policy")
    activate_ros(network)
    windowed = not headless and _has_display(advise=policy is None)
    if policy is not None:
        raise typer.Exit(_run_with_policy(policy, namespace, arguments, overrides, windowed))
    from socnav_sim.ros.simulator import node

    node.run(arguments, overrides, windowed)


def _run_with_policy(
    policy: str, namespace: str, arguments: list[str], overrides: dict[str, Any], windowed: bool
) -> int:
    from socnav_cli.processes import Job, run_together
    from socnav_sim import load_scenario

    scenario = load_scenario(overrides.get("scenario", "office"), robots=overrides.get("robots"))
    count, overrides = scenario.robot.count, overrides | {"goal_after_goal": True}
    module, options = "socnav_sim.ros.simulator.node", {"windowed": windowed}
    jobs = [Job("simulator", module, arguments, overrides, options)]
    for prefix in [f"robot_{index}" for index in range(count)] if count > 1 else [""]:
        own = shipped_arguments(PARAMETER_FILE, f"{namespace.strip('/')}/{prefix}")
        jobs += deployment(
            [*own, "-p", "use_sim_time:=true"], {"policy": policy, "open_ground": True}
        )
    return run_together(jobs)


def _has_display(advise: bool) -> bool:
    from socnav_sim.render.window import display_available

    if display_available():
        return True
    advice = " Drive from another terminal with `socnav teleop`, or publish on cmd_vel."
    print(f"No display, so no window.{advice if advise else ''}", file=sys.stderr)
    return False
