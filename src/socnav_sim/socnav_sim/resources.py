"""Where the shipped files are: in an installed package, or else in the checkout."""

from pathlib import Path


def shipped_folder(installed: Path, in_checkout: str) -> Path:
    """Return a shared folder's copy in an installed package, or the checkout's own folder."""
    return installed if installed.is_dir() else Path(__file__).resolve().parents[3] / in_checkout


CONFIG = shipped_folder(Path(__file__).resolve().parent / "share" / "config", "config")
