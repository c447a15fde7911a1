"""Checkpoints and progress for a training run."""

import sys
import time
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO
from tqdm import tqdm

from swaynet.inference.model_file import write_tensors


class AtomicCheckpointIO(TorchCheckpointIO):
    """A kill or a full disk during a write leaves the last good checkpoint."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        write_tensors(checkpoint, path)


class LatestCheckpoint(Checkpoint):
    """Saves before the first epoch, after the last, and between epochs every few seconds.

    Only whole epochs are saved, so a resumed run repeats the steps of an unbroken one exactly.
    """

    def __init__(self, path: Path, seconds: float = 5.0) -> None:
        self.path, self.seconds = path, seconds
        self._saved = time.monotonic()

    def on_fit_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if trainer.ckpt_path is None:
            self._save(trainer)

    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        last = trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs
        if trainer.strategy.broadcast(last or time.monotonic() - self._saved > self.seconds):
            self._save(trainer)

    def _save(self, trainer: pl.Trainer) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)
        self._saved = time.monotonic()


class EpochProgress(pl.Callback):
    """One bar for the whole run, which shows the error beside the loss."""

    def __init__(self, label: str) -> None:
        self.label = label
        self._bar: Any = None

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._bar = tqdm(
            desc=self.label,
            total=trainer.max_epochs,
            initial=trainer.current_epoch,
            unit="epoch",
            mininterval=0.2 if sys.stderr.isatty() else 10,
            disable=not trainer.is_global_zero,
        )

    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._show(module)
        self._bar.update()

    def _show(self, module: Any) -> None:
        latest = module.progress.latest
        self._bar.set_postfix_str(
            f"validation: loss {latest['val/loss']:.2g}, "
            f"relative L2 {latest['val/relative_l2']:.2g} (zero: 1)",
            refresh=False,
        )

    def on_train_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self._show(module)
        self._bar.close()
        self._bar = None

    def on_exception(self, trainer: pl.Trainer, module: Any, exception: BaseException) -> None:
        if self._bar is not None:
            self._bar.close()
