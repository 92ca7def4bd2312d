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
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.merging import merge_by_text
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer
from qa_plugin.data.field import QuestionBatch
from qa_plugin.models.base import QaModel, labelled
from qa_plugin.models.rows import Rows
from qa_plugin.models.source import PASSAGE, SourceEncoder
from qa_plugin.nn.decoders import Decoder, State
from qa_plugin.nn.interaction import Encoded
from qa_plugin.nn.lanes import Tensors
from qa_plugin.nn.windows import Window
from qa_plugin.nn.writer import BOUNDARY, Writer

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
        self.writer = Writer(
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

    def forward(self, questions: QuestionBatch, top_k: int = 1) -> dict[str, Any]:  # type: ignore[override]
        examples = questions["examples"]
        for example in examples:
            with located(f"question {example.example.id}"):
                self.check(example)
        rows = [(i, Window(0, len(example), 0, 0)) for i, example in enumerate(examples)]
        chunks = self.map_rows(partial(self._run, examples), questions, rows)
        output: dict[str, Any] = {}
        if labelled(examples):
            spans = [span for example in examples for span in example.gold_spans]
            self.totals.target_tokens += sum(end - start + 1 for start, end in spans)
            self.totals.without_target += sum(not example.gold_spans for example in examples)
            output = self.loss_output(torch.stack([result[0] for _, result in chunks]), examples)
        if not self.training:
            answers: list[list[Answer]] = [[] for _ in examples]
            for chunk, (_, *written) in chunks:
                lists = (tensor.tolist() for tensor in (chunk.question_index, *written))
                for index, *row in zip(*lists, strict=True):
                    answers[index] = self._answers(examples[index], *row)[:top_k]
            output.update(self.answer_output(answers, examples))
        return output

    def _run(self, examples: list[TokenizedExample], rows: Rows) -> Tensors:
        """The chunk's loss; unless training, also its passages' ids, its beams and their scores."""
        (states, packing), ids = self.source(rows), self._passage_ids(rows)
        passage = packing.unpack(states, PASSAGE)
        memory = self.writer.memory(Encoded(states, packing.mask), passage, ids)
        loss = self._loss([examples[i] for i in rows.question_index.tolist()], memory)
        if self.training:
            return [loss]
        beams, log_probs = self._search.search(
            ids.new_full((len(ids),), BOUNDARY),
            {},
            lambda previous, state: self.writer.step(previous, memory, state),
        )
        return loss, ids, beams, log_probs.exp()

    def _passage_ids(self, rows: Rows) -> torch.Tensor:
        """An unknown word's id is the vocabulary's size plus the place of its first mention."""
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
        answers = []
        for beam, score in zip(beams, scores, strict=True):
            tokens = beam[: beam.index(BOUNDARY)] if BOUNDARY in beam else beam
            start = _place(tokens, ids, example)
            if start is None:
                pieces = [self._word(token, example) for token in tokens]
                answers.append(Answer(Alignment.of_pieces(pieces).text, score=score))
            else:
                answers.append(example.answer(start, start + len(tokens), score))
        return merge_by_text(answers)

    def _word(self, token: int, example: TokenizedExample) -> str:
        place = token - self.writer.vocab_size
        return self.vocab.get_token_from_index(token) if place < 0 else example.words()[place]


def _place(tokens: list[int], ids: list[int], example: TokenizedExample) -> Optional[int]:
    """Where one of the passages first spells `tokens`, if any does."""
    for start, token in enumerate(ids):
        end = start + len(tokens)
        spelled = token in tokens[:1] and ids[start:end] == tokens
        if spelled and example.passage_at(start) == example.passage_at(end - 1):
            return start
    return None
