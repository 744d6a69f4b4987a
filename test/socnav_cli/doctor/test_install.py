import os
import subprocess

import numba
import pytest

from socnav_cli.doctor.install import check_install
from socnav_rl.policies import onnx_policy


def found(subject):
    return [each for each in check_install() if each.subject == subject]


def pretend_installed(folder, name, version):
    (home := folder / f"{name}-{version}.dist-info").mkdir()
    (home / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")


def test_this_install_has_no_errors():
    assert [each for each in check_install() if each.level == "error"] == []


def test_it_says_why_cuda_cannot_be_used():
    pytest.importorskip("numba_cuda")
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("there is a GPU")
    (finding,) = found("GPU")
    assert finding.level == "note" and finding.text.startswith("cuda is not available, as ")


def test_a_library_that_is_too_old_is_named(tmp_path, monkeypatch):
    pretend_installed(tmp_path, "pydantic", "1.10.14")
    monkeypatch.syspath_prepend(tmp_path)
    (finding,) = found("packages")
    assert finding.level == "error"
    assert finding.text.startswith("The package pydantic is version 1.10.14, but must be >=2")


def test_a_damaged_shipped_policy_is_an_error(policy_file, monkeypatch):
    path = policy_file()
    path.with_stem("cut").write_bytes(path.read_bytes()[:-1])
    monkeypatch.setattr(onnx_policy, "SHIPPED", path.parent)
    damaged, sound = found("policies")
    assert (damaged.level, damaged.text[:12]) == ("error", "cut: damaged")
    assert (sound.level, sound.text) == ("ok", "linear")


def test_a_compiler_that_is_switched_off_is_an_error(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    assert [each.fix for each in found("compiler")] == ["Unset NUMBA_DISABLE_JIT."]


def test_the_command_survives_a_library_that_does_not_import(socnav, tmp_path):
    (tmp_path / "numba.py").write_text("raise AttributeError('built for another NumPy')")
    path = os.pathsep.join(filter(None, (str(tmp_path), os.environ.get("PYTHONPATH"))))
    done = subprocess.run(
        [socnav, "doctor"],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert "does not import: AttributeError: built for another NumPy" in done.stdout
    assert "Traceback" not in done.stderr
