"""A joystick that may be plugged in and out at any time."""

import math
from collections.abc import Sequence

import pygame
from pygame._sdl2 import controller

DEAD_ZONE = 0.1  # share of an axis's travel
FULL_TRAVEL = 0.9  # and the share that counts as all of it, since worn sticks reach no farther
LARGEST_OFFSET = 0.25  # an axis that rests farther out is being held, or is a trigger
SOCNAVGYM_AXES = (1, 0, 4)


class Joystick:
    """Reads forward, leftward and yaw rate from the `index`-th joystick, when there is one.

    By default the left stick drives. The right one turns, on a pad whose layout SDL knows; on any
    other, the axes are SocNavGym's. Something must pump SDL's events between reads.
    """

    def __init__(self, index: int = 0, axes: Sequence[int] | None = None) -> None:
        controller.init()
        pygame.joystick.init()
        self._index, self._chosen = index, axes
        self._device: pygame.joystick.JoystickType | None = None
        self._axes: Sequence[int] = ()
        self._centres: dict[int, float] = {}

    @property
    def name(self) -> str | None:
        """The device that the last `read` found."""
        return None if self._device is None else self._device.get_name() or "a joystick"

    def read(self) -> list[float]:
        """Return the three axes, from -1 to 1. With no joystick they are 0."""
        try:
            device = pygame.Joystick(self._index)
        except pygame.error:
            self._device = None
            return [0.0] * 3
        if self._device is None or device.get_instance_id() != self._device.get_instance_id():
            self._device, self._centres = device, {}
            self._axes = self._chosen or self._usual_axes()
            return [0.0] * 3  # SDL learns where the axes are at its next pump
        return [
            self._deflection(axis, device.get_axis(axis)) if axis < device.get_numaxes() else 0.0
            for axis in self._axes
        ]

    def close(self) -> None:
        self._device = None
        controller.quit()
        pygame.joystick.quit()

    def _usual_axes(self) -> Sequence[int]:
        if not controller.is_controller(self._index):
            return SOCNAVGYM_AXES
        mapping = controller.Controller(self._index).get_mapping()
        bindings = [mapping.get(name, "") for name in ("lefty", "leftx", "rightx")]
        return [
            int(binding[1:]) if binding[:1] == "a" and binding[1:].isdecimal() else axis
            for binding, axis in zip(bindings, SOCNAVGYM_AXES, strict=True)
        ]

    def _deflection(self, axis: int, value: float) -> float:
        """Measure from the axis's rest position. An axis held at first reads 0 until released."""
        if axis not in self._centres:
            self._centres[axis] = value if abs(value) <= LARGEST_OFFSET else math.nan
        if math.isnan(centre := self._centres[axis]):
            if abs(value) < DEAD_ZONE:
                self._centres[axis] = 0.0
            return 0.0
        travel = abs(value - centre) / (1 - centre if value > centre else 1 + centre)
        share = min((travel - DEAD_ZONE) / (FULL_TRAVEL - DEAD_ZONE), 1.0)
        return math.copysign(share, centre - value) if share > 0 else 0.0  # SDL's are right, down
