"""A policy on a robot, behind the guard; or with `sim:=true`, on the simulator's."""

from launch import Action, LaunchContext, LaunchDescription

from socnav_sim.ros.runtime.launch_arguments import NodeParameter, read_parameters
from socnav_sim.ros.runtime.launching import (
    SHARE,
    describe,
    fixed,
    given,
    is_on,
    joystick,
    main_node,
    refuse_simulator_arguments,
    rviz,
    simulator,
)

PARAMETER_FILE = SHARE / "config" / "deploy.yaml"
# Each is an argument too, which overrides the file when it is given.
PARAMETERS = read_parameters(PARAMETER_FILE) | {
    "use_sim_time": NodeParameter("follow the clock topic, as for another simulator", False)
}
OPTIONS = {
    "params_file": (str(PARAMETER_FILE), "Parameter file of the policy node and the guard"),
    "namespace": ("", "ROS namespace of the robot's topics and TF"),
    "rviz": ("true", "Open RViz"),
    "frame": ("", "RViz's fixed frame, and so that of goals: odom, or map with sim"),
    "joy": ("false", "Override the policy with a game controller"),
    "sim": ("false", "Start the simulator in place of a robot"),
    "scenario": ("", "With sim: a shipped scenario's name, or a YAML file"),
    "humans": ("", "With sim: how many people to place at random"),
    "map": ("", "With sim: a ROS map's YAML file, in place of the scenario's floor"),
    "seed": ("", "With sim: fixes the world and its goals"),
    "goal_after_goal": ("true", "With sim: send one goal after another; else wait for yours"),
    "network": ("false", "With sim: reach other computers. Without sim, ROS's settings apply"),
}
ONLY_SIMULATED = ("scenario", "humans", "map", "seed", "goal_after_goal", "network")


def nodes(context: LaunchContext) -> list[Action]:
    simulated = is_on(context, "sim")
    frame = context.launch_configurations["frame"] or ("map" if simulated else "odom")
    parameters = given(context, PARAMETERS)
    if simulated:
        parameters = fixed(open_ground=True) | parameters | fixed(use_sim_time=True)
    else:
        refuse_simulator_arguments(context, ONLY_SIMULATED)
    return [
        *([simulator(context, (*ONLY_SIMULATED, "robot", "namespace"))] if simulated else []),
        *(
            main_node(context, "socnav_rl", executable, parameters, simulated=simulated)
            for executable in ("brake", "guard", "policy")
        ),
        rviz("deploy.rviz", simulated=simulated, frame=frame),
        # A TurtleBot 4's own teleop reads `joy`, and drives the base past the guard.
        *joystick("guard_teleop", "guard/joy", "joy_vel"),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(PARAMETERS, OPTIONS, nodes)
