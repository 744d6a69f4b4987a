import pickle
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from socnav_rl.learn.recipe import VALIDATION_SEED, training_seed
from socnav_rl.learn.runs import Run, RunError
from socnav_sim.worlds import MAX_SEED


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_resumed_run_has_its_recipe_and_its_last_checkpoint():
    with Run.create(None, "trial", {"rate": 1e-5, "widths": (3, 4)}) as run:
        assert run.load() is None
        for step in (1, 2):
            run.save({"step": step, "weights": torch.full((3,), step)})
    with Run.resume(Path("runs/trial")) as again:
        assert again.recipe == run.recipe == {"rate": 1e-5, "widths": [3, 4]}
        assert (again.load()["step"], again.load()["weights"].tolist()) == (2, [2, 2, 2])


def at_once(folder, count=8):
    barrier = threading.Barrier(count)

    def claim(number):
        barrier.wait()
        try:
            with Run.create(folder, "trial", {"number": number}) as run:
                return run.folder
        except RunError:
            return None

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(claim, range(count)))


def test_runs_that_start_at_once_each_get_a_folder():
    for number, folder in enumerate(at_once(None)):
        with Run.resume(folder) as run:
            assert run.recipe == {"number": number}


def test_of_runs_that_name_one_folder_at_once_one_gets_it():
    [winner] = [number for number, folder in enumerate(at_once(Path("out"))) if folder]
    with Run.resume(Path("out")) as run:
        assert run.recipe == {"number": winner}


def test_a_run_in_progress_cannot_be_resumed():
    with Run.create(None, "trial", {}) as run, pytest.raises(RunError, match="another run"):
        Run.resume(run.folder)


@pytest.mark.parametrize("folder", ["mine", "mine/.notes", "mine/.notes/below"])
def test_somebody_s_files_are_left_alone(folder):
    Path("mine").mkdir()
    Path("mine/.notes").write_text("dear")
    with pytest.raises(RunError, match=folder):
        Run.create(Path(folder), "trial", {})
    assert {path.name: path.read_text() for path in Path("mine").iterdir()} == {".notes": "dear"}


@pytest.mark.parametrize("name", ["", ".", "..", "../up", "/top", "two\nlines", "x" * 300])
def test_a_name_is_one_folder_under_runs(name):
    with pytest.raises(RunError):
        Run.create(None, name, {})


def test_a_full_disk_leaves_the_previous_checkpoint():
    with Run.create(None, "trial", {}) as run:
        run.save({"step": 1})
        files, usual = set(run.folder.iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, usual[1]))
        try:
            with pytest.raises(RunError, match=r"checkpoint\.pt: cannot be written"):
                run.save({"step": 2, "weights": torch.zeros(10_000)})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert (run.load(), set(run.folder.iterdir())) == ({"step": 1}, files)


def test_what_could_not_be_loaded_replaces_no_checkpoint():
    with Run.create(None, "trial", {}) as run:
        run.save({"step": 1})
        with pytest.raises(pickle.UnpicklingError):
            run.save({"step": np.int64(2)})
        assert run.load() == {"step": 1}


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def flip_a_weight(path):
    content = bytearray(path.read_bytes())
    content[content.index(b"\x07" * 100)] = 6
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (flip_a_weight, "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "damaged"),
        (lambda path: torch.save({"version": 1, "state": Trap()}, path), "damaged"),
        (lambda path: torch.save(torch.zeros(2), path), "not a checkpoint"),
        (lambda path: torch.save({"version": 2}, path), "reads version 1, got 2"),
    ],
)
def test_a_bad_checkpoint_is_refused_and_runs_no_code(spoil, cause):
    with Run.create(None, "trial", {}) as run:
        run.save({"weights": torch.full((100,), 7, dtype=torch.uint8)})
        for path in run.folder.glob("*.pt"):
            spoil(path)
        with pytest.raises(RunError, match=cause):
            run.load()
    assert not Path("sprung").exists()


def test_a_checkpoint_that_is_damaged_anywhere_is_read_from_its_spare(caplog):
    with Run.create(None, "trial", {}) as run:
        run.save({"step": 7})
        path = run.folder / "checkpoint.pt"
        content = path.read_bytes()
        for place in range(0, len(content), 3):
            path.write_bytes(content[:place] + bytes([content[place] ^ 8]) + content[place + 1 :])
            assert run.load() == {"step": 7}
        assert "damaged, or not a checkpoint of SocNav; using checkpoint.spare.pt" in caplog.text
        path.write_bytes(b"")
        (run.folder / "checkpoint.spare.pt").unlink()
        with pytest.raises(RunError, match="restore a copy, or delete it"):
            run.load()


def test_training_meets_neither_scored_episodes_nor_its_own_again():
    seeds = sorted(training_seed(*each) for each in np.ndindex(11, 11))
    assert np.diff([VALIDATION_SEED, *seeds, MAX_SEED]).min() > 2**24
