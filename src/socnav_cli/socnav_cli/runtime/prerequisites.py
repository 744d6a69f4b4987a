"""What the embedded runtime needs of the machine, with a one-line message for each gap.

The Makefile runs this file before it installs anything, so it uses only the standard library and
must load on a Python that is too old.
"""

import platform
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path


def unsupported_platform() -> str:
    """Why the ROS wheels cannot run here, or nothing if they can."""
    found = f"{platform.system()} {platform.machine()}"
    if found != "Linux x86_64":
        return (
            f"the embedded ROS runtime needs Linux x86_64, not {found}; "
            "install ROS 2 and source its setup.bash"
        )
    if not (3, 10) <= sys.version_info < (3, 15):
        return (
            f"SocNav needs Python 3.10 to 3.14, not {platform.python_version()}; "
            "name one, as in `make sim PYTHON=python3.12`"
        )
    return ""


def missing_build_tools() -> str:
    """What to install before messages can be compiled, or nothing if all is there."""
    missing = [tool for tool in ("gcc", "g++", "make", "cmake") if not shutil.which(tool)]
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("python{}.{}-dev".format(*sys.version_info))
    if not missing:
        return ""
    return f"compiling the ROS messages needs more tools: sudo apt install {' '.join(missing)}"


def _missing_venv() -> str:
    """Debian and Ubuntu put `ensurepip`, which `venv` needs, in a separate package."""
    package = "python{}.{}-venv".format(*sys.version_info)
    return "" if find_spec("ensurepip") else f"making .venv needs: sudo apt install {package}"


if __name__ == "__main__":
    print(unsupported_platform() or missing_build_tools() or _missing_venv())
