"""The LightningModule for response."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from swaynet.errors import InputError
from swaynet.inference.prediction import ResponseModel
from swaynet.learning.batches import Batch
from swaynet.learning.losses import data_loss, root
from swaynet.learning.physics import Physics, physics_applies, require_determined
from swaynet.learning.recipe import Recipe
from swaynet.learning.response_data import ResponseData
from swaynet.learning.task import TaskModule
from swaynet.networks.protocol import Examples


class ResponseModule(TaskModule):
    """The loss is the weighted sum of a data, a physics and an initial-condition term.

    The last two need a simulated building, and are left out for events that have none.
    """

    trained = ResponseModel

    def __init__(
        self,
        network: Callable[..., nn.Module],
        data: ResponseData,
        recipe: Recipe | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(network, data, recipe, seed)
        if self.traits.time_only and data.sets.midpoints is None:
            raise InputError(
                "this model takes only time as its input, so it cannot predict an unseen "
                "earthquake: use experiment=el_centro_fit, or a sequence model"
            )
        structure, weights = data.sets.train[0].structure, self.recipe.loss
        if not weights.data:
            require_determined(structure, data.layout)
            data.scale_without_labels(structure)
        self.physics = None
        if (weights.physics or weights.initial) and physics_applies(structure, data.layout):
            self.physics = Physics(
                structure, data.layout, data.scaling, self.traits.exact_kinematics
            )

    def examples(self, events: Any) -> Examples:
        examples = super().examples(events)
        if self.physics is not None and self.recipe.loss.physics:
            examples = replace(examples, residual=self.physics.residual)
        return examples if self.recipe.loss.data else replace(examples, targets=None)

    def terms(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        weights, terms = self.recipe.loss, {}
        if weights.data:
            terms["data"] = data_loss(outputs, batch, self.recipe.error)
        if self.physics is not None and weights.physics:
            residual = self.physics.residual(batch.inputs, outputs)
            inside = (
                torch.arange(1, outputs.shape[1], device=outputs.device) < batch.lengths[:, None]
            )
            squares = (residual.square().sum(dim=2) * inside).sum(dim=1) / inside.sum(dim=1)
            terms["physics"] = self._size(squares / max(1, residual.shape[2]), batch)
        starts_at_rest = batch.context[0] == 0  # validation between the samples starts later
        if self.physics is not None and weights.initial and starts_at_rest:
            squares = self.physics.initial(batch.inputs, outputs).square().mean(dim=1)
            terms["initial"] = self._size(squares, batch)
        return terms

    def _size(self, squares: Tensor, batch: Batch) -> Tensor:
        """Each event's mean square as a loss: itself, or its root over the ground's RMS."""
        if self.recipe.error == "mse":
            return squares.mean()
        return root(squares * batch.lengths / batch.inputs.square().sum(dim=(1, 2))).mean()
