"""An agent on the Gymnasium bridge, with the simulator and RViz."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction

from socnav_sim.ros.launching import SHARE, declare, given, is_on, main_node, rviz, simulator

# An argument that is given wins over the parameter of its name in the file.
PARAMETERS = {
    "agent": "follower, FILE.py:NAME, or a Stable-Baselines3 FILE.zip",
    "config": "A SocNavGym config, whose task is then served",
    "scenario": "A shipped scenario's name, or a YAML file",
    "robot": "A preset's name or a YAML file",
    "randomise": "Draw another robot and other sensors for each episode",
    "seed": "Fixes every episode",
    "episodes": "Stop after so many",
    "lockstep": "Step the simulator, the default for one robot; else drive on cmd_vel",
    "real_time_factor": "A multiple of real time; 0 is as fast as possible",
}
TEXTS = ("agent", "config", "scenario", "robot")
OPTIONS = {
    "humans": ("", "How many people the simulator places at random"),
    "map": ("", "A ROS map's YAML file, in place of the scenario's floor"),
    "robots": ("1", "How many robots, each with an agent; several run in real time"),
    "sim": ("true", "Start the simulator; else use a simulator or robot that is running"),
    "params_file": (str(SHARE / "config" / "gym_bridge.yaml"), "The bridge's parameters"),
    "namespace": ("", "That of the simulator or robot"),
    "rviz": ("true", "Open RViz"),
    "network": ("false", "Reach other computers, and so a real robot"),
}
FOR_SIMULATOR = (
    *("scenario", "humans", "map", "robot", "robots", "randomise", "seed", "real_time_factor"),
    *("namespace", "network"),
)


def nodes(context: LaunchContext) -> list[Action]:
    values = context.launch_configurations
    simulated = is_on(context, "sim")
    robots = int(values["robots"])
    # A bridge runs the reward terms only of a scenario that it is given itself.
    shared = values["config"] or (robots <= 1 and Path(values["scenario"]).is_file())
    left_to_simulator = ("scenario", "robot") if simulated and not shared else ()
    parameters = given(context, [n for n in PARAMETERS if n not in left_to_simulator], TEXTS)
    if robots > 1:
        parameters.setdefault("lockstep", False)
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
    return LaunchDescription([*declare(PARAMETERS, OPTIONS), OpaqueFunction(function=nodes)])
