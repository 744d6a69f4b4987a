"""Networks from features to a hidden vector: the default one, or a user's own."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from socnav_sim.errors import UsageError
from socnav_sim.files.user_code import describe_failure, file_of, load_reference


def perceptron(*widths: int) -> nn.Sequential:
    """Return an MLP with a ReLU after every layer. `widths` begins with the input size."""
    layers = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        linear = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(linear.weight)
        nn.init.zeros_(linear.bias)
        layers.extend([linear, nn.ReLU(inplace=True)])
    return layers


class SetNetwork(nn.Module):
    """A Deep Sets network: a shared MLP on each entity, sum pooling, then an MLP over everything.

    It maps `own` (rows, own) and `entities` (rows, count, entity) to (rows, widths[-1]). An
    entity's first feature is 1 if it is present, and 0 for padding.
    """

    def __init__(self, own: int, entity: int, entity_width: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.each = perceptron(entity, entity_width, entity_width) if entity else None
        self.trunk = perceptron(own + (entity_width if entity else 0), *widths)

    def forward(self, own: Tensor, entities: Tensor) -> Tensor:
        if self.each is not None:
            pooled = entities[..., :1].mT @ self.each(entities)
            own = torch.cat([own, 0.5 * pooled[:, 0]], dim=1)
        return self.trunk(own)


def user_network(
    reference: str, own: Tensor, entities: Tensor, precision: torch.dtype
) -> nn.Module:
    """Build the network of `FILE.py:NAME`, and check it on these example features."""
    kind = load_reference(reference)
    try:
        network = kind(own.shape[1], entities.shape[2])
        if isinstance(network, nn.Module):
            _make_deterministic(network)
        output = network(own, entities)
        with torch.autocast("cpu", precision, enabled=precision != torch.float32):
            network(own.to(precision), entities.to(precision))
    except Exception as error:
        raise UsageError(describe_failure(file_of(reference), error)) from error
    is_table = isinstance(output, Tensor) and output.shape[:-1] == own.shape[:-1]
    if not (isinstance(network, nn.Module) and is_table):
        raise UsageError(f"{reference}: expected a torch module that returns (rows, floats)")
    return network


def _make_deterministic(network: nn.Module) -> None:
    """Turn off dropout and batch statistics, so that acting, updating and the export agree."""
    network.eval()
    # In evaluation mode these layers use fast paths that lack gradients or ignore autocast.
    for layer in network.modules():
        if isinstance(layer, nn.RNNBase | nn.MultiheadAttention):
            layer.training, layer.dropout = True, 0.0
        elif isinstance(layer, nn.TransformerEncoder | nn.TransformerEncoderLayer):
            layer.training = True
