import errno
import os
import resource
import stat
import subprocess
import sys

import numpy as np
import pytest

from socnav_sim.files.atomic import write_atomically
from socnav_sim.peekaboo import load_map, save_map
from socnav_sim.render.video import VideoWriter


def test_a_write_that_fails_half_way_leaves_the_old_file_and_no_litter(tmp_path):
    path, usual = tmp_path / "file", resource.getrlimit(resource.RLIMIT_FSIZE)
    write_atomically(path, b"old")
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_atomically(path, bytes(200))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


@pytest.fixture(params=["unnamed drafts", "named drafts"])
def either_system(request, monkeypatch):
    if request.param == "named drafts":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


def film(path):
    with VideoWriter(path, 10) as video:
        video.add(np.zeros((16, 16, 3), np.uint8))


WRITERS = {
    "a.json": lambda path: write_atomically(path, b"new"),
    "map.json": lambda path: save_map(load_map("hurdles"), path),
    "a.mp4": film,
    "a.gif": film,
}


@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.parametrize("name", WRITERS)
def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path, either_system, name, mode):
    path, link = tmp_path / name, tmp_path / f"link-{name}"
    path.write_bytes(b"old")
    path.chmod(mode)
    link.symlink_to(name)
    WRITERS[name](link)
    assert path.read_bytes() != b"old" and stat.S_IMODE(path.stat().st_mode) == mode
    assert link.is_symlink() and set(tmp_path.iterdir()) == {path, link}


def test_a_file_whose_owner_cannot_be_set_is_still_replaced(tmp_path, monkeypatch):
    def refuse(*_):  # as for an owner who has no number inside a rootless container
        raise OSError(errno.EINVAL, "Invalid argument")

    path = tmp_path / "results"
    path.write_bytes(b"old")
    path.chmod(0o640)
    monkeypatch.setattr(os, "chown", refuse)
    write_atomically(path, b"new")
    assert path.read_bytes() == b"new" and stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_new_file_has_the_usual_mode(tmp_path, either_system):
    (tmp_path / "usual").touch()
    write_atomically(tmp_path / "new", b"")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_that_root_replaces_stays_its_owner_s(tmp_path):
    (path := tmp_path / "file").touch(0o600)
    os.chown(path, 1234, 5678)
    write_atomically(path, b"new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.parametrize(
    "program",
    [
        (
            "from socnav_sim.files.atomic import write_atomically\n"
            "os.fsync = die\n"
            "write_atomically(Path('a.gif'), b'new')"
        ),
        (
            "import numpy as np\n"
            "from socnav_sim.render.video import VideoWriter\n"
            "video = VideoWriter('a.gif', 10)\n"
            "video.add(np.zeros((16, 16, 3), np.uint8))\n"
            "die()"
        ),
    ],
    ids=["file", "film"],
)
def test_a_killed_writer_leaves_only_the_old_file(tmp_path, program):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    (tmp_path / "a.gif").write_bytes(b"old")
    start = "import os\nfrom pathlib import Path\ndef die(*_): os.kill(os.getpid(), 9)\n"
    done = subprocess.run([sys.executable, "-c", start + program], cwd=tmp_path, check=False)
    assert done.returncode == -9
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
