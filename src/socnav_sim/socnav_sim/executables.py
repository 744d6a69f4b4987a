"""Entry points for `ros2 run`, which may use the system's Python, so imports are kept minimal."""

import sys
from contextlib import suppress
from importlib import import_module, metadata

from socnav_sim.errors import SocNavError


def simulator() -> None:
    run_node("socnav_sim.ros.simulator.node")


def run_node(module: str) -> None:
    """Call a module's `main`, and print a user's error as one line, without a traceback."""
    try:
        # colcon's packages carry no libraries; the `socnav` distribution is what brings them.
        metadata.distribution("socnav")
    except metadata.PackageNotFoundError:
        sys.exit(
            f"{sys.executable} lacks SocNav's Python libraries; run `make ros` in the SocNav "
            "checkout, or `pip install` the checkout into the Python that runs colcon"
        )
    try:
        with suppress(KeyboardInterrupt):  # launch interrupts nodes that are still starting
            import_module(module).main()
    except SocNavError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
