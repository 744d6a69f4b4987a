"""A policy on a robot, behind the guard; or with `sim:=true`, on the simulator's."""

from launch import Action, LaunchContext, LaunchDescription

from socnav_sim.ros.runtime.launch_arguments import NodeParameter
from socnav_sim.ros.runtime.launching import (
    Parameters,
    describe,
    fixed,
    is_on,
    joystick,
    main_node,
    refuse_simulator_arguments,
    rviz,
    simulator,
)

OPTIONS = {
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


def nodes(context: LaunchContext, given: Parameters) -> list[Action]:
    simulated = is_on(context, "sim")
    frame = context.launch_configurations["frame"] or ("map" if simulated else "odom")
    if simulated:
        given = fixed(open_ground=True) | given | fixed(use_sim_time=True)
    else:
        refuse_simulator_arguments(context, ONLY_SIMULATED)
    return [
        *([simulator(context, (*ONLY_SIMULATED, "robot", "namespace"))] if simulated else []),
        *(
            main_node(context, "socnav_rl", executable, given, simulated=simulated)
            for executable in ("brake", "guard", "policy")
        ),
        rviz("deploy.rviz", simulated=simulated, frame=frame),
        # A TurtleBot 4's own teleop reads `joy`, and drives the base past the guard.
        *joystick("guard_teleop", "guard/joy", "joy_vel"),
    ]


def generate_launch_description() -> LaunchDescription:
    use_sim_time = NodeParameter("follow the clock topic, as for another simulator", is_text=False)
    return describe("deploy.yaml", OPTIONS, nodes, use_sim_time=use_sim_time)
