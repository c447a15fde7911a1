"""The LightningModule for recovery."""

from torch import Tensor

from swaynet.inference.recovery import RecoveryModel
from swaynet.learning.batches import Batch
from swaynet.learning.losses import data_loss
from swaynet.learning.task import TaskModule


class RecoveryModule(TaskModule):
    """Masked reconstruction: the loss is the error in the lost channels alone."""

    trained = RecoveryModel

    def terms(self, outputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"data": data_loss(outputs, batch, self.recipe.error)}
