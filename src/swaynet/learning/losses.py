"""The data loss."""

import torch
from torch import Tensor

from swaynet.learning.batches import Batch


def data_loss(outputs: Tensor, batch: Batch, error: str) -> Tensor:
    """The mean squared error, or the mean relative L2, over what `batch.weights` selects."""
    if error == "relative":
        errors = relative_errors(outputs, batch)
        return errors.sum() / max(1, errors.numel())
    samples = batch.weights.sum() * (outputs.numel() // batch.weights.numel())
    return misses(outputs, batch).square().sum() / samples.clamp(min=1)


def relative_errors(outputs: Tensor, batch: Batch) -> Tensor:
    """‖output − target‖ / ‖target‖ for each item and channel that has a moving target, flat."""
    energy = (batch.targets * batch.weights).square().sum(dim=1)
    scored = energy > 0
    return root(misses(outputs, batch).square().sum(dim=1)[scored] / energy[scored])


def misses(outputs: Tensor, batch: Batch) -> Tensor:
    """Output minus target, and zero where there is no target."""
    return (outputs - batch.targets) * batch.weights


def root(squares: Tensor) -> Tensor:
    """A square root whose gradient is finite at zero."""
    return torch.sqrt(squares + torch.finfo(squares.dtype).tiny)
