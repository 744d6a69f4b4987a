import numpy as np
import pytest

from socnavgym.wrappers import PartialObservations, WorldFrameObservations


def assert_same(observation, expected):
    assert observation.keys() == expected.keys()
    for key, rows in expected.items():
        assert observation[key].tolist() == pytest.approx(list(rows), abs=1e-4), key


def stepped(replay, case, wrap):
    world = replay(case)
    env = wrap(world.load(case["before"]))
    observation, *_, info = world.step_to(case["after"], case["action"], env=env)
    assert observation in env.observation_space
    return observation, info


def test_golden_world_frame(replay, with_fixes, step_case):
    observation, _ = stepped(replay, step_case, WorldFrameObservations)
    assert_same(observation, with_fixes(step_case)["expected"]["world_frame"])


def test_golden_partial(replay, with_fixes, step_case):
    expected = with_fixes(step_case)["expected"]
    partial = expected["partial"]
    view = partial["fov_angle"], partial["range"]
    observation, info = stepped(replay, step_case, lambda env: PartialObservations(env, *view))

    rows = partial["observation"]
    if any(quirk["id"] == "Q6" for quirk in step_case["quirks"]):
        rows = {
            key: np.pad(rows.get(key, []), (0, len(whole) - len(rows.get(key, []))))
            for key, whole in expected["observation"].items()
        }
    assert_same(observation, rows)
    pairs = partial["interactions"]
    assert info["interactions"] == {key: list(map(tuple, pairs[key])) for key in pairs}


def test_golden_partial_sees_the_same_from_the_world_frame(replay, step_case):
    partial = step_case["expected"]["partial"]
    view = partial["fov_angle"], partial["range"]
    for wrap in (
        lambda env: PartialObservations(WorldFrameObservations(env), *view),
        lambda env: WorldFrameObservations(PartialObservations(env, *view)),
    ):
        observation, info = stepped(replay, step_case, wrap)
        for key in observation.keys() - {"robot"}:
            seen = observation[key].reshape(-1, 14)[:, :6].sum()
            assert seen == len(partial["observation"].get(key, [])) / 14, key
        for key, pairs in partial["interactions"].items():
            assert info["interactions"][key] == list(map(tuple, pairs))
