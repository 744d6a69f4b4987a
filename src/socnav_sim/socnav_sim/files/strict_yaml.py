"""A YAML reader that refuses repeated keys, ambiguous numbers and oversized documents."""

import re
from typing import Any

import yaml

from socnav_sim.files.fields import show

# All three hold with the aliases written out, which can multiply a few lines into gigabytes.
MAX_NESTING = 20
MAX_VALUES = 300_000
MAX_CHARACTERS = 10_000_000

_TEXT = "tag:yaml.org,2002:str"


def parse_yaml(content: bytes) -> Any:
    """Return the data of a document, or raise a `ValueError` of one line."""
    try:
        loader = _Loader(content)
    except yaml.reader.ReaderError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"not UTF-8 or UTF-16 text ({cause}); save it as UTF-8") from None
    for number, line in enumerate(loader.lines, 1):
        if re.match(r" *\t\s*[^\s#]", line):  # how deep that is depends on the editor
            raise ValueError(f"line {number}: indent with spaces, not tabs")
    try:
        return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        raise ValueError(_explained(error, loader.lines)) from None


def _explained(error: yaml.MarkedYAMLError, lines: list[str]) -> str:
    """Return PyYAML's error message, with the line that it is about."""
    first = next((i for i, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), 0)
    if not re.search(r":(\s|$)|^\s*[-{\[%]", lines[first]):
        return (
            f"line {first + 1}: expected `key: value`, got {show(lines[first].strip())}; "
            "a title needs # before it, and a colon a space after it"
        )
    at = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    cause = str(error.problem)
    if error.context and error.context_mark:
        cause = f"{error.context} from line {error.context_mark.line + 1}, {cause}"
    return f"line {at + 1}: {cause[:200]}, in {show(lines[at].strip())}"


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would keep the last, and what would grow too large."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.lines = self.buffer.strip("\ufeff\0").splitlines()
        # PyYAML does not treat a tab or a no-break space as a space. Web pages use the latter.
        self.buffer = self.buffer.replace("\t", " ").replace("\xa0", " ")
        self._depth = self._values = self._characters = 0

    def scan_flow_scalar_non_spaces(self, *arguments: Any) -> Any:
        try:
            return super().scan_flow_scalar_non_spaces(*arguments)
        except (OverflowError, ValueError):  # which of them depends on the version of Python
            raise ValueError(f"line {self.line + 1}: no character has that \\U escape") from None

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        self._check_size(self._depth)
        repeated = self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        if repeated and node.end_mark is None:
            raise ValueError(f"line {node.start_mark.line + 1}: this holds an alias of itself")
        self._count(node, self._depth, repeated)
        self._depth -= 1
        return node

    def _count(self, node: yaml.Node, depth: int, with_children: bool) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        self._check_size(depth)
        if with_children and isinstance(node, yaml.CollectionNode):
            for child in node.value:
                for part in child if isinstance(child, tuple) else [child]:
                    self._count(part, depth + 1, True)

    def _check_size(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise ValueError(f"line {self.line + 1}: nested more than {MAX_NESTING} deep")
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise ValueError(
                f"holds more than {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters, "
                "with its aliases written out"
            )

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            line = key.start_mark.line + 1
            if key.value in lines:
                raise ValueError(
                    f"line {line}: the key {show(key.value)} is given twice, first on line "
                    f"{lines[key.value]}; keep one"
                )
            lines[key.value] = line
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except KeyError:  # `!!bool maybe`
            raise ValueError(f"line {node.start_mark.line + 1}: expected true or false") from None


def _decimal(loader: _Loader, node: Any) -> Any:
    """Read an integer in base ten. YAML 1.1 would read 010 as eight and 1:30 as ninety."""
    text = str(loader.construct_scalar(node))
    return int(text) if re.fullmatch(r"[-+]?\d{1,28}", text) else text


def _real(loader: _Loader, node: Any) -> Any:
    """Leave 1:30.5 as text too, for the field to refuse."""
    text = str(loader.construct_scalar(node))
    try:
        return text if ":" in text else loader.construct_yaml_float(node)
    except (ValueError, IndexError):  # `!!float fast`
        return text


_Loader.add_constructor("tag:yaml.org,2002:int", _decimal)
_Loader.add_constructor("tag:yaml.org,2002:float", _real)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.yaml_constructors[_TEXT])
