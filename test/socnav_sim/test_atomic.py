import resource

import pytest

from socnav_sim.atomic import write_atomically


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
