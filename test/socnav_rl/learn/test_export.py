import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("onnxscript")

import torch

from socnav_rl import load_policy
from socnav_rl.learn.export import write_policy
from socnav_rl.policies.base import PolicyError
from socnav_rl.socnavgym.task import SocNavGymCard

CARD = SocNavGymCard(
    task="SocNavGym-v1", layout={"robot": (9,), "humans": (None,)}, drive="holonomic", period=1.0
)


class Pooling(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.own, self.other = torch.nn.Linear(9, 3), torch.nn.Linear(14, 3)
        self.dropout = torch.nn.Dropout()

    def forward(self, humans, robot):
        return self.dropout(self.own(robot)) + self.other(humans.unflatten(1, (-1, 14))).sum(1)


class TwoFaced(Pooling):
    def forward(self, humans, robot):
        return super().forward(humans, robot) + float(torch.compiler.is_exporting())


def batch(rows, people):
    return {"humans": torch.randn(rows, 14 * people), "robot": torch.randn(rows, 9)}


def test_the_file_acts_as_the_network_on_any_batch_and_says_nothing_of_this_machine(
    tmp_path, capfd, recwarn
):
    network, path = Pooling(), tmp_path / "a.onnx"
    write_policy(path, network, batch(1, 2), CARD)
    assert network.dropout.training
    assert (capfd.readouterr(), list(recwarn), list(tmp_path.iterdir())) == (("", ""), [], [path])
    assert not any(trace in path.read_bytes() for trace in (b".py", b"site-packages", b"Pooling"))
    seen = batch(5, 7)
    actions = load_policy(path)({key: rows.numpy() for key, rows in seen.items()})
    np.testing.assert_allclose(actions, network.eval()(**seen).detach(), atol=1e-5)


def test_a_graph_that_acts_otherwise_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "a.onnx"
    path.write_text("old")
    with pytest.raises(PolicyError, match="differs from the network on 4 of 4"):
        write_policy(path, TwoFaced(), batch(4, 2), CARD)
    assert path.read_text() == "old"
