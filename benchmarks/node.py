"""Memory of the simulator node over a simulated hour, with a subscriber on every topic.

    python benchmarks/node.py --scenario plaza --humans 200

`socnav bench node` has its speed. Linux only.
"""

import argparse

from socnav_cli.bench.memory import resident_megabytes
from socnav_cli.bench.ros.audience import Audience
from socnav_cli.bench.ros.graph import Graph
from socnav_cli.bench.ros.simulator import drive_in_circles


def main() -> None:
    from rosgraph_msgs.msg import Clock

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scenario", default="plaza")
    parser.add_argument("--humans", default="200")
    parser.add_argument("--minutes", type=int, default=60, help="of simulated time")
    options = parser.parse_args()
    with Graph() as graph:
        flags = "--scenario", options.scenario, "--humans", options.humans
        simulator = graph.start_command("sim", *flags, "--real-time-factor", 0)
        seconds = [0]
        graph.link.subscribe(Clock, "clock", 1, lambda clock: seconds.append(clock.clock.sec))
        drive_in_circles(graph)
        audience = Audience(graph, "simulator")
        start = seconds[-1]
        for minute in range(0, options.minutes + 1, 10):
            while seconds[-1] - start < 60 * minute:
                audience.listen(0.2)
            megabytes = resident_megabytes(simulator)
            print(f"After {minute:2} simulated minutes: {megabytes:.1f} MB", flush=True)


if __name__ == "__main__":
    main()
