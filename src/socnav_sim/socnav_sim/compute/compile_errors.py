"""One line, with a file and a line number, out of the pages in which Numba refuses a function."""

import ast
import re
from pathlib import Path

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_STAGE = re.compile(r"Failed in nopython mode pipeline \(step: [^\n]*\)")
_PLACE = re.compile(r'File "([^"\n]+\.py)", line (\d+)|(?:at|from) ([^\n]+?\.py) \((\d+)\)')
_UNDEFINED = re.compile(r"NameError: name '(\w+)' is not defined")
_ALLOCATION = re.compile("NRT required|Only accept returning of array")
_RECORD = re.compile(r"Record\(.*?;\d+;True\)")
_DETAIL = re.compile(r'There are \d+ candidate|File "|During: |Raised from')


def locate_compile_error(path: Path, error: Exception) -> str | None:
    """Return where and why a file, or one beside it, did not compile; None if it was elsewhere."""
    report = _COLOUR.sub("", str(error))
    if isinstance(error, KeyError):  # Numba gives no place for these two
        field = error.args[0]
        return _at_first_use(path, "attr", field, f"the record has no field {field!r}")
    if undefined := _UNDEFINED.search(report):
        return _at_first_use(path, "id", undefined[1], f"{undefined[1]!r} is not defined")
    for place in _PLACE.finditer(report):
        file, line = filter(None, place.groups())
        if Path(file).resolve().parent == path.parent:
            return f"{Path(file).resolve()}: line {line}: cannot compile: {_cause(report)}"
    return None


def _at_first_use(path: Path, kind: str, name: str, cause: str) -> str:
    nodes = ast.walk(ast.parse(path.read_bytes()))
    lines = [n.lineno for n in nodes if isinstance(n, ast.expr) and getattr(n, kind, "") == name]
    return f"{path}: line {min(lines)}: {cause}" if lines else f"{path}: {cause}"


def _cause(report: str) -> str:
    """Numba lists each call that led to a fault, and the fault itself last."""
    if _ALLOCATION.search(report):
        return "it needs a new array, list or text; use loops and plain numbers"
    innermost = _DETAIL.split(_RECORD.sub("record", _STAGE.split(report)[-1]))[0]
    words = re.sub(r"Function\(<.*?>\) ", "", innermost).replace(">>>", "").split()
    return f"{' '.join(words):.200}"
