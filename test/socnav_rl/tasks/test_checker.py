import numpy as np
import pytest
from gymnasium import spaces

from socnav_rl import Step, Task
from socnav_rl.peekaboo.task import PeekabooTask
from socnav_rl.socnavgym.task import SocNavGymTask
from socnav_rl.tasks.navigation.task import NavigationTask
from socnav_rl.tasks.registry import choose_task
from socnav_sim import load_scenario
from socnav_sim.errors import UsageError

ROWS = 6


class Still(Task):
    period, agents = 0.5, 2
    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(1, 2, (1,))
    observations, results = np.zeros((ROWS, 1), np.float32), {}

    def __init__(self, worlds):
        self.worlds = worlds

    def seed(self, seeds, mask):
        pass

    def reset(self, mask):
        return self.observations

    def step(self, actions):
        assert actions.shape == (ROWS, 1) and actions[0] in self.action_space
        flags = dict.fromkeys(("terminated", "truncated", "success"), np.zeros(ROWS, bool))
        fields = {"observations": self.observations, "reward": np.zeros(ROWS), **flags}
        return Step(**fields | self.results)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"__init__": lambda self: None}, "Faulty: its constructor must take `worlds`"),
        ({"__init__": lambda self, worlds: None}, "must also set `worlds`"),
        ({"__init__": lambda self, worlds: Still.__init__(self, 1)}, "for 3 worlds, but has 1"),
        ({"action_space": spaces.Discrete(3, start=-1)}, "action_space: .* starts at 0"),
        ({"action_space": spaces.Box(0, 1, (2, 2))}, "action_space: expected a flat Box"),
        ({"observation_space": spaces.Tuple([])}, "observation_space: expected a Box"),
        ({"observations": None}, "Faulty.reset: observation: .* got NoneType"),
        ({"observations": np.zeros(ROWS, np.float32)}, r"shape \(6, 1\), .* got \(6,\)"),
        ({"observations": np.zeros((ROWS, 1))}, "expected float32, got float64"),
        ({"observations": np.full((ROWS, 1), np.nan, np.float32)}, "observation: holds a NaN"),
        ({"observations": {"x": 0}}, r"expected the keys \['observation'\], got \['x'\]"),
        ({"step": lambda self, actions: (0, 0)}, "expected a socnav_rl.Step, got tuple"),
        ({"results": {"reward": np.zeros((ROWS, 1))}}, r"step: reward: .* got \(6, 1\)"),
        ({"results": {"reward": np.full(ROWS, np.nan)}}, "step: reward: holds a NaN"),
        ({"results": {"truncated": np.zeros(3, bool)}}, r"step: truncated: .* got \(3,\)"),
        ({"results": {"terminated": np.zeros(ROWS)}}, "terminated: expected bool, got float64"),
        ({"results": {"info": {"level": 3}}}, "info: expected arrays with a row for each agent"),
    ],
)
def test_a_task_that_breaks_the_protocol_is_refused_with_the_cause(members, cause):
    with pytest.raises(UsageError, match=cause):
        choose_task(type("Faulty", (Still,), members))(3)


def test_a_sound_task_passes():
    assert choose_task(Still)(3).rows == ROWS


@pytest.mark.parametrize(
    ("base", "scenario"),
    [(NavigationTask, "office"), (SocNavGymTask, "exp1_no_sngnn"), (PeekabooTask, None)],
)
def test_a_subclass_of_a_built_in_task_passes(base, scenario):
    factory = choose_task(type("Mine", (base,), {}), scenario and load_scenario(scenario))
    assert factory(2).worlds == 2
