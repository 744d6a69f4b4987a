import pytest

from socnav_sim import Scenario, Simulation
from socnav_sim.ros.runtime.pacing import Pacer
from socnav_sim.ros.simulator.world import LiveWorld


@pytest.mark.parametrize("step", [0.01, 0.03, 0.25, 1])
def test_readings_are_a_step_apart_whatever_its_length(step):
    world = LiveWorld(Simulation(Scenario(step=step)))
    start = world.now
    for count in range(1, 4):
        while not world.tick([0, 0, 0]):
            assert world.sensed_at < world.now
        assert world.sensed_at - start == pytest.approx(count * step * 1e9, abs=1)


def test_a_reset_passes_over_a_crowd_that_does_not_fit():
    scenario = {"world": {"shape": "square", "width": 6}, "humans": {"count": [1, 400]}}
    world = LiveWorld(Simulation(Scenario.model_validate(scenario), seed=0))
    for _ in range(10):
        before = world.now
        world.reset()
        assert world.now > before and 0 < world.sim.humans.active.sum() < 200


def test_the_pacer_makes_up_for_a_hiccup_but_not_for_a_stall():
    pacer = Pacer()

    def ticks_due(now):
        return sum(pacer.take(now, 0.02) for _ in range(1000))

    assert [ticks_due(now) for now in (0, 0.01, 0.101, 60)] == [1, 0, 5, 1]
