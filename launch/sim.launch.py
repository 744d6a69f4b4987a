"""The simulator, with RViz and a joystick if asked."""

from launch import Action, LaunchContext, LaunchDescription

from socnav_sim.ros.runtime.launch_arguments import read_parameters
from socnav_sim.ros.runtime.launching import SHARE, describe, given, joystick, main_node, rviz

PARAMETER_FILE = SHARE / "config" / "simulator.yaml"
# Each is an argument too, which overrides the file when it is given.
PARAMETERS = read_parameters(PARAMETER_FILE)
OPTIONS = {
    "params_file": (str(PARAMETER_FILE), "Parameter file of the simulator"),
    "namespace": ("", "ROS namespace of every topic, service, TF and the clock"),
    "rviz": ("true", "Open RViz"),
    "joy": ("false", "Drive with a game controller"),
    "network": ("false", "Reach other computers, as ROS's own settings allow"),
}


def nodes(context: LaunchContext) -> list[Action]:
    return [
        main_node(context, "socnav_sim", "simulator", given(context, PARAMETERS)),
        rviz("sim.rviz"),
        *joystick("teleop_twist_joy", "joy", "cmd_vel"),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(PARAMETERS, OPTIONS, nodes)
