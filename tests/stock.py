"""allennlp-models' BiDAF, untrained, as an archive."""

import allennlp_models.rc  # noqa: F401
import torch
from allennlp.common import Params
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Model, archive_model

from tests.support import DEV, ROOT


def stock_bidaf(folder):
    """The model, its Instances of the sample's dev part, and its archive."""
    params = Params.from_file(ROOT / "benchmarks/speed/stock_bidaf.jsonnet")
    params.to_file(folder / "config.json")
    instances = list(DatasetReader.from_params(params["dataset_reader"]).read(DEV))
    vocab = Vocabulary.from_instances(instances)
    model = Model.from_params(params["model"], vocab=vocab).eval()
    for name, parameter in model.named_parameters():
        # Fresh weights give flat distributions, which nearly any network would match.
        parameter.data *= 60 if "predictor" in name else 3
    vocab.save_to_files(folder / "vocabulary")
    torch.save(model.state_dict(), folder / "best.th")
    return model, instances, archive_model(folder)
