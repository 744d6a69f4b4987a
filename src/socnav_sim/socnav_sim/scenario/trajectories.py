"""Recorded crowds, as each person's positions over time.

The file is a table of frame, person, x and y, or the ETH matrix, however it was saved.
"""

import codecs
import csv
import io
import logging
import math
import re
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from socnav_sim.compute.memory import check_memory
from socnav_sim.errors import ScenarioError
from socnav_sim.files.documents import read_bytes
from socnav_sim.files.fields import show
from socnav_sim.scenario.quantities import MAX_SIZE

_MOVING = 0.2  # m/s
_FASTEST_MEDIAN, _FASTEST_TENTH = 4.0, 15.0  # m/s; a faster crowd was read in the wrong units
_SLOWEST_TENTH = 0.4  # m/s; where even the quickest are slower, the frame rate is in doubt
_SPAN = 0.4  # seconds over which a speed is measured, so that jitter and rounding count for little
_LEAST_WALK = 1.0  # metres; somebody who ends this far from where they began has walked
_SPARSE = 1.0  # seconds between samples
_ABSENCE, _ABSENCE_SAMPLES = 2.0, 5  # seconds and samples; a gap longer than both ends a track
_INSTANT = 1e-10  # seconds; samples closer than this are of one moment
_LAST_FRAME = 1e20  # above any time stamp in nanoseconds

MAX_FILE_BYTES = 100_000_000
MAX_LINES = 5_000_000
MAX_LINE_LENGTH = 10_000
_EXPECTED = "expected four columns (frame, person, x, y), a header that names them, or ETH's eight"

_BYTES_PER_LINE = 200  # at the peak of reading and sorting
_MOST_TITLE_LINES = 30
_MOST_QUANTITIES = 20  # a table with more lines is not a transposed one
_HEADER_LINES = 100  # how many lines above the table, with comments, may be its header
_SEPARATORS = ";\t|, "
_NAMES = {
    "frame": r"(frame|fr|time|timestamp|t|step)(id|no|number|index|s)?",
    "person": r"(pers|person|ped|pedestrian|agent|human|track|object)(id|no|nr|number)?|p?id",
    "x": r"(pos|position|p)?x(pos|position)?m?",
    "y": r"(pos|position|p)?y(pos|position)?m?",
}
_NOT_METRES = r"(pos|position)?[xy](pos|position)?(mm|cm|km|in|ft|feet|px|pixels?)|lat(itude)?"

Line = tuple[int, str]  # with its number


@dataclass(frozen=True)
class Trajectories:
    """Samples, ordered by track and then by time. A track is one unbroken stay of one person."""

    track: NDArray[np.intp]
    time: NDArray[np.float64]  # seconds from the first frame
    position: NDArray[np.complex128]  # x + iy

    @property
    def continues(self) -> NDArray[np.bool_]:
        """Whether each sample's track has another."""
        return np.append(np.diff(self.track) == 0, False)

    @property
    def velocity(self) -> NDArray[np.complex128]:
        """From each sample to the next; 0 at the end of a track."""
        velocity, i = np.zeros_like(self.position), np.flatnonzero(self.continues)
        velocity[i] = np.diff(self.position)[i] / np.diff(self.time)[i]
        return velocity


def load_trajectories(path: str | Path, frame_rate: float) -> Trajectories:
    """Read a recording, whose frame numbers advance by `frame_rate` in a second."""
    path = Path(path)
    lines, frame, person, position = _read_samples(path)
    for i in np.flatnonzero(abs(position) > MAX_SIZE)[:1]:
        raise ScenarioError(
            f"{path}: line {lines[i]}: positions must lie within {MAX_SIZE:.0f} m of (0, 0); "
            "check that they are in metres, and subtract an origin"
        )
    for i in np.flatnonzero(abs(frame) > _LAST_FRAME)[:1]:
        raise ScenarioError(f"{path}: line {lines[i]}: frame: {frame[i]:g} is too large")
    order = np.lexsort((frame, person))
    lines, frame, person, position = (a[order] for a in (lines, frame, person, position))
    time = (frame - frame.min()) / frame_rate
    repeated = (np.diff(person) == 0) & (np.diff(time) < _INSTANT)
    for i in np.flatnonzero(repeated & (np.diff(position) != 0))[:1]:
        raise ScenarioError(
            f"{path}: lines {lines[i]} and {lines[i + 1]} put one person in two places at frame "
            f"{frame[i]:g}; the columns must be frame, person, x, y"
        )
    time, person, position = (a[np.append(True, ~repeated)] for a in (time, person, position))

    joined, pause = np.diff(person) == 0, np.diff(time)
    if not joined.any():
        raise ScenarioError(f"{path}: nobody is in more than one frame; {_EXPECTED}")
    interval = float(np.median(pause[joined]))
    joined &= pause <= max(_ABSENCE, _ABSENCE_SAMPLES * interval)
    recording = Trajectories(np.append(0, np.cumsum(~joined)), time, position)
    _check_speeds(recording, interval, frame_rate, path)
    return recording


def _check_speeds(recording: Trajectories, interval: float, frame_rate: float, path: Path) -> None:
    """Detect a wrong unit or frame rate from walking speeds. People who stand are ignored."""
    track, time, position = recording.track, recording.time, recording.position
    lasts = np.flatnonzero(~recording.continues)
    firsts = np.append(0, lasts[:-1] + 1)
    start = np.flatnonzero(recording.continues)
    end = np.minimum(start + max(round(_SPAN / interval), 1), lasts[track[start]])
    speeds = abs(position[end] - position[start]) / (time[end] - time[start])
    subject = f"{path}: at frame_rate {frame_rate:g}"
    walkers = abs(position[lasts] - position[firsts]) >= _LEAST_WALK
    walking = speeds[walkers[track[start]] & (speeds > 0)]

    if len(moving := walking[walking > _MOVING]):
        median, quickest = np.quantile(moving, [0.5, 0.9])
        if median > _FASTEST_MEDIAN or quickest > _FASTEST_TENTH:
            raise ScenarioError(
                f"{subject} people move at a median of {median:.1f} m/s, and one in ten at "
                f"{quickest:.1f}; check the frame rate, that positions are in metres, and that "
                "frame comes before person"
            )
    if len(walking) and np.quantile(walking, 0.9) < _SLOWEST_TENTH:
        frames = round(interval * frame_rate, 6)
        message = (
            f"{subject} people walk at only {np.median(walking):.2f} m/s; check the frame rate, "
            "which is how much the frame column rises in a second, not the samples in a second. "
            f"That column rises by {frames:g} a sample"
        )
        # A jammed crowd is this slow too, but nobody records one so rarely.
        if frames > 1 and interval > _SPARSE:
            raise ScenarioError(message)
        logging.getLogger(__name__).warning("%s", message)


class Samples(NamedTuple):
    """The rows of a table, in the file's order."""

    lines: np.ndarray
    frame: np.ndarray
    person: np.ndarray  # the row in which they first appear
    position: np.ndarray  # x + iy


class _Table(NamedTuple):
    separator: str
    columns: list[int]  # of frame, person, x and y
    widths: range  # how many values a row may have
    eth: bool
    named_people: bool  # people have names, not numbers


def _read_samples(path: Path) -> Samples:
    """Return the rows of a file, or raise an error that names the line at fault."""
    content = read_bytes(path, MAX_FILE_BYTES)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Excel's "Unicode Text"
        content = content.decode("utf-16", "replace").encode()
    count = max(content.count(b"\n"), content.count(b"\r"))
    check_memory(_BYTES_PER_LINE * min(count, MAX_LINES), f"{path}: its rows", "split the file")
    try:
        if b"\0" in content:
            raise ValueError("not UTF-8 or UTF-16 text; save it as CSV or plain text")
        if count > MAX_LINES:
            raise ValueError(f"has more than the limit of {MAX_LINES:,} lines")
        lines = _filled_lines(content)
        above, first, separator = _find_table(lines)
        table = _describe(above, first, separator, count)
        rows = np.frombuffer(_read_rows(chain([first], lines), table)).reshape(-1, 5)
    except ValueError as error:
        raise ScenarioError(f"{path}: {error}") from None
    number, frame, person, x, y = rows.T
    _, first_rows, inverse = np.unique(person, return_index=True, return_inverse=True)
    return Samples(number.astype(int), frame, first_rows[inverse], x + 1j * y)


def _filled_lines(content: bytes) -> Iterator[Line]:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "backslashreplace")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(
                f"line {number}: longer than the limit of {MAX_LINE_LENGTH:,} characters; "
                "if each row is one quantity, transpose it"
            )
        if line.strip().strip(_SEPARATORS + '"'):
            yield number, line.rstrip("\n").replace("\N{MINUS SIGN}", "-")


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _find_table(lines: Iterator[Line]) -> tuple[Iterable[str], Line, str]:
    """Return the lines above the first line of numbers, that line, and what separates them."""
    above, titles = deque[str](maxlen=_HEADER_LINES), 0
    for number, line in lines:
        if "number of splines" in line:
            raise ValueError(
                "these are UCY splines, in pixels; convert them to metres, as four columns "
                "(frame, person, x, y)"
            )
        if not _is_comment(line):
            if separator := _separator_of(line):
                return above, (number, line), separator
            if (titles := titles + 1) == _MOST_TITLE_LINES:
                break
        above.appendleft(line)
    raise ValueError(f"found no table of numbers within {_MOST_TITLE_LINES} lines; {_EXPECTED}")


def _separator_of(line: str) -> str | None:
    """Return what splits a line into numbers, if it is a row of the table."""
    counts = {}
    for separator in _SEPARATORS:
        cells = _cells(line, separator)
        numbers = sum(map(_is_number, cells))
        prose = separator == " " and numbers == 2 and cells[0].isalpha()  # Run 3 camera 2
        if numbers >= max(2, len(cells) / 2) and not prose:
            counts[separator] = numbers
    # Decimal commas, or a tab among spaces, split a row too, but into fewer numbers than it has.
    return max(counts, key=lambda separator: min(counts[separator], 4), default=None)


def _describe(above: Iterable[str], first: Line, separator: str, line_count: int) -> _Table:
    """Work out the columns from the first row, and from the lines above it, nearest first."""
    number, line = first
    cells = _cells(line, separator)
    width = len(cells)
    header = _find_header(above, separator, width)
    if header is None and separator == "\t" and all(_is_number(c) for c in line.split()):
        cells = _cells(line, separator := " ")  # with no column to skip, any blanks separate
        width = len(cells)
    if header is None and width not in (4, 8):
        advice = "; add a header that names frame, person, x and y, and give positions in metres"
        if line_count <= _MOST_QUANTITIES and line_count < width:
            advice += ", or if each row is one quantity, transpose it"
        raise ValueError(f"line {number}: {_EXPECTED}, got {width}{advice * (width > 4)}")
    if header is None and separator == "," and cells == [*"0123"]:
        raise ValueError(
            f"line {number}: 0,1,2,3 may be a sample or the header that pandas writes; "
            "put frame,person,x,y above it or in its place"
        )
    eth = header is None and width == 8
    columns, most = header or ([0, 1, 2, 4] if eth else [0, 1, 2, 3], width)
    # Between blanks an empty value leaves no trace, and those after it would shift.
    least = width if header is None or separator == " " else max(columns) + 1
    named_people = not _is_number(cells[columns[1]])
    return _Table(separator, columns, range(least, most + 1), eth, named_people)


def _find_header(above: Iterable[str], separator: str, width: int) -> tuple[list[int], int] | None:
    """Return the columns of frame, person, x and y and how many there are, if a line names them."""
    for line in above:
        bare = re.sub(r"(?i)\s?[(\[]([ms]|met(?:re|er)s)[)\]]", "", line.lstrip("#% "))
        bare = re.sub(r"\s([(\[])", r"\1", bare)
        # NumPy's savetxt writes the header as it is given, whatever separates the values.
        splits = (_cells(bare, each) for each in separator + _SEPARATORS)
        cells = next((cells for cells in splits if len(cells) >= width), [])
        names = [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
        found = [
            [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]
            for pattern in _NAMES.values()
        ]
        if all(len(columns) == 1 and columns[0] < width for columns in found):
            return [columns[0] for columns in found], len(names)
        whole = len(names) == width and cells == _cells(bare, separator)
        for cell, name in zip(cells, names, strict=True):
            if re.fullmatch(_NOT_METRES, name) and (whole or any(found)):
                raise ValueError(f"the header has {show(cell)}; convert positions to metres")
        misplaced = whole and any(columns not in ([], [i]) for i, columns in enumerate(found))
        # Between blanks, `Ped ID Frame ID x y` is six names for four columns.
        shuffled = all(found) and len(names) <= width + 2 and found != sorted(found)
        if misplaced or shuffled:
            raise ValueError("the header is unclear; name one column each frame, person, x and y")
    return None


def _read_rows(lines: Iterable[Line], table: _Table) -> "array[float]":
    """Return the line, frame, person, x and y of each row, one row after another."""
    rows, people = array("d"), dict[str, int]()
    with_point = with_comma = first = 0  # the first line of each kind
    for number, line in lines:
        if _is_comment(line) or not (cells := _cells(line, table.separator)):
            continue
        first = first or number
        _check_row(number, cells, table)
        used = [cells[column] for column in table.columns]
        if table.named_people and used[1]:
            if _is_number(used[1]):
                raise ValueError(f"person: line {first} has a name and line {number} a number")
            used[1] = str(people.setdefault(used[1], len(people)))
        values, digits = [*map(_number, used)], "".join(used)
        if math.isnan(sum(values)):
            _refuse_values(number, used)
        with_point = with_point or number * ("." in digits)
        with_comma = with_comma or number * ("," in digits)
        if with_point and with_comma:
            raise ValueError(
                f"line {with_comma} has a comma in a number and line {with_point} a point, so one "
                "may mark thousands; save the numbers with only a decimal mark"
            )
        rows.fromlist([number, *values])
    return rows


def _check_row(number: int, cells: list[str], table: _Table) -> None:
    if len(cells) not in table.widths:
        expected = table.widths[0 if len(cells) < table.widths[0] else -1]
        row = show(table.separator.join(cells))
        raise ValueError(f"line {number}: expected {expected} values, got {len(cells)}: {row}")
    if table.eth and (_number(cells[3]) or _number(cells[6])):
        raise ValueError(
            f"line {number}: eight columns, but not ETH's matrix, whose fourth and seventh are 0; "
            "add a header that names frame, person, x and y"
        )


def _refuse_values(number: int, used: list[str]) -> None:
    for name, cell in zip(_NAMES, used, strict=True):
        if not _is_number(cell):
            raise ValueError(f"line {number}: {name}: expected a number, got {show(cell)}")


def _cells(line: str, separator: str) -> list[str]:
    """Split a line, and drop the empty cells at its end."""
    if separator == " ":
        return [cell.strip('"') for cell in line.split()]
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _is_number(cell: str) -> bool:
    return not math.isnan(_number(cell))


def _number(cell: str) -> float:
    """Return NaN for anything but a finite number. A comma marks decimals, as a point does."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan
