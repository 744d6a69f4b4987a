"""`socnav train`, with a command for each trainer, and `socnav export`."""

import re
import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from socnav_cli.commands import flags
from socnav_cli.commands.flags import ScriptCommand, given, given_flags, option
from socnav_sim.errors import UsageError, how_to_install

if TYPE_CHECKING:
    from socnav_rl.learn.distributed import Ranks
    from socnav_rl.learn.recipe import Recipe
    from socnav_rl.learn.runs import Run

_EXTRA = "torch", "stable_baselines3", "tensorboard", "onnx", "onnxscript"
_MULTIPLES = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9}
_MAX_STEPS = 10**12
_INTERRUPTED = 130  # the shell's status for Ctrl-C
# These flags may be given with --resume. All others belong to the recipe, which is fixed.
_REPEATED_ON_RESUME = "threads", "device", "gpu", "comet", "name"
_FREE_ON_RESUME = *_REPEATED_ON_RESUME, "resume", "api_key"

_HELP = "Train a policy. Each run gets a folder for its checkpoints, logs and policy."
_PPO_HELP = "Train a robot with PPO, on a scenario or SocNavGym config. Default: office."
_MAPPO_HELP = "Train a team with PPO and a central critic. Default: Peekaboo; or give --robots."
_KEY_HELP = "Comet API key. COMET_API_KEY is safer: other users can see a command line."

train = typer.Typer(help=_HELP, no_args_is_help=True, rich_markup_mode=None)


def _parse_steps(text: str) -> int:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?(?:e\d\d?)?)([kMG]?)", text.replace("_", ""))
    count = Decimal(found[1]) * _MULTIPLES[found[2]] if found else 0
    if not 1 <= count <= _MAX_STEPS or count % 1:
        raise typer.BadParameter(f"expected 1 to 1000G, such as 500k or 2.5M, got {text!r}")
    return int(count)


Seed = Annotated[int | None, option("N", "Random seed. Default: 0.", min=0, max=2**32 - 1)]
Steps = Annotated[int | None, option("N", "Steps of all agents, such as 2M.", parser=_parse_steps)]
Out = Annotated[
    Path | None,
    option("FOLDER", "The run's folder. Default: new, in runs/.", "--out", "-s", "--save_path"),
]
Resume = Annotated[Path | None, option("FOLDER", "Continue this run from its last checkpoint.")]
Threads = Annotated[int | None, option("N", "Number of cores to use.", min=1, max=1024)]
CometProject = Annotated[
    str | None, option("PROJECT", "Log to this Comet project.", "--comet", "-p", "--project_name")
]
CometKey = Annotated[str | None, option("KEY", _KEY_HELP, "--api_key", "-a")]


class RunFlags(NamedTuple):
    """The flags that say where a run is kept and logged."""

    out: Path | None
    resume: Path | None
    project: str | None
    key: str | None
    name: str | None = None


@train.command("mappo", cls=ScriptCommand, help=_MAPPO_HELP)
@train.command("ppo", cls=ScriptCommand, help=_PPO_HELP)
def ppo(
    context: typer.Context,
    scenario: Annotated[
        str | None, option("NAME|FILE", "A scenario, a SocNavGym config or `peekaboo`.")
    ] = None,
    floor: flags.Map = None,
    humans: flags.Humans = None,
    robot: flags.Robot = None,
    robots: flags.Robots = None,
    task: flags.Task = None,
    recipe: Annotated[
        str | None, option("NAME|FILE", "Hyperparameters. Default: the task's shipped recipe.")
    ] = None,
    network: Annotated[str | None, option("FILE.py:NAME", "Your own torch module.")] = None,
    steps: Steps = None,
    seed: Seed = None,
    out: Out = None,
    resume: Resume = None,
    threads: Threads = None,
    device: Annotated[str, option("cpu|cuda|cuda:N", "Device for worlds and network.")] = "cpu",
    comet: CometProject = None,
    api_key: CometKey = None,
) -> None:
    lesson = given(scenario=scenario, map=floor, humans=humans, robot=robot, robots=robots)
    changes = given(trainer=context.info_name, task=task, network=network, steps=steps, seed=seed)
    storage = RunFlags(out, resume, comet, api_key)
    _train(
        context,
        lambda: _ppo_recipe(recipe, lesson, changes),
        storage,
        threads=threads,
        device=device,
    )


def _ppo_recipe(name: str | None, lesson: dict[str, Any], changes: dict[str, Any]) -> "Recipe":
    """Return the named recipe, or the default one, with what the flags change."""
    from socnav_rl.learn.ppo.recipe import Lesson, anchored, read_recipe, recipe_for, revised
    from socnav_sim.files.documents import validate

    if name is not None:
        recipe = read_recipe(name)
        if lesson:
            recipe = revised(recipe, lessons=[recipe.lessons[0].model_dump() | lesson])
    else:
        task, team = changes.get("task"), changes["trainer"] == "mappo" and "robots" not in lesson
        default = {} if ":" in (task or "") else {"scenario": "peekaboo" if team else "office"}
        recipe = recipe_for(validate(Lesson, default | lesson, "").anchored(Path()), task)
    return anchored(revised(recipe, **changes), Path())


@train.command(cls=ScriptCommand)  # its short flags are those of SocNavGym's stable_dqn.py
def dqn(
    context: typer.Context,
    scenario: Annotated[
        str | None, option("NAME|FILE", "A SocNavGym config.", "--scenario", "-e", "--env_config")
    ] = None,
    deep_net: Annotated[
        str | None, option("True|False", "Use a transformer for features.", "--use_deep_net", "-d")
    ] = None,
    name: Annotated[
        str | None, option("NAME", "The run's name in runs/ and on Comet.", "--run_name", "-r")
    ] = None,
    gpu: Annotated[int | None, option("N", "Index of the GPU.", "--gpu", "-g", min=0)] = None,
    recipe: Annotated[Path | None, option("FILE", "Hyperparameters, as in a recipe.yaml.")] = None,
    steps: Steps = None,
    seed: Seed = None,
    out: Out = None,
    resume: Resume = None,
    threads: Threads = None,
    comet: CometProject = None,
    api_key: CometKey = None,
) -> None:
    """Train SocNavGym's dueling DQN on one of its configs. Default: exp1_no_sngnn."""
    changes = given(steps=steps, seed=seed)
    if deep_net is not None:
        changes["transformer"] = flags.parse_boolean("--use_deep_net", deep_net)

    def new_recipe() -> "Recipe":
        from socnav_rl.learn.dqn.recipe import recipe_for
        from socnav_sim.files.documents import read_yaml

        fields = read_yaml(recipe) if recipe else {}
        return recipe_for(scenario, fields | changes, str(recipe or ""))

    _train(
        context, new_recipe, RunFlags(out, resume, comet, api_key, name), threads=threads, gpu=gpu
    )


def export(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A training run's folder.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .onnx file to create.")],
) -> None:
    """Export a run's last checkpoint as an ONNX policy. The run may still be training."""
    _require_extra()
    if file.suffix != ".onnx" or file.exists():
        raise UsageError(f"{file}: expected a name that ends in .onnx, and does not exist yet")
    from socnav_rl.learn.resuming import trainer_of
    from socnav_rl.learn.runs import Run, RunError

    trainer = trainer_of(Run.read(folder), threads=1)
    if not trainer.step:
        raise RunError(f"{folder}: has no checkpoint yet")
    trainer.export(file)
    total = trainer.recipe.steps  # which the last update may overshoot
    print(f"Wrote {file}, as of step {min(trainer.step, total):,} of {total:,}")


def _require_extra() -> None:
    """Check that the `train` extra is installed. Call it before importing `socnav_rl.learn`."""
    for module in _EXTRA:
        if find_spec(module) is None:
            raise UsageError(f"training needs {module}; {how_to_install('train')}")


def _train(
    context: typer.Context, new_recipe: Callable[[], "Recipe"], storage: RunFlags, **options: Any
) -> None:
    """Start or resume a run on every rank. `options` go to the trainer."""
    _require_extra()
    from socnav_rl.learn.distributed import join_ranks
    from socnav_rl.learn.resuming import trainer_for

    with join_ranks() as ranks:
        if ranks.world_size > 1 and context.info_name == "dqn":
            raise UsageError("dqn trains in one process; run it without torchrun, or use ppo")
        if ranks.is_main:
            run, finished = _train_on_main_rank(context, new_recipe, storage, ranks, **options)
        else:
            recipe, saved = ranks.broadcast()
            finished = trainer_for(recipe, saved, ranks=ranks, **options).assist()
    if ranks.is_main and finished:
        print(f"Wrote {run.policy_path}", flush=True)
    elif ranks.is_main:
        print(f"Saved a checkpoint. {_how_to_continue(context, run, ranks)}", file=sys.stderr)
    if not finished:
        raise typer.Exit(_INTERRUPTED)


def _train_on_main_rank(
    context: typer.Context,
    new_recipe: Callable[[], "Recipe"],
    storage: RunFlags,
    ranks: "Ranks",
    **options: Any,
) -> tuple["Run", bool]:
    """Return the run, and whether it has finished."""
    from socnav_rl.learn.comet import Comet
    from socnav_rl.learn.recipe import RecipeError
    from socnav_rl.learn.resuming import recipe_of, trainer_for
    from socnav_rl.learn.runs import Run, WriteError

    out, resume, project, key, name = storage
    # Only a flag turns Comet on; a key in the environment does not.
    comet = None if project is None and key is None else Comet(project, key, name)
    with ExitStack() as stack:
        run = None
        if resume:
            run = stack.enter_context(_resumed(context, resume))
        elif ranks.restart_folder:
            run = stack.enter_context(Run.resume(ranks.restart_folder))
        recipe, saved = ranks.broadcast(
            (recipe_of(run), run.load()) if run else (new_recipe(), None)
        )
        try:
            trainer = trainer_for(recipe, saved, ranks=ranks, **options)
        except RecipeError as error:
            source = run.recipe_path if run else context.params["recipe"] or "recipe"
            raise RecipeError(f"{source}: {error}") from None
        if run is None:  # only now, so that a faulty recipe leaves no folder
            run = stack.enter_context(Run.create(out, name or recipe.name, recipe.plain))
            ranks.set_restart_folder(run.folder)
        try:
            return run, trainer.train(run, comet)
        except WriteError as error:
            how = _how_to_continue(context, run, ranks)
            raise WriteError(f"{error}. Fix that, or move the folder. {how}") from None


def _resumed(context: typer.Context, folder: Path) -> "Run":
    """Open a stopped run. Reject flags that its saved recipe would override."""
    from socnav_rl.learn.runs import Run

    for name, flag in given_flags(context).items():
        if name not in _FREE_ON_RESUME:
            raise UsageError(f"{flag} does not go with --resume, which keeps the run's own recipe")
    run = Run.resume(folder)
    if (trainer := run.recipe.get("trainer")) != context.info_name:
        run.close()
        raise UsageError(f"{run.recipe_path}: trainer: it is {trainer!r}, not {context.info_name}")
    return run


def _how_to_continue(context: typer.Context, run: "Run", ranks: "Ranks") -> str:
    words = ["--resume", str(run.folder)]
    for name, flag in given_flags(context).items():
        if name in _REPEATED_ON_RESUME:
            words += flag, str(context.params[name])
    how = ", alone or under torchrun" if ranks.world_size > 1 else ""
    return f"To continue{how}: {context.command_path} {shlex.join(words)}"
