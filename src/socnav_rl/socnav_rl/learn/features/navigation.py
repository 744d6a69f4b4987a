"""`SocNav-v0` and its benchmarks, for one robot or several."""

import numpy as np
import torch
from torch import Tensor

from socnav_rl.learn.features.base import Batch, Features, Feedback, Sight, tensors
from socnav_rl.tasks.choice import Task
from socnav_rl.tasks.navigation.observation import FRAMES, OWN, PERSON, WAY
from socnav_sim.engine.state import Array

_FAR = 3.0  # metres, or seconds: what counts as 1
_MANNERS = [f"reward_{term}" for term in ("personal_space", "intrusion", "in_the_way", "groups")]
_TRUTHS = "x", "y", "yaw", "vx", "vy", "goal_x", "goal_y"
_HEAD_START = 0.7  # of the top speed, along the path
_MOTION = 4.0  # brings the change between two scans to the size of the other features


class NavigationBatch(Batch):
    """Each action is held for `hold` steps. A world restarts once all its robots have finished."""

    def __init__(self, task: Task, hold: int) -> None:
        self.task, self.rows, self._hold = task, task.policy_io.senses.size, hold

    def reset(self, seed: int) -> Sight:
        task, observations = self.task, self.task.policy_io.new_observations()
        task.sim.seed(seed)
        task.restart(task.device.full(task.worlds, True, np.bool_), observations)
        return self._sight(observations)

    def step(self, actions: Tensor) -> tuple[Sight, Feedback]:
        task, finished = self.task, torch.as_tensor(self.task.finished)  # a live view
        acted, over = ~finished.ravel(), task.device.take(finished.all(1))
        task.policy_io.load_actions(actions, tuple(actions.shape))
        earlier = [task.step()[1] for _ in range(self._hold - 1)]
        observations, last = task.step(over)

        def total(*keys: str) -> Tensor:
            first, *rest = (each[key] for each in (*earlier, last) for key in keys)
            return torch.as_tensor(sum(rest, first)).ravel()  # of flags, whether any is set

        flags = acted, acted & finished.ravel(), total("terminated"), total("is_success")
        return self._sight(observations), Feedback(total("reward"), total(*_MANNERS), *flags)

    def _sight(self, observations: Array) -> Sight:
        rows = torch.as_tensor(observations).view(self.rows, -1)
        alone = self.rows == self.task.worlds
        return Sight({"observation": rows}, rows[:, :0] if alone else self._others())

    def _others(self) -> Tensor:
        """Return each robot's truth about the others, nearest first and in its own frame."""
        records = self.task.device.view(self.task.sim.state.robots)
        robots = tensors({name: records[name] for name in _TRUTHS})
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
        parts = [turned.real, turned.imag, of_others(torch.as_tensor(self.task.finished))]
        return torch.cat(parts, dim=2).view(self.rows, -1)


class NavigationFeatures(Features):
    """A robot that cannot turn, as in the benchmarks, sees and acts as if it faced its way."""

    def __init__(self, task: Task, entities: int) -> None:
        super().__init__()
        layout = task.policy_io.layout
        self._sizes = [int(np.prod(shape)) for shape in layout.values()]
        self._people = min(entities, max(layout["people"][0], 1))
        self._aligned = task.scenario.benchmark is not None
        self.choices = 2 if self._aligned else task.policy_io.actions.shape[2]

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        own, way, scan, people = observation.split(self._sizes, dim=1)
        if not self._sizes[-1]:  # ONNX cannot reshape nobody, so show a row of padding
            people = own.new_zeros(own.shape[0], len(PERSON))
        listed = people[:, : self._people * len(PERSON)].unflatten(1, (-1, len(PERSON)))
        present, x, y, vx, vy, gap = listed.permute(2, 0, 1).contiguous()
        forward, leftward, cos, sin = own[:, :1], own[:, 1:2], way[:, :1], way[:, 1:2]
        distances = way[:, [WAY.index("goal_distance"), WAY.index("remaining")]]
        parts = [distances / _FAR**2, 1 / (1 + distances)]
        if self._aligned:
            x, y = _rotated(x, y, cos, -sin)
            vx, vy = _rotated(vx, vy, cos, -sin)
            forward, leftward = _rotated(forward, leftward, cos, -sin)
            parts += [forward, leftward]
            context = [forward, leftward]
        else:
            parts += [own, 2 * way[:, : WAY.index("goal_distance")], *_surroundings(scan)]
            context = [cos, sin]
        columns = _encounter(x, y, vx, vy, gap, forward, leftward)
        entities = torch.stack([present, *columns, *(c.expand_as(x) for c in context)], dim=2)
        return torch.cat(parts, dim=1), entities

    def action(self, choice: Tensor, observations: dict[str, Tensor]) -> Tensor:
        """A choice corrects the action that follows the path, so learning starts from there."""
        cos, sin = observations["observation"][:, len(OWN) : len(OWN) + 2].unbind(1)
        if self._aligned:
            x, y = _rotated(choice[:, 0] + _HEAD_START, choice[:, 1], cos, sin)
            action = torch.stack([x, y, torch.zeros_like(x)], dim=1)
            return action / action.norm(dim=1, keepdim=True).clamp(min=1)
        sideways = [_HEAD_START * sin] if self.choices == 3 else []
        wish = choice + torch.stack([_HEAD_START * cos, *sideways, sin], dim=1)
        return (1.1 * wish.tanh()).clamp(-1, 1)  # a hard limit would hide most of the exploring


def _rotated(x: Tensor, y: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    return cos * x - sin * y, sin * x + cos * y


def _surroundings(scan: Tensor) -> list[Tensor]:
    """Return what is near and how it has moved. Far clutter would drown the other features."""
    now, *earlier = scan.chunk(FRAMES, dim=1)
    changes = [(_MOTION * (now - frame)).clamp(-1, 1) for frame in earlier]
    return [0.7 * now * now * now, *(0.25 * now.abs() * change for change in changes)]


def _encounter(
    x: Tensor, y: Tensor, vx: Tensor, vy: Tensor, gap: Tensor, forward: Tensor, leftward: Tensor
) -> list[Tensor]:
    """Return where each person is, and how they will pass if both keep their velocity."""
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
