import shutil
import subprocess
import time

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs a sourced ROS 2")


def test_a_misspelt_dry_run_starts_nothing(spawn):
    command = "ros2", "launch", "socnav_rl", "deploy.launch.py", "rviz:=false", "dryrun:=true"
    launch = spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = launch.communicate(timeout=60)[0]
    assert launch.returncode and "did you mean 'dry_run'" in output and "started" not in output


def test_the_launch_file_drives_the_simulator_and_leaves_nothing_when_killed(spawn, policy_file):
    arguments = "sim:=true rviz:=false namespace:=deployed robot:=turtlebot4 humans:=2"
    command = "ros2", "launch", "socnav_rl", "deploy.launch.py", *arguments.split()
    launch = spawn(*command, f"policy:={policy_file()}", stdout=subprocess.PIPE)
    assert any("[deployed.guard]: driving" in line for line in launch.stdout)
    launch.kill()
    launch.wait()
    group = "pgrep", "--pgroup", str(launch.pid), "--runstates", "R,S,D,T"
    for _ in range(300):
        if subprocess.run(group, stdout=subprocess.DEVNULL, check=False).returncode:
            return
        time.sleep(0.1)
    pytest.fail("nodes outlived the launch")
