"""The parsers of `formats/` as registered readers."""

from collections.abc import Iterator

from allennlp.data import DatasetReader

from qa_plugin.core.files import StrPath
from qa_plugin.core.types import Example
from qa_plugin.data.reader import QaReader
from qa_plugin.formats.cloze import cloze_entries
from qa_plugin.formats.entries import examples_of
from qa_plugin.formats.squad import squad_entries
from qa_plugin.formats.tab import tab_entries


class FormatReader(QaReader):
    """A subclass names its parser as `entries`."""

    def examples(self, path: StrPath) -> Iterator[Example]:
        return examples_of(self.entries(path))


@DatasetReader.register("qa_squad")
class SquadReader(FormatReader):
    """SQuAD's JSON, and JSON Lines."""

    entries = staticmethod(squad_entries)  # type: ignore[assignment]


@DatasetReader.register("qa_tab")
class TabReader(FormatReader):
    """The homework's tab format."""

    entries = staticmethod(tab_entries)  # type: ignore[assignment]


@DatasetReader.register("qa_cnn_dailymail")
class CnnDailymailReader(FormatReader):
    """The cloze questions of Hermann et al. 2015."""

    entries = staticmethod(cloze_entries)  # type: ignore[assignment]
