"""Peekaboo, or another ML-Agents build, on ROS 2, with RViz."""

from launch import Action, LaunchContext, LaunchDescription

from socnav_sim.ros.runtime.launching import Parameters, describe, main_node, rviz


def nodes(context: LaunchContext, given: Parameters) -> list[Action]:
    return [main_node(context, "socnav_rl", "peekaboo", given), rviz("peekaboo.rviz")]


def generate_launch_description() -> LaunchDescription:
    return describe("peekaboo.yaml", {}, nodes)
