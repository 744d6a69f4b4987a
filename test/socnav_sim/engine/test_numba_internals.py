import ast
from pathlib import Path

ROOT = Path(__file__).parents[3]
# What Numba's manual documents, with its guide to writing extensions.
PUBLIC = {
    "numba",
    "numba.core.cgutils",
    "numba.core.event",
    "numba.cuda",
    "numba.extending.intrinsic",
    "numba.extending.overload",
    "numba.types",
}
PRIVATE_NAMES = {"_nrt", "add_overload", "overloads", "targetctx", "typingctx"}


def private_uses(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = {package + alias.name for alias in node.names}
            yield from {name for name in names if name.split(".")[0] == "numba"} - PUBLIC
        elif isinstance(node, ast.Attribute | ast.keyword):
            yield from PRIVATE_NAMES & {node.attr if isinstance(node, ast.Attribute) else node.arg}


def test_private_interfaces_are_used_in_one_file_for_each_processor():
    sources = [*ROOT.glob("src/**/*.py"), *ROOT.glob("benchmarks/**/*.py")]
    users = {path.parts[-2:] for path in sources if any(private_uses(path))}
    assert users == {("engine", "numba_internals.py"), ("gpu", "numba_internals.py")}
