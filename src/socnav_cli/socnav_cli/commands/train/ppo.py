"""`socnav train ppo` and `socnav train mappo`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from socnav_cli.commands.flags import given
from socnav_cli.commands.train.flags import (
    CometKey,
    CometProject,
    Out,
    Resume,
    Seed,
    Steps,
    Threads,
)
from socnav_cli.commands.train.run import Place, run_training

if TYPE_CHECKING:
    from socnav_rl.learn.ppo.recipe import PPORecipe

PPO_HELP = "Train a robot with PPO, on a scenario or SocNavGym config. Default: office."
MAPPO_HELP = "Train a team with PPO and a central critic. Default: Peekaboo; or give --robots."


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def ppo(
    context: typer.Context,
    scenario: Annotated[
        str | None, _option("NAME|FILE", "A scenario, a SocNavGym config or `peekaboo`.")
    ] = None,
    floor: Annotated[
        str | None, _option("FILE", "A ROS map's YAML file, or a Peekaboo map.", "--map")
    ] = None,
    humans: Annotated[int | None, _option("N", "Number of people to place at random.")] = None,
    robot: Annotated[str | None, _option("NAME|FILE", "Robot preset or robot file.")] = None,
    robots: Annotated[int | None, _option("N", "Number of robots, which share the policy.")] = None,
    task: Annotated[
        str | None,
        _option("ID|FILE.py:NAME", "Your own task class, or SocNav-v0 for a SocNavGym config."),
    ] = None,
    recipe: Annotated[
        str | None,
        _option("NAME|FILE", "Hyperparameters. Default: the recipe shipped for the task."),
    ] = None,
    network: Annotated[str | None, _option("FILE.py:NAME", "Your own torch module.")] = None,
    steps: Steps = None,
    seed: Seed = None,
    out: Out = None,
    resume: Resume = None,
    threads: Threads = None,
    device: Annotated[
        str, _option("cpu|cuda|cuda:N", "Device for the worlds and the network.")
    ] = "cpu",
    comet: CometProject = None,
    api_key: CometKey = None,
) -> None:
    where = given(scenario=scenario, map=floor, humans=humans, robot=robot, robots=robots)
    changes = given(task=task, network=network, steps=steps, seed=seed)
    choose = partial(_recipe, str(context.info_name), recipe, where, changes)
    run_training(
        context, choose, Place(out, resume, comet, api_key), threads=threads, device=device
    )


def _recipe(trainer: str, name: str | None, where: dict[str, Any], changes: Any) -> "PPORecipe":
    """Return the named recipe, or the default one, with what the flags change."""
    from socnav_rl.learn.ppo.recipe import Lesson, anchored, read_recipe, recipe_for, revised
    from socnav_sim.files.documents import validate

    if name is not None:
        recipe = read_recipe(name)
        if where:
            recipe = revised(recipe, lessons=[recipe.lessons[0].model_dump() | where])
    else:
        task, team = changes.get("task"), trainer == "mappo" and "robots" not in where
        usual = {} if ":" in (task or "") else {"scenario": "peekaboo" if team else "office"}
        recipe = recipe_for(validate(Lesson, usual | where, "").anchored(Path()), task)
    return anchored(revised(recipe, trainer=trainer, **changes), Path())
