"""Caches SNGNN's weights and their lookup tables in the user's cache folder."""

import hashlib
import io
import sys
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock

from socnav_rl.socnavgym.sngnn import tables, weights
from socnav_rl.socnavgym.sngnn.state import LAYER, Network
from socnav_sim.files.atomic import remove_partials, write_atomically


@cache
def published_network() -> Network:
    """Return SNGNN-v2. All environments of a process share it."""
    return load_network(platformdirs.user_cache_path("socnav") / "sngnn")


def load_network(folder: Path) -> Network:
    """Return SNGNN-v2 from a cache folder, first filling in whatever is missing or damaged."""
    # The file's name is a hash of everything that the tables are made from.
    recipe = Path(tables.__file__).read_bytes() + f"{LAYER}{weights.SHA256}".encode()
    path = folder / f"tables-{hashlib.sha256(recipe).hexdigest()[:16]}.npz"
    try:
        if network := _read(path):
            return network
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            return _read(path) or _prepare(path)
    except OSError as error:
        raise weights.WeightsError(
            f"{folder}: cannot cache the SNGNN weights: {error.strerror}; "
            "they need 80 MB there, or set XDG_CACHE_HOME to another folder"
        ) from None


def _read(path: Path) -> Network | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            if arrays.zip.testzip() is not None:
                return None
            layers, *others = (arrays[name] for name in Network._fields)
            # The file loses the dtype's alignment flag, which would make Numba compile again.
            return Network(layers.view(LAYER), *others)
    except (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile):
        return None


def _prepare(path: Path) -> Network:
    remove_partials(path.parent)
    kept = path.with_name("SOCNAV_V2.tch")
    checkpoint = kept.read_bytes() if kept.exists() else b""
    if hashlib.sha256(checkpoint).hexdigest() != weights.SHA256:
        checkpoint = weights.obtain()
        write_atomically(kept, checkpoint)
    print("Preparing the SNGNN reward (first run only)", file=sys.stderr, flush=True)
    network, content = tables.tabulate(weights.read_tensors(checkpoint)), io.BytesIO()
    np.savez(content, **network._asdict())
    for outdated in path.parent.glob("tables-*.npz"):  # first, so that 80 MB is enough
        outdated.unlink()
    write_atomically(path, content.getvalue())
    return network
