"""The examples of docs/extending.md, run by the command from a folder outside the repository."""

import hashlib
import json

import pytest
from typer.testing import CliRunner

from socnav_cli.main import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == 0, done.output

    return run


def test_eval_uses_both_files_and_records_their_digests(run, examples, tmp_path):
    def summary(without):
        lines = (examples / "extended.yaml").read_text().splitlines()
        scenario, file = examples / "variant.yaml", tmp_path / f"without {without}.json"
        scenario.write_text("\n".join(line for line in lines if without not in line))
        run("eval", "--scenario", scenario, "--policy", "orca", "--episodes", 6, "--json", file)
        return json.loads(file.read_text())

    both, no_term, no_model = map(summary, ("#", "rushing", "keep_right"))
    files = examples / "keep_right.py", examples / "rushing.py"
    assert both["code_sha256"] == {
        str(file): hashlib.sha256(file.read_bytes()).hexdigest() for file in files
    }
    assert no_model["navigation_time"] != both["navigation_time"] == no_term["navigation_time"]
    returns = [each["methods"][0]["metrics"]["return"]["mean"] for each in (both, no_term)]
    assert returns[0] < returns[1] - 0.1
