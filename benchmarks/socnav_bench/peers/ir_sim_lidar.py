"""IR-SIM with twenty ORCA agents and a 360-ray lidar, in an empty world."""

import json
import tempfile
from pathlib import Path

from _stopwatch import best_rate, report, require

DISC = {"name": "circle", "radius": 0.25}
WORLD = {
    "world": {"height": 16, "width": 21, "step_time": 0.1, "collision_mode": "unobstructed"},
    "robot": [
        {
            "kinematics": {"name": "diff"},
            "shape": DISC,
            "state": [10, 1, 1.57],
            "goal": [10, 15, 0],
            "behavior": {"name": "dash"},
            "sensors": [{"name": "lidar2d", "range_max": 12, "angle_range": 6.28, "number": 360}],
        }
    ],
    "obstacle": [
        {
            "number": 20,
            "distribution": {"name": "circle", "radius": 6, "center": [10, 8]},
            "kinematics": {"name": "omni"},
            "shape": DISC,
            "group_behavior": {
                "name": "orca",
                "wander": True,
                "range_low": [1, 1, -3.14],
                "range_high": [20, 15, 3.14],
            },
        }
    ],
}


def main() -> None:
    require("irsim")
    import irsim

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.yaml")
        path.write_text(json.dumps(WORLD))
        env = irsim.make(str(path), display=False, disable_all_plot=True, log_level="ERROR")
    report(("IR-SIM", "20 people, 360 rays, no walls", best_rate(env.step)))


if __name__ == "__main__":
    main()
