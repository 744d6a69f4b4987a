"""A network with SNGNN-v2's layers and weights of our own."""

import itertools

import numpy as np
import pytest
import yaml

from socnav_rl.socnavgym.sngnn import tables, weights


@pytest.fixture(scope="session")
def tensors():
    chance, made = np.random.default_rng(0), {}
    widths = itertools.pairwise((42, 40, 30, 21, 12, 3, 2))
    for prefix, (inputs, outputs) in zip(tables.PREFIXES, widths, strict=True):
        sizes = itertools.pairwise((18, 10, 12, inputs * outputs))
        scales = 0.5, 0.4, 0.3 / inputs**0.5
        for i, (before, after), scale in zip((0, 2, 4), sizes, scales, strict=True):
            made[f"{prefix}edge_func.{i}.weight"] = chance.normal(0, scale, (after, before))
            made[f"{prefix}edge_func.{i}.bias"] = chance.normal(0, scale / 2, after)
        made[f"{prefix}edge_func.0.weight"][:, -1] *= 5  # bends where the distances are
        made[f"{prefix}bias"] = chance.normal(0, 0.2, outputs)
    made[f"{prefix}bias"][:] = 0.5  # keeps scores clear of 0 and 1
    return {name: values.astype(np.float32) for name, values in made.items()}


@pytest.fixture(scope="session")
def made_network(tensors):
    return tables.tabulate(tensors)


@pytest.fixture
def config(made_network, monkeypatch, repository):
    """A lively room, whose reward comes from our own weights."""
    monkeypatch.setattr(weights, "published_network", lambda: made_network)
    config = yaml.safe_load((repository / "config/socnavgym/exp2_with_sngnn.yaml").read_text())
    config["env"] |= {"max_plants": 2, "min_h_l_interactions": 1, "max_h_l_interactions": 1}
    config["episode"]["episode_length"] = 40
    return config
