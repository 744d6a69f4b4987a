"""`socnav map`, which writes a world as a ROS map."""

from pathlib import Path
from typing import Annotated

import typer

from socnav_cli.commands import flags
from socnav_cli.commands.flags import option
from socnav_sim.files.outputs import checked_outputs


def write_map(
    file: Annotated[
        Path, typer.Argument(metavar="FILE.yaml", help="The map; FILE.pgm is written beside it.")
    ],
    scenario: flags.Scenario = None,
    seed: Annotated[int, option("N", "Which world of the scenario. Default: 0.")] = 0,
    robot: flags.Robot = None,
    resolution: Annotated[float | None, option("METRES", "Cell size. Default: 0.025.")] = None,
) -> None:
    """Write a scenario's world as a ROS map, for Nav2 or AMCL."""
    from socnav_sim import Simulation, mapping

    with checked_outputs({"map": file, "its image": mapping.image_path(file)}):
        sim = Simulation(scenario or "office", seed=seed, robot=robot)
        grid = mapping.write_map(sim, file, resolution=resolution)
    rows, columns = grid.cells.shape
    print(f"Wrote {file} and its image: {columns} by {rows} cells of {grid.resolution:g} m")
