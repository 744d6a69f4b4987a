"""Which part of the floor a picture shows."""

from dataclasses import dataclass
from typing import Any

Box = tuple[float, float, float, float]  # min_x, min_y, max_x, max_y

LEAST_SCALE, GREATEST_SCALE = 0.01, 300.0  # pixels per metre
BORDER = 0.04  # of the picture's shorter side, left clear around a fitted floor


@dataclass
class Camera:
    """A view from above, with x to the right and y up. A coordinate may be a number or an array."""

    width: int  # pixels
    height: int
    x: float = 0.0  # the point in the middle of the picture
    y: float = 0.0
    scale: float = 40.0  # pixels per metre

    @property
    def origin(self) -> tuple[int, int]:
        """The pixel of the world's origin. It is rounded, so that panning can reuse drawn tiles."""
        return (
            round(self.width / 2 - self.x * self.scale),
            round(self.height / 2 + self.y * self.scale),
        )

    def to_pixels(self, x: Any, y: Any) -> tuple[Any, Any]:
        column, row = self.origin
        return column + x * self.scale, row - y * self.scale

    def to_world(self, column: Any, row: Any) -> tuple[Any, Any]:
        origin_column, origin_row = self.origin
        return (column - origin_column) / self.scale, (origin_row - row) / self.scale

    def sees(self, x: Any, y: Any, margin: float = 0.0) -> Any:
        """Return whether points are in the picture, or within `margin` metres of it."""
        reach_x, reach_y = (side / 2 / self.scale + margin for side in (self.width, self.height))
        return (abs(x - self.x) <= reach_x) & (abs(y - self.y) <= reach_y)

    def fit(self, box: Box) -> None:
        """Show all of a box, such as `Simulation.bounds` returns."""
        min_x, min_y, max_x, max_y = box
        border = 2 * BORDER * min(self.width, self.height)
        self.x, self.y = (min_x + max_x) / 2, (min_y + max_y) / 2
        self.scale = min(
            (self.width - border) / (max_x - min_x), (self.height - border) / (max_y - min_y)
        )

    def pan(self, columns: float, rows: float) -> None:
        """Drag the floor by so many pixels."""
        self.x -= columns / self.scale
        self.y += rows / self.scale

    def zoom(self, factor: float, column: float, row: float) -> None:
        """Magnify the picture about one pixel, which goes on showing the same point."""
        right, down = column - self.width / 2, row - self.height / 2
        self.pan(-right, -down)
        self.scale = min(max(self.scale * factor, LEAST_SCALE), GREATEST_SCALE)
        self.pan(right, down)
