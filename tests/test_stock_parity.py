"""With the weights of allennlp-models' BiDAF, ours gives its probabilities."""

import allennlp_models.rc  # noqa: F401
import torch
from allennlp.common import Params
from allennlp.data import Batch, DatasetReader, Vocabulary
from allennlp.models import Model, archive_model, load_archive
from torch.testing import assert_close

from tests.support import DEV, ROOT, batch_of, dev_examples


def test_start_and_end_probabilities_match_on_a_padded_batch(allennlp, tmp_path):
    params = Params.from_file(ROOT / "benchmarks/stock_bidaf.jsonnet")
    params.to_file(tmp_path / "config.json")
    instances = list(DatasetReader.from_params(params["dataset_reader"]).read(DEV))
    vocab = Vocabulary.from_instances(instances)
    stock = Model.from_params(params["model"], vocab=vocab).eval()
    for name, parameter in stock.named_parameters():
        # Fresh weights give flat distributions, which nearly any network would match.
        parameter.data *= 60 if "predictor" in name else 3
    vocab.save_to_files(tmp_path / "vocabulary")
    torch.save(stock.state_dict(), tmp_path / "best.th")

    allennlp("import", archive_model(tmp_path), "--output", tmp_path / "ours.tar.gz")
    ours = load_archive(str(tmp_path / "ours.tar.gz"), overrides={"model.precision": "fp32"})

    batch = Batch(instances)
    batch.index_instances(vocab)
    with torch.no_grad():
        expected = stock(**batch.as_tensor_dict())
        actual = ours.model.eval()(batch_of(dev_examples(), ours.model, ours.dataset_reader))
    assert (expected["span_start_probs"][:, -1] == 0).any(), "the batch must be padded"
    for key in ("start_probs", "end_probs"):
        assert expected[f"span_{key}"].max() > 0.3
        assert_close(actual[key], expected[f"span_{key}"], atol=1e-4, rtol=0)
