import json
import os
import resource
import subprocess
import sys

import numpy as np
import pytest

import socnav_rl
from socnav_rl.recordings import Episode, Recorder, RecordingError

WRITER = """
import os, signal, sys
from socnav_rl.recordings import Episode, Recorder
recorder, mark = Recorder(sys.argv[1]), int(sys.argv[2])
for i in range(20):
    if mark == 0 and i == 3:
        os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    recorder.save(Episode([[0], [1]], [[mark, i]], [0.0]))
"""


def counting(steps, observe=lambda t: [t, t]):
    """An episode whose action and reward at time t, and observation before them, are t."""
    episode = Episode([observe(0)])
    for t in range(steps):
        episode.add([t, 0, 0], observe(t + 1), float(t))
    return episode


@pytest.mark.parametrize(("suffix", "times"), [("npz", [0, 1, 2, 0, 1]), ("json", [1, 2, 1])])
def test_each_action_is_paired_with_the_observation_it_was_taken_on(tmp_path, suffix, times):
    for steps in (3, 2):
        Recorder(tmp_path).save(counting(steps))
    data = socnav_rl.load_recordings(sorted(tmp_path.glob(f"*.{suffix}")))
    assert data.observations[:, 0].tolist() == data.actions[:, 0].tolist() == times
    assert data.rewards.tolist() == times == (data.next_observations[:, 0] - 1).tolist()
    assert data.actions[data.dones, 0].tolist() == [2, 1]
    assert data.episodes[data.dones].tolist() == [0, 1]
    assert [file.suffix for file in socnav_rl.load_recordings(tmp_path).files] == [".npz"] * 2


def test_socnavgyms_format_has_the_observation_after_each_action(tmp_path):
    Recorder(tmp_path).save(counting(1, lambda t: {"robot": np.full(2, t)}))
    expected = {"0": {"robot": [1, 1], "action": [0, 0, 0], "reward": [0]}}
    assert json.loads((tmp_path / "00000001.json").read_text()) == expected


def test_keys_that_vary_between_episodes_are_padded(tmp_path):
    for parts in ({"humans": [1]}, {"humans": [2, 3], "plants": [4]}):
        Recorder(tmp_path).save(counting(1, lambda t, parts=parts: {"robot": [t]} | parts))
    observations = socnav_rl.load_recordings(tmp_path).observations
    assert observations["humans"].tolist() == [[1, 0], [2, 3]]
    assert observations["plants"].tolist() == [[0], [4]]


@pytest.mark.parametrize(("suffix", "first"), [("npz", 0), ("json", 1)])
def test_discrete_actions_and_a_partial_view_load_back(tmp_path, suffix, first):
    episode = Episode([{"robot": [0], "humans": [1]}])
    for action, seen in enumerate(({}, {"humans": [2, 3], "plants": [4]}, {})):
        episode.add(action, {"robot": [0]} | seen, 0.0)
    data = socnav_rl.load_recordings(Recorder(tmp_path).save(episode).with_suffix(f".{suffix}"))
    assert data.actions.tolist() == [[0], [1], [2]][first:]
    assert data.observations["humans"].tolist() == [[1, 0], [0, 0], [2, 3]][first:]
    assert data.observations["plants"].tolist() == [[0], [0], [4]][first:]


def test_an_action_is_kept_as_it_was_when_its_array_is_reused(tmp_path):
    episode, action = Episode([[0]]), np.zeros(1)
    for action[0] in range(3):
        episode.add(action, [0], 0.0)
    data = socnav_rl.load_recordings(Recorder(tmp_path).save(episode))
    assert data.actions.tolist() == [[0], [1], [2]]


def test_an_episode_that_would_spoil_the_folder_is_refused(tmp_path):
    with pytest.raises(RecordingError, match="expected at least one step"):
        Recorder(tmp_path).save(counting(0))
    assert not list(tmp_path.glob("0*"))


def test_numbers_follow_the_start_and_whatever_is_there(tmp_path):
    (tmp_path / "00000007.json").write_text("theirs")
    names = [Recorder(tmp_path, start).save(counting(1)).stem for start in (3, 20, 0)]
    assert names == ["00000008", "00000021", "00000022"]
    assert (tmp_path / "00000007.json").read_text() == "theirs"


def test_processes_never_overwrite_each_other_and_a_kill_loses_one_episode(tmp_path):
    command = [sys.executable, "-c", WRITER, os.fspath(tmp_path)]
    writers = [subprocess.Popen([*command, mark]) for mark in "012"]
    assert [writer.wait(60) for writer in writers] == [-9, 0, 0]
    expected = [[mark, i] for mark, count in enumerate((3, 20, 20)) for i in range(count)]
    assert sorted(socnav_rl.load_recordings(tmp_path).actions.tolist()) == expected
    Recorder(tmp_path)
    assert not list(tmp_path.glob(".*partial"))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.npz", ""), ("a.npz", "text"), ("a.json", "{}"), ("a.json", "[1]"), ("a.json", '{"0"')],
)
def test_a_broken_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(RecordingError, match=f"{name}: is not a recording"):
        socnav_rl.load_recordings(tmp_path)


@pytest.mark.parametrize("suffix", [".npz", ".json"])
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path, suffix):
    path = Recorder(tmp_path).save(counting(3)).with_suffix(suffix)
    whole, chance, messages = np.fromfile(path, np.uint8), np.random.default_rng(0), []
    for _ in range(150):
        content = whole.copy()
        content[chance.integers(len(whole))] = chance.integers(256)
        content.tofile(path)
        try:
            assert len(socnav_rl.load_recordings(path).actions) in (2, 3)
        except RecordingError as error:
            messages.append(str(error))
    assert messages
    assert all(each.startswith(f"{path}: ") and "\n" not in each for each in messages)


def test_nothing_a_later_version_and_mixed_tasks_are_refused(tmp_path):
    with pytest.raises(RecordingError, match="no recordings"):
        socnav_rl.load_recordings(tmp_path)
    for width in (1, 2):
        Recorder(tmp_path).save(counting(1, lambda t, width=width: [t] * width))
    with pytest.raises(RecordingError, match="other observations"):
        socnav_rl.load_recordings(tmp_path)
    np.savez(tmp_path / "later.npz", version=2)
    with pytest.raises(RecordingError, match="version 1, got 2"):
        socnav_rl.load_recordings(tmp_path / "later.npz")


@pytest.mark.parametrize(
    ("room", "complaint", "kept"),
    [(100, "cannot save", []), (5000, "is saved, but not as JSON", ["00000002.npz"])],
)
def test_a_save_on_a_full_disk_keeps_what_fits_and_can_be_repeated(tmp_path, room, complaint, kept):
    recorder, episode = Recorder(tmp_path), counting(200)
    recorder.save(counting(1))
    before, usual = set(tmp_path.iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        with pytest.raises(RecordingError, match=f"{complaint}: File too large; make room"):
            recorder.save(episode)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert [path.name for path in set(tmp_path.iterdir()) - before] == kept
    assert recorder.save(episode).name == "00000002.npz"
    assert len(list(tmp_path.glob("0*"))) == 4
    assert len(socnav_rl.load_recordings(tmp_path).actions) == 201
