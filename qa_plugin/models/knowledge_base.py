"""Knowledge-based QA: parse a question into a form, run that against a database, word the rows."""

import math
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2SeqEncoder
from allennlp.nn.beam_search import BeamSearch
from spacy.lang.en.stop_words import STOP_WORDS

from qa_plugin.core.errors import NOT_NUMBERS, InputError, located
from qa_plugin.core.progress import progress
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.data.queries import TokenizedQuery
from qa_plugin.formats.queries import QUERIES
from qa_plugin.knowledge.base import KnowledgeBase, knowledge_base
from qa_plugin.knowledge.lessons import Lesson
from qa_plugin.knowledge.nesting import Phrases
from qa_plugin.knowledge.noise import with_noise
from qa_plugin.knowledge.results import grades, ranked_answers
from qa_plugin.knowledge.sql import Beam, is_sql
from qa_plugin.models.parser_ids import ParserIds
from qa_plugin.models.task import Solution, TaskModel
from qa_plugin.nn.decode.decoders import Decoder
from qa_plugin.nn.decode.generator import BOUNDARY
from qa_plugin.nn.decode.lexicon import Lexicon
from qa_plugin.nn.decode.parser import Parser, ParserInput
from qa_plugin.nn.execution.lanes import TorchLanes
from qa_plugin.nn.masking import masked
from qa_plugin.reading.results import Json, ranked_json
from qa_plugin.text.terms import stems_of

_FUNCTION_WORDS = frozenset(stems_of(list(STOP_WORDS)))
_SURE_DESPITE_A_NEW_WORD = 0.5


@Model.register("qa_knowledge_base")
class KnowledgeBaseModel(TaskModel):
    """
    `database` is a SQLite file or a TSV file of triples. The archive holds its path and the names
    in it, and no rows. Several `parsers` learn side by side, and average their odds at each token.
    """

    task = QUERIES

    def __init__(
        self,
        vocab: Vocabulary,
        database: str,
        encoder: Lazy[Seq2SeqEncoder],
        decoder: Lazy[Decoder],
        beam_search: Lazy[BeamSearch],
        width: int = 128,
        parsers: int = 1,
        dropout: float = 0.0,
        abstain_below: float = 0.05,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self._path, self.abstain_below = Path(database).expanduser().absolute(), abstain_below
        self.files = (self._path,)
        self._ids = ParserIds(vocab, knowledge_base(self._path))
        self._phrases = Phrases(self._base(), [], _FUNCTION_WORDS)
        self.parsers = torch.nn.ModuleList(
            Parser(vocab, width=width, encoder=encoder, decoder=decoder, dropout=dropout)
            for _ in range(parsers)
        )
        self.lexicon = Lexicon(vocab.get_vocab_size())
        self._search = beam_search.construct(end_index=BOUNDARY, vocab=vocab)

    def always_answer(self) -> None:
        self.abstain_below = 0

    def review(self, path: str, examples: Iterable[TokenizedQuery], *, for_training: bool) -> None:
        base, lessons, unfit = self._base(), [], []
        for tokenized in examples:
            lessons.append(lesson := self._lesson(base, tokenized))
            example = tokenized.example
            # Without triples, answers alone cannot be learned from, but can still be scored.
            if not lesson.forms and (example.gold.query or base.steps):
                unfit.append(example)
            elif not lesson.forms and for_training:
                raise InputError(
                    f'{path}, question {example.id}: it has no "query", '
                    'and "answers" alone will do only for triples'
                )
        if unfit:
            self._tell_of(unfit, path, len(lessons))
        if for_training:
            self._ids.learn_words(lessons)
            pairs = (self._ids.pair(one, one.forms[0]) for one in lessons if one.has_sql)
            self.lexicon.fit(self.vocab.get_vocab_size(), pairs)
            self._phrases = Phrases(base, lessons, _FUNCTION_WORDS)

    def _tell_of(self, unfit: list[Any], path: str, total: int) -> None:
        why = "its query does not run" if unfit[0].gold.query else "no path gives just its answers"
        first = f"The first is question {unfit[0].id}: {why} on {self._path}"
        if len(unfit) == total:
            raise InputError(f"{path}: no question fits the database. {first}")
        message = "%s: %d of %d questions do not fit the database, and teach nothing. %s"
        progress.warning(message, path, len(unfit), total, first)

    def solve(self, batch: QuestionBatch, *, with_loss: bool, with_results: bool) -> Solution:
        base, examples = self._base(), batch.examples
        lessons = [self._lesson(base, tokenized) for tokenized in examples]
        loss, results = self._loss(lessons) if with_loss else None, None
        if with_results:
            results = [
                ranked_json(
                    tokenized.example.id,
                    ranked_answers(base, beam, lesson.mentions, self._least_score(beam, lesson)),
                )
                for tokenized, lesson, beam in zip(
                    examples, lessons, self._beams(lessons), strict=True
                )
            ]
        return Solution(loss, results)

    def grade(self, result: Json, tokenized: TokenizedQuery) -> dict[str, bool]:
        base = self._base()
        return grades(base, result, tokenized.example.gold, self._lesson(base, tokenized).mentions)

    def _least_score(self, beam: Beam, lesson: Lesson) -> float:
        """A question with a new word may ask for something new. With only such words, it does."""
        best = lesson._replace(forms=[form for form, _ in beam if form][:1])
        known = [self._ids.knows(best.words[i]) for i in best.asking(_FUNCTION_WORDS)]
        if all(known) or not self.abstain_below:
            return self.abstain_below
        return max(self.abstain_below, _SURE_DESPITE_A_NEW_WORD) if any(known) else math.inf

    def _base(self) -> KnowledgeBase:
        base = knowledge_base(self._path)
        with located(self._path):
            self._ids.check(base)
        return base

    def _lesson(self, base: KnowledgeBase, tokenized: Any) -> Lesson:
        if tokenized.lesson is None:
            example = tokenized.example
            mentions = base.values.mentions(example.question)
            forms = base.forms(example.gold, mentions) if example.gold else []
            tokenized.lesson = Lesson(tokenized.question, mentions, forms)
        return tokenized.lesson

    def _loss(self, lessons: list[Lesson]) -> torch.Tensor:
        """The parsers' mean. In training, each has its own noise."""
        seeds = torch.randint(2**62, (len(self.parsers),)).tolist()

        def of_one(index: int) -> torch.Tensor:
            own, draw = [lesson for lesson in lessons if lesson.forms], random.Random(seeds[index])
            if self.training:
                own = [self._phrases.nested(lesson, draw) for lesson in own]
                own = [with_noise(lesson, _FUNCTION_WORDS, draw) for lesson in own]
            return self._loss_of(self.parsers[index], own)

        lanes, indices = TorchLanes(self.device.type), range(len(self.parsers))
        return lanes.sum_with_gradients(of_one, indices, self) / len(indices)

    def _loss_of(self, parser: Any, lessons: list[Lesson]) -> torch.Tensor:
        """
        -log of the summed probability of a question's right forms. A path that gives the answers
        only by chance fails other questions of the same wording, and so loses out.
        """
        if not lessons:
            return parser.edge_embedding.sum() * 0
        counts = torch.tensor([len(lesson.forms) for lesson in lessons], device=self.device)
        memory = parser.memory(self._ids.questions(lessons, self.device))
        memory = {name: tensor.repeat_interleave(counts, 0) for name, tensor in memory.items()}
        forms = [form for lesson in lessons for form in lesson.forms]
        log_probs = -parser.generator.loss(self._ids.forms(forms, self.device), memory)
        real = torch.arange(int(counts.max()), device=self.device) < counts[:, None]
        by_question = log_probs.new_zeros(real.shape).masked_scatter(real, log_probs)
        return -masked(by_question, real).logsumexp(1).sum()

    def _beams(self, lessons: list[Lesson]) -> list[Beam]:
        questions: ParserInput = self._ids.questions(lessons, self.device)
        parsers: Sequence[Any] = list(self.parsers)
        memories = [parser.memory(questions) for parser in parsers]

        def step(previous: torch.Tensor, state: Any) -> tuple[torch.Tensor, Any]:
            """The state's keys are a parser's number and a name."""
            log_probs, after = [], {}
            for number, (parser, memory) in enumerate(zip(parsers, memories, strict=True)):
                own = {key[1]: part for key, part in state.items() if key[0] == number}
                of_next, own = parser.generator.step(previous, memory, own)
                log_probs.append(of_next)
                after.update({(number, name): part for name, part in own.items()})
            return torch.stack(log_probs).logsumexp(0) - math.log(len(parsers)), after

        start = questions.words.new_full((len(lessons),), BOUNDARY)
        beams, log_probs = self._search.search(start, {}, step)
        if log_probs.isnan().any():
            raise InputError(NOT_NUMBERS)
        found = map(self._ids.beam, beams.tolist(), log_probs.exp().tolist(), lessons)
        return list(map(self._reranked, found, lessons))

    def _reranked(self, beam: Beam, lesson: Lesson) -> Beam:
        """Its SQL forms share out their probability anew, with the lexicon's say."""
        sql = {form: probability for form, probability in beam if is_sql(form)}
        fits = [self.lexicon.fit_of(*self._ids.pair(lesson, form)) for form in sql]
        shares = (torch.tensor(list(sql.values())).log() + torch.tensor(fits)).softmax(0)
        anew = dict(beam) | dict(zip(sql, (shares * sum(sql.values())).tolist(), strict=True))
        return sorted(anew.items(), key=lambda pair: -pair[1])
