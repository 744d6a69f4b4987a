import gymnasium as gym
import numpy as np
import pytest

from socnav_rl.socnavgym.sngnn.state import FEATURES
from socnav_rl.socnavgym.sngnn.tables import PREFIXES


def forward(tensors, graph):
    """The network as published: a perceptron for each edge, and every node in every layer."""
    nodes, count = graph.size[0]
    edges = np.repeat(graph.edges[:count], graph.edges["copies"][:count].astype(int))
    values = graph.features[:nodes, :FEATURES].astype(float)
    for prefix in PREFIXES:
        hidden = np.eye(18)[edges["type"]]
        hidden[:, 17] = edges["distance"]
        for i in (0, 2, 4):
            weight, bias = (tensors[f"{prefix}edge_func.{i}.{part}"] for part in ("weight", "bias"))
            hidden = (np.maximum(hidden, 0) if i else hidden) @ weight.T + bias
        matrices = hidden.reshape(len(edges), values.shape[1], -1)
        sums = np.zeros((nodes, matrices.shape[2]))
        np.add.at(sums, edges["target"], np.einsum("ei,eio->eo", values[edges["source"]], matrices))
        raw = sums / np.bincount(edges["target"])[:, None] + tensors[f"{prefix}bias"]
        values = np.where(raw > 0, raw, np.expm1(raw))
    return np.clip(raw[0, 0], 0, 1)


@pytest.mark.parametrize("shape", ["square", "rectangle", "L", "no-walls"])
def test_tables_give_what_the_perceptrons_would(config, tensors, shape):
    config["env"] |= {"set_shape": shape, "max_map_x": 30, "max_map_y": 30, "add_corridors": True}
    env = gym.make("SocNavGym-v1", config=config)
    env.reset(seed=1)
    (graph,), scores = env.task.custom_reward.comfort.graphs, set()
    for _ in range(4):
        scores.add(score := env.step([0.3, 0, 0.8])[4]["DISCOMFORT_SNGNN"])
        assert score == pytest.approx(forward(tensors, graph), abs=1e-5)
    assert len(scores) == 4
