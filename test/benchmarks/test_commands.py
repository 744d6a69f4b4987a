import subprocess
import sys

import pytest

from socnav_bench.commands import FIRST_STEPS, process_row
from socnav_bench.processes import ChildProcesses
from socnav_sim.errors import SocNavError

THE_COMPILER = {"numba.np.linalg", "scipy.linalg", "numba.cuda", "filelock", "rich"}
FOR_OTHER_JOBS = {"scipy.sparse", "scipy.ndimage", "PIL", "pygame", "onnx", "onnxruntime", "torch"}


@pytest.mark.parametrize("title", FIRST_STEPS)
def test_a_warm_first_step_loads_only_what_it_needs(title):
    exec(FIRST_STEPS[title], {})
    code = f"{FIRST_STEPS[title]}\nimport sys; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not (THE_COMPILER | FOR_OTHER_JOBS) & set(imported)


def test_the_suites_own_process_stays_small_since_its_size_is_every_childs_least_peak():
    code = "import socnav_bench.commands, sys; print(*sys.modules)"
    with ChildProcesses() as children:
        imported = children.start("-c", code, stdout=subprocess.PIPE).communicate()[0].split()
    assert "socnav_bench.processes" in imported and "numpy" not in imported


def test_a_row_is_the_processor_time_of_the_process():
    row = process_row("spinning", "-c", "import time\nwhile time.process_time() < 0.2: pass")
    assert row.figure >= 0.19


def test_a_process_that_fails_gives_its_last_words_and_no_row():
    with pytest.raises(SocNavError, match=r"^dividing: ZeroDivisionError"):
        process_row("dividing", "-c", "1 / 0")
