"""The network's features for `SocNav-v0` and its benchmarks, for one robot or several."""

import numpy as np
import torch
from torch import Tensor

from socnav_rl.learn.features.base import Features, tensors
from socnav_rl.tasks.navigation.observation import FRAMES, OWN, PERSON, WAY
from socnav_rl.tasks.navigation.task import GoalReachingTask

_Described = tuple[list[Tensor], list[Tensor], list[Tensor]]

_FAR = 3.0  # metres, or seconds, that are scaled to 1
_STATE_FIELDS = "x", "y", "yaw", "vx", "vy", "goal_x", "goal_y"
_BASE_SPEED = 0.7  # of the top speed, along the path
_MOTION = 4.0  # brings the change between two scans to the size of the other features


class NavigationFeatures(Features):
    """The robot's own state, its path, what is near in the scan, and how people will pass it."""

    def __init__(self, task: GoalReachingTask, entities: int) -> None:
        super().__init__(task, entities)
        layout = task.policy_io.layout
        self._sizes = [int(np.prod(shape)) for shape in layout.values()]
        self._people = min(entities, max(layout["people"][0], 1))

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        own, way, scan, people = observation.split(self._sizes, dim=1)
        if not self._sizes[-1]:  # ONNX cannot reshape an empty list, so show a row of padding
            people = own.new_zeros(own.shape[0], len(PERSON))
        listed = people[:, : self._people * len(PERSON)].unflatten(1, (-1, len(PERSON)))
        present, *person = listed.permute(2, 0, 1).contiguous()
        distances = way[:, [WAY.index("goal_distance"), WAY.index("remaining")]]
        parts, columns, context = self._describe(own, way, scan, person)
        entities = torch.stack([present, *columns, *(c.expand_as(present) for c in context)], dim=2)
        return torch.cat([distances / _FAR**2, 1 / (1 + distances), *parts], dim=1), entities

    def _describe(self, own: Tensor, way: Tensor, scan: Tensor, person: list[Tensor]) -> _Described:
        """Return the robot's features, each person's, and the robot's to add to each person's."""
        parts = [own, 2 * way[:, : WAY.index("goal_distance")], *_surroundings(scan)]
        return parts, _encounter(person, own[:, :1], own[:, 1:2]), [way[:, :1], way[:, 1:2]]

    def action(self, choice: Tensor, observations: dict[str, Tensor]) -> Tensor:
        """The network gives a residual on following the path, so training starts from that."""
        cos, sin = _path_direction(observations)
        sideways = [_BASE_SPEED * sin] if self.choices == 3 else []
        wanted = choice + torch.stack([_BASE_SPEED * cos, *sideways, sin], dim=1)
        return (1.1 * wanted.tanh()).clamp(-1, 1)  # plain clipping would cancel much of the noise

    def critic_state(self, task: GoalReachingTask) -> Tensor:
        """Return the true state of each robot's teammates, nearest first and in its own frame."""
        records = task.device.view(task.sim.state.robots)
        robots = tensors({name: records[name] for name in _STATE_FIELDS})
        place, velocity, goal = (
            torch.complex(robots[f"{name}x"], robots[f"{name}y"]) for name in ("", "v", "goal_")
        )
        order = (place[:, None] - place[..., None]).abs().argsort(dim=2, stable=True)[..., 1:]

        def of_others(values: Tensor) -> Tensor:
            return values[:, None].expand(-1, values.shape[1], -1).gather(2, order)

        vectors = [
            (of_others(place) - place[..., None]) / _FAR,
            of_others(velocity),
            of_others(goal - place) / _FAR**2,
        ]
        turned = torch.cat(vectors, dim=2) * (-1j * robots["yaw"]).exp()[..., None]
        parts = [turned.real, turned.imag, of_others(torch.as_tensor(task.finished))]
        return torch.cat(parts, dim=2).view(task.rows, -1)


class CrowdNavFeatures(NavigationFeatures):
    """The benchmarks' robot cannot turn, so it sees and acts as if it faced along its path."""

    def __init__(self, task: GoalReachingTask, entities: int) -> None:
        super().__init__(task, entities)
        self.choices = 2

    def _describe(self, own: Tensor, way: Tensor, scan: Tensor, person: list[Tensor]) -> _Described:  # noqa: ARG002
        (x, y, vx, vy, gap), turn = person, (way[:, :1], -way[:, 1:2])
        velocity = list(_rotated(own[:, :1], own[:, 1:2], *turn))
        columns = _encounter([*_rotated(x, y, *turn), *_rotated(vx, vy, *turn), gap], *velocity)
        return velocity, columns, velocity

    def action(self, choice: Tensor, observations: dict[str, Tensor]) -> Tensor:
        x, y = _rotated(choice[:, 0] + _BASE_SPEED, choice[:, 1], *_path_direction(observations))
        action = torch.stack([x, y, torch.zeros_like(x)], dim=1)
        return action / action.norm(dim=1, keepdim=True).clamp(min=1)


def _path_direction(observations: dict[str, Tensor]) -> tuple[Tensor, ...]:
    return observations["observation"][:, len(OWN) : len(OWN) + 2].unbind(1)


def _rotated(x: Tensor, y: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    return cos * x - sin * y, sin * x + cos * y


def _surroundings(scan: Tensor) -> list[Tensor]:
    """Return what is near and how it has moved. Far clutter would drown the other features."""
    now, *earlier = scan.chunk(FRAMES, dim=1)
    changes = [(_MOTION * (now - frame)).clamp(-1, 1) for frame in earlier]
    return [0.7 * now * now * now, *(0.25 * now.abs() * change for change in changes)]


def _encounter(person: list[Tensor], forward: Tensor, leftward: Tensor) -> list[Tensor]:
    """Return where each person is, and how they will pass if both keep their velocity."""
    x, y, vx, vy, gap = person
    distance = (x * x + y * y + 1e-6).sqrt()
    closeness = 1 / (0.5 + gap.clamp(min=0))
    ux, uy, closing_x, closing_y = x / distance, y / distance, vx - forward, vy - leftward
    seconds = -(x * closing_x + y * closing_y) / (closing_x.square() + closing_y.square() + 0.01)
    seconds = seconds.clamp(0.0, _FAR)
    miss_x, miss_y = x + seconds * closing_x, y + seconds * closing_y
    miss = (miss_x.square() + miss_y.square() + 1e-6).sqrt()
    danger = 1 / (0.5 + (miss - distance + gap).clamp(min=0))
    return [
        *(x / _FAR, y / _FAR, vx, vy),
        *(closeness, closeness * ux, closeness * uy),
        *_rotated(vx, vy, ux, -uy),
        *(seconds / _FAR, danger, danger * miss_x, danger * miss_y),
    ]
