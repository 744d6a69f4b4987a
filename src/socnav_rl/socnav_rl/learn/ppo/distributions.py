"""The action distributions of PPO."""

import torch
from torch import Tensor, nn

_INITIAL_LOG_STD = -0.6
_MASKED = -1e4  # the logit of a masked option


class Gaussian(nn.Module):
    """A diagonal Gaussian whose learned standard deviations are the same in every state."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.log_spread = size, nn.Parameter(torch.full((size,), _INITIAL_LOG_STD))

    def sample(self, outputs: Tensor, _masks: Tensor) -> Tensor:
        return outputs + self.log_spread.exp() * torch.randn_like(outputs)

    def log_prob(self, outputs: Tensor, _masks: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        """Return the choices' log-probabilities and the mean entropy, less constants."""
        entropy = self.log_spread.sum()
        deviations = (choices - outputs) / self.log_spread.exp()
        return -0.5 * deviations.square().sum(1) - entropy, entropy


class Categorical(nn.Module):
    """One option from each of several branches, among those that the action mask allows."""

    slots: Tensor
    real: Tensor

    def __init__(self, branches: tuple[int, ...]) -> None:
        super().__init__()
        self.size, counts = sum(branches), torch.tensor(branches)
        # All branches go at once, as (options, branches, rows), padded with masked options.
        options = torch.arange(max(branches))[:, None]
        slots = counts.cumsum(0) - counts + options.minimum(counts - 1)
        self.register_buffer("slots", slots, persistent=False)
        self.register_buffer("real", (options < counts)[..., None], persistent=False)

    def _logits(self, outputs: Tensor, masks: Tensor | None) -> Tensor:
        if masks is not None and masks.shape[1]:
            outputs = torch.where(masks > 0, outputs, _MASKED)
        return torch.where(self.real, outputs.T[self.slots], _MASKED)

    def sample(self, outputs: Tensor, masks: Tensor | None, noise: Tensor | None = None) -> Tensor:
        """Sample by the Gumbel-max trick, with `noise` uniform between 0 and 1."""
        noise = torch.rand_like(outputs) if noise is None else noise
        gumbel = -(-noise.clamp(1e-9, 1 - 1e-7).log()).log()
        return self._logits(outputs + gumbel, masks).max(0).indices.T

    def log_prob(self, outputs: Tensor, masks: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        """Return the choices' log-probabilities and the mean entropy."""
        logs = self._logits(outputs, masks).log_softmax(0)
        entropy = -(logs.clamp(min=-30).exp() * logs).sum() / len(outputs)
        return logs.gather(0, choices.T[None]).sum((0, 1)), entropy
