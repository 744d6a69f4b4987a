"""The policy node with a baseline in place of a policy file."""

import pytest


@pytest.fixture(scope="module")
def follower():
    """The policy that the `nodes` fixture starts."""
    return "dwa"


def test_dwa_drives_round_a_person_to_the_goal(nodes):
    room = {"world": {"shape": "square", "width": 8}, "people": [{"position": [0, 0.15]}]}
    nodes.enter(room | {"robot": {"start": [-2, 0], "yaw": 0, "goal": [2, 0]}}, people="tracks")
    nodes.send_goal()
    assert nodes.run(20, lambda: nodes.status.state == "arrived") < 20
    assert nodes.stays_put(0.2) and nodes.robot.outcome.name == "SUCCESS"
