"""How each task's observations become a network's inputs, and its outputs become actions."""

from socnav_rl.learn.features.base import DefaultFeatures, Features
from socnav_rl.learn.features.navigation import CrowdNavFeatures, NavigationFeatures
from socnav_rl.learn.features.peekaboo import PeekabooFeatures
from socnav_rl.learn.features.socnavgym import SocNavGymFeatures
from socnav_rl.peekaboo.task import PeekabooTask
from socnav_rl.socnavgym.task import SocNavGymTask
from socnav_rl.tasks.base import Task
from socnav_rl.tasks.crowdnav.task import CrowdNavTask
from socnav_rl.tasks.navigation.task import NavigationTask

_FEATURES: dict[type, type[Features]] = {
    NavigationTask: NavigationFeatures,
    CrowdNavTask: CrowdNavFeatures,
    SocNavGymTask: SocNavGymFeatures,
    PeekabooTask: PeekabooFeatures,
}


def features_for(task: Task, entities: int) -> Features:
    """Return the features of a task or of its base class, showing at most so many entities."""
    kinds = (_FEATURES[kind] for kind in type(task).__mro__ if kind in _FEATURES)
    return next(kinds, DefaultFeatures)(task, entities)
