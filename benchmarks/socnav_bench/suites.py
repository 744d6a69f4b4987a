"""The suites of the table, in its order."""

from typing import NamedTuple


class Suite(NamedTuple):
    """A function with the suite's name, in `module`, which takes `Inputs` and yields rows."""

    module: str
    title: str
    by_default: bool = True


SUITES = {
    "plaza": Suite("simulator", "One large crowd"),
    "office": Suite("simulator", "Buildings"),
    "task": Suite("task", "SocNav-v0"),
    "benchmarks": Suite("benchmarks", "The CrowdNav benchmarks"),
    "socnavgym": Suite("socnavgym", "SocNavGym-v1"),
    "wrapped": Suite("socnavgym", "Its wrappers"),
    "rewards": Suite("socnavgym", "Its costly rewards"),
    "peekaboo": Suite("peekaboo", "Peekaboo"),
    "maps": Suite("files", "Maps"),
    "replay": Suite("files", "Recorded crowds"),
    "pictures": Suite("pictures", "Pictures and films"),
    "evaluation": Suite("evaluation", "Evaluation"),
    "policies": Suite("evaluation", "Policy files"),
    "training": Suite("training", "Training"),
    "scaling": Suite("scaling", "Ten times the input"),
    "cores": Suite("cores", "Two cores"),
    "node": Suite("ros.simulator", "The simulator node"),
    "bridge": Suite("ros.bridge", "The Gym bridge"),
    "mlagents": Suite("mlagents", "Peekaboo over ML-Agents"),
    "peekaboo_bridge": Suite("ros.peekaboo", "The Peekaboo bridge"),
    "deploy": Suite("ros.deploy", "The policy node and the guard"),
    "start": Suite("start", "Starting up"),
    "cuda": Suite("gpu", "On the GPU", by_default=False),
}
