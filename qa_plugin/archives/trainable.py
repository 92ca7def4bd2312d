"""Any extractive archive or Hugging Face model, opened so that it can be changed and stored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from qa_plugin.archives.checking import READERS
from qa_plugin.archives.exporting import export
from qa_plugin.archives.from_archive import uncalibrated
from qa_plugin.archives.hugging_face import from_hugging_face
from qa_plugin.archives.loading import model_and_reader
from qa_plugin.archives.quantising import round_at_random
from qa_plugin.archives.restoring import is_export, restore
from qa_plugin.archives.writing import write_model
from qa_plugin.core.errors import InputError, located
from qa_plugin.data.reader import QaReader
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.runtime.archives import Config, is_archive, read_config, section, unpack
from qa_plugin.runtime.options import LoadOptions


@dataclass
class Trainable:
    """`folder` has its other files. `int8` is None unless it came as an export."""

    model: ExtractiveModel
    reader: QaReader
    config: Config
    folder: Path
    int8: Optional[bool]

    @classmethod
    def open(cls, name: str, folder: Path, options: LoadOptions) -> "Trainable":
        """Into an empty `folder`."""
        if is_archive(name):
            unpack(name, folder)
        with located(name):
            if not is_archive(name):
                config, pretrained, reader = from_hugging_face(name, folder, None, {})
                return cls(pretrained, reader, config, folder, None)
            stored = read_config(folder)
            if is_export(stored):
                restore(folder)
            model, reader = model_and_reader(folder, options)
            if not isinstance(model, ExtractiveModel):
                raise InputError("this takes only one extractive model of ours")
        int8 = section(stored["model"]).get("int8")
        return cls(model, reader, read_config(folder), folder, int8)

    def store(self) -> None:
        """In the form that it came in, and without the calibration of its old weights."""
        config = {name: self.config[name] for name in READERS if name in self.config}
        config["model"] = uncalibrated(self.config["model"])
        if self.int8:
            round_at_random(self.model)
        if self.int8 is None:
            write_model(self.folder, config, self.model.cpu().state_dict(), self.model.vocab)
        else:
            export(self.model.cpu().eval(), self.reader, config, self.folder, int8=self.int8)
