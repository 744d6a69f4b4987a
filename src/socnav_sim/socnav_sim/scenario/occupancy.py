"""ROS map files: a YAML description and an image, read as Nav2's map server reads them."""

import math
import os
import warnings
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from pydantic import BeforeValidator, model_validator

from socnav_sim.errors import ScenarioError
from socnav_sim.memory import check_memory
from socnav_sim.scenario.documents import read_yaml, validate
from socnav_sim.scenario.fields import FieldError, Model, choice, number, show
from socnav_sim.scenario.quantities import MAX_SIZE

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
MAX_CELLS = 64_000_000

# Not all that Pillow knows: for some, such as EPS, it runs another program.
_FORMATS = "PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF", "WEBP", "TGA"
_BYTES_PER_CELL = 16  # at the peak of reading
_SUFFIXES = (
    ".pgm", ".ppm", ".pbm", ".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".webp",
    ".tga",
)  # fmt: skip

Threshold = Annotated[float, number("a probability", 0, 1)]
Offset = Annotated[float, number("metres", -1e8, 1e8)]
Turn = Annotated[float, number("radians", -1000, 1000)]


def _pose(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 3:
        raise ValueError(f"expected [x, y, yaw], got {show(value)}")
    return value


class MapFile(Model):
    """The YAML half of a map."""

    image: str
    resolution: Annotated[float, number("metres per cell", 0.001, 10)]
    origin: Annotated[tuple[Offset, Offset, Turn], BeforeValidator(_pose)]
    occupied_thresh: Threshold
    free_thresh: Threshold
    negate: bool = False
    mode: Annotated[Literal["trinary", "scale", "raw"], choice] = "trinary"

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
    source: str = "map"  # what errors call it

    def to_world(self, columns: Any, rows: Any) -> Any:
        """Return positions, as x + iy, given in cells from the origin."""
        x, y, yaw = self.origin
        return complex(x, y) + (columns + 1j * rows) * self.resolution * np.exp(1j * yaw)

    def to_cells(self, x: Any, y: Any) -> Any:
        """Return positions in cells from the origin, as column + i row."""
        left, bottom, yaw = self.origin
        return (x - left + 1j * (y - bottom)) * np.exp(-1j * yaw) / self.resolution


def load_map(path: str | Path) -> OccupancyMap:
    """Read a map, given its YAML file."""
    path = Path(path)
    if path.suffix.lower() in _SUFFIXES:
        raise ScenarioError(f"{path}: expected the map's YAML file, which names this image")
    file = validate(MapFile, read_yaml(path), str(path))
    image = path.parent / os.path.expanduser(file.image)  # noqa: PTH111
    if "\\" in file.image:  # saved on Windows
        windows = PureWindowsPath(file.image)
        image = path.parent / (windows.name if windows.anchor else windows.as_posix())
    if not os.path.lexists(image):
        raise ScenarioError(f"{path}: image: {_missing(image, path.parent)}")
    grey, opaque = _read_image(image, f"{path}: image")

    # Each is worked out for the 766 sums of red, green and blue, and then looked up.
    shade = np.arange(766) / 765
    chance = shade if file.negate else 1 - shade
    between: Any = UNKNOWN
    if file.mode == "scale" and file.occupied_thresh > file.free_thresh:
        share = (chance - file.free_thresh) / (file.occupied_thresh - file.free_thresh)
        between = np.rint(100 * share).clip(FREE + 1, OCCUPIED - 1)
    table = np.where(
        chance >= file.occupied_thresh,
        OCCUPIED,
        np.where(chance <= file.free_thresh, FREE, between),
    )
    if file.mode == "raw":
        table = np.where(np.rint(255 * shade) <= 100, np.rint(255 * shade), UNKNOWN)
    cells = np.where(opaque, table.astype(np.int8)[grey], np.int8(UNKNOWN))[::-1].copy()

    grid = OccupancyMap(cells, file.resolution, file.origin, str(path))
    if math.hypot(*file.origin[:2]) + math.hypot(*cells.shape) * file.resolution > 2 * MAX_SIZE:
        raise ScenarioError(
            f"{path}: origin: the map must lie within {2 * MAX_SIZE:.0f} m of (0, 0), or "
            "positions lose their millimetres; move the origin"
        )
    return grid


def _missing(image: Path, folder: Path) -> str:
    """Suggest an image beside the YAML: savers write absolute paths, and Windows ignores case."""
    beside = {p.name.lower(): p.name for p in folder.glob("*") if p.suffix.lower() in _SUFFIXES}
    close = get_close_matches(image.name.lower(), beside, n=1)
    hint = f"; did you mean {beside[close[0]]!r}?" if close else ""
    name = image if str(image).isprintable() else show(str(image))
    return f"cannot read {name}: No such file{hint}"


def _read_image(path: Path, where: str) -> tuple[NDArray[np.uint16], NDArray[np.bool_]]:
    """Return each pixel's sum of red, green and blue, and whether it is opaque."""
    try:
        # Pillow warns of sizes that are checked here, and of metadata that is not used.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(path, formats=_FORMATS) as image:
                if (cells := image.width * image.height) > MAX_CELLS:
                    raise Image.DecompressionBombError
                check_memory(_BYTES_PER_CELL * cells, f"{where}: {cells:,} cells", "crop the map")
                red, green, blue, alpha = map(np.asarray, _in_colour(image).split())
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
    return red.astype(np.uint16) + green + blue, alpha == 255


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits a pixel, which `convert` would clip
        image = Image.fromarray(((np.asarray(image, np.int32) + 128) // 257).astype(np.uint8))
    return image.convert("RGBA")
