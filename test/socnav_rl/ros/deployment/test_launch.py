import shutil
import subprocess
import time

import pytest
from rcl_interfaces.srv import GetParameters

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs a sourced ROS 2")

INCLUDING = """
<launch>
  <arg name="map" default="nav2_map.yaml"/>
  <arg name="world" default="lab"/>
  <let name="robot_name" value="ada"/>
  <group>
    {before}
    <include file="$(find-pkg-share socnav_rl)/launch/deploy.launch.py">
      <arg name="robot" value="turtlebot4"/>
      {passed}
    </include>
  </group>
</launch>
"""


@pytest.fixture
def launch(spawn, tmp_path):
    """`launch(*arguments)` starts the file; with `before` or `passed`, from a user's own file."""

    def start(*arguments, **parts):
        target = ["socnav_rl", "deploy.launch.py"]
        if parts:
            target = [tmp_path / "own.launch.xml"]
            target[0].write_text(INCLUDING.format(**{"before": "", "passed": ""} | parts))
        command = "ros2", "launch", *target, "rviz:=false", *arguments
        return spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    return start


@pytest.mark.parametrize(
    ("arguments", "parts", "reason"),
    [
        (["dry:=true"], {}, "did you mean 'dry_run'"),
        (["scenario:=plaza"], {}, "pass sim:=true"),
        (["dryrun:=true"], {"passed": ""}, "did you mean 'dry_run'"),
        ([], {"passed": '<arg name="rehearse" value="true"/>'}, "no argument 'rehearse'"),
    ],
)
def test_an_argument_that_would_be_ignored_starts_nothing(launch, arguments, parts, reason):
    process = launch(*arguments, **parts)
    output = process.communicate(timeout=60)[0]
    assert process.returncode and reason in output and "started" not in output


def test_an_including_file_has_its_own_arguments_and_can_ask_for_a_dry_run(launch):
    before = '<set_parameter name="dry_run" value="true"/>'
    process = launch("namespace:=own", "map:=lab.yaml", "world:=hall", before=before)
    assert "a dry run" in next(line for line in process.stdout if "guard]: Ready" in line)


def test_arguments_reach_the_guard_and_win_over_its_section(launch, tmp_path, node, spin_until):
    (file := tmp_path / "own.yaml").write_text("/set/guard: {ros__parameters: {max_speed: 0.1}}")
    arguments = "timeout:=0.3", "patience:=2", "max_speed:=0.25", "robot:=turtlebot4"
    launch("namespace:=set", f"params_file:={file}", *arguments)
    client = node.create_client(GetParameters, "/set/guard/get_parameters")
    spin_until(client.service_is_ready, timeout=600)
    reply = client.call_async(GetParameters.Request(names=["timeout", "patience", "max_speed"]))
    spin_until(reply.done, timeout=600)
    assert [each.double_value for each in reply.result().values] == [0.3, 2, 0.25]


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
