import sys
from collections import namedtuple

import numpy as np
import pytest

from socnav_sim import Simulation
from socnav_sim.compute.devices import CPU, map_arrays
from socnav_sim.device_choice import device_of
from socnav_sim.errors import DeviceError, UsageError
from socnav_sim.peekaboo import Game


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "mps", None, 0])
def test_an_unknown_device_is_refused(name):
    with pytest.raises(UsageError, match="expected 'cpu', 'cuda' or 'cuda:N'"):
        device_of(name)


@pytest.mark.parametrize("make", [Simulation, Game])
def test_a_gpu_that_is_not_there_is_an_error(make):
    with pytest.raises(DeviceError, match=r"^device: .*cuda"):
        make(device="cuda:999")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "socnav_sim.gpu.device", None)
    with pytest.raises(DeviceError, match="needs the `cuda` extra"):
        device_of("cuda")
    assert device_of("cpu") is CPU


def test_only_the_arrays_of_nested_tuples_are_mapped():
    pair = namedtuple("Pair", "first second")
    mapped = map_arrays(len, (pair(np.zeros(3), 7), (), np.zeros(2)))
    assert mapped == ((3, 7), (), 2) and mapped[0].first == 3
