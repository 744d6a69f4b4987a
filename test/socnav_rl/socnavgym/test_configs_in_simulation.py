import copy
import signal
import subprocess

import numpy as np
import yaml

from socnav_sim import Simulation
from socnav_sim.errors import PlacementError


def test_every_config_runs_gains_people_and_is_restored(config, any_config, tmp_path):
    (tmp_path / "env.yaml").write_text(yaml.safe_dump(config(any_config)))
    sim = Simulation(tmp_path / "env.yaml", worlds=2)
    people, added = sim.humans.active[0].sum(), 0
    for x, y in np.random.default_rng(0).uniform(-3, 3, (12, 2)):
        try:
            sim.add_human(x, y, world=0)
        except PlacementError:
            continue
        added += 1
    assert added and sim.humans.active[0].sum() == people + added

    def run():
        for _ in range(40):
            sim.step([0.05, 0.0, 0.1])
        return copy.deepcopy([sim.humans.x[0], sim.robots.x[0], sim.scans[0]])

    saved, start = sim.save(), sim.humans.x[0].copy()
    first = run()
    assert np.isfinite(first[0]).all() and (first[0] != start).any()
    sim.restore(saved)
    np.testing.assert_equal(run(), first)


def test_routes_can_leave_wherever_the_robot_starts():
    layouts = Simulation("exp2_no_sngnn", worlds=100).state.layouts
    for plan, distances in zip(layouts.plan, layouts.distances, strict=True):
        assert np.isfinite(distances[0, 1 : plan["waypoint_count"]]).any()


def test_a_config_runs_in_socnav_sim(spawn, socnav, node, spin_until):
    from socnav_msgs.msg import Humans

    from socnav_sim.ros.runtime import qos

    received = []
    node.create_subscription(Humans, "/gym/humans", received.append, qos.STREAM)
    flags = "--headless", "--scenario", "exp2_no_sngnn", "--namespace", "gym"
    process = spawn(socnav, "sim", *flags, stderr=subprocess.DEVNULL)
    assert len(spin_until(lambda: received, timeout=300)[0].humans) == 7
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=20) == 0
