from socnav_rl.ros.precedence import Precedence


def test_an_order_that_comes_late_is_not_the_latest():
    orders = Precedence()
    assert orders.note(30, now=0.0)
    assert not orders.note(10, now=1.0) and not orders.note(20, now=3.0)
    assert orders.note(40, now=3.0)


def test_a_sender_whose_clock_is_behind_is_not_shut_out():
    orders = Precedence()
    orders.note(10**18, now=0.0)
    assert [orders.note(second, now=second) for second in (2, 4, 6, 7)] == [0, 0, 1, 1]
