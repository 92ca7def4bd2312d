"""A question as the parser reads it, with the forms that are right for it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from qa_plugin.knowledge.sql import Form, is_sql
from qa_plugin.knowledge.values import Mention


class Lesson(NamedTuple):
    """`words` are stems. It has no `forms` if it is unlabelled, or does not fit the database."""

    words: Sequence[str]
    mentions: Sequence[Mention] = ()
    forms: Sequence[Form] = ()

    @property
    def has_sql(self) -> bool:
        return any(map(is_sql, self.forms))

    def used(self) -> list[int]:
        """The mentions that its forms copy."""
        return sorted({token for form in self.forms for token in form if isinstance(token, int)})

    def naming(self) -> set[int]:
        """The positions of those mentions' words."""
        used = (self.mentions[index] for index in self.used())
        return {position for mention in used for position in range(mention.start, mention.end)}

    def asking(self, function_words: Collection[str]) -> list[int]:
        """The positions of the words that say what it asks about those."""
        naming = self.naming()
        return [i for i, w in enumerate(self.words) if i not in naming and w not in function_words]

    def spliced(self, start: int, end: int, phrase: "Lesson") -> "Lesson":
        """The words from `start` to `end` give way to the phrase, and their mention to its form."""

        def moved(mention: Mention, by: int) -> Mention:
            return mention._replace(start=mention.start + by, end=mention.end + by)

        growth = len(phrase.words) - (end - start)
        kept = {
            index: moved(mention, growth if mention.start >= end else 0)
            for index, mention in enumerate(self.mentions)
            if mention.end <= start or mention.start >= end
        }
        renumbered = {index: new for new, index in enumerate(kept, len(phrase.mentions))}
        form: list[str | int] = []
        for token in self.forms[0]:
            if isinstance(token, str):
                form.append(token)
            elif token in renumbered:
                form.append(renumbered[token])
            else:
                form[-1:] = ["IN", "(", *phrase.forms[0], ")"]  # in place of "="
        return Lesson(
            [*self.words[:start], *phrase.words, *self.words[end:]],
            [*(moved(mention, start) for mention in phrase.mentions), *kept.values()],
            [tuple(form)],
        )
