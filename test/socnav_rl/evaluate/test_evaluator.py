from threading import get_ident

import numpy as np
import pytest

from socnav_rl.evaluate import report
from socnav_rl.evaluate.choice import make_arena
from socnav_rl.evaluate.evaluator import play_together
from socnav_rl.evaluate.study import compare
from socnav_rl.policies.choice import resolve

HALL = {"world": {"shape": "square", "width": 6}, "humans": {"count": 3}, "task": {"time_limit": 5}}


@pytest.mark.parametrize("seeds", [range(5, 106), range(5, 9), range(5, 6)])
def test_shards_give_the_metrics_and_the_report_of_one_batch(policy_file, seeds):
    policies = [(name, resolve(name)) for name in ("sfm", str(policy_file()))]
    arenas = [make_arena(HALL, 64, threads=threads) for threads in (1, 2)]
    assert [len(arena.shards) for arena in arenas] == [1, 2]
    alone, shared = (compare(arena, policies, seeds, tracked=True) for arena in arenas)
    for one, other in zip(alone.methods, shared.methods, strict=True):
        np.testing.assert_equal(one.runs[0].metrics, other.runs[0].metrics)
        assert one.runs[0].trajectories.keys() == other.runs[0].trajectories.keys()
    assert report.as_html(alone) == report.as_html(shared)


@pytest.mark.parametrize(("failing", "error"), [(0, KeyboardInterrupt), (1, ValueError)])
def test_an_error_in_one_shard_ends_the_others(failing, error):
    def fail(*_):
        raise error

    shards, ended = make_arena(HALL, 64, threads=2).bind(resolve("sfm")), []
    shards[failing].act = fail
    with pytest.raises(error):
        play_together(shards, range(20_000), False, ended.append)
    assert sum(ended) < 10_000


def test_interrupted_shards_keep_the_first_episodes():
    arena, policies = make_arena(HALL, 64, threads=2), [("sfm", resolve("sfm"))]
    ended, studies = {}, []

    def interrupt(count):
        ended[get_ident()] = ended.get(get_ident(), 0) + count
        if len(ended) == 2 and min(ended.values()) > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(arena, policies, range(5, 20_000), True, interrupt, studies.append)
    (study,) = studies
    assert study.seeds[0] == 5 and 64 < len(study.seeds) < 19_995
    whole = compare(arena, policies, study.seeds)
    np.testing.assert_equal(study.methods[0].runs[0].metrics, whole.methods[0].runs[0].metrics)
    assert "cut short" in report.as_html(study)
