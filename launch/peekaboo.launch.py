"""Peekaboo, or another ML-Agents build, on ROS 2, with RViz."""

from launch import Action, LaunchContext, LaunchDescription

from socnav_sim.ros.runtime.launch_arguments import read_parameters
from socnav_sim.ros.runtime.launching import SHARE, describe, given, main_node, rviz

PARAMETER_FILE = SHARE / "config" / "peekaboo.yaml"
# Each is an argument too, which overrides the file when it is given.
PARAMETERS = read_parameters(PARAMETER_FILE)
OPTIONS = {
    "params_file": (str(PARAMETER_FILE), "Parameter file of the Peekaboo node"),
    "namespace": ("", "ROS namespace of every topic, service, TF and the clock"),
    "rviz": ("true", "Open RViz"),
    "network": ("false", "Reach other computers, as ROS's own settings allow"),
}


def nodes(context: LaunchContext) -> list[Action]:
    bridge = main_node(context, "socnav_rl", "peekaboo", given(context, PARAMETERS))
    return [bridge, rviz("peekaboo.rviz")]


def generate_launch_description() -> LaunchDescription:
    return describe(PARAMETERS, OPTIONS, nodes)
