"""A policy on a robot, behind the guard; or with `sim:=true`, on the simulator's."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction

from socnav_sim.ros.launching import (
    SHARE,
    declare,
    given,
    is_on,
    joystick,
    main_node,
    rviz,
    simulator,
)

# An argument that is given wins over the parameter of its name in the file.
PARAMETERS = {
    "policy": "A shipped policy's name, or a policy file",
    "robot": "A preset's name or a YAML file; only a simulator needs none",
    "max_speed": "A cap below the robot's own, in m/s",
    "extra_delay": "Seconds of a slow network, there and back",
    "people": "The topic that must report people: auto, tracks, detections or none",
    "dry_run": "Show the commands, and send none",
}
TEXTS = ("policy", "robot", "people")
OPTIONS = {
    "params_file": (str(SHARE / "config" / "deploy.yaml"), "The policy node's and the guard's"),
    "namespace": ("", "The robot's, which holds its TF too"),
    "rviz": ("true", "Open RViz"),
    "frame": ("", "RViz's fixed frame, and so that of goals: odom, or map with sim"),
    "joy": ("false", "Override the policy with a game controller"),
    "sim": ("false", "Start the simulator in place of a robot"),
    "scenario": ("", "With sim: a shipped scenario's name, or a YAML file"),
    "humans": ("", "With sim: how many people to place at random"),
    "map": ("", "With sim: a ROS map's YAML file, in place of the scenario's floor"),
    "seed": ("", "With sim: fixes the world and its goals"),
    "goal_after_goal": ("true", "With sim: send one goal after another; else wait for yours"),
    "network": ("false", "With sim: reach other computers. Without, ROS's own settings hold"),
}
FOR_SIMULATOR = (
    *("scenario", "humans", "map", "robot", "seed", "goal_after_goal", "namespace", "network"),
)


def nodes(context: LaunchContext) -> list[Action]:
    simulated = is_on(context, "sim")
    frame = context.launch_configurations["frame"] or ("map" if simulated else "odom")
    parameters = given(context, PARAMETERS, TEXTS) | ({"use_sim_time": True} if simulated else {})
    return [
        *([simulator(context, FOR_SIMULATOR)] if simulated else []),
        *(
            main_node(context, "socnav_rl", executable, parameters, simulated=simulated)
            for executable in ("brake", "guard", "policy")
        ),
        rviz("deploy.rviz", simulated=simulated, frame=frame),
        *joystick("joy_vel"),
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declare(PARAMETERS, OPTIONS), OpaqueFunction(function=nodes)])
