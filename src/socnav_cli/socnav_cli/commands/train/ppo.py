"""`socnav train ppo` and `socnav train mappo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from socnav_cli.commands.nodes import given
from socnav_cli.commands.train.flags import (
    CometKey,
    CometProject,
    Out,
    Resume,
    Seed,
    Steps,
    Threads,
    comet_of,
    conclude,
    require_extra,
    resumed,
)

if TYPE_CHECKING:
    from socnav_rl.learn.ppo.recipe import Recipe

PPO_HELP = "Train a robot by PPO, on any scenario or SocNavGym config; office by default."
MAPPO_HELP = "Train a team by PPO with a central critic: Peekaboo by default, or several robots."


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def ppo(
    context: typer.Context,
    scenario: Annotated[
        str | None, _option("NAME|FILE", "A scenario, a SocNavGym config or `peekaboo`.")
    ] = None,
    floor: Annotated[
        str | None, _option("FILE", "A ROS map's YAML, or Peekaboo's map.", "--map")
    ] = None,
    humans: Annotated[int | None, _option("N", "How many people to place at random.")] = None,
    robot: Annotated[str | None, _option("NAME|FILE", "A preset, in place of the robot.")] = None,
    robots: Annotated[int | None, _option("N", "How many, all with the one policy.")] = None,
    task: Annotated[
        str | None, _option("ID", "SocNav-v0, to train the robot's own task on a SocNavGym config.")
    ] = None,
    recipe: Annotated[
        str | None, _option("NAME|FILE", "The settings; by default, those shipped for the task.")
    ] = None,
    network: Annotated[str | None, _option("FILE.py:NAME", "A network of your own.")] = None,
    steps: Steps = None,
    seed: Seed = None,
    out: Out = None,
    resume: Resume = None,
    threads: Threads = None,
    comet: CometProject = None,
    api_key: CometKey = None,
) -> None:
    require_extra()
    from socnav_rl.learn.ppo.training import PPOTrainer
    from socnav_rl.learn.resuming import trainer_of
    from socnav_rl.learn.runs import Run

    log = comet_of(comet, api_key)
    if resume:
        with resumed(context, resume) as run:
            finished = trainer_of(run, threads=threads).train(run, log)
    else:
        place = given(scenario=scenario, map=floor, humans=humans, robot=robot, robots=robots)
        changes = {"task": task, "network": network, "steps": steps, "seed": seed}
        chosen = _recipe(str(context.info_name), recipe, place, changes)
        trainer = PPOTrainer(chosen, threads=threads)
        with Run.create(out, chosen.name, chosen.plain) as run:
            finished = trainer.train(run, log)
    conclude(context, run, finished)


def _recipe(trainer: str, name: str | None, place: dict[str, Any], changes: Any) -> "Recipe":
    """Return the named recipe, or the default one, with what the flags change."""
    from socnav_rl.learn.ppo.recipe import Lesson, anchored, read_recipe, recipe_for, revised
    from socnav_sim.scenario.documents import validate

    if name is not None:
        recipe = read_recipe(name)
        if place:
            recipe = revised(recipe, lessons=[recipe.lessons[0].model_dump() | place])
    else:
        usual = "peekaboo" if trainer == "mappo" and "robots" not in place else "office"
        lesson = validate(Lesson, {"scenario": usual} | place, "")
        recipe = recipe_for(lesson.anchored(Path()), changes["task"])
    return anchored(revised(recipe, trainer=trainer, **changes), Path())
