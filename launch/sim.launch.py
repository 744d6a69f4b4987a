"""The simulator, with RViz and a joystick if asked."""

from launch import Action, LaunchContext, LaunchDescription

from socnav_sim.ros.runtime.launching import Parameters, describe, joystick, main_node, rviz

OPTIONS = {"joy": ("false", "Drive with a game controller")}


def nodes(context: LaunchContext, given: Parameters) -> list[Action]:
    return [
        main_node(context, "socnav_sim", "simulator", given),
        rviz("sim.rviz"),
        *joystick("teleop_twist_joy", "joy", "cmd_vel"),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe("simulator.yaml", OPTIONS, nodes)
