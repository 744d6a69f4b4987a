import hashlib
import io
import os
import pickle
import resource
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from socnav_rl.socnavgym.sngnn import weights
from socnav_rl.socnavgym.sngnn.weights import VARIABLE, WeightsError


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def saved_like_torch(tensors):
    """Pickle's text opcodes, with the storage ids of protocol 2."""
    items = "".join(
        f"V{name}\nctorch._utils\n_rebuild_tensor_v2\n("
        f"(Vstorage\nctorch\nFloatStorage\nV{key}\nVcpu\nI{values.size}\ntQI0\n"
        "(" + "".join(f"I{size}\n" for size in values.shape) + "ttRs"
        for key, (name, values) in enumerate(tensors.items())
    )
    data = {f"archive/data/{key}": values.tobytes() for key, values in enumerate(tensors.values())}
    return zipped({"archive/data.pkl": f"ccollections\nOrderedDict\n(tR{items}.", **data})


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An empty folder, which is the only place where pip looks."""
    (folder := tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.delenv(VARIABLE, raising=False)
    return folder


@pytest.fixture
def checkpoint(tensors, tmp_path, monkeypatch, index):
    """A file of our own weights, taken for the published one."""
    (path := tmp_path / "SOCNAV_V2.tch").write_bytes(saved_like_torch(tensors))
    monkeypatch.setattr(weights, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    return path


@pytest.fixture
def wheel(checkpoint, index, monkeypatch):
    about = "socnavgym-0.1.0.dist-info"
    content = zipped(
        {
            weights._MEMBER: checkpoint.read_bytes(),
            f"{about}/METADATA": "Metadata-Version: 2.1\nName: socnavgym\nVersion: 0.1.0\n",
            f"{about}/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
        }
    )
    monkeypatch.setattr(weights, "_WHEEL_SHA256", hashlib.sha256(content).hexdigest())
    (path := index / weights._WHEEL).write_bytes(content)
    return path


def same(network, other):
    return all(map(np.array_equal, network, other))


def test_many_first_users_download_once(wheel, made_network, tmp_path, capsys):
    with ThreadPoolExecutor(3) as pool:
        networks = list(pool.map(weights.load_network, [tmp_path / "cache"] * 3))
    assert all(same(network, made_network) for network in networks)
    assert capsys.readouterr().err.count("Downloading") == 1


def test_offline_the_error_says_which_file_to_supply(index, tmp_path):
    with pytest.raises(WeightsError, match=rf"get socnavgym-0.1.0-py3-none-any.whl.*{VARIABLE}"):
        weights.load_network(tmp_path / "cache")


@pytest.mark.parametrize("kind", ["wheel", "checkpoint"])
def test_the_user_may_name_the_file(kind, request, checkpoint, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(request.getfixturevalue(kind)))
    assert weights.obtain() == checkpoint.read_bytes()


def test_a_wrong_or_missing_file_is_named(checkpoint, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(checkpoint))
    checkpoint.write_bytes(checkpoint.read_bytes()[:-1])
    with pytest.raises(WeightsError, match=r"SOCNAV_V2\.tch has the wrong SHA-256"):
        weights.obtain()
    checkpoint.unlink()
    with pytest.raises(WeightsError, match=r"SOCNAV_V2\.tch: No such file"):
        weights.obtain()


def test_a_checkpoint_cannot_call_functions():
    with pytest.raises(WeightsError, match=r"builtins\.print, which is not a tensor"):
        weights.read_tensors(zipped({"archive/data.pkl": pickle.dumps(print)}))


def test_a_damaged_cache_mends_itself(checkpoint, made_network, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(checkpoint))
    weights.load_network(folder := tmp_path / "cache")
    (path,) = folder.glob("tables-*")
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in (0, 70, 110, 10**5)]
    monkeypatch.delenv(VARIABLE)  # the cached checkpoint is enough
    for damaged in (b"", whole[:-100], *flipped):
        path.write_bytes(damaged)
        assert same(weights.load_network(folder), made_network)
    monkeypatch.setenv(VARIABLE, str(checkpoint))
    for file in folder.iterdir():
        file.write_bytes(b"spoilt")
    assert same(weights.load_network(folder), made_network)
    assert (folder / checkpoint.name).read_bytes() == checkpoint.read_bytes()


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(WeightsError, match="file/cache: cannot cache"):
        weights.load_network(tmp_path / "file" / "cache")


def test_a_full_disk_keeps_the_weights_and_no_litter(
    checkpoint, made_network, tmp_path, monkeypatch
):
    monkeypatch.setenv(VARIABLE, str(checkpoint))
    (folder := tmp_path / "cache").mkdir()
    (folder / ".killed.partial").touch()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (checkpoint.stat().st_size, usual[1]))
    try:
        with pytest.raises(WeightsError, match=r"File too large; .*XDG_CACHE_HOME"):
            weights.load_network(folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert {path.name for path in folder.iterdir()} - {"lock"} == {checkpoint.name}
    monkeypatch.delenv(VARIABLE)
    assert same(weights.load_network(folder), made_network)


def test_the_second_run_needs_no_second_compilation(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(checkpoint))
    first, second = (weights.load_network(tmp_path / "cache") for _ in range(2))
    assert numba.typeof(first) == numba.typeof(second)
