import pytest

torch = pytest.importorskip("torch")

from socnav_rl.learn.networks import user_network  # noqa: E402

NOISY = """
from torch import nn
class Net(nn.Module):
    def __init__(self, own, entity):
        super().__init__()
        self.layers = nn.Sequential(nn.BatchNorm1d(own), nn.Dropout(0.5))
        self.reader = nn.GRU(entity, 4, num_layers=2, dropout=0.5, batch_first=True)
        self.encoder = nn.TransformerEncoderLayer(entity, 2, 8, batch_first=True)
    def forward(self, own, entities):
        return self.layers(own) + self.reader(self.encoder(entities))[1][-1]
"""


def test_dropout_and_batch_statistics_do_not_make_training_differ_from_the_export(tmp_path):
    (tmp_path / "net.py").write_text(NOISY)
    torch.manual_seed(0)
    own, entities = torch.randn(16, 4), torch.randn(16, 3, 6)
    network = user_network(f"{tmp_path}/net.py:Net", own, entities, torch.float32)
    in_training = network(own, entities)
    torch.testing.assert_close(network.eval()(own[:2], entities[:2]), in_training[:2])
