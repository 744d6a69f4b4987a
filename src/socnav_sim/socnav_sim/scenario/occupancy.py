"""ROS map files: a YAML description and an image, read as Nav2's map server reads them."""

import math
import os
import warnings
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from pydantic import model_validator

from socnav_sim.compute.memory import check_memory
from socnav_sim.errors import ScenarioError
from socnav_sim.files.documents import read_yaml, validate
from socnav_sim.files.fields import FieldError, Section, choice, list_of, number, show
from socnav_sim.scenario.quantities import MAX_SIZE

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
MAX_CELLS = 64_000_000

# Not all that Pillow knows: for some, such as EPS, it runs another program.
_FORMATS = "PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF", "WEBP", "TGA"
UNKNOWN_GREY = 205  # what the map savers of ROS 1 and ROS 2 write for an unknown cell
_LEAST_WHITE = 1.0  # square metres; less is only specks or lettering on a grey floor
_BYTES_PER_CELL = 16  # at the peak of reading
_SUFFIXES = (
    ".pgm", ".ppm", ".pbm", ".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".webp",
    ".tga",
)  # fmt: skip

Mode = Literal["trinary", "scale", "raw"]
Threshold = Annotated[float, number("a probability", 0, 1)]
Offset = Annotated[float, number("metres", -1e8, 1e8)]
Yaw = Annotated[float, number("radians", -1000, 1000)]


class MapFile(Section):
    """The YAML half of a map."""

    image: str
    resolution: Annotated[float, number("metres per cell", 0.001, 10)]
    origin: Annotated[tuple[Offset, Offset, Yaw], list_of(3, "[x, y, yaw]")]
    occupied_thresh: Threshold
    free_thresh: Threshold
    negate: bool = False
    mode: Annotated[Mode, choice] = "trinary"

    @model_validator(mode="after")
    def _ordered(self) -> "MapFile":
        if self.free_thresh > self.occupied_thresh:
            raise FieldError("free_thresh", f"{self.free_thresh:g} is above occupied_thresh")
        return self


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """Square cells in rows of rising y, as in nav_msgs/OccupancyGrid."""

    cells: NDArray[np.int8]  # 0 is free, 100 occupied and -1 unknown
    resolution: float
    origin: tuple[float, float, float]  # the pose of the first cell's outer corner
    source: str = "map"  # its name in error messages
    # Cells that were saved as unknown, but that the file's `free_thresh` makes free.
    unmapped: NDArray[np.bool_] | None = None

    def to_world(self, columns: Any, rows: Any) -> Any:
        """Return positions, as x + iy, given in cells from the origin."""
        x, y, yaw = self.origin
        return complex(x, y) + (columns + 1j * rows) * self.resolution * np.exp(1j * yaw)

    def to_cells(self, x: Any, y: Any) -> Any:
        """Return positions in cells from the origin, as column + i row."""
        left, bottom, yaw = self.origin
        return (x - left + 1j * (y - bottom)) * np.exp(-1j * yaw) / self.resolution

    def covers(self, mask: NDArray[np.bool_], x: Any, y: Any) -> NDArray[np.bool_]:
        """Return whether each position lies on one of a mask's cells."""
        at = self.to_cells(np.asarray(x, float), np.asarray(y, float))
        rows, columns = mask.shape
        inside = (at.real >= 0) & (at.real < columns) & (at.imag >= 0) & (at.imag < rows)
        covered = np.zeros(at.shape, np.bool_)
        covered[inside] = mask[at.imag[inside].astype(int), at.real[inside].astype(int)]
        return covered


def load_map(path: str | Path) -> OccupancyMap:
    """Read a map, given its YAML file."""
    path = Path(path)
    if path.suffix.lower() in _SUFFIXES:
        raise ScenarioError(f"{path}: expected the map's YAML file, which names this image")
    file = validate(MapFile, _without_foreign_keys(read_yaml(path)), str(path))
    grey, opaque = _read_image(_find_image(path, file.image), f"{path}: image")

    # Each is worked out for the 256 shades of grey, and then looked up.
    shade = np.arange(256) / 255
    occupancy = shade if file.negate else 1 - shade
    between: Any = UNKNOWN
    if file.mode == "scale" and file.occupied_thresh > file.free_thresh:
        share = (occupancy - file.free_thresh) / (file.occupied_thresh - file.free_thresh)
        between = np.rint(100 * share).clip(FREE + 1, OCCUPIED - 1)
    table = np.where(
        occupancy >= file.occupied_thresh,
        OCCUPIED,
        np.where(occupancy <= file.free_thresh, FREE, between),
    )
    if file.mode == "raw":
        table = np.where(np.rint(255 * shade) <= 100, np.rint(255 * shade), UNKNOWN)
    cells = np.where(opaque, table.astype(np.int8)[grey], np.int8(UNKNOWN))[::-1].copy()

    unmapped = _unmapped(file, grey[::-1], cells == FREE)
    grid = OccupancyMap(cells, file.resolution, file.origin, str(path), unmapped)
    if math.hypot(*file.origin[:2]) + math.hypot(*cells.shape) * file.resolution > 2 * MAX_SIZE:
        raise ScenarioError(
            f"{path}: origin: the map must lie within {2 * MAX_SIZE:.0f} m of (0, 0), or "
            "positions lose their millimetres; move the origin"
        )
    return grid


def _without_foreign_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """Drop other tools' keys, as Nav2 does, but keep likely misspellings, to report them."""
    missing = [key for key in MapFile.model_fields if key not in fields]

    def misspelt(key: Any, value: Any) -> bool:
        meant = get_close_matches(str(key), missing, n=1, cutoff=0.75)
        return value in get_args(Mode) if meant == ["mode"] else bool(meant)

    return {k: v for k, v in fields.items() if k in MapFile.model_fields or misspelt(k, v)}


def _find_image(path: Path, name: str) -> Path:
    """Return the image that a map's YAML file names, or else the one of that name beside it.

    Map savers often write a path that exists only on the computer that they ran on.
    """
    image = path.parent / os.path.expanduser(name)  # noqa: PTH111
    if "\\" in name:  # saved on Windows
        windows = PureWindowsPath(name)
        image = path.parent / (windows.name if windows.anchor else windows.as_posix())
    for candidate in (image, path.parent / image.name):
        if os.path.lexists(candidate):
            return candidate
    raise ScenarioError(f"{path}: image: {_missing(image, path.parent)}")


def _unmapped(
    file: MapFile, grey: NDArray[np.uint8], free: NDArray[np.bool_]
) -> NDArray[np.bool_] | None:
    """Return the free cells that have the grey of unknown space, unless they are all the floor."""
    unknown = 255 - UNKNOWN_GREY if file.negate else UNKNOWN_GREY
    if file.mode == "raw" or file.free_thresh < 1 - UNKNOWN_GREY / 255:
        return None
    # An image editor may shift that grey a little, but in `scale` mode each shade has a meaning.
    leeway = 2 if file.mode == "trinary" else 0
    unmapped = free & (grey >= unknown - leeway) & (grey <= unknown + leeway)
    white_area = np.count_nonzero(free & ~unmapped) * file.resolution**2
    return unmapped if unmapped.any() and white_area >= _LEAST_WHITE else None


def _missing(image: Path, folder: Path) -> str:
    """Suggest an image beside the YAML: it may have been converted, and Windows ignores case."""
    beside = {p.name.lower(): p.name for p in folder.glob("*") if p.suffix.lower() in _SUFFIXES}
    close = get_close_matches(image.name.lower(), beside, n=1)
    hint = f"; did you mean {beside[close[0]]!r}?" if close else ""
    name = image if str(image).isprintable() else show(str(image))
    return f"cannot read {name}: No such file{hint}"


def _read_image(path: Path, where: str) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Return each pixel's luminance, by Rec. 601 as in Nav2, and whether it is opaque."""
    try:
        # Pillow warns of sizes that are checked here, and of metadata that is not used.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(path, formats=_FORMATS) as image:
                if (cells := image.width * image.height) > MAX_CELLS:
                    raise Image.DecompressionBombError
                check_memory(_BYTES_PER_CELL * cells, f"{where}: {cells:,} cells", "crop the map")
                grey, alpha = map(np.asarray, _in_colour(image).convert("LA").split())
    except Image.DecompressionBombError:
        raise ScenarioError(
            f"{where}: {path} has more than {MAX_CELLS:,} cells; crop it or make its cells larger"
        ) from None
    except UnidentifiedImageError:
        raise ScenarioError(f"{where}: {path} is not a PGM, PNG or other known image") from None
    except ScenarioError:
        raise
    except MemoryError:  # the cells would have fitted
        raise ScenarioError(f"{where}: cannot read {path}: it is damaged, or too large") from None
    except (OSError, ValueError, SyntaxError, TypeError) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged ({error})"
        raise ScenarioError(f"{where}: cannot read {path}: {cause}") from None
    return grey, alpha == 255


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits a pixel, which `convert` would clip
        image = Image.fromarray(((np.asarray(image, np.int32) + 128) // 257).astype(np.uint8))
    return image.convert("RGBA")
