"""RVO2 on a given crowd: motion only."""

import json
import sys
from pathlib import Path

from _stopwatch import best_rate, report, require


def main() -> None:
    require("pyrvo")
    import pyrvo

    scene = json.loads(Path(sys.argv[1]).read_text())
    sim = pyrvo.RVOSimulator()
    sim.set_time_step(scene["step"])
    sim.set_agent_defaults(scene["range"], scene["neighbours"], scene["horizon"], 1.0, 0.3, 1.0)
    for i, (x, y, vx, vy, want_x, want_y, radius, top_speed) in enumerate(scene["people"]):
        sim.add_agent((x, y))
        sim.set_agent_radius(i, radius)
        sim.set_agent_max_speed(i, top_speed)
        sim.set_agent_velocity(i, (vx, vy))
        sim.set_agent_pref_velocity(i, (want_x, want_y))
    # Nobody here ever chooses another way, so after many steps it would be another crowd.
    report(("RVO2", "the same crowd, motion only", best_rate(sim.do_step, seconds=2, most=20)))


if __name__ == "__main__":
    main()
