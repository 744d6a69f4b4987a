"""Writing a study's files. It may have taken hours, so a failed write is saved elsewhere."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from socnav_rl.evaluate import report, tables
from socnav_rl.evaluate.study import Study
from socnav_sim.errors import SocNavError
from socnav_sim.files.atomic import write_atomically

_FORMATS = {"json": tables.as_json, "csv": tables.as_csv, "report": report.as_html}


class SavingError(SocNavError):
    """A file of results could not be written. The message says where its content is."""


def save(study: Study, files: Mapping[str, Path]) -> None:
    """Write each of "json", "csv" and "report" whole, or leave what was there; try them all."""
    failures = []
    for kind, path in files.items():
        text = _FORMATS[kind](study)
        try:
            write_atomically(path, text.encode())
        except OSError as error:
            failures.append(f"{path}: {error.strerror}, so it is {_rescue(path.name, text)}")
    if failures:
        raise SavingError("; ".join(failures))


def _rescue(name: str, text: str) -> str:
    """Keep a file's text, and say where. The temporary folder is often on the same full disk."""
    try:
        spare = Path(tempfile.mkdtemp(prefix="socnav-"), name)
        write_atomically(spare, text.encode())
    except OSError:
        print(text, end="", flush=True)
        return "printed above"
    return f"in {spare}"
