"""An agent on the Gymnasium bridge, with the simulator and RViz."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription

from socnav_sim.ros.runtime.launching import (
    Parameters,
    describe,
    fixed,
    is_on,
    main_node,
    refuse_simulator_arguments,
    rviz,
    simulator,
)

OPTIONS = {
    "humans": ("", "How many people the simulator places at random"),
    "map": ("", "A ROS map's YAML file, in place of the scenario's floor"),
    "robots": ("1", "How many robots, each with an agent; several run in real time"),
    "sim": ("true", "Start the simulator; else use a simulator or robot that is running"),
    "network": ("false", "Reach other computers, and so a real robot"),
}
FOR_SIMULATOR = (
    *("scenario", "humans", "map", "robot", "robots", "randomise", "seed", "real_time_factor"),
    *("namespace", "network"),
)


def nodes(context: LaunchContext, given: Parameters) -> list[Action]:
    values = context.launch_configurations
    simulated = is_on(context, "sim")
    if not simulated:
        refuse_simulator_arguments(context, ("humans", "map"))
    robots = int(values["robots"])
    # A bridge runs the reward terms only of a scenario that it is given itself.
    shared = values["config"] or (robots <= 1 and Path(values["scenario"]).is_file())
    left_to_simulator = ("scenario", "robot") if simulated and not shared else ()
    parameters = (fixed(lockstep=False) if robots > 1 else {}) | given
    for name in left_to_simulator:
        parameters.pop(name, None)
    root = values["namespace"].strip("/")
    prefixes = [f"robot_{index}" for index in range(robots)] if robots > 1 else [""]
    bridges = [
        main_node(
            context, "socnav_rl", "bridge", parameters, "/".join(filter(None, (root, prefix)))
        )
        for prefix in prefixes
    ]
    view = rviz("gym_bridge.rviz", root, simulated)
    return [*([simulator(context, FOR_SIMULATOR)] if simulated else []), *bridges, view]


def generate_launch_description() -> LaunchDescription:
    return describe("gym_bridge.yaml", OPTIONS, nodes)
