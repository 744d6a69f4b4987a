import shutil
import subprocess

import pytest


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs a sourced ROS 2 with launch")
def test_the_launch_file_plays_its_episodes_and_ends(spawn):
    arguments = "rviz:=false namespace:=played scenario:=plaza real_time_factor:=0 episodes:=2"
    command = "ros2", "launch", "socnav_sim", "gym_bridge.launch.py", *arguments.split()
    output, _ = spawn(*command, stdout=subprocess.PIPE).communicate(timeout=600)
    assert "[played.bridge]: Episode 2:" in output
