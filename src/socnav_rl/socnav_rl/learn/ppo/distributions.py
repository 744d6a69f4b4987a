"""How a network's outputs become random choices."""

import torch
from torch import Tensor, nn

_FIRST_LOG_SPREAD = -0.6
_CLOSED = -1e4  # the logit of a masked option


class Gaussian(nn.Module):
    """Numbers, each with a learned spread that is the same in every state."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.log_spread = size, nn.Parameter(torch.full((size,), _FIRST_LOG_SPREAD))

    def sample(self, outputs: Tensor, _masks: Tensor) -> Tensor:
        return outputs + self.log_spread.exp() * torch.randn_like(outputs)

    def log_prob(self, outputs: Tensor, _masks: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        """Return the choices' log-probabilities and the mean entropy, less constants."""
        entropy = self.log_spread.sum()
        deviations = (choices - outputs) / self.log_spread.exp()
        return -0.5 * deviations.square().sum(1) - entropy, entropy


class Branches(nn.Module):
    """One option from each of several branches, among those that the mask leaves open."""

    slots: Tensor
    real: Tensor

    def __init__(self, branches: tuple[int, ...]) -> None:
        super().__init__()
        self.size, counts = sum(branches), torch.tensor(branches)
        # All branches go at once, as (options, branches, rows), padded with closed options.
        options = torch.arange(max(branches))[:, None]
        slots = counts.cumsum(0) - counts + options.minimum(counts - 1)
        self.register_buffer("slots", slots, persistent=False)
        self.register_buffer("real", (options < counts)[..., None], persistent=False)

    def _logits(self, outputs: Tensor, masks: Tensor | None) -> Tensor:
        if masks is not None and masks.shape[1]:
            outputs = torch.where(masks > 0, outputs, _CLOSED)
        return torch.where(self.real, outputs.T[self.slots], _CLOSED)

    def sample(self, outputs: Tensor, masks: Tensor | None, noise: Tensor | None = None) -> Tensor:
        """Choose by Gumbel's trick, with `noise` uniform between 0 and 1."""
        noise = torch.rand_like(outputs) if noise is None else noise
        gumbel = -(-noise.clamp(1e-9, 1 - 1e-7).log()).log()
        return self._logits(outputs + gumbel, masks).max(0).indices.T

    def log_prob(self, outputs: Tensor, masks: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        """Return the choices' log-probabilities and the mean entropy."""
        logs = self._logits(outputs, masks).log_softmax(0)
        entropy = -(logs.clamp(min=-30).exp() * logs).sum() / len(outputs)
        return logs.gather(0, choices.T[None]).sum((0, 1)), entropy
