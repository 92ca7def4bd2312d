"""Every model that points at its answer: its loss, and its network as a scorer."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any, Optional

import numpy
import torch
from allennlp.data import Vocabulary
from torch.nn.utils.rnn import pad_sequence

from qa_plugin.core.alignment import Span
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer
from qa_plugin.data.batch import QuestionBatch, RowTensors
from qa_plugin.data.indexers import TokenIndexers, index_words
from qa_plugin.data.reader import QaReader
from qa_plugin.data.teacher import teacher_logits, teacher_of
from qa_plugin.models.base import Assessment, QaModel
from qa_plugin.models.windows import SlidingWindows, WindowPlan
from qa_plugin.nn.decode.span_loss import NO_ANSWER, span_losses, teacher_losses
from qa_plugin.nn.execution.lanes import Tensors, TorchLanes
from qa_plugin.reading.decoder import SpanDecoder
from qa_plugin.reading.engine import Attention, Examples, SpanEngine
from qa_plugin.reading.rows import (
    Chunk,
    IndexWords,
    Row,
    Rows,
    least_null_rows,
    onto_tokens,
    rows_of,
)
from qa_plugin.reading.scorer import Logits, Scorer, by_question
from qa_plugin.text.stand_ins import StandInExample, mention_logits


class ExtractiveModel(QaModel):
    """
    A subclass implements `score`, and `embed` if it wants saliency.

    The loss is minus the log of the gold answers' total probability, or with `loss_per_answer`
    the sum of a loss for each. With `no_answer`, unanswerable questions train the null logits.
    The other settings are those of `SpanDecoder`.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        windows: Optional[WindowPlan] = None,
        loss_per_answer: bool = False,
        max_answer_tokens: int = SpanDecoder.max_answer_tokens,
        no_answer: bool = False,
        temperature: float = 1.0,
        ceiling: float = 1.0,
        power: float = 1.0,
        abstain_below: Optional[float] = None,
        abstention_ceiling: float = 1.0,
        cloze: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.plan = windows or SlidingWindows()
        self._loss_per_answer = loss_per_answer
        self.span_decoder = SpanDecoder(
            cloze=cloze,
            max_answer_tokens=max_answer_tokens,
            no_answer=no_answer,
            temperature=temperature,
            ceiling=ceiling,
            power=power,
            abstain_below=abstain_below,
            abstention_ceiling=abstention_ceiling,
        )

    def score(self, rows: RowTensors) -> Logits:
        """The network. It runs on two threads at once, so it must not change the model."""
        raise NotImplementedError

    def attention(self, batch: QuestionBatch, tokens: Sequence[int]) -> Optional[list[Attention]]:
        """As `Engine.attention`."""
        return None

    @property
    def cloze(self) -> bool:
        return self.span_decoder.cloze

    @property
    def learns_no_answer(self) -> bool:
        return self.span_decoder.no_answer

    def scorer(self) -> Scorer:
        return TorchScorer(self)

    def word_indexer(self, indexers: TokenIndexers) -> IndexWords:
        return partial(index_words, indexers, self.vocab)

    def engine(self, reader: QaReader) -> SpanEngine:
        return ModelEngine(self, reader)

    def assess(self, batch: QuestionBatch) -> Assessment:
        examples, plan = batch.examples, self.plan
        planned = plan.training_batch(examples) if self.training else map(plan.to_read, examples)
        windows = list(map(list, planned))
        best: dict[int, Answer] = {}

        def loss_of(numbers: list[int]) -> torch.Tensor:
            part = batch.part(numbers)
            chunks, logits = self._score_rows(part, rows_of(windows[n] for n in numbers))
            gathered = by_question(part.examples, chunks, list(map(_as_arrays, logits)))
            for number, own in zip(numbers, gathered, strict=True):
                best[number] = self.span_decoder.predict(own, examples[number], top_k=1).answers[0]
            if not batch.labelled:
                return logits[0].tokens.sum() * 0
            return self._loss_sum(part.examples, chunks, logits)

        tokens = [
            sum(len(example.question) + window.end - window.start for window in own)
            for example, own in zip(examples, windows, strict=True)
        ]
        loss = self.loss_in_parts(loss_of, tokens)
        return Assessment(loss if batch.labelled else None, [best[n] for n in sorted(best)])

    def _score_rows(
        self, batch: QuestionBatch, rows: list[Row]
    ) -> tuple[list[Chunk], list[Logits]]:
        examples = batch.examples
        scorer = self.scorer()
        if not (torch.is_grad_enabled() and isinstance(scorer, TorchScorer)):  # as in prediction
            chunks, arrays = scorer.score_all(examples, rows, self.word_indexer(batch.indexers))
            return chunks, [Logits(*map(torch.from_numpy, _present(each))) for each in arrays]
        chunks, tensors = self.run_chunks(lambda _, own: _present(self.score(own)), batch, rows)
        return chunks, [Logits(*each) for each in tensors]

    def _loss_sum(self, examples: Examples, chunks: list[Chunk], logits: list[Logits]) -> Any:
        """Gathers the windows' logits as `by_question` does, by gathering their indices."""
        flat = [each.tokens.flatten(0, 1) for each in logits]  # (rows * steps, passes, 2) each
        offsets = accumulate(map(len, flat), initial=0)
        indices = [
            offset + numpy.arange(len(own)).reshape(len(chunk), -1)
            for chunk, own, offset in zip(chunks, flat, offsets, strict=False)
        ]
        of_tokens = list(map(torch.from_numpy, onto_tokens(examples, chunks, indices, -1)))
        source = pad_sequence(of_tokens, batch_first=True, padding_value=-1).to(flat[0].device)
        tokens = torch.cat(flat).index_select(0, source.clamp(min=0).flatten())
        tokens = tokens.view(*source.shape, *tokens.shape[1:])  # (batch, tokens, passes, 2)

        null = None
        if logits[0].null is not None:
            null = torch.cat([each.null for each in logits])
            null = null[least_null_rows(len(examples), chunks, _as_array(null))]
        mask = source >= 0
        if stand_ins := [example for example in examples if isinstance(example, StandInExample)]:
            of_each = [torch.from_numpy(example.priors) for example in stand_ins]
            priors = pad_sequence(of_each, batch_first=True).to(source.device)  # (batch, tokens)
            mask, null = mask & priors.isfinite(), None
            tokens = mention_logits(tokens, priors.masked_fill(~mask, 0)[..., None])
        gold = list(map(self._targets, examples))
        losses = [
            span_losses(one_pass, mask, null, gold, per_answer=self._loss_per_answer)
            for one_pass in tokens.unbind(2)
        ]
        loss = torch.stack(losses).mean(0)
        if teacher := teacher_of(examples):
            soft = numpy.stack([teacher_logits(example, source.size(1)) for example in examples])
            imitation, taught = teacher_losses(
                tokens[:, :, -1],
                mask,
                null,
                torch.as_tensor(soft, device=source.device),
                teacher.temperature,
            )
            loss = loss + teacher.weight * taught * (imitation - loss)
        return loss.sum()

    def _targets(self, tokenized: TokenizedExample) -> list[Span]:
        unanswerable = self.learns_no_answer and not tokenized.example.gold
        return [NO_ANSWER] if unanswerable else tokenized.gold_spans


class TorchScorer(Scorer):
    """A model's `score`, from arrays to arrays."""

    few_shapes = True

    def __init__(self, model: ExtractiveModel) -> None:
        self._model = model
        self.lanes = TorchLanes(model.device.type)

    @torch.inference_mode()
    def __call__(self, rows: Rows) -> Logits:
        with self._model.at_precision():
            return _as_arrays(self._model.score(RowTensors.of(rows, self._model.device)))


class ModelEngine(SpanEngine):
    """The engine of a model that AllenNLP has loaded, which may have attention maps."""

    def __init__(self, model: ExtractiveModel, reader: QaReader) -> None:
        indexing = model.word_indexer(reader.token_indexers)
        super().__init__(reader.tokenize, indexing, model.plan, model.scorer(), model.span_decoder)
        self._model, self._indexers = model, reader.token_indexers

    def attention(self, examples: Examples, tokens: Sequence[int]) -> Optional[list[Attention]]:
        return self._model.attention(QuestionBatch(examples, self._indexers), tokens)


def _present(logits: Logits) -> Tensors:
    return [part for part in logits if part is not None]


def _as_arrays(logits: Logits) -> Logits:
    return Logits(*map(_as_array, _present(logits)))


def _as_array(tensor: torch.Tensor) -> numpy.ndarray:
    return tensor.detach().float().cpu().numpy()
