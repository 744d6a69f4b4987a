"""The network's features for `SocNavGym-v1`."""

import torch
from torch import Tensor

from socnav_rl.learn.features.base import Features
from socnav_rl.socnavgym.kernels.state import KINDS, ROBOT_ROW, ROW
from socnav_rl.socnavgym.task import SocNavGymTask

_FAR = 3.0  # metres that are scaled to 1
_WALLS = 3  # wall segments that the network sees; more add no information


class SocNavGymFeatures(Features):
    """The nearest people and things, and the nearest pieces of wall."""

    layout = {"robot": (ROBOT_ROW,), **dict.fromkeys(KINDS, (None,))}  # any number of each

    def __init__(self, task: SocNavGymTask, entities: int) -> None:
        super().__init__(task, entities)
        self._entities, self._top_speed = entities, task.scenario.robot.max_speed
        self.choices = 3 if task.sim.holonomic else 2

    def forward(self, robot: Tensor, walls: Tensor, **things: Tensor) -> tuple[Tensor, Tensor]:
        others = _nearest(torch.cat([things[key] for key in sorted(things)], 1), self._entities)
        rows = torch.cat([others, _nearest(walls, _WALLS)], dim=1).permute(2, 0, 1).contiguous()
        _, *kinds, x, y, sin, cos, radius, speed, _, _ = rows
        goal = robot[:, 6:8]
        away = goal.norm(dim=1, keepdim=True).clamp(min=1e-6)
        heading, distance = goal / away, (x * x + y * y + 1e-6).sqrt()
        closeness = 1 / (0.5 + (distance - radius - robot[:, 8:9]).clamp(min=0))
        ux, uy, goal_x, goal_y = x / distance, y / distance, heading[:, :1], heading[:, 1:]
        columns = [
            rows[1:6].sum(0),
            *kinds,
            *(x / _FAR, y / _FAR, sin, cos, radius, kinds[0] * speed / self._top_speed),
            *(closeness, closeness * ux, closeness * uy),
            # In the entity's own frame, which tells a table's sides from its ends.
            *((x * cos + y * sin).abs() / _FAR, (y * cos - x * sin).abs() / _FAR),
            *(ux * goal_x + uy * goal_y, uy * goal_x - ux * goal_y, (distance < away).float()),
        ]
        return torch.cat([heading, away / _FAR, 1 / (1 + away)], 1), torch.stack(columns, dim=2)

    def action(self, choice: Tensor, observations: dict[str, Tensor]) -> Tensor:  # noqa: ARG002
        choice = choice.clamp(-1, 1)
        if self.choices == 3:
            return choice
        return torch.stack([choice[:, 0], torch.zeros_like(choice[:, 0]), choice[:, 1]], dim=1)


def _nearest(flat: Tensor, count: int) -> Tensor:
    """Return the `count` rows with the nearest surface, or padding where there are fewer."""
    rows = torch.nn.functional.pad(flat, (0, ROW * count)).unflatten(1, (-1, ROW))
    x, y, radius = rows[..., 6], rows[..., 7], rows[..., 10]
    gaps = torch.where(radius > 0, (x * x + y * y).sqrt() - radius, 1e9)
    order = gaps.topk(count, dim=1, largest=False).indices
    return rows.gather(1, order[..., None].expand(-1, -1, ROW))
