import json
import os
import subprocess
import sys
import venv
from importlib import import_module
from pathlib import Path

import pytest
from typer.testing import CliRunner

from socnav_bench.command import bench
from socnav_bench.learning import acting
from socnav_bench.processes import peer_rows
from socnav_bench.results import SUITES, Row, SuiteResult, as_markdown
from socnav_bench.samples import draw_building, record_bag, record_crowd
from socnav_bench.simulator import scene_file
from socnav_bench.timing import rate_of, seconds_of
from socnav_cli.main import app
from socnav_sim import Simulation
from socnav_sim.errors import SocNavError


def test_a_rate_is_work_over_the_clock():
    calls = []
    assert rate_of(lambda: calls.append(1), count=3, clock=lambda: len(calls) / 1000) == (
        pytest.approx(3000)
    )


def test_a_long_call_takes_the_median_of_its_times():
    moments = iter([0, 9, 11, 12])
    assert seconds_of(lambda: None, 12, lambda: next(moments)) == 2


def test_a_peer_is_compared_with_the_row_of_ours_before_it_in_either_kind_of_unit():
    section = SuiteResult("office", skipped="it needs the `train` extra")
    for row in (
        Row("stepping", 3000, megabytes=200),
        Row("a|b", 1000, peer="Other"),
        Row("loading", 2, "s"),
        Row("reading", 1, "s", floor=True),
    ):
        section.add(row)
    assert as_markdown([section]).splitlines()[-6:] == [
        "| stepping | 3,000 | steps/s | 200 |  |",
        r"| ↳ Other: a\|b | 1,000 | steps/s |  | SocNav is 3.00x |",
        "| loading | 2.00 | s |  |  |",
        "| ↳ Floor: reading | 1.00 | s |  | SocNav is 0.50x |",
        "",
        "The rest is skipped: it needs the `train` extra",
    ]


def test_every_suite_is_a_function_of_its_module():
    for name, suite in SUITES.items():
        if not suite.module.startswith("ros."):
            assert callable(getattr(import_module(f"socnav_bench.{suite.module}"), name))


@pytest.mark.parametrize("name", ["office", "peekaboo"])
def test_a_shipped_policy_is_timed_on_a_batch_of_its_own_observations(name):
    assert len(acting(name, 100).call()) == 100


def test_the_drawn_building_is_one_floor_and_the_recording_has_its_crowd(tmp_path):
    left, bottom, right, top = Simulation(map=draw_building(tmp_path, 3, 2)).bounds()
    assert right - left > 18 and top - bottom > 12
    crowd = Simulation(record_crowd(tmp_path, 10, 5000), worlds=20).humans
    assert crowd.active.sum(axis=1).mean() == pytest.approx(10, abs=2)


def test_the_policy_drives_on_the_generated_bag(tmp_path):
    path, summary = record_bag(tmp_path, "jackal", 50), tmp_path / "summary.json"
    done = CliRunner().invoke(app, ["bag", str(path), "--robot=jackal", f"--json={summary}"])
    found = json.loads(summary.read_text())
    assert done.exit_code == 0 and found["scans"] >= 45 and found["driving"]["allowed_speed"] > 0


def test_a_suite_that_fails_or_is_skipped_leaves_the_rest_of_the_table(socnav, tmp_path):
    fails_when_timing = "#!/bin/sh\ncase $1 in *.py) echo out of order >&2; exit 1; esac"
    (broken := tmp_path / "python").write_text(fails_when_timing)
    broken.chmod(0o755)
    flags = "--peer", broken, "--json", tmp_path / "table.json"
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), socnav, "bench"]
    done = subprocess.run(
        [*command, "plaza", "cores", *flags], capture_output=True, text=True, check=False
    )
    plaza, cores = json.loads((tmp_path / "table.json").read_text())["suites"]
    assert done.returncode == 1
    assert plaza["rows"][0]["work"] in done.stdout
    assert plaza["rows"][0]["figure"] > 0 and plaza["rows"][0]["megabytes"] > 0
    assert plaza["failed"].endswith("out of order")
    assert (cores["rows"], cores["skipped"]) == ([], "it needs two cores")


def test_a_peer_is_timed_where_it_is_installed_and_skipped_elsewhere(tmp_path):
    python, scene = [Path(sys.executable)], scene_file(Simulation("plaza"), tmp_path)
    (row,) = peer_rows("rvo2_crowd", python, scene)
    assert row.peer.startswith("RVO2")
    assert row.figure > 0
    assert not list(peer_rows("social_jym_lidar", python))


def test_an_unknown_benchmark_is_refused_with_the_known_ones(socnav):
    done = subprocess.run([socnav, "bench", "plazza"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "there are plaza, office" in done.stderr


def test_a_peer_that_cannot_be_run_is_refused_before_any_suite(tmp_path):
    (script := tmp_path / "peer.py").touch()
    with pytest.raises(SocNavError, match=r"peer\.py cannot be run"):
        bench(["plaza"], [script])


def test_an_interpreter_with_no_peer_is_refused_before_any_suite(tmp_path):
    venv.create(tmp_path)
    with pytest.raises(SocNavError, match="can import none of pyrvo"):
        bench(["plaza"], [tmp_path / "bin" / "python"])


def test_the_table_never_replaces_a_recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk.csv").write_text("frame,id,x,y\n0,1,0,0\n8,1,8,8\n")
    (tmp_path / "walk.yaml").write_text("replay: {file: walk.csv, frame_rate: 1}")
    done = CliRunner().invoke(app, "bench replay --replay walk.yaml --json walk.csv")
    assert str(done.exception) == "--json: walk.csv: that is an input, which would be overwritten"
