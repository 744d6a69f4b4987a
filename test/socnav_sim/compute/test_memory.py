import subprocess
import sys

import pytest

from socnav_sim.compute import memory

GB = 10**9


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, 9),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": "max"}, 9),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": 4 * GB}, 3),
        ({"proc/self/cgroup": "0::/job/step", "sys/fs/cgroup/job/memory.max": 5 * GB}, 4),
        (
            {
                "proc/self/cgroup": "5:cpu:/\n4:memory:/docker/1\n0::/",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": 2 * GB,
            },
            1,
        ),
        ({"proc/self/limits": f"Max address space    {8 * GB}    unlimited    bytes"}, 6),
    ],
)
def test_free_memory_is_the_least_that_any_limit_leaves(tmp_path, monkeypatch, files, free):
    machine = {
        "proc/meminfo": f"MemAvailable:  {8 * GB // 1024} kB\nSwapFree:  {GB // 1024} kB",
        "proc/self/status": f"VmSize:\t{2 * GB // 1024} kB\nVmRSS:\t{GB // 1024} kB",
    }
    for name, text in (machine | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert memory.free_memory() == pytest.approx(free * GB, rel=1e-5)


CAPPED = """
import resource
from socnav_sim import ScenarioError, Simulation
from socnav_sim.compute import memory

cap = memory._sizes("proc/self/status")["VmSize"] + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for scenario in ({"humans": {"count": 1000}}, {"lidar": {"beams": 10_000}, "robot": {"count": 9}}):
    try:
        Simulation(scenario, worlds=10_000)
    except ScenarioError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_worlds_times_people_or_beams_past_a_cap_are_refused_before_allocation():
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], capture_output=True, text=True, check=True
    )
    assert done.stdout.count("GB are free; use fewer worlds") == 2
