"""What can be changed about the game, apart from its map."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from socnav_sim.files.fields import Section, choice, count, number, show, suggestion
from socnav_sim.peekaboo.state import TAGS

RewardValue = Annotated[float, number("a reward", -1e6, 1e6)]
Spawn = Annotated[Literal["anywhere", "room", "fixed"], choice]


class Rewards(Section):
    """The reward for each event. The defaults are those of Peekaboo's documentation."""

    wall_hit_active: RewardValue = -0.01  # times n, for the episode's n-th hit
    wall_hit_passive: RewardValue = -0.05
    wall_touch_active: RewardValue = 0.0  # added to every hit
    wall_touch_passive: RewardValue = 0.0
    collision: RewardValue = -0.01
    boundary: RewardValue = -1.0
    goal: RewardValue = 1.0
    step: RewardValue | None = None  # -1 / (1 + max_steps)
    # The rest go to whole teams.
    solved: RewardValue = 1.0
    solved_per_goal: RewardValue = 0.0
    fall: RewardValue = 0.0
    win: RewardValue = 1.0
    loss: RewardValue = -1.0


_REWARD_PRESETS = {
    "documented": {},
    "scene": {
        "wall_hit_active": -0.001,
        "wall_hit_passive": -0.001,
        "wall_touch_active": -0.01,
        "wall_touch_passive": -0.05,
        "collision": -0.1,
        "solved": 0.0,
        "solved_per_goal": 1.0,
        "fall": -1.0,
    },
}
_TAG_PRESETS = {"documented": TAGS[:9], "scene": TAGS[:7], "teams": TAGS}


def _preset(presets: dict[str, Any]) -> BeforeValidator:
    def look_up(value: Any) -> Any:
        if isinstance(value, str) and value.lower() not in presets:
            raise ValueError(f"no preset is called {show(value)}; {suggestion(value, [*presets])}")
        return presets[value.lower()] if isinstance(value, str) else value

    return BeforeValidator(look_up)


def _tags(names: Any) -> tuple[str, ...]:
    """Accept the tags as Unity spells them too: `ActiveAgent` for `active_agent`."""
    if not isinstance(names, list | tuple):
        raise ValueError(f"expected a list of tags, got {show(names)}")
    known = {tag.replace("_", ""): tag for tag in TAGS}
    tags: list[str] = []
    for name in names:
        tag = known.get(str(name).lower().replace("_", ""))
        if tag is None:
            raise ValueError(f"unknown tag {show(name)}; {suggestion(str(name), [*TAGS])}")
        if tag in tags:
            raise ValueError(f"{show(name)} is given twice")
        tags.append(tag)
    return tuple(tags)


class Settings(Section):
    """The game's settings. Those that are None follow the map."""

    max_steps: Annotated[int, count(1, 10**9)] = 3333
    competitive: bool | None = None
    passive_goals: bool = False  # whether passive agents complete goals too
    agent_spawn: Spawn | None = None
    goal_spawn: Spawn | None = None
    random_headings: bool | None = None

    stacks: Annotated[int, count(1, 50)] = 1
    rays_per_side: Annotated[int, count(0, 180)] = 4
    ray_degrees: Annotated[float, number("degrees", 0, 180)] = 45.0  # to each side
    ray_length: Annotated[float, number("metres", 0.01, 1000)] = 13.8
    ray_radius: Annotated[float, number("metres", 0, 0.09)] = 0.066
    tags: Annotated[tuple[str, ...], BeforeValidator(_tags), _preset(_TAG_PRESETS)] = TAGS[:9]

    rewards: Annotated[Rewards, _preset(_REWARD_PRESETS)] = Rewards()

    @property
    def ray_count(self) -> int:
        return 1 + 2 * self.rays_per_side

    @property
    def frame_size(self) -> int:
        """How many floats one of an observation's stacked frames holds."""
        return self.ray_count * (len(self.tags) + 2)
