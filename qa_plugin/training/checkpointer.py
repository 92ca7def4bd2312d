import logging
import os
import pickle
from pathlib import Path
from typing import Any, Optional

import torch
from allennlp.training import Checkpointer, Trainer
from allennlp.training.trainer import TrainerCheckpoint

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.files import StrPath
from qa_plugin.core.outputs import staged

logger = logging.getLogger(__name__)

UNREADABLE = OSError, EOFError, RuntimeError, pickle.UnpicklingError  # from `torch.load`


def save_atomically(state: Any, path: StrPath) -> None:
    """Whenever the process dies, `path` is either the old file or the whole new one."""
    with staged(path) as partial, partial.open("wb") as file:
        torch.save(state, file)


@Checkpointer.register("qa_atomic")
class AtomicCheckpointer(Checkpointer):
    """Writes checkpoints whole or not at all, and recovers from the newest that can be read."""

    @property
    def _is_primary(self) -> bool:
        return True  # one process on each machine saves, and each must also prune

    def save_checkpoint(self, trainer: Trainer) -> None:
        checkpoint = trainer.get_checkpoint_state()
        if checkpoint is None:
            return
        state = checkpoint.trainer_state
        point = state["epochs_completed"], state["batches_in_epoch_completed"]
        # The model's file comes last, since it is what marks a checkpoint as present.
        save_atomically(state, self._training_state_path(*point))
        save_atomically(checkpoint.model_state, self._model_state_path(*point))
        super().save_checkpoint(trainer)  # finds the files written, and only prunes

    def load_checkpoint(self) -> Optional[TrainerCheckpoint]:
        while points := self._find_all_checkpoints():
            try:
                return super().load_checkpoint()
            except UNREADABLE as error:
                newest, reason = self._model_state_path(*max(points)), first_line(error)
                if len(points) == 1:
                    raise InputError(
                        f"{newest}: the only checkpoint is damaged ({reason})"
                    ) from None
                logger.warning("Setting the damaged checkpoint %s aside: %s", newest, reason)
                os.replace(newest, newest + ".damaged")
        return None

    def _remove_checkpoint(self, epochs_completed: int, batches_in_epoch_completed: int) -> None:
        # By exact name: AllenNLP's pattern for batch 10 also deletes batch 100.
        for path_of in (self._model_state_path, self._training_state_path):
            Path(path_of(epochs_completed, batches_in_epoch_completed)).unlink(missing_ok=True)
