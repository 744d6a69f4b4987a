"""The bytes that each task adds to a world, which count towards whether a batch fits in memory."""

import math

from socnav_rl.socnavgym.rules import state as socnavgym
from socnav_rl.socnavgym.rules.capacity import most_rows
from socnav_rl.tasks.crowdnav.intrusion import AHEAD
from socnav_rl.tasks.crowdnav.rules import SIGHTING
from socnav_rl.tasks.navigation.guidance import COURSE
from socnav_rl.tasks.navigation.observation import observation_layout
from socnav_rl.tasks.navigation.percept import SENSE, allocate_scan_stack
from socnav_rl.tasks.navigation.reward import OUTCOME, SCORE
from socnav_sim.engine.state import TRACK
from socnav_sim.rules.socnavgym.rules import SocNavGymRules
from socnav_sim.scenario import Scenario

_COPIES = 3  # of what a step returns: this step's, the last one's, and an ended episode's


def navigation_bytes(scenario: Scenario) -> int:
    """Return them for `SocNav-v0`."""
    task = scenario.task
    floats = sum(map(math.prod, observation_layout(task.sectors, task.people).values()))
    kept = sum(array.nbytes for array in allocate_scan_stack((1,), task.sectors))
    kept += SENSE.itemsize + COURSE.itemsize + SCORE.itemsize
    kept += 0 if scenario.benchmark else 4 * scenario.lidar.beams  # the clean scan
    watched = scenario.humans.count[1] if scenario.benchmark else 0
    kept += watched * (SIGHTING.itemsize + 2 * TRACK.itemsize + AHEAD)
    return scenario.robot.count * (kept + _COPIES * (4 * floats + OUTCOME.itemsize))


def socnavgym_bytes(rules: SocNavGymRules) -> int:
    """Return them for `SocNavGym-v1`."""
    env, rows = rules.config.env, most_rows(rules)
    pairs = env.most_people * env.max_human_in_h_h_interactions + rows["laptops"]
    result = 4 * (socnavgym.ROW * (sum(rows.values()) + 1) + 2 * pairs) + socnavgym.OUTCOME.itemsize
    return env.most_people * socnavgym.BEARING.itemsize + _COPIES * result
