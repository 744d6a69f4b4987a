"""Memory of the simulator node over a simulated hour with resets, and a subscriber on every topic.

    python benchmarks/node.py --scenario plaza --humans 200
    python benchmarks/node.py --scenario office --humans 20 --bridge

Every 30 simulated seconds it is reset, and every fourth reset builds the world anew. With
`--bridge`, `socnav bridge` plays episodes in lockstep instead, and is measured too.
`socnav bench node bridge` measures their speed. Linux only.
"""

import argparse
import itertools

from socnav_bench.ros.graph import NodeGroup, TopicMonitor
from socnav_bench.timing import describe_memory

# isort: split
from geometry_msgs.msg import Twist, Vector3
from rosgraph_msgs.msg import Clock
from socnav_msgs.srv import Reset

EPISODE = 30  # simulated seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scenario", default="plaza")
    parser.add_argument("--humans", default="200")
    parser.add_argument("--minutes", type=int, default=60, help="simulated minutes to run")
    parser.add_argument("--bridge", action="store_true", help="let `socnav bridge` drive")
    options = parser.parse_args()
    with NodeGroup() as graph:
        fast = "--real-time-factor", 0
        flags = "--scenario", options.scenario, "--humans", options.humans
        processes = {"simulator": graph.start_command("sim", *flags, *fast)}
        seconds = [0]
        graph.link.subscribe(Clock, "clock", 1, lambda clock: seconds.append(clock.clock.sec))
        monitor, reset = TopicMonitor(graph, "simulator"), graph.client(Reset, "reset")
        commands = graph.link.advertise(Twist, "cmd_vel", 1)
        if options.bridge:
            place = "--namespace", graph.namespace, "--ros-args", "--log-level", "warn"
            processes["bridge"] = graph.start("-m", "socnav_cli", "bridge", *fast, *place).pid
            graph.wait_for(lambda: graph.link.offered("bridge/result"))
        monitor.listen(0.2)
        start, scenarios = seconds[-1], itertools.cycle([options.scenario, "", "", ""])
        for elapsed in range(0, 60 * options.minutes + 1, EPISODE):
            graph.wait_for(lambda end=start + elapsed: monitor.listen(0.05) or seconds[-1] >= end)
            if not options.bridge:
                reply = graph.link.call(reset, Reset.Request(scenario=next(scenarios)))
                assert reply.success, reply.message
                commands.publish(Twist(linear=Vector3(x=0.5), angular=Vector3(z=0.5)))
            if elapsed % 600 == 0:
                print(f"Minute {elapsed // 60:2}: {describe_memory(processes)}", flush=True)


if __name__ == "__main__":
    main()
