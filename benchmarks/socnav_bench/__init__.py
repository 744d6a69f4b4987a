"""The speed table: SocNav and its peers, timed in one run."""

import os
from pathlib import Path


def child_environment() -> dict[str, str]:
    """Return environment variables under which a new Python process can import this package."""
    folders = str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
