"""Memory of the policy node, the guard and the brake, over an hour of simulated time with resets.

    python benchmarks/deploy_soak.py --minutes 60

The simulator runs in lockstep, and each step waits for the nodes. Every minute brings another
office, robot and map. Linux only.
"""

import argparse
from collections import Counter

from socnav_bench.ros.deploy import NODES, start_node
from socnav_bench.ros.graph import NodeGroup
from socnav_bench.timing import resident_megabytes

# isort: split
from rcl_interfaces.srv import GetParameterTypes
from socnav_msgs.msg import GuardStatus
from socnav_msgs.srv import Reset, Step

from socnav_sim.ros.runtime import qos

STEPS_A_MINUTE = 600
ACTIVATE = "from socnav_cli import runtime; runtime.activate()"
GOALS = "--ros-args", "-p", "goal_after_goal:=true"
FLAGS = "-p", "use_sim_time:=true", "-p", "open_ground:=true", "--log-level", "error"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--people", default="detections", choices=("tracks", "detections", "none"))
    options = parser.parse_args()
    with NodeGroup() as graph:
        nodes = {name: start_node(graph, name, "office", *FLAGS) for name in NODES}
        code = "from socnav_rl.ros.guard.brake import main; main()"
        place = "--ros-args", "-r", f"__ns:=/{graph.namespace}"
        nodes["brake"] = graph.start("-c", f"{ACTIVATE}; {code}", *place)
        graph.start_command("sim", "--lockstep", "--people", options.people, *GOALS)
        link, states, entered = graph.link, [""], Counter[str]()

        def note(status: GuardStatus) -> None:
            entered[status.state] += status.state != states[0]
            states[0] = status.state

        link.subscribe(GuardStatus, "guard/status", qos.TRANSFORMS, note)
        reset, step = graph.client(Reset, "reset"), graph.client(Step, "step")
        # A node answers only when it has dealt with all that came before.
        barriers = [graph.client(GetParameterTypes, f"{n}/get_parameter_types") for n in NODES]
        for minute in range(1, options.minutes + 1):
            link.call(reset, Reset.Request(seed=minute, randomise=Reset.Request.RANDOMISE_ON))
            for _ in range(STEPS_A_MINUTE):
                link.call(step, Step.Request())
                for barrier in barriers:
                    link.call(barrier, GetParameterTypes.Request())
                link.take()
            if minute % 10 == 0 or minute in (1, options.minutes):
                sizes = (f"{n} {resident_megabytes(node.pid):.1f} MB" for n, node in nodes.items())
                print(f"Minute {minute}: {', '.join(sizes)}", flush=True)
        print("Times that the guard entered each state:", dict(entered))


if __name__ == "__main__":
    main()
