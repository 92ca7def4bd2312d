import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Optional

import torch
from allennlp.common import Lazy
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.nn.beam_search import BeamSearch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from qa_plugin.core.alignment import Alignment
from qa_plugin.core.errors import NOT_NUMBERS, InputError, located
from qa_plugin.core.merging import merge_by_text
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer, Example
from qa_plugin.data.batch import QuestionBatch, RowTensors
from qa_plugin.data.reader import QaReader
from qa_plugin.models.base import Assessment, QaModel
from qa_plugin.models.source import SourceEncoder
from qa_plugin.nn.attend.interaction import Encoded
from qa_plugin.nn.decode.decoders import Decoder, State
from qa_plugin.nn.decode.generator import BOUNDARY, AnswerGenerator
from qa_plugin.nn.execution.lanes import Tensors, TorchLanes
from qa_plugin.reading.decoder import Prediction
from qa_plugin.reading.engine import Engine, Examples
from qa_plugin.reading.rows import Chunk, Row
from qa_plugin.reading.windows import Window

MAX_PASSAGE_TOKENS = 4_000  # it reads without windows, and attention grows with the square


@Model.register("qa_seq2seq_transformer")
class Seq2seqTransformer(QaModel):
    """
    Translates `<BOS> question <SEP> passage <EOS>` into `<BOS> answer <EOS>`. Each gold answer is
    a training pair. Answers are written in the vocabulary of the token indexer `words`.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        source: SourceEncoder,
        decoder: Lazy[Decoder],
        beam_search: Lazy[BeamSearch],
        copy: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self._unknown = vocab.get_token_index(vocab._oov_token)
        self.source = source
        self.writer = AnswerGenerator(  # archives know its weights by this name
            source.output_dim, vocab.get_vocab_size(), self._unknown, decoder, copy
        )
        self._search = beam_search.construct(end_index=BOUNDARY, min_steps=1, vocab=vocab)

    def embed(self, words: TextFieldTensors) -> torch.Tensor:
        return self.source.embed(words)

    def check(self, example: TokenizedExample) -> None:
        if len(example) > MAX_PASSAGE_TOKENS:
            raise InputError(
                f"the passage has {len(example):,} tokens; seq2seq reads {MAX_PASSAGE_TOKENS:,}"
            )

    def engine(self, reader: QaReader) -> Engine:
        return Seq2seqEngine(self, reader)

    def assess(self, batch: QuestionBatch) -> Assessment:
        for tokenized in batch.examples:
            with located(f"question {tokenized.example.id}"):
                self.check(tokenized)
        if self.training:
            sizes = [len(tokenized) + len(tokenized.question) for tokenized in batch.examples]
            loss, best = self.loss_in_parts(partial(self._loss_of_some, batch), sizes), None
        else:
            loss, n_best = self.run(batch, with_loss=batch.labelled, search=True)
            best = [answers[0] for answers in n_best]
        spans = [span for tokenized in batch.examples for span in tokenized.gold_spans]
        target_tokens = sum(end - start + 1 for start, end in spans)
        return Assessment(loss if batch.labelled else None, best, target_tokens)

    def _loss_of_some(self, batch: QuestionBatch, numbers: list[int]) -> torch.Tensor:
        return self.run(batch.part(numbers), with_loss=batch.labelled, search=False)[0]

    def run(
        self, batch: QuestionBatch, *, with_loss: bool, search: bool
    ) -> tuple[torch.Tensor, list[list[Answer]]]:
        """The summed loss and each question's n-best, which share one pass of the encoder."""
        examples = batch.examples
        rows = [Row(i, Window(0, len(example), 0, 0)) for i, example in enumerate(examples)]
        run_chunk = partial(self._run_chunk, examples if with_loss else None, search)
        chunks, outputs = self.run_chunks(run_chunk, batch, rows)
        n_best: list[list[Answer]] = [[] for _ in examples]
        for chunk, (_, *searched) in zip(chunks, outputs, strict=True):
            if search:
                for row, *found in zip(chunk, *(part.tolist() for part in searched), strict=True):
                    n_best[row.question] = self._answers(examples[row.question], *found)
        return torch.stack([loss for loss, *_ in outputs]).sum(), n_best

    def _run_chunk(
        self, labelled: Optional[Examples], search: bool, chunk: Chunk, rows: RowTensors
    ) -> Tensors:
        """The chunk's loss; with `search`, also its passages' ids, its beams and their scores."""
        (states, layout), ids = self.source(rows), self._passage_ids(rows)
        memory = self.writer.memory(Encoded(states, layout.mask), layout.passage_part(states), ids)
        loss = self._loss([labelled[row.question] for row in chunk] if labelled else [], memory)
        if not search:
            return [loss]
        beams, log_probs = self._search.search(
            ids.new_full((len(ids),), BOUNDARY),
            {},
            lambda previous, state: self.writer.step(previous, memory, state),
        )
        return loss, ids, beams, log_probs.exp()

    def _passage_ids(self, rows: RowTensors) -> torch.Tensor:
        """An unknown word's id is the vocabulary's size plus the position of its first mention."""
        slots = rows.passage.row_slots
        ids = rows.words["words"]["tokens"][0][slots]
        if self.writer.copy:
            words = rows.forms[slots, 0]
            first_mention = (words[..., None] == words[:, None]).byte().argmax(-1)
            ids = torch.where(ids == self._unknown, self.writer.vocab_size + first_mention, ids)
        return ids.masked_fill(slots == 0, BOUNDARY)

    def _loss(self, examples: list[TokenizedExample], memory: State) -> torch.Tensor:
        pairs = [(row, span) for row, example in enumerate(examples) for span in example.gold_spans]
        if not pairs:
            return memory["passage"].sum().float() * 0
        targets = [memory["ids"][row, start:end] for row, (start, end) in pairs]
        owners = [row for row, _ in pairs]
        if owners != list(range(len(examples))):
            memory = {name: tensor[owners] for name, tensor in memory.items()}
        closed = functional.pad(pad_sequence(targets, batch_first=True), (0, 1), value=BOUNDARY)
        return self.writer.loss(closed, memory).sum()

    def _answers(
        self, example: TokenizedExample, ids: list[int], beams: list[list[int]], scores: list[float]
    ) -> list[Answer]:
        if any(map(math.isnan, scores)):
            raise InputError(NOT_NUMBERS)
        answers = []
        for beam, score in zip(beams, scores, strict=True):
            tokens = beam[: beam.index(BOUNDARY)] if BOUNDARY in beam else beam
            start = _first_mention(tokens, ids, example)
            if start is None:
                pieces = [self._word(token, example) for token in tokens]
                answers.append(Answer(Alignment.of_pieces(pieces).text, score=score))
            else:
                answers.append(example.answer(start, start + len(tokens), score))
        return merge_by_text(answers)

    def _word(self, token: int, example: TokenizedExample) -> str:
        copied = token - self.writer.vocab_size
        return self.vocab.get_token_from_index(token) if copied < 0 else example.words()[copied]


class Seq2seqEngine(Engine):
    """Answers by beam search, so its n-best is no longer than the beam."""

    takes_candidates = False

    def __init__(self, model: Seq2seqTransformer, reader: QaReader) -> None:
        self._model, self._reader = model, reader
        self.lanes = TorchLanes(model.device.type)

    def tokenize(self, example: Example) -> TokenizedExample:
        self._model.check(tokenized := self._reader.tokenize(example))
        return tokenized

    @torch.inference_mode()
    def predict(self, examples: Examples, top_k: Sequence[int]) -> list[Prediction]:
        batch = QuestionBatch(examples, self._reader.token_indexers)
        _, n_best = self._model.run(batch, with_loss=False, search=True)
        return [Prediction(answers[:k], {}) for answers, k in zip(n_best, top_k, strict=True)]


def _first_mention(tokens: list[int], ids: list[int], example: TokenizedExample) -> Optional[int]:
    """Where one of the passages first spells `tokens`, if any does."""
    for start, token in enumerate(ids):
        end = start + len(tokens)
        spelled = token in tokens[:1] and ids[start:end] == tokens
        if spelled and example.passage_at(start) == example.passage_at(end - 1):
            return start
    return None
