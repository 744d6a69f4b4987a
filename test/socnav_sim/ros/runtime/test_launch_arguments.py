import pytest
import yaml

from socnav_sim.errors import UsageError
from socnav_sim.resources import CONFIG
from socnav_sim.ros.runtime.launch_arguments import read_parameters, refuse_unknown
from socnav_sim.ros.simulator.parameters import SimulatorParameters

KNOWN = [*read_parameters(CONFIG / "deploy.yaml"), "rviz"]


@pytest.mark.parametrize("name", ["dry", "dryrun", "dry-run", "DRY_RUN"])
def test_a_near_miss_of_a_restraint_is_refused_even_from_an_including_file(name):
    for given, inherited in (([name], []), ([], [name])):
        with pytest.raises(UsageError, match="did you mean 'dry_run'"):
            refuse_unknown(KNOWN, given, inherited)


def test_any_unknown_argument_is_refused_with_the_known_ones():
    with pytest.raises(UsageError, match=r"no argument 'xyzzy'; there are .*timeout.*patience"):
        refuse_unknown(KNOWN, ["timeout", "patience", "launch-prefix", "xyzzy"], [])


def test_an_including_file_keeps_its_own_arguments():
    refuse_unknown(KNOWN, ["rviz"], ["robot_name", "rviz_config", "world", "global_params"])
    with pytest.raises(UsageError, match="'world'"):
        refuse_unknown(KNOWN, ["world"], [])


def test_every_parameter_of_the_simulator_is_a_described_argument():
    parameters = read_parameters(CONFIG / "simulator.yaml")
    assert parameters.keys() == SimulatorParameters.model_fields.keys()
    assert parameters["seed"] == ("fixes every episode", False) and parameters["map"].is_text


def test_a_deployments_dead_man_button_is_none_that_stock_robots_drive_with():
    sections = yaml.safe_load((CONFIG / "joystick.yaml").read_text())
    teleop = sections["/**"]["ros__parameters"] | sections["/**/guard_teleop"]["ros__parameters"]
    assert teleop["require_enable_button"] and teleop["enable_turbo_button"] == -1
    assert teleop["enable_button"] not in (4, 5)  # TurtleBot 4's and Clearpath's, plain and turbo
