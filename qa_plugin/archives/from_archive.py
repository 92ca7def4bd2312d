"""Training that goes on from one of our archives, by AllenNLP's `from_archive`."""

from pathlib import Path
from typing import Optional

from allennlp.data import Vocabulary
from allennlp.models import Model

from qa_plugin.archives.checking import is_our_model
from qa_plugin.models.base import QaModel
from qa_plugin.runtime.archives import (
    new_archive,
    opened,
    read_config,
    section,
    unpack,
    write_config,
)

FROM_ARCHIVE = "from_archive"
_CALIBRATION = "temperature", "ceiling", "power", "abstain_below"  # of the old weights


@Model.register(FROM_ARCHIVE, constructor="from_archive", exist_ok=True)
class FromArchive(Model):
    """AllenNLP's own trains with the archive's vocabulary, but saves that of the new data."""

    @classmethod
    def from_archive(cls, archive_file: str, vocab: Optional[Vocabulary] = None) -> Model:
        model = Model.from_archive(archive_file, vocab)  # type: ignore[arg-type]
        if vocab and isinstance(model, QaModel):
            vars(vocab).update(vars(model.vocab))
        return model


def make_self_contained(archive: Path, run: Path) -> None:
    """An archive that only names the one it came from gets that one's model config and files."""
    config = read_config(run)
    if (model := section(config["model"])).get("type") != FROM_ARCHIVE:
        return
    with opened(model["archive_file"]) as earlier:
        base = read_config(earlier)
    if is_our_model(base):
        with new_archive(archive) as folder:
            unpack(model["archive_file"], folder)
            unpack(archive, folder)
            kept = {key: value for key, value in base["model"].items() if key not in _CALIBRATION}
            write_config(folder, {**config, "model": kept})
