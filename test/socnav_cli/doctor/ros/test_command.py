import re
import subprocess


def test_the_simulator_passes(socnav, spawn, node, spin_until, policy_file):
    simulator = spawn(socnav, "sim", "--headless", "--humans", "2", "--namespace", "examined")
    spin_until(lambda: node.count_publishers("/examined/odom") or simulator.poll(), timeout=600)
    flags = ["--namespace", "examined", "--policy", policy_file(), "--seconds", "1.5"]
    done = subprocess.run([socnav, "doctor", *flags], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    for line in (
        "ok +ROS",
        "scan +/examined/scan arrives at",
        "TF +map → odom",
        "ok +clock +The stamps agree with /examined/clock",
        "ok +cmd_vel +/examined/simulator takes Twist",
        "ok +policy .* trained on robots like this one",
    ):
        assert re.search(line, done.stdout), done.stdout
