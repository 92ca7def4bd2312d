import os
import time
from typing import Any, Optional

import torch
from allennlp.common.util import is_distributed
from allennlp.data import TensorDict
from allennlp.training import GradientDescentTrainer, Trainer, TrainerCallback
from allennlp.training.metric_tracker import MetricTracker

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.progress import progress
from qa_plugin.core.role import ROLE, keep_kernels
from qa_plugin.data.loader import QuestionLoader
from qa_plugin.models.base import QaModel
from qa_plugin.training.checkpointer import UNREADABLE, save_atomically
from qa_plugin.training.memory import release_free_memory
from qa_plugin.training.optimizers import Muon

STEPS_BETWEEN_RELEASES = 50  # of memory. The next step pays to get its pages back
ENCODER_KERNELS = 256  # its rows have many shapes, and more kernels gain no speed


@Trainer.register("qa_trainer", constructor="from_partial_objects")
class QaTrainer(GradientDescentTrainer):
    """
    AllenNLP's trainer, with exact recovery and with metrics that count every question once.
    The `validation_metric` "last" keeps the last epoch, where too few questions tell epochs apart.
    """

    model: QaModel
    _serialization_dir: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if keeps_last := kwargs.get("validation_metric") == "last":
            del kwargs["validation_metric"]
        super().__init__(*args, **kwargs)
        if keeps_last:
            self._metric_tracker = LastIsBest("-loss")
        if ROLE.command and self.model.tokens_are_costly:
            keep_kernels(ENCODER_KERNELS)
        if isinstance(self.optimizer, Muon) and self.model.precision == "fp32":
            self.optimizer.may_use_bf16 = False
        for loader in (self.data_loader, self._validation_data_loader):
            if isinstance(loader, QuestionLoader):
                loader.require_gold()
                known, for_training = loader.known_examples(), loader is self.data_loader
                self.model.review(loader.data_path, known, for_training=for_training)
        self._callbacks = [*self._callbacks, EpochLine(self._serialization_dir)]
        rank = torch.distributed.get_rank() if is_distributed() else 0
        self._seed = (torch.initial_seed() + (rank << 20)) % 2**31
        self._seeded_step: Optional[int] = None
        if self._distributed:
            self._pytorch_model.broadcast_buffers = False  # or the word vectors go out at each step
            if "OMP_NUM_THREADS" not in os.environ:  # or each process would take every core
                processes = int(os.environ["ALLENNLP_PROCS_PER_NODE"])
                torch.set_num_threads(max(1, torch.get_num_threads() // processes))

    def batch_outputs(self, batch: TensorDict, for_training: bool) -> dict[str, torch.Tensor]:
        step = self._total_batches_completed
        if for_training and step != self._seeded_step:
            # Dropout depends on the step alone, so a checkpoint needs no random state.
            # The CPU's generator reads only 32 bits; the odd factor spreads the steps over them.
            torch.manual_seed((self._seed + step * 2_654_435_761) % 2**32)
            self._seeded_step = step
            if step % STEPS_BETWEEN_RELEASES == 0:
                release_free_memory()
        return super().batch_outputs(batch, for_training)

    def _validation_loss(self, epoch: int) -> tuple[float, Optional[float], int]:
        release_free_memory()
        # Each process validates all of its share alone. In step, all stop with the shortest.
        distributed, wrapped = self._distributed, self._ddp_wrapped_model
        self._distributed, self._ddp_wrapped_model = False, None
        try:
            _, penalty, batches = super()._validation_loss(epoch)
        finally:
            self._distributed, self._ddp_wrapped_model = distributed, wrapped
        # Questions in the place of batches make the mean loss a mean over questions.
        questions = int(self.model.totals.questions)
        return self.model.totals.loss_sum, penalty and penalty * questions / batches, questions

    def _save_model_state(self, path: str) -> None:
        save_atomically((self._ddp_wrapped_model or self.model).state_dict(), path)

    def _load_model_state(self, path: str) -> None:
        """AllenNLP calls this at the end, for the best epoch's weights."""
        if not os.path.exists(path):
            progress.warning("%s is missing, so the archive gets the last epoch's weights", path)
            self._finalize_model()
            return self._save_model_state(path)
        try:
            super()._load_model_state(path)
        except UNREADABLE as error:
            raise InputError(
                f"{path}: the best epoch's weights are damaged ({first_line(error)}); "
                "delete the file and recover again to keep the last epoch's"
            ) from None

    def _maybe_restore_checkpoint(self) -> None:
        super()._maybe_restore_checkpoint()
        best = os.path.join(self._serialization_dir, "best.th")
        if self._best_model_filename:  # the checkpoint has it as it was before any move
            self._best_model_filename = best
        epochs = self._start_after_epochs_completed
        if not epochs or self._start_after_batches_in_epoch_completed:
            return
        # The run may have died after an epoch's checkpoint, before acting on its validation.
        if self._metric_tracker.should_stop_early():
            self._num_epochs = epochs
        self._best_model_filename = best
        if self._metric_tracker.is_best_so_far() and self._primary:
            self._finalize_model()
            self._save_model_state(self._best_model_filename)
            if self._moving_average is not None:
                self._moving_average.restore()


class LastIsBest(MetricTracker):
    """Each epoch beats the one before."""

    def combined_score(self, metrics: dict[str, float]) -> float:
        return self._epoch_number


class EpochLine(TrainerCallback):
    """Logs each epoch's main figures on one line, which is all that `qa train` shows of the log."""

    def on_start(self, trainer: GradientDescentTrainer, *args: Any, **kwargs: Any) -> None:
        self._started = time.monotonic()

    def on_epoch(
        self,
        trainer: GradientDescentTrainer,
        metrics: dict[str, Any],
        epoch: int,
        is_primary: bool = True,
        **kwargs: Any,
    ) -> None:
        figures = [f"loss {metrics.get('training_loss', float('nan')):.3f}"]
        for key, name in (("em", "EM"), ("f1", "F1"), ("accuracy", "accuracy")):
            if f"validation_{key}" in metrics:
                figures.append(f"validation {name} {100 * metrics[f'validation_{key}']:.1f}")
        seconds, self._started = time.monotonic() - self._started, time.monotonic()
        if is_primary:
            position = f"{epoch + 1}/{trainer._num_epochs}"
            progress.info("Epoch %s: %s (%.0f s)", position, ", ".join(figures), seconds)
