"""With the weights of allennlp-models' BiDAF, ours gives its probabilities."""

import torch
from allennlp.data import Batch
from allennlp.models import load_archive
from torch.testing import assert_close

from tests.stock import stock_bidaf
from tests.support import batch_of, dev_examples


def test_start_and_end_probabilities_match_on_a_padded_batch(allennlp, tmp_path):
    stock, instances, archive = stock_bidaf(tmp_path)
    allennlp("import", archive, "--output", tmp_path / "ours.tar.gz")
    ours = load_archive(str(tmp_path / "ours.tar.gz"), overrides={"model.precision": "fp32"})

    batch = Batch(instances)
    batch.index_instances(stock.vocab)
    with torch.no_grad():
        expected = stock(**batch.as_tensor_dict())
        actual = ours.model.eval()(batch_of(dev_examples(), ours.model, ours.dataset_reader))
    assert (expected["span_start_probs"][:, -1] == 0).any(), "the batch must be padded"
    for key in ("start_probs", "end_probs"):
        assert expected[f"span_{key}"].max() > 0.3
        assert_close(actual[key], expected[f"span_{key}"], atol=1e-4, rtol=0)
