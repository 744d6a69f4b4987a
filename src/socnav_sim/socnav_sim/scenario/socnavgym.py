"""SocNavGym's config files. As in SocNavGym, every key is required."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from socnav_sim.files.fields import FieldError, Section, choice, count, normalise_keys, number

MAX_COUNT = 1000  # of each kind of thing
MAX_PEOPLE = 5000
MAX_WALL_PIECES = 100_000
# Each of these has a `min_` and a `max_` key.
COUNTS = (
    "static_humans",
    "dynamic_humans",
    "tables",
    "plants",
    "laptops",
    "h_h_dynamic_interactions",
    "h_h_dynamic_interactions_non_dispersing",
    "h_h_static_interactions",
    "h_h_static_interactions_non_dispersing",
    "human_in_h_h_interactions",
    "h_l_interactions",
    "h_l_interactions_non_dispersing",
)

Length = Annotated[float, number("metres", 0.001, 100)]
Gap = Annotated[float, number("metres", 0, 100)]
Speed = Annotated[float, number("metres per second", 0, 100)]
Angle = Annotated[float, number("radians", 0, 2 * math.pi + 0.1)]
Probability = Annotated[float, number("a probability", 0, 1)]
Count = Annotated[int, count(0, MAX_COUNT)]
Side = Annotated[float, number("metres", 1, 1000)]


class RenderingConfig(Section):
    """The window."""

    resolution_view: Annotated[int, count(16, 8192)]
    milliseconds: Annotated[float, number("milliseconds", 0, 60_000)]


class EpisodeConfig(Section):
    """The length of an episode and of a step."""

    episode_length: Annotated[int, count(1, 10**9)]
    time_step: Annotated[float, number("seconds", 0.001, 10)]


class RobotConfig(Section):
    """The robot's body."""

    robot_radius: Length
    goal_radius: Length
    robot_type: Annotated[Literal["diff_drive", "holonomic"], choice]


class HumanConfig(Section):
    """Everybody's body, policy and view."""

    human_diameter: Length
    human_goal_radius: Length
    human_policy: Annotated[Literal["orca", "sfm", "random"], choice]
    gaze_angle: Angle
    fov_angle: Angle
    prob_to_avoid_robot: Probability


class LaptopConfig(Section):
    """Every laptop's size."""

    laptop_width: Length
    laptop_length: Length


class PlantConfig(Section):
    """Every plant's size."""

    plant_radius: Length


class TableConfig(Section):
    """Every table's size."""

    table_width: Length
    table_length: Length


class WallConfig(Section):
    """Every wall's size."""

    wall_thickness: Length


class GroupsConfig(Section):
    """People who stand or walk together."""

    interaction_radius: Length
    interaction_goal_radius: Length
    noise_variance: Speed


def _respell(fields: Any) -> Any:
    """Accept the spelling in SocNavGym's README."""
    return normalise_keys(fields, noise_varaince="noise_variance")


class PairsConfig(Section):
    """People at laptops."""

    human_laptop_distance: Gap


class EnvConfig(Section):
    """The room, the numbers of people and objects, speeds, and random events."""

    margin: Gap
    max_advance_human: Speed
    max_advance_robot: Speed
    max_rotation: Annotated[float, number("radians per second", 0, 100)]
    wall_segment_size: Annotated[float, number("metres", 0.01, 10_000)]
    speed_threshold: Speed
    crowd_dispersal_probability: Probability
    human_laptop_dispersal_probability: Probability
    crowd_formation_probability: Probability
    human_laptop_formation_probability: Probability
    reward_file: Annotated[str, Field(min_length=1)]
    cuda_device: Annotated[int, count(-1, 1024)] = 0
    min_static_humans: Count
    max_static_humans: Count
    min_dynamic_humans: Count
    max_dynamic_humans: Count
    min_tables: Count
    max_tables: Count
    min_plants: Count
    max_plants: Count
    min_laptops: Count
    max_laptops: Count
    min_h_h_dynamic_interactions: Count
    max_h_h_dynamic_interactions: Count
    min_h_h_dynamic_interactions_non_dispersing: Count
    max_h_h_dynamic_interactions_non_dispersing: Count
    min_h_h_static_interactions: Count
    max_h_h_static_interactions: Count
    min_h_h_static_interactions_non_dispersing: Count
    max_h_h_static_interactions_non_dispersing: Count
    min_human_in_h_h_interactions: Count
    max_human_in_h_h_interactions: Count
    min_h_l_interactions: Count
    max_h_l_interactions: Count
    min_h_l_interactions_non_dispersing: Count
    max_h_l_interactions_non_dispersing: Count
    get_padded_observations: bool
    set_shape: Annotated[Literal["square", "rectangle", "l", "no_walls", "random"], choice]
    add_corridors: bool
    min_map_x: Side
    max_map_x: Side
    min_map_y: Side
    max_map_y: Side

    def bounds(self, name: str) -> tuple[Any, Any]:
        """Return the values of `min_<name>` and `max_<name>`."""
        return getattr(self, f"min_{name}"), getattr(self, f"max_{name}")

    @property
    def most_groups(self) -> int:
        """How many groups an episode can start with."""
        return sum(self.bounds(name)[1] for name in COUNTS if name.startswith("h_h_"))

    @property
    def most_pairs(self) -> int:
        """How many people can start at a laptop."""
        return self.max_h_l_interactions + self.max_h_l_interactions_non_dispersing

    @property
    def most_people(self) -> int:
        """How many people an episode can have."""
        grouped = self.most_groups * self.max_human_in_h_h_interactions
        return self.max_static_humans + self.max_dynamic_humans + self.most_pairs + grouped

    @property
    def largest_map(self) -> tuple[float, float]:
        """The greatest width and depth that a room can have."""
        x, y = (low + int(high - low + 1e-4) for low, high in map(self.bounds, ("map_x", "map_y")))
        return x, {"square": x, "l": x, "random": max(x, y)}.get(self.set_shape, y)

    @model_validator(mode="after")
    def _agree(self) -> "EnvConfig":
        for name in (*COUNTS, "map_x", "map_y"):
            least, most = self.bounds(name)
            if least > most:
                raise FieldError(f"min_{name}", f"{least:g} is above max_{name}, {most:g}")
        if self.most_groups and self.min_human_in_h_h_interactions < 1:
            raise FieldError("min_human_in_h_h_interactions", "a group needs at least 1 person")
        if self.most_people > MAX_PEOPLE:
            raise ValueError(f"up to {self.most_people} people, and the limit is {MAX_PEOPLE}")
        square = self.set_shape in ("square", "l")
        if 2 * self.margin >= min(self.min_map_x, self.min_map_x if square else self.min_map_y):
            raise FieldError("margin", f"{self.margin:g} m leaves nothing of the smallest map")
        if 4 * sum(self.largest_map) / self.wall_segment_size > MAX_WALL_PIECES:
            raise FieldError("wall_segment_size", f"gives over {MAX_WALL_PIECES} pieces of wall")
        return self


class SocNavGymConfig(Section):
    """A whole file."""

    rendering: RenderingConfig
    episode: EpisodeConfig
    robot: RobotConfig
    human: HumanConfig
    laptop: LaptopConfig
    plant: PlantConfig
    table: TableConfig
    wall: WallConfig
    human_human_interaction: Annotated[GroupsConfig, BeforeValidator(_respell)]
    human_laptop_interaction: PairsConfig
    env: EnvConfig

    def flat(self) -> dict[str, Any]:
        """Return every key's value, without the sections."""
        return {key: value for _, section in self for key, value in section}
