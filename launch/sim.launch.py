"""The simulator, with RViz and a joystick if asked."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction

from socnav_sim.ros.launching import SHARE, declare, given, joystick, main_node, rviz

# An argument that is given wins over the parameter of its name in the file.
PARAMETERS = {
    "scenario": "A shipped scenario's name, or a YAML file",
    "humans": "How many people to place at random",
    "map": "A ROS map's YAML file, in place of the scenario's floor",
    "robot": "A preset's name or a YAML file, in place of the scenario's robot",
    "robots": "How many robots; several get a namespace each",
    "randomise": "Draw another robot and other sensors for each episode",
    "seed": "Fixes every episode",
    "lockstep": "Advance only when the step service is called",
    "real_time_factor": "A multiple of real time; 0 is as fast as possible",
    "command_timeout": "Simulated seconds after which a command lapses; 0 holds it",
    "external_localization": "Leave the map, map -> odom and initialpose to AMCL or SLAM",
    "people": "What the robot reports of them: tracks, detections, both or none",
    "goal_after_goal": "Send a policy node one goal after another on goal_pose",
}
OPTIONS = {
    "params_file": (str(SHARE / "config" / "simulator.yaml"), "The simulator's parameters"),
    "namespace": ("", "Holds every topic, service, TF and the clock"),
    "rviz": ("true", "Open RViz"),
    "joy": ("false", "Drive with a game controller"),
    "network": ("false", "Reach other computers, as ROS's own settings allow"),
}


def simulator(context: LaunchContext) -> list[Action]:
    parameters = given(context, PARAMETERS, texts=("scenario", "map", "robot", "people"))
    return [main_node(context, "socnav_sim", "simulator", parameters)]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *declare(PARAMETERS, OPTIONS),
            OpaqueFunction(function=simulator),
            rviz("sim.rviz"),
            *joystick("cmd_vel"),
        ]
    )
