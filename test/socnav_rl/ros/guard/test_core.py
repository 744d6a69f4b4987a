import pytest

from socnav_rl.ros.guard.core import StopBurst


def sent(burst, standing, start=0):
    return sum(burst.take(start + 0.01 * i, standing) for i in range(200))


def test_zeros_come_in_one_burst_unless_the_guards_own_command_may_still_hold():
    burst = StopBurst()
    assert sent(burst, standing=False) == 5
    burst.note_driving()
    assert sent(burst, standing=False, start=2) > 30
    assert sent(burst, standing=True, start=4) == sent(burst, standing=False, start=6) == 0


@pytest.mark.parametrize("drove", [False, True])
def test_giving_way_takes_back_only_the_guards_own_command(drove):
    burst = StopBurst()
    if drove:
        burst.note_driving()
    burst.hand_over()
    assert sent(burst, standing=False) == drove
