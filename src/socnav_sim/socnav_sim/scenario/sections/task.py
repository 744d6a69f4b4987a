"""What the learning task shows and rewards."""

from typing import Annotated

from socnav_sim.scenario.fields import Model, count, number

Price = Annotated[float, number("a weight", -1e6, 1e6)]


class Reward(Model):
    """The weight of each term of `SocNav-v0`'s reward. Every term is positive, or a gain."""

    progress: Price = 0.5
    arrival: Price = 10.0
    contact: Price = -20.0
    personal_space: Price = -2.0
    intrusion: Price = 0.0
    in_the_way: Price = 0.0
    groups: Price = -2.0
    smoothness: Price = -0.02
    time: Price = -0.1


class Task(Model):
    """What `SocNav-v0` shows and asks of a policy."""

    sectors: Annotated[int, count(0, 1024)] = 64
    people: Annotated[int, count(0, 1000)] = 10
    look_ahead: Annotated[float, number("metres", 0.1, 50)] = 1.5
    time_limit: Annotated[float, number("seconds", 0.01, 1e6)] | None = None
    reward: Reward = Reward()
