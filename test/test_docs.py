"""The manual's examples work. A page's Python blocks run in order, as one program.

A YAML block is a scenario. A page's `socnav` commands run in order too, cut short, and each node
until its block ends. To leave a block out, put `<!-- not run: WHY -->` on the line above it.
"""

import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from socnav_bench.command import app as bench_app
from socnav_cli.main import app
from socnav_sim import Simulation

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^(?P<excuse> *<!-- not run: [^\n]+ -->\n+)?"
    r"(?P<indent> *)```(?P<language>\w*)[^\n]*\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
NODES = {"sim", "bridge", "peekaboo", "deploy"}
SHORTER = {"eval": "--episodes 8", "train": "--steps 1"}
# These take minutes, or need a GPU, a Unity build, a hand on the keys, a robot or its recording.
ONLY_PARSED = {"bench", "cuda", "--executable", "teleop", "play", "--live", "doctor", "bag"}


def examples(text, language):
    """Return the line at which each block to be run starts, and its code."""
    return [
        (
            text.count("\n", 0, block.start("code")) + 1,
            re.sub(f"(?m)^{block['indent']}", "", block["code"]),
        )
        for block in BLOCK.finditer(text)
        if block["language"] == language and not block["excuse"]
    ]


def examples_by_page(language, containing=""):
    found = {page.name: examples(page.read_text(encoding="utf-8"), language) for page in PAGES}
    return [
        pytest.param(blocks, id=name)
        for name, blocks in found.items()
        if any(re.search(containing, code) for _, code in blocks)
    ]


def test_only_blocks_with_an_excuse_are_left_out():
    text = (
        "```python\na\n```\n<!-- not run: slow -->\n```python\nb\n```\n"
        "```sh\nc\n```\n- item\n  ```python\n  d\n  ```\n"
    )
    assert examples(text, "python") == [(2, "a\n"), (13, "d\n")]


@pytest.mark.parametrize("blocks", examples_by_page("python"))
def test_python_examples_run(blocks, tmp_path):
    program = ""
    for line, code in blocks:  # padded, so that a traceback gives the page's line numbers
        program += "\n" * (line - 1 - program.count("\n")) + code
    if re.search("stable_baselines3|sb3|torch", program):
        pytest.importorskip("stable_baselines3")
    (tmp_path / "page.py").write_text(program, encoding="utf-8")
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True, timeout=600)


@pytest.mark.parametrize("blocks", examples_by_page("yaml"))
def test_yaml_examples_are_scenarios_that_run(blocks, tmp_path):
    for line, code in blocks:
        path = tmp_path / f"line_{line}.yaml"
        path.write_text(code, encoding="utf-8")
        sim = Simulation(path)
        sim.step()
        assert sim.time[0] == pytest.approx(sim.scenario.step)


def commands(code, program):
    """Return the words of each command in a shell block that starts with those of `program`."""
    lines = code.replace("\\\n", " ").replace("&&", "\n").replace("NAME", "crowdnav").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.strip().startswith(program)]


@pytest.fixture
def readers_folder(tmp_path):
    """The files that the pages take their reader to have."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    Image.fromarray(np.full((300, 400), 254, np.uint8)).save(tmp_path / "floor.pgm")
    for name in ("lab", "office"):
        (tmp_path / f"{name}.yaml").write_text(
            "{image: floor.pgm, resolution: 0.05, origin: [0, 0, 0],"
            " occupied_thresh: 0.65, free_thresh: 0.196}"
        )
    (tmp_path / "mine.py").write_text("def act(observation):\n    return [0.5, 0.0]\n")
    (tmp_path / "runs/cafe").mkdir(parents=True)
    shutil.copy(next(ROOT.glob("src/**/office.onnx")), tmp_path / "runs/cafe/policy.onnx")
    return tmp_path


def shorten_training(monkeypatch, exporting):
    """Train in few worlds. Exports take seconds, so only pages that use the file make one."""
    pytest.importorskip("torch")
    from socnav_rl.learn import resuming
    from socnav_rl.learn.trainer import Trainer

    def trainer_for(recipe, *arguments, make=resuming.trainer_for, **options):
        smaller = {"evaluation_episodes": 2, "worlds": min(recipe.worlds, 32)}
        return make(recipe.model_copy(update=smaller), *arguments, **options)

    monkeypatch.setattr(resuming, "trainer_for", trainer_for)
    if not exporting:
        monkeypatch.setattr(Trainer, "policy_file", lambda *_: b"")


def check_flags(words):
    command = typer.main.get_command(bench_app if words[0] == "bench" else app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    own = words[: words.index("--ros-args")] if "--ros-args" in words else words
    known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    assert {word for word in own if word.startswith("-")} <= known


@pytest.mark.parametrize("blocks", examples_by_page("sh", r"(?m)(^|&& )socnav "))
def test_socnav_commands_run(blocks, readers_folder, socnav, spawn, monkeypatch):
    monkeypatch.chdir(readers_folder)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    unpaced = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: None)
    monkeypatch.setattr("socnav_rl.envs.viewer.time", unpaced)
    names_a_policy_file = any(".onnx" in code for _, code in blocks)
    for _, code in blocks:
        for line in re.findall("(?m)^echo .*", code):
            subprocess.run(line, shell=True, check=True)
        nodes = []
        for _, *words in commands(code, "socnav "):
            check_flags(words)
            if ONLY_PARSED & set(words):
                continue
            if words[0] in NODES:
                nodes.append(spawn(socnav, *words, stderr=subprocess.PIPE))
                assert any("Ready" in line for line in nodes[-1].stderr), words
                continue
            if words[0] == "train":
                shorten_training(monkeypatch, exporting=names_a_policy_file)
            shorter = SHORTER.get(words[0], "").split()
            # In this process, so that torch and the engine are loaded only once.
            done = CliRunner().invoke(app, [*words, *shorter], catch_exceptions=False)
            assert done.exit_code == 0, done.output
        for node in reversed(nodes):
            node.send_signal(signal.SIGINT)
            assert "Traceback" not in node.communicate(timeout=60)[1]
            assert node.returncode == 0


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs a sourced ROS 2 with launch")
def test_launch_commands_use_arguments_that_exist():
    used = {}
    for page in PAGES:
        for _, code in examples(page.read_text(encoding="utf-8"), "sh"):
            for _, _, package, file, *given in commands(code, "ros2 launch socnav"):
                used.setdefault((package, file), set()).update(w.split(":=")[0] for w in given)
    for target, names in used.items():
        shown = subprocess.check_output(["ros2", "launch", *target, "--show-args"], text=True)
        assert names <= set(re.findall(r"'(\w+)':", shown))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_its_heading(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall("(?m)^#+ (.+)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
