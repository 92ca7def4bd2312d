"""Between the parser's tensors and the words, mentions and forms of `knowledge/`."""

from collections.abc import Sequence
from typing import Optional

import numpy
import torch
from allennlp.data import Vocabulary

from qa_plugin.core.errors import InputError
from qa_plugin.formats.queries import FORM_TOKENS, PLACES
from qa_plugin.knowledge.base import KnowledgeBase
from qa_plugin.knowledge.database import lower_name
from qa_plugin.knowledge.lessons import Lesson
from qa_plugin.knowledge.paths import BACKWARD, FORWARD
from qa_plugin.knowledge.sql import Beam, Form
from qa_plugin.knowledge.values import words_of
from qa_plugin.nn.decode.generator import BOUNDARY
from qa_plugin.nn.decode.lexicon import Pair
from qa_plugin.nn.decode.parser import UNKNOWN, ParserInput
from qa_plugin.text.terms import stems_of

_INSIDE = "(inside another)"  # a place of sorts


class ParserIds(torch.nn.Module):
    """A new vocabulary gets the database's names, and AllenNLP saves it once the model is built."""

    only_in_names: torch.Tensor  # (words,)

    def __init__(self, vocab: Vocabulary, base: KnowledgeBase) -> None:
        super().__init__()
        self._words, self._places, self._forms = (
            vocab.get_token_to_index_vocabulary(name) for name in ("tokens", PLACES, FORM_TOKENS)
        )
        self.register_buffer("only_in_names", torch.zeros(len(self._words), dtype=torch.bool))
        if _INSIDE not in self._places:
            vocab.add_tokens_to_namespace([_INSIDE, *base.places], PLACES)
            vocab.add_tokens_to_namespace(base.path_tokens, FORM_TOKENS)
        self._form_tokens = vocab.get_index_to_token_vocabulary(FORM_TOKENS)
        self._names: dict[str, list[tuple[int, list[str]]]] = {}  # by each of their words
        for token, index in self._forms.items():
            if lower_name(token.strip('"')) in base.names or token in base.steps:
                for word in dict.fromkeys(words := stems_of(words_of(token))):
                    self._names.setdefault(word, []).append((index, words))
        written = {lower_name(token.strip('"')) for token in self._forms}
        self._needed = {
            place
            for place in self._places
            if place[0] in FORWARD + BACKWARD or written.issuperset(place.split(".", 1))
        } - {vocab._padding_token, vocab._oov_token}

    def learn_words(self, lessons: Sequence[Lesson]) -> None:
        """A word that training has only in names says nothing else, so it counts as unknown."""
        elsewhere, named = set[str](), set[str]()
        for lesson in lessons:
            naming = lesson.naming() if lesson.forms else range(len(lesson.words))
            for position, word in enumerate(lesson.words):
                (named if position in naming else elsewhere).add(word)
        flags = [word in named and word not in elsewhere for word in self._words]
        self.only_in_names = self.only_in_names.new_tensor(flags)

    def knows(self, word: str) -> bool:
        return word in self._words and not self.only_in_names[self._words[word]]

    def check(self, base: KnowledgeBase) -> None:
        """Rows may come and go, but all that the parser can name must still be there."""
        if missing := self._needed.difference(base.places):
            names = sorted({place.lstrip(FORWARD + BACKWARD) for place in missing})
            raise InputError(
                f"the database has changed since training: it lacks {', '.join(names[:5])}"
                + (f" and {len(names) - 5} more" if names[5:] else "")
            )

    def questions(self, lessons: Sequence[Lesson], device: torch.device) -> ParserInput:
        mentions = [mention for lesson in lessons for mention in lesson.mentions]
        most = max(len(lesson.mentions) for lesson in lessons) or 1
        most_places = 1 + max((len(mention.spellings) for mention in mentions), default=0)
        spans = numpy.zeros((len(lessons), most, 2), numpy.int64)
        places = numpy.zeros((len(lessons), most, most_places), numpy.int64)
        outermost = numpy.zeros((len(lessons), most), bool)
        for row, lesson in enumerate(lessons):
            for index, mention in enumerate(lesson.mentions):
                inside = any(map(mention.is_inside, lesson.mentions))
                names = [*mention.spellings, _INSIDE] if inside else mention.spellings
                own = [self._places.get(name, 0) for name in names]  # a new column counts nothing
                spans[row, index], outermost[row, index] = (mention.start, mention.end), not inside
                places[row, index, : len(own)] = own
        words = [[self._words.get(w, UNKNOWN) for w in one.words] or [UNKNOWN] for one in lessons]
        named = [self._names_in(lesson.words) or [(0, BOUNDARY, 0)] for lesson in lessons]
        of_names = (_padded([[each[part] for each in own] for own in named]) for part in range(3))
        arrays = _padded(words), spans, places, outermost, *of_names
        ids, *rest = (torch.as_tensor(array, device=device) for array in arrays)
        return ParserInput(ids.masked_fill(self.only_in_names[ids], UNKNOWN), *rest)

    def forms(self, forms: Sequence[Form], device: torch.device) -> torch.Tensor:
        """(forms, steps), closed and padded by BOUNDARY"""
        ids = [[*map(self._id, form), BOUNDARY] for form in forms]
        return torch.as_tensor(_padded(ids), device=device)

    def beam(self, beam: list[list[int]], probabilities: list[float], lesson: Lesson) -> Beam:
        forms = (self._form(ids, len(lesson.mentions)) for ids in beam)
        return [(f, p) for f, p in zip(forms, probabilities, strict=True) if f is not None and p]

    def pair(self, lesson: Lesson, form: Form) -> Pair:
        """For the lexicon: the words outside its values, and its tokens. All values are alike."""
        naming = lesson._replace(forms=[form]).naming()
        words = [self._words.get(w, UNKNOWN) for i, w in enumerate(lesson.words) if i not in naming]
        tokens = {UNKNOWN if isinstance(token, int) else self._id(token) for token in form}
        return tuple(word for word in words if word != UNKNOWN), (BOUNDARY, *sorted(tokens))

    def _names_in(self, words: Sequence[str]) -> list[tuple[int, int, int]]:
        """Each word's position, with each name that has it, and whether all of that is there."""
        return [
            (position, token, list(words[start : start + len(name)]) == name)
            for position, word in enumerate(words)
            for token, name in self._names.get(word, ())
            for start in [max(0, position - name.index(word))]
        ]

    def _id(self, token: str | int) -> int:
        if isinstance(token, int):
            return len(self._forms) + token
        return self._forms.get(token, UNKNOWN)

    def _form(self, ids: list[int], mentions: int) -> Optional[Form]:
        """None if it was cut off, or if it is only there because the beam had room."""
        size = len(self._forms)
        if BOUNDARY not in ids or UNKNOWN in ids or max(ids) >= size + mentions:
            return None
        written = ids[: ids.index(BOUNDARY)]
        return tuple(self._form_tokens[i] if i < size else i - size for i in written)


def _padded(rows: Sequence[Sequence[int]]) -> numpy.ndarray:
    longest = max(map(len, rows))
    return numpy.array([[*row, *[0] * (longest - len(row))] for row in rows], numpy.int64)
