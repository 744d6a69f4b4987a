import csv
import json
import os
import py_compile
import re
import resource
import shutil
import signal
import sys
import tempfile
from hashlib import sha256
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from socnav_cli.main import app
from socnav_rl.evaluate.saving import SavingError
from socnav_rl.evaluate.study import Study
from socnav_rl.tasks.navigation.observation import observation_layout
from socnav_sim.errors import UsageError


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(words, *more, status=0):
        done = CliRunner().invoke(app, ["eval", *words.split(), *more], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    # A shell starts background jobs with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield run
    signal.signal(signal.SIGINT, inherited)


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_the_json_and_the_csv_tell_the_same_story(evaluate):
    evaluate(
        "--scenario crowdnav --episodes 40 --seed 7 --json a.json --csv a.csv "
        "--policy orca --policy mix=sfm --policy mix=dwa"
    )
    summary, episodes = json.loads(Path("a.json").read_text()), rows("a.csv")
    success = {
        name: sum(float(row["success_rate"]) for row in episodes if row["policy"] == name) / 40
        for name in ("orca", "sfm", "dwa")
    }
    assert (summary["episodes"], summary["seeds"]) == (40, {"first": 7, "last": 46})
    assert summary["success_rate"] == success["orca"]
    assert sum(
        summary[f"{key}_rate"] for key in ("success", "collision", "timeout")
    ) == pytest.approx(1)
    assert summary["thresholds"]["personal_space_m"] == 0.5
    assert [len(method["runs"]) for method in summary["methods"]] == [1, 2]
    assert summary["differences"][0]["metrics"]["success_rate"]["mean"] == pytest.approx(
        (success["sfm"] + success["dwa"]) / 2 - success["orca"]
    )


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.text += data


def test_names_with_markup_or_formulas_stay_text(evaluate, repository):
    name, scenario = '=1+1,"</title><script>[/red]', "@<img src=x onerror=y>"
    Path(f"{scenario}.yaml").write_text((repository / "config/scenarios/crowdnav.yaml").read_text())
    printed = evaluate(
        "-n 3 --report a.html --csv a.csv -w sfm", "-w", f"{name}=orca", "-c", f"{scenario}.yaml"
    )
    page, row = Page("a.html"), rows("a.csv")[-1]
    assert name in printed and scenario in printed
    assert name in page.text and scenario in page.text and "svg" in page.tags
    assert not {"script", "img", "link"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert (row["method"], row["scenario"]) == (f"'{name}", f"'{scenario}")


@pytest.mark.parametrize("words", ["-n=2 -w=random -c=exp1_no_sngnn", "-n 2 --scenario peekaboo"])
def test_the_other_tasks_have_every_output(evaluate, words):
    assert "2 episodes of" in evaluate(f"{words} --json a.json --csv a.csv --report a.html")
    assert json.loads(Path("a.json").read_text())["episodes"] == len(rows("a.csv")) == 2
    assert "The worst episodes" in Page("a.html").text


def test_an_episode_is_filmed_as_it_was_scored_and_the_results_are_left_alone(evaluate):
    evaluate("--scenario crowdnav -n 5 --csv a.csv")
    evaluate("--scenario crowdnav -n 5 --csv a.csv --show 3:a.gif")
    with Image.open("a.gif") as film:
        assert film.n_frames == float(rows("a.csv")[3]["duration"]) / 0.25 + 1


@pytest.mark.parametrize("words", ["-w a=mine.py:act --json mine.py", "-c mine.py --csv ./mine.py"])
def test_an_input_is_never_overwritten(evaluate, words):
    Path("mine.py").write_text("def act(observation): return 0, 0")
    with pytest.raises(UsageError, match="that is an input"):
        evaluate(words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--json absent/a.json", "a folder that can be written"),
        ("--json a --csv a", "another output has that name"),
        ("--cases", "only `--scenario crowdnav`"),
        ("--scenario crowdnav --cases -n 501", "they end at 499"),
        ("--scenario peekaboo --humans 3", "humans: does not apply"),
        ("--scenario peekaboo --policy orca", "plays SocNav-v0, and cannot play Peekaboo"),
        ("--show film.mp4", "expected SEED or SEED:FILM"),
        ("--network", "only with --live"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_played(evaluate, words, cause):
    with pytest.raises(UsageError, match=cause):
        evaluate(words)


def test_a_policy_file_is_scored_in_its_own_scenario(evaluate, policy_file):
    path = policy_file(
        layout=observation_layout(0, 2), drive="holonomic", benchmark="crowdnav", period=0.25
    )
    evaluate("--humans 0 -n 3 --json a.json --policy", f"mine={path}")
    summary = json.loads(Path("a.json").read_text())
    assert (summary["scenario"], summary["navigation_time"]) == ("crowdnav", 7.75)
    assert summary["methods"][0]["runs"][0]["sha256"] == sha256(path.read_bytes()).hexdigest()


def test_a_policy_of_a_scenario_file_says_that_it_plays_elsewhere(evaluate, policy_file):
    path = policy_file(recipe={"lessons": [{"scenario": "mine.yaml"}]})
    assert "was trained on mine.yaml; give --scenario" in evaluate(f"--humans 0 -n 1 -w {path}")
    assert "trained on" not in evaluate(f"--humans 0 -n 1 -w {path} --scenario office")


def test_results_that_cannot_be_written_are_kept_elsewhere_and_the_rest_are_written(
    evaluate, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    summary = Study.summary
    Path("gone").mkdir()
    monkeypatch.setattr(Study, "summary", lambda study: Path("gone").rmdir() or summary(study))
    with pytest.raises(SavingError, match=r"^gone/a\.json: No such .*, so it is in ") as raised:
        evaluate("-c crowdnav -n 3 --json gone/a.json --csv a.csv")
    kept = Path(re.sub(".* is in ", "", str(raised.value)))
    assert json.loads(kept.read_text())["episodes"] == len(rows("a.csv")) == 3


def test_with_no_room_anywhere_the_earlier_file_stays_and_the_results_are_printed(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path, usual = tmp_path / "a.json", resource.getrlimit(resource.RLIMIT_FSIZE)
    words = ["eval", "-c", "crowdnav", "-n", "3", "--json", str(path)]
    CliRunner().invoke(app, words)
    earlier = path.read_text()
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        done = CliRunner().invoke(app, words)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert str(done.exception) == f"{path}: File too large, so it is printed above"
    assert path.read_text() == earlier and earlier in done.output and "Success" in done.output


def test_ctrl_c_waits_for_the_results(evaluate, monkeypatch):
    summary = Study.summary
    monkeypatch.setattr(
        Study, "summary", lambda s: signal.raise_signal(signal.SIGINT) or summary(s)
    )
    assert "Success" in evaluate("-c crowdnav -n 3 --json a.json --csv a.csv", status=130)
    assert json.loads(Path("a.json").read_text())["episodes"] == len(rows("a.csv")) == 3


def test_a_link_and_a_pipe_are_written_through(evaluate):
    Path("link.json").symlink_to("a.json")
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:  # noqa: PTH123
        evaluate("-c crowdnav -n 3 --json link.json --csv pipe")
        assert len(pipe.readlines()) == 1 + json.loads(Path("a.json").read_text())["episodes"]


@pytest.fixture
def study_folder(evaluate, repository, monkeypatch):
    """Scenarios and policies that each name further files."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "gains", raising=False)
    shutil.copytree(repository / "examples", ".", dirs_exist_ok=True)
    Image.new("L", (200, 200), 254).save("floor.gif")
    texts = {
        "lobby.csv": "frame,id,x,y\n0,1,0,0\n8,1,8,8\n",
        "lobby.yaml": "replay: {file: lobby.csv, frame_rate: 1}",
        "floor.yaml": "{image: floor.gif, resolution: 0.05, origin: [0, 0, 0],"
        " occupied_thresh: 0.65, free_thresh: 0.196}",
        "mapped.yaml": "map: floor.yaml",
        "gains.py": "FORWARD = 1",
        "weights.json": "[0, 0, 0]",
        "mine.py": "import gains, json\ndef act(_): return json.load(open('weights.json'))",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    py_compile.compile("gains.py")
    Path("link.csv").symlink_to("lobby.csv")


@pytest.mark.parametrize(
    "words",
    [
        "-c lobby.yaml --csv lobby.csv",
        "-c lobby.yaml --report link.csv",
        "-c mapped.yaml --json floor.yaml",
        "--map floor.yaml --show 0:floor.gif",
        "-c extended.yaml --json keep_right.py",
        "-c crowdnav -w mine.py:act --json gains.py",
        "-c crowdnav -w mine.py:act --json weights.json",
    ],
)
def test_a_file_that_an_input_names_is_never_overwritten(evaluate, study_folder, words):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    with pytest.raises(UsageError, match=f"{words.split()[-1][2:]}: that is an input"):
        evaluate(f"-n 1 {words}")
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_a_file_that_the_live_simulator_reads_is_never_overwritten(ros, evaluate, study_folder):
    with pytest.raises(UsageError, match=r"lobby\.csv: that is an input"):
        evaluate("-c lobby.yaml --live --csv lobby.csv")


def test_code_that_a_scenario_names_is_announced_before_it_runs(evaluate):
    Path("crowd.py").write_text("import sys\nprint('it ran', file=sys.stderr)\nraise ValueError")
    Path("mine.yaml").write_text("humans: {count: 1, model: crowd.py:steer}")
    done = CliRunner().invoke(app, ["eval", "-c", "mine.yaml"])
    assert done.output.endswith(f"Running the code in {Path('crowd.py').resolve()}\nit ran\n")


INTERRUPTING = """
import signal
calls = 0
def act(observation):
    global calls
    if (calls := calls + 1) == {calls}:
        signal.raise_signal(signal.{signal})
    return [0, 1, 0]
"""


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_an_interrupted_run_writes_its_first_episodes_and_not_just_the_quickest(evaluate, stop):
    words = "-c crowdnav -n 3000 -w mine.py:act --json a.json --csv a.csv --report a.html"
    Path("mine.py").write_text(INTERRUPTING.format(calls=45_000, signal=stop))
    assert "cut short of 3,000" in evaluate(words, status=130)
    summary, cut = json.loads(Path("a.json").read_text()), rows("a.csv")
    assert 100 < summary["episodes"] == len(cut) < summary["episodes_asked_for"] == 3000
    Path("mine.py").write_text(INTERRUPTING.format(calls=0, signal=stop))
    evaluate(f"{words} -n {len(cut)}")
    assert rows("a.csv") == cut
    assert (
        json.loads(Path("a.json").read_text())["methods"][0]["metrics"]
        == (summary["methods"][0]["metrics"])
    )


@pytest.mark.parametrize("label", ["mine", "orca"])
def test_an_interrupted_comparison_keeps_the_policies_that_have_finished(evaluate, label):
    Path("mine.py").write_text(INTERRUPTING.format(calls=45_000, signal="SIGINT"))
    files = "--json a.json --csv a.csv --report a.html"
    evaluate(f"-c crowdnav -n 3000 -w orca -w {label}=mine.py:act -w sfm {files}", status=130)
    summary, episodes = json.loads(Path("a.json").read_text()), rows("a.csv")
    counts = [run["episodes"] for method in summary["methods"] for run in method["runs"]]
    assert counts == [3000, len(episodes) - 3000] and 100 < counts[1] < 3000
    success = np.array([float(row["success_rate"]) for row in episodes])
    assert summary["success_rate"] == success[:3000].mean()
    gaps = [each["metrics"]["success_rate"]["mean"] for each in summary["differences"]]
    paired = (success[3000:] - success[: counts[1]]).mean()
    assert gaps == ([pytest.approx(paired)] if label == "mine" else [])


def test_an_interruption_before_any_episode_ends_leaves_the_earlier_results(evaluate):
    Path("mine.py").write_text(INTERRUPTING.format(calls=1, signal="SIGINT"))
    Path("a.json").write_text("earlier")
    evaluate("-c crowdnav -w mine.py:act --json a.json", status=130)
    assert Path("a.json").read_text() == "earlier"
