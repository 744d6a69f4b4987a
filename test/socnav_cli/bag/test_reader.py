import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from socnav_cli.bag.reader import BagError
from socnav_sim.errors import UsageError


@pytest.fixture(scope="module")
def approach(made):
    """A standing robot, with somebody right in front of it in 5 of 20 scans."""

    def scans(t):
        return made.scan(t, made.room(seed=round(t * 10), people=[0.52] if t > 1.45 else []))

    return made.drive(seconds=2, scans=scans)


@pytest.mark.parametrize(
    ("kind", "compression"),
    [
        *(("bag", each) for each in (None, "BZ2", "LZ4")),
        *(("db3", each) for each in (None, "FILE", "MESSAGE")),
        *(("mcap", each) for each in (None, "STORAGE")),
    ],
)
def test_every_format_gives_the_same_result(approach, record, replay, kind, compression):
    result = replay(record(approach, kind, compression))
    assert (result.format_version, result.scans, result.blocked_share) == (1, 20, 0.25)
    assert result.blocked_spells == [{"cause": "obstacle", "start": 1.5, "end": 1.9}]
    assert result.serious == [] and "25.0% of 20 scans" in result.printed


@pytest.mark.parametrize("kind", ["db3", "mcap"])
def test_a_recording_needs_no_metadata(approach, record, replay, kind):
    folder = record(approach, kind)
    assert replay(folder / "metadata.yaml").blocked_share == 0.25
    (folder / "metadata.yaml").unlink()
    (file,) = folder.iterdir()
    if kind == "db3":  # as Humble writes it
        with closing(sqlite3.connect(file)) as database:
            database.executescript(
                "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
            )
    assert replay(folder).blocked_share == replay(file).blocked_share == 0.25


def test_the_files_of_a_split_recording_are_read_by_their_numbers(
    approach, record, replay, tmp_path
):
    (folder := tmp_path / "split").mkdir()
    for number, late in ((2, False), (10, True)):
        part = record([each for each in approach if (each[1] >= 1) == late], name=f"run_{number}")
        next(part.glob("*.mcap")).rename(folder / f"run_{number}.mcap")
    assert replay(folder).blocked_spells == [{"cause": "obstacle", "start": 1.5, "end": 1.9}]


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_file_that_is_cut_short_is_refused(approach, record, replay, tmp_path, kind, kept):
    path = record(approach, kind)
    file = path if kind == "bag" else next(path.glob(f"*.{kind}"))
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(BagError, match=r"run.*If it was cut short, repair a copy with"):
        replay(path)
    assert not (tmp_path / "result.json").exists()


def test_what_is_no_recording_of_a_lidar_is_refused(made, record, replay, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    for path, complaint in (
        (tmp_path / "missing.bag", "no such file"),
        (tmp_path / "notes.txt", "expected a ROS 1 .bag"),
        (tmp_path, "expected a ROS 1 .bag"),
        (record(made.drive(scans=lambda _: None)), "no topic is a LaserScan .it has '/odom'"),
    ):
        with pytest.raises(BagError, match=complaint):
            replay(path)


@pytest.mark.parametrize("flag", ["--json", "--tracks"])
@pytest.mark.parametrize("kind", ["bag", "db3"])
def test_an_output_never_replaces_the_recording(approach, record, replay, kind, flag):
    path = record(approach, kind)
    for file in [path] if kind == "bag" else path.iterdir():
        before = file.read_bytes()
        with pytest.raises(UsageError, match="that is an input"):
            replay(path, flag, file)
        assert file.read_bytes() == before


def test_it_imports_no_ros(approach, record, socnav, tmp_path):
    flags = ["--robot", "dingo", "--tracks", tmp_path / "a.csv", "--video", tmp_path / "a.mp4"]
    command = [sys.executable, "-X", "importtime", socnav, "bag", record(approach), *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "rosbags" in imported and done.stdout.startswith("Findings")
    assert not [name for name in imported if name == "rclpy" or name.endswith("_msgs")]
