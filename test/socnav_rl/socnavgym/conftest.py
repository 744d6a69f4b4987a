from pathlib import Path

import gymnasium as gym
import pytest
import yaml

import socnavgym  # noqa: F401
from socnav_sim.resources import CONFIG

FILES = {
    path.stem: path
    for folder in (Path(__file__).parents[2] / "data/socnavgym/configs", CONFIG / "socnavgym")
    for path in sorted(folder.glob("*.yaml"))
}


def pytest_generate_tests(metafunc):
    if "any_config" in metafunc.fixturenames:
        metafunc.parametrize("any_config", FILES)


@pytest.fixture
def config():
    """`config(name, **keys)` is a config's content with those keys changed, and DSRNN's reward."""

    def read(name="social", **keys):
        sections = yaml.safe_load(FILES[name].read_text())
        for key, value in ({"reward_file": "dsrnn"} | keys).items():
            (section,) = (section for section in sections.values() if key in section)
            section[key] = value
        return sections

    return read


@pytest.fixture
def make(config):
    def make(name="social", render_mode=None, **keys):
        return gym.make("SocNavGym-v1", config=config(name, **keys), render_mode=render_mode)

    return make


@pytest.fixture
def make_vec(config):
    def make(worlds=4, mode="NextStep", name="social", render_mode=None, **keys):
        options = {"autoreset_mode": mode, "render_mode": render_mode}
        return gym.make_vec("SocNavGym-v1", worlds, config=config(name, **keys), **options)

    return make


@pytest.fixture
def play():
    """`play(env, steps)` yields each seeded, random step of a single environment, and resets it."""

    def play(env, steps, seed=0):
        env.reset(seed=seed)
        env.action_space.seed(seed)
        for _ in range(steps):
            transition = env.step(env.action_space.sample())
            yield transition
            if transition[2] or transition[3]:
                env.reset()

    return play
