"""Where the shipped files are: `share/` links to the workspace's folders, and installs copy it."""

from pathlib import Path

CONFIG = (Path(__file__).parent / "share" / "config").resolve()
