from socnav_bench import driving
from socnav_bench import gpu as suite


def test_the_suite_has_a_row_for_each_task(gpu, monkeypatch):
    monkeypatch.setattr(suite, "_SETTLING", 1)
    monkeypatch.setattr(driving, "rate_of", lambda call, size, *_: call() or size)
    assert [row.figure for row in suite.rows_on(gpu, 16)] == [64, 16, 1, 16, 32]
