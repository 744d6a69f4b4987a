import pytest
import typer

from socnav_cli.commands.flags import parameter_overrides
from socnav_cli.main import app


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sim --headless --network --namespace a --ros-args -p seed:=1", {}),
        ("sim --seed 0 --lockstep", {"seed": 0, "lockstep": True}),
        ("bridge --real-time", {"lockstep": False}),
        ("deploy --dry-run --max-speed 0.3", {"dry_run": True, "max_speed": 0.3}),
    ],
)
def test_only_the_flags_that_were_given_override_ros_parameters(line, expected):
    name, *words = line.split()
    context = typer.main.get_command(app).commands[name].make_context(name, words)
    assert parameter_overrides(context) == expected
