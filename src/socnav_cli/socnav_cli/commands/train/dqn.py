"""`socnav train dqn`, with the flags of SocNavGym's `stable_dqn.py`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from socnav_cli.commands.flags import given, option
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
from socnav_sim.errors import UsageError

if TYPE_CHECKING:
    from socnav_rl.learn.dqn.recipe import DQNRecipe

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def dqn(
    context: typer.Context,
    scenario: Annotated[
        str | None, option("NAME|FILE", "A SocNavGym config.", "--scenario", "-e", "--env_config")
    ] = None,
    transformer: Annotated[
        str | None,
        option("True|False", "Use a transformer as the feature extractor.", "--use_deep_net", "-d"),
    ] = None,
    name: Annotated[
        str | None, option("NAME", "The run's name in runs/ and on Comet.", "--run_name", "-r")
    ] = None,
    gpu: Annotated[
        int | None,
        typer.Option("--gpu", "-g", metavar="N", min=0, help="Index of the GPU to train on."),
    ] = None,
    recipe: Annotated[
        Path | None, option("FILE", "Hyperparameters, with the keys of a run's recipe.yaml.")
    ] = None,
    steps: Steps = None,
    seed: Seed = None,
    out: Out = None,
    resume: Resume = None,
    threads: Threads = None,
    comet: CometProject = None,
    api_key: CometKey = None,
) -> None:
    """Train SocNavGym's dueling DQN on one of its configs. Default: exp1_no_sngnn."""
    choose = partial(
        _recipe, scenario, recipe, transformer=_boolean(transformer), steps=steps, seed=seed
    )
    run_training(
        context, choose, Place(out, resume, comet, api_key, name), threads=threads, gpu=gpu
    )


def _boolean(word: str | None) -> bool | None:
    if word is not None and word.lower() not in _BOOLEANS:
        raise UsageError(f"--use_deep_net: expected True or False, got {word!r}")
    return None if word is None else _BOOLEANS[word.lower()]


def _recipe(scenario: str | None, file: Path | None, **flags: Any) -> "DQNRecipe":
    from socnav_rl.learn.dqn.recipe import recipe_for
    from socnav_sim.files.documents import read_yaml

    return recipe_for(scenario, (read_yaml(file) if file else {}) | given(**flags), str(file or ""))
