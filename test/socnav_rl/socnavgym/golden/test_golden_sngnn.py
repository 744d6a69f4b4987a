import numpy as np
import pytest

from socnav_rl.socnavgym.kernels.state import RESTART
from socnav_rl.socnavgym.sngnn.state import FEATURES
from socnav_rl.socnavgym.sngnn.weights import WeightsError, published_network

TOLERANCE = 1e-3


@pytest.fixture(scope="module", autouse=True)
def _weights():
    try:
        published_network()
    except WeightsError as error:
        pytest.skip(str(error))


def assert_same_graph(graph, recorded):
    nodes, edges = graph.size[0]
    ours, theirs = graph.features[:nodes, :FEATURES], np.array(recorded["node_features"])
    gaps = np.abs(ours[:, None] - theirs).max(axis=2)
    twin = gaps.argmin(axis=1)
    assert gaps.min(axis=1).max() < 1e-4 and sorted(twin) == list(range(len(theirs)))
    found = [
        [twin[source], twin[target], edge_type, distance]
        for source, target, edge_type, distance, copies in graph.edges[:edges].tolist()
        for _ in range(int(copies))
    ]
    np.testing.assert_allclose(sorted(found), sorted(recorded["edges"]), atol=1e-4)


def test_golden_sngnn_episode(sngnn_case, replay):
    world = replay(sngnn_case)
    custom_reward = world.load(sngnn_case["initial"]).task.custom_reward
    custom_reward.compute(world.sim.modes(RESTART), world.sim.new_result())
    (graph,) = custom_reward.comfort.graphs
    for step in sngnn_case["steps"]:
        _, reward, _, _, info = world.step_to(step["after"], step["action"])
        expected, (nodes, edges) = step["expected"], graph.size[0]
        assert nodes == expected["n_nodes"]
        assert graph.edges["copies"][:edges].sum() == expected["n_edges"]
        assert graph.hidden[1, 0, :2] == pytest.approx(expected["output"], abs=TOLERANCE)
        assert reward == pytest.approx(expected["reward"], abs=TOLERANCE)
        for key in ("DISCOMFORT_SNGNN", "sngnn_reward", "distance_reward"):
            assert info[key] == pytest.approx(expected[key], abs=TOLERANCE)
        if "graph" in step:
            assert_same_graph(graph, step["graph"])
