"""The top-level keys of a scenario file."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from socnav_sim.files.fields import Document, FieldError, choice, number
from socnav_sim.files.user_code import file_of
from socnav_sim.scenario.quantities import MAX_PLACED
from socnav_sim.scenario.sections.people import Crowd, ReplaySettings
from socnav_sim.scenario.sections.robot import Lidar, Randomisation, RobotSettings, Tracker, Trip
from socnav_sim.scenario.sections.scripts import Name, Person, Queue, check_references
from socnav_sim.scenario.sections.task import TaskSettings
from socnav_sim.scenario.sections.world import Building, Furniture, Wall
from socnav_sim.scenario.socnavgym import SocNavGymConfig


class Scenario(Document):
    """A family of worlds; a seed picks one of them."""

    name: str = "scenario"
    step: Annotated[float, number("seconds", 0.01, 1)] = 0.1
    benchmark: Annotated[Literal["crowdnav", "crowdnav_pp", "crowdnav_pp_fixed"], choice] | None = (
        None
    )
    map: str | None = None
    replay: ReplaySettings | None = None
    world: Building = Building()
    walls: list[Wall] = []
    furniture: Annotated[list[Furniture], Field(max_length=MAX_PLACED)] = []
    humans: Crowd = Crowd()
    people: Annotated[list[Person], Field(max_length=10_000)] = []
    queues: Annotated[dict[Name, Queue], Field(max_length=100)] = {}
    robot: RobotSettings = RobotSettings()
    lidar: Lidar = Lidar()
    tracker: Tracker = Tracker()
    randomisation: Randomisation = Randomisation()
    task: TaskSettings = TaskSettings()
    source: Annotated[str, Field(exclude=True)] = "scenario"  # its name in error messages
    occupancy: Annotated[Any, Field(exclude=True)] = None  # the OccupancyMap that `map` names
    # Set when the file is a SocNavGym config. Its rules then replace the world's and the crowd's.
    socnavgym: Annotated[SocNavGymConfig | None, Field(exclude=True)] = None

    @property
    def robot_radii(self) -> tuple[float, float]:
        """The least and the greatest radius that a robot can have."""
        least, most = self.randomisation.radius if self.randomisation.enabled else (1, 1)
        # A lidar outside its robot could enter a wall, and a post would be taken for an obstacle.
        floor = self.robot.radius if self.lidar.posts else math.hypot(*self.lidar.position)
        return max(least * self.robot.radius, floor), max(most * self.robot.radius, floor)

    @property
    def randomised_by_default(self) -> bool:
        """Whether a learning task turns randomisation on: it is unset, and the rules allow it."""
        return self.randomisation.enabled is None and not self.benchmark

    @property
    def has_natural_crowd(self) -> bool:
        """Whether its people are SocNav's own, not a benchmark's, SocNavGym's or a recording's."""
        return not (self.benchmark or self.socnavgym or self.replay)

    @property
    def user_files(self) -> list[Path]:
        """The Python files that it names. Reading a scenario runs none of them."""
        references = [self.humans.user_model, *(t.function for t in self.task.terms.values())]
        return list(dict.fromkeys(map(file_of, filter(None, references))))

    @model_validator(mode="after")
    def _sections_agree(self) -> "Scenario":
        pieces = sum(len(wall.points) - 1 for wall in self.walls)
        if pieces > MAX_PLACED:
            raise ValueError(f"walls: expected at most {MAX_PLACED} pieces, got {pieces}")
        if self.map is not None and (self.world != Building() or self.benchmark):
            raise FieldError("map", "it takes the place of `world` and `benchmark`; remove them")
        if self.replay is not None and self.benchmark:
            raise FieldError("replay", "a benchmark has people of its own; remove one of the two")
        if self.humans.user_model and (self.benchmark or self.replay):
            raise FieldError("humans.model", "it cannot move a benchmark's or a replay's people")
        if sum(person.copies for person in self.people) > 100_000:
            raise FieldError("people", "expected at most 100000, with their copies")
        if self.robot.follow is not None and self.robot.follow >= len(self.people):
            raise FieldError("robot.follow", f"there is no people[{self.robot.follow}]")
        check_references(self.people, self.queues, self.robot.count)
        self.lidar.check_fits(self.robot)
        if self.benchmark:
            self._check_benchmark()
        return self

    def _check_benchmark(self) -> None:
        """Refuse keys that a CrowdNav benchmark would ignore."""
        fixed = (
            ("", self, ("world", "walls", "furniture", "people", "queues")),
            ("humans.", self.humans, [key for key in Crowd.model_fields if key != "count"]),
            ("robot.", self.robot, ("count", *Trip.model_fields)),
        )
        for prefix, section, keys in fixed:
            for key in keys:
                if getattr(section, key) != type(section).model_fields[key].default:
                    raise FieldError(prefix + key, "a benchmark's rules decide this; remove it")
        if self.humans.count[0] != self.humans.count[1]:
            raise FieldError("humans.count", "a benchmark takes one number, not a range")
        if self.randomisation.enabled:
            raise FieldError("randomisation.enabled", "a benchmark has no randomisation; remove it")
