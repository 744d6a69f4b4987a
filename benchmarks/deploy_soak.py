"""Memory of the policy node, the guard and the brake, over an hour of simulated time with resets.

    python benchmarks/deploy_soak.py --minutes 60

The simulator runs in lockstep, and each step waits for the nodes. Every minute it resets to a new
office, robot and map. Linux only.
"""

import argparse
from collections import Counter

from socnav_bench.ros.deploy import NODES, start_node
from socnav_bench.ros.graph import NodeGroup
from socnav_bench.timing import describe_memory

# isort: split
from rcl_interfaces.srv import GetParameterTypes
from socnav_msgs.msg import GuardStatus
from socnav_msgs.srv import Reset, Step

from socnav_sim.ros.runtime import qos

STEPS_A_MINUTE = 600
GOALS = "--ros-args", "-p", "goal_after_goal:=true"
FLAGS = "-p", "use_sim_time:=true", "-p", "open_ground:=true", "--log-level", "error"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--people", default="detections", choices=("tracks", "detections", "none"))
    options = parser.parse_args()
    with NodeGroup() as graph:
        pids = {name: start_node(graph, name, "office", *FLAGS).pid for name in NODES}
        pids["brake"] = start_node(graph, "brake", "office").pid
        graph.start_command("sim", "--lockstep", "--people", options.people, *GOALS)
        link, states, entered = graph.link, [""], Counter[str]()

        def note(status: GuardStatus) -> None:
            entered[status.state] += status.state != states[0]
            states[0] = status.state

        link.subscribe(GuardStatus, "guard/status", qos.TRANSFORMS, note)
        reset, step = graph.client(Reset, "reset"), graph.client(Step, "step")
        # A node answers a service only after it has handled all earlier messages.
        barriers = [graph.client(GetParameterTypes, f"{n}/get_parameter_types") for n in NODES]
        for minute in range(1, options.minutes + 1):
            link.call(reset, Reset.Request(seed=minute, randomise=Reset.Request.RANDOMISE_ON))
            for _ in range(STEPS_A_MINUTE):
                link.call(step, Step.Request())
                for barrier in barriers:
                    link.call(barrier, GetParameterTypes.Request())
                link.take()
            if minute % 10 == 0 or minute in (1, options.minutes):
                print(f"Minute {minute}: {describe_memory(pids)}", flush=True)
        print("Times that the guard entered each state:", dict(entered))


if __name__ == "__main__":
    main()
