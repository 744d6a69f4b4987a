from socnav_bench import environments, workloads


def test_the_suite_has_a_row_for_each_task(gpu, monkeypatch):
    monkeypatch.setattr(environments, "_WARM_UP", 1)
    monkeypatch.setattr(workloads, "rate_of", lambda call, size, *_: call() or size)
    assert [row.figure for row in environments.gpu_rows(gpu, 16)] == [64, 16, 1, 16, 32]
