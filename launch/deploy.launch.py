"""A policy on a robot, behind the guard; or with `sim:=true`, on the simulator's."""

from difflib import get_close_matches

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
    "command_type": "twist or stamped; auto takes what the base subscribes with",
    "open_ground": "Believe a scan with no returns, though the lidar may be covered",
}
TEXTS = ("policy", "robot", "people", "command_type")
RESTRAINTS = ("dry_run", "max_speed")
SIMULATED = {"use_sim_time": True, "open_ground": True}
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


def refuse_misspelt_restraints(context: LaunchContext) -> None:
    """Launch ignores an unknown argument, so `dryrun:=true` would drive the robot."""
    for name in context.launch_configurations.keys() - RESTRAINTS:
        for meant in get_close_matches(name.lower(), RESTRAINTS, 1, 0.85):
            raise ValueError(f"there is no argument {name!r}; did you mean {meant!r}?")


def nodes(context: LaunchContext) -> list[Action]:
    refuse_misspelt_restraints(context)
    simulated = is_on(context, "sim")
    frame = context.launch_configurations["frame"] or ("map" if simulated else "odom")
    parameters = (SIMULATED if simulated else {}) | given(context, PARAMETERS, TEXTS)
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
