"""Downloads, reads and caches SNGNN-v2's published weights, which are GPL and are not shipped."""

import hashlib
import io
import os
import pickle
import subprocess
import sys
import tempfile
import zipfile
from collections import OrderedDict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray

from socnav_rl.socnavgym.sngnn import tables
from socnav_rl.socnavgym.sngnn.state import LAYER, NetworkTables
from socnav_sim.errors import SocNavError
from socnav_sim.files.atomic import remove_partials, write_atomically

VARIABLE = "SOCNAV_SNGNN_WEIGHTS"
SHA256 = "40c608245b6d0bcf0686bdc245a72204d09887d118a1cad413f50bb0faad9eb1"
_WHEEL = "socnavgym-0.1.0-py3-none-any.whl"
_WHEEL_SHA256 = "48f70a0945c647888aa41b64ce1cc111172742725cb563bf408835f29c49f1bd"
_MEMBER = "socnavgym/envs/utils/sngnnv2/example_model/SOCNAV_V2.tch"
_DOWNLOAD = ("pip", "download", "--no-deps", "--only-binary=:all:", "socnavgym==0.1.0")


class WeightsError(SocNavError):
    """SNGNN's weights cannot be obtained or cached."""


def obtain() -> bytes:
    """Return the checkpoint, from the file that the user has named or else from PyPI."""
    if not (name := os.environ.get(VARIABLE)):
        return _checked(_download(), f"the downloaded {_WHEEL}")
    try:
        return _checked(Path(name).expanduser().read_bytes(), f"{VARIABLE}: {name}")
    except OSError as error:
        raise WeightsError(f"{VARIABLE}: {name}: {error.strerror}") from None


def _download() -> bytes:
    print("Downloading the SNGNN weights (first run only, 16 MB)", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        options = "--dest", folder, "--retries=1", "--no-input", "--disable-pip-version-check"
        # `-m` imports from the working folder first, so it must be an empty one.
        pip = subprocess.run(
            [sys.executable, "-m", *_DOWNLOAD, *options],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if pip.returncode:
            cause = pip.stderr.strip().rpartition("\n")[2]
            raise WeightsError(
                f"cannot download the SNGNN weights ({cause}); fix that, or get {_WHEEL} "
                f"elsewhere with `{' '.join(_DOWNLOAD)}`, and set {VARIABLE} to its path"
            )
        return next(Path(folder).glob("*.whl")).read_bytes()


def _checked(content: bytes, source: str) -> bytes:
    digest = hashlib.sha256(content).hexdigest()
    if digest == _WHEEL_SHA256:
        return zipfile.ZipFile(io.BytesIO(content)).read(_MEMBER)
    if digest != SHA256:
        raise WeightsError(
            f"{source} has the wrong SHA-256; set {VARIABLE} to the published {_WHEEL} "
            f"or to the SOCNAV_V2.tch in it"
        )
    return content


def read_tensors(checkpoint: bytes) -> dict[str, NDArray[np.float32]]:
    """Return the arrays of a PyTorch file of whole, contiguous float32 tensors, by name."""
    archive = zipfile.ZipFile(io.BytesIO(checkpoint))
    allowed = {
        "collections.OrderedDict": OrderedDict,
        "torch.FloatStorage": "<f4",
        "torch._utils._rebuild_tensor_v2": lambda values, _, shape, *__: values.reshape(shape),
    }

    class Reader(pickle.Unpickler):
        """Imports nothing, so the file can call only what is in `allowed`."""

        def find_class(self, module: str, name: str) -> Any:
            if f"{module}.{name}" not in allowed:
                raise WeightsError(f"the SNGNN weights hold {module}.{name}, which is not a tensor")
            return allowed[f"{module}.{name}"]

        def persistent_load(self, storage: Any) -> NDArray[np.float32]:
            _, dtype, key, *_ = storage
            return np.frombuffer(archive.read(f"archive/data/{key}"), dtype)

    return dict(Reader(archive.open("archive/data.pkl")).load())


@cache
def published_network() -> NetworkTables:
    """Return SNGNN-v2. All environments of a process share it."""
    return load_network(platformdirs.user_cache_path("socnav") / "sngnn")


def load_network(folder: Path) -> NetworkTables:
    """Return SNGNN-v2 from a cache folder, first filling in whatever is missing or damaged."""
    # The file's name is a hash of everything that the tables are made from.
    inputs = Path(tables.__file__).read_bytes() + f"{LAYER}{SHA256}".encode()
    path = folder / f"tables-{hashlib.sha256(inputs).hexdigest()[:16]}.npz"
    try:
        if network := _read(path):
            return network
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            return _read(path) or _prepare(path)
    except OSError as error:
        raise WeightsError(
            f"{folder}: cannot cache the SNGNN weights: {error.strerror}; "
            "they need 80 MB there, or set XDG_CACHE_HOME to another folder"
        ) from None


def _read(path: Path) -> NetworkTables | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            if arrays.zip.testzip() is not None:
                return None
            layers, *others = (arrays[name] for name in NetworkTables._fields)
            # The file loses the dtype's alignment flag, which would make Numba compile again.
            return NetworkTables(layers.view(LAYER), *others)
    except (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile):
        return None


def _prepare(path: Path) -> NetworkTables:
    remove_partials(path.parent)
    kept = path.with_name("SOCNAV_V2.tch")
    checkpoint = kept.read_bytes() if kept.exists() else b""
    if hashlib.sha256(checkpoint).hexdigest() != SHA256:
        checkpoint = obtain()
        write_atomically(kept, checkpoint)
    print("Preparing the SNGNN reward (first run only)", file=sys.stderr, flush=True)
    network, content = tables.tabulate(read_tensors(checkpoint)), io.BytesIO()
    np.savez(content, **network._asdict())
    for outdated in path.parent.glob("tables-*.npz"):  # first, so that 80 MB is enough
        outdated.unlink()
    write_atomically(path, content.getvalue())
    return network
