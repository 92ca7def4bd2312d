"""The reader of questions for a database."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional

from allennlp.data import DatasetReader

from qa_plugin.core.tokenized import TokenizedQuestion
from qa_plugin.data.tasks import TaskReader
from qa_plugin.formats.queries import FORM_TOKENS, QUERIES, QueryExample
from qa_plugin.knowledge.lessons import Lesson
from qa_plugin.knowledge.sql import tokens_of
from qa_plugin.knowledge.values import words_of
from qa_plugin.text.terms import stems_of

_ROWS_IN_TOKENS = 1_000  # a generous guess at a result's memory


@dataclass
class TokenizedQuery(TokenizedQuestion):
    """The model has the database, so it adds the `lesson`, once."""

    sql: Sequence[str] = ()
    lesson: Optional[Lesson] = None

    def __len__(self) -> int:
        """A batch costs as much as its longest query."""
        return len(self.sql or self.question)

    @property
    def size(self) -> int:
        return len(self) + _ROWS_IN_TOKENS

    def labels(self) -> dict[str, Sequence[str]]:
        return {FORM_TOKENS: self.sql}


@DatasetReader.register("qa_queries")
class QueryReader(TaskReader):
    """A question's words are split as the database's values are, and stemmed."""

    task = QUERIES

    def tokenize(self, example: QueryExample) -> TokenizedQuery:  # type: ignore[override]
        sql = tokens_of(example.gold.query) if example.gold and example.gold.query else ()
        return TokenizedQuery(example, stems_of(words_of(example.question)), sql)
