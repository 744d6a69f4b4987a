"""Finding a scenario by name or path, in our format or SocNavGym's."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from socnav_sim.errors import ScenarioError
from socnav_sim.files.documents import read_yaml, validate
from socnav_sim.files.fields import show, suggestion
from socnav_sim.files.outputs import note_inputs, replaces_files
from socnav_sim.resources import CONFIG
from socnav_sim.scenario.floor import read_map, suitable_crowd
from socnav_sim.scenario.models import Scenario
from socnav_sim.scenario.sections.people import Crowd
from socnav_sim.scenario.sections.robot import Preset, Randomisation, RobotSettings, Trip
from socnav_sim.scenario.sections.world import Building
from socnav_sim.scenario.socnavgym import SocNavGymConfig

_SOCNAVGYM_SECTIONS = {"env", "episode", "rendering"}
_NEEDED_TO_STOP = ("radius", "max_speed", "max_acceleration", "delay")


def shipped_scenarios(folder: str = "scenarios") -> dict[str, Path]:
    """Return the files that come with SocNav in a folder of `config/`, by name."""
    return {path.stem: path for path in sorted((CONFIG / folder).glob("*.yaml"))}


def load_scenario(
    scenario: str | Path | dict[str, Any] | Scenario,
    humans: int | None = None,
    robot: str | Path | None = None,
    robots: int | None = None,
    randomise: bool | None = None,
    map: str | Path | None = None,  # noqa: A002
) -> Scenario:
    """Return a shipped scenario or that of a file, with the changes that are not None.

    Args:
        scenario: A name, a file, its content or a loaded scenario.
        humans: How many people to place at random; in a SocNavGym config, how many walk alone.
        robot: A shipped robot's name or a file like it, in place of the robot and its sensors.
        robots: How many robots.
        randomise: Whether each episode draws another robot and other sensors.
        map: A ROS map's YAML file, in place of the scenario's floor and all that it places there.
            With no count of people from `humans` or the scenario, it gets one that suits its floor.
    """
    if isinstance(scenario, dict):
        scenario = validate(Scenario, scenario, "scenario")
    elif not isinstance(scenario, Scenario):
        scenario = _read(scenario)
    if scenario.socnavgym is not None and (robot is not None or robots not in (None, 1)):
        raise ScenarioError(f"{scenario.source}: a SocNavGym config has one robot, its own")
    if scenario.benchmark and (robot is not None or robots not in (None, 1) or randomise):
        raise ScenarioError(
            f"{scenario.source}: a benchmark has one robot, its own, and no randomisation"
        )
    if map is not None:
        scenario = _on_map(scenario, map)
    if scenario.map is not None and scenario.occupancy is None:
        scenario = scenario.model_copy(update={"occupancy": read_map(scenario, scenario.map)})
    if humans is not None and scenario.socnavgym is not None:
        fields = scenario.socnavgym.model_dump()
        fields["env"] |= {"min_dynamic_humans": humans, "max_dynamic_humans": humans}
        scenario = from_socnavgym(fields, scenario.source, scenario.name)
    elif humans is not None:
        scenario = changed(scenario, "humans", count=humans)
    if robot is not None:
        scenario = _with_preset(scenario, robot)
    if robots not in (None, scenario.robot.count):
        count = changed(scenario, "robot", count=robots, others=[]).robot.count
        scenario = changed(
            scenario, "robot", count=count, others=scenario.robot.others[: count - 1]
        )
    if randomise is not None:
        scenario = changed(scenario, "randomisation", enabled=randomise)
    crowd_given = "count" in scenario.humans.model_fields_set or scenario.people or scenario.replay
    if scenario.map is not None and not crowd_given:
        scenario = _with_default_count(scenario, (suitable_crowd(scenario),) * 2)
    return scenario


def _with_default_count(scenario: Scenario, count: tuple[int, ...]) -> Scenario:
    """Set a default number of people, which is recomputed if the map or the robot changes."""
    given = scenario.humans.model_fields_set - {"count"}
    crowd = Crowd.model_construct(given, **dict(scenario.humans) | {"count": count})
    return scenario.model_copy(update={"humans": crowd})


def changed(scenario: Scenario, section: str, /, **values: Any) -> Scenario:
    """Return a scenario with some keys of one section replaced, and checked."""
    # The lidar must fit on the robot, which may name a person to follow.
    related = ("robot", "lidar", "people", "queues") if section in ("robot", "lidar") else ()
    fields = {name: getattr(scenario, name) for name in related}
    fields[section] = getattr(scenario, section).model_dump() | values
    checked = getattr(validate(Scenario, fields, ""), section)
    return scenario.model_copy(update={section: checked})


def _on_map(scenario: Scenario, path: str | Path) -> Scenario:
    if not scenario.has_natural_crowd:
        raise ScenarioError(
            f"{scenario.source}: this scenario has a floor of its own, and takes no map"
        )
    unplaced: dict[str, Any] = Trip().model_dump() | {"others": [], "follow": None}
    path = os.path.expanduser(path)  # noqa: PTH111
    cleared = {"world": Building(), "walls": [], "furniture": [], "people": [], "occupancy": None}
    named = {"map": path, "name": Path(path).stem, "source": path, "queues": {}}
    return scenario.model_copy(
        update=cleared | named | {"robot": scenario.robot.model_copy(update=unplaced)}
    )


def load_preset(name: str | Path, real: bool = False) -> Preset:
    """Return a shipped robot, or that of a file like it.

    Args:
        name: A shipped robot's name, or a file.
        real: Whether it is to drive a real robot.
    """
    path, source = locate(name, shipped_scenarios("robots"), "robot")
    preset = validate(Preset, read_yaml(path), source)
    if real:
        require_stopping_parameters(preset.robot, source)
    return preset


def require_stopping_parameters(robot: RobotSettings, source: str) -> None:
    """Refuse a real robot whose stopping distance would rest on default values."""
    if missing := [key for key in _NEEDED_TO_STOP if key not in robot.model_fields_set]:
        keys = ", ".join(f"robot.{key}" for key in missing)
        raise ScenarioError(f"{source}: {keys}: blank or missing; a real robot needs its own value")


def _with_preset(scenario: Scenario, name: str | Path) -> Scenario:
    preset = load_preset(name)
    trips = {
        key: getattr(scenario.robot, key)
        for key in (*Trip.model_fields, "count", "others", "follow")
    }
    parts: dict[str, Any] = {"robot": preset.robot.model_copy(update=trips), "lidar": preset.lidar}
    if "tracker" in preset.model_fields_set:
        parts["tracker"] = preset.tracker
    return scenario.model_copy(update=parts)


def locate(name: str | Path, shipped: dict[str, Path], what: str) -> tuple[Path, str]:
    """Return the file that a name or path stands for, and its name in error messages.

    Only a bare name stands for a shipped file. A path to a missing file is an error.
    """
    if not isinstance(name, str | os.PathLike):
        raise ScenarioError(f"{what}: expected a name or a file, got {show(name)}")
    if isinstance(name, str) and name.lower() in shipped:
        return shipped[name.lower()], name.lower()
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - pathlib raises for an unknown user
    if os.fspath(name) == path.name and not os.path.lexists(path):
        if path.stem in shipped:
            raise ScenarioError(
                f"{name}: No such file or directory; the shipped {what} is called {path.stem!r}"
            )
        if not path.suffix:
            beside = [file.name for file in sorted(Path().glob("*.y*ml")) if file.stem == path.name]
            hint = f"did you mean {beside[0]!r}?" if beside else suggestion(str(name), [*shipped])
            raise ScenarioError(f"no {what} or file is called {show(str(name))}; {hint}")
    return path, str(path)


def shipped_config(name: object) -> Path | None:
    """Return the shipped SocNavGym config with this file name, such as `exp1_no_sngnn.yaml`."""
    return next((p for p in shipped_scenarios("socnavgym").values() if p.name == name), None)


def _read(name: str | Path) -> Scenario:
    shipped = shipped_scenarios() | shipped_scenarios("socnavgym")
    if (config := shipped_config(name)) and not os.path.lexists(name):
        path, source = config, config.name
    else:
        path, source = locate(name, shipped, "scenario")
    fields = read_yaml(path)
    if {"image", "resolution"} <= fields.keys():
        raise ScenarioError(f"{source}: this is a ROS map, not a scenario; give it as the map")
    if _is_socnavgym(set(fields)):
        return from_socnavgym(fields, source, path.stem)
    scenario = validate(Scenario, fields, source)
    if path == shipped_scenarios().get("office"):  # the default, whose count suits its own floor
        scenario = _with_default_count(scenario, scenario.humans.count)
    named: dict[str, Any] = {} if "name" in scenario.model_fields_set else {"name": path.stem}
    return resolve_paths(path.parent, scenario).model_copy(update={"source": source, **named})


def _is_socnavgym(keys: set[str]) -> bool:
    """Decide by the majority of keys, so that one stray key gets the right error message."""
    ours, theirs = (len(keys & set(model.model_fields)) for model in (Scenario, SocNavGymConfig))
    return bool(keys & _SOCNAVGYM_SECTIONS) and theirs > ours


def resolve_paths(folder: Path, scenario: Scenario) -> Scenario:
    """Return a scenario whose relative file paths are resolved against a folder."""

    def found(section: Any, key: str, home: Path = folder) -> Any:
        file = home / os.path.expanduser(getattr(section, key))  # noqa: PTH111
        return section.model_copy(update={key: str(file)})

    sections, crowd, task = {}, scenario.humans, scenario.task
    if scenario.map is not None:
        scenario = found(scenario, "map")
    if scenario.replay is not None:
        sections["replay"] = found(scenario.replay, "file")
    if crowd.user_model:
        sections["humans"] = found(crowd, "model", folder.absolute())
    if task.terms:
        terms = {name: found(t, "function", folder.absolute()) for name, t in task.terms.items()}
        sections["task"] = task.model_copy(update={"terms": terms})
    return scenario.model_copy(update=sections)


def from_socnavgym(fields: Any, source: str, name: str) -> Scenario:
    """Return the scenario of a SocNavGym config, whose robot has no inertia, delay or drift."""
    config = validate(SocNavGymConfig, fields, source)
    robot = RobotSettings.model_construct(
        drive="holonomic" if config.robot.robot_type == "holonomic" else "differential",
        radius=config.robot.robot_radius,
        goal_radius=config.robot.robot_radius + config.robot.goal_radius,
        max_speed=max(config.env.max_advance_robot, 1e-6),
        max_yaw_rate=config.env.max_rotation,
        max_acceleration=1e6,
        max_yaw_acceleration=1e6,
        delay=0.0,
        odometry_drift=0.0,
    )
    crowd = Crowd.model_construct(radius=(config.human.human_diameter / 2,) * 2)
    return Scenario.model_construct(
        name=name,
        source=source,
        step=config.episode.time_step,
        robot=robot,
        humans=crowd,
        randomisation=Randomisation(radius=(0.7, 1.0)),  # the room leaves no space for more
        socnavgym=config,
    )


def note_scenario(scenario: str | Path | None, floor: Path | None = None) -> None:
    """Within `checked_outputs`, declare the files of a scenario that another process will run."""
    if replaces_files() and scenario:
        with suppress(ScenarioError):  # the other process reports it
            loaded = load_scenario(scenario, map=floor)
            note_inputs(loaded.replay.file if loaded.replay else None, *loaded.user_files)
