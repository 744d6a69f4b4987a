import pytest
from typer.testing import CliRunner

from socnav_cli.main import app
from socnav_sim import Simulation
from socnav_sim.errors import UsageError
from socnav_sim.mapping import write_map
from socnav_sim.scenario.occupancy import load_map


def run(*words):
    return CliRunner().invoke(app, ["map", *map(str, words)], catch_exceptions=False)


def test_the_command_writes_the_world_of_a_seed(tmp_path):
    done = run(tmp_path / "flat.yaml", "--scenario", "home", "--seed", 3, "--resolution", 0.05)
    assert done.exit_code == 0 and "cells of 0.05 m" in done.output
    expected = write_map(Simulation("home", seed=3), tmp_path / "same.yaml", resolution=0.05)
    assert (load_map(tmp_path / "flat.yaml").cells == expected.cells).all()


def test_the_map_does_not_replace_its_own_scenario(tmp_path):
    (scenario := tmp_path / "room.yaml").write_text("world: {shape: square}")
    with pytest.raises(UsageError, match="that is an input"):
        run(scenario, "--scenario", scenario)
    assert scenario.read_text() == "world: {shape: square}"
