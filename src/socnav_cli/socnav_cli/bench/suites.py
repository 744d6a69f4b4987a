"""The suites of the table, in its order."""

from typing import NamedTuple


class Suite(NamedTuple):
    """A function with the suite's name, in `module`, which takes `Inputs` and yields rows."""

    module: str
    title: str
    by_default: bool = True


SUITES = {
    "plaza": Suite("simulator", "One large crowd"),
    "office": Suite("simulator", "The office"),
    "task": Suite("task", "SocNav-v0"),
    "benchmarks": Suite("benchmarks", "The CrowdNav benchmarks"),
    "socnavgym": Suite("socnavgym", "SocNavGym-v1"),
    "peekaboo": Suite("peekaboo", "Peekaboo"),
    "bridge": Suite("bridge", "The Gym bridge"),
}
