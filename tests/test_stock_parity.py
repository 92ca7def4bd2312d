"""With the weights of allennlp-models' BiDAF, ours gives its probabilities."""

import torch
from allennlp.data import Batch
from allennlp.models import load_archive
from torch.nn.utils.rnn import pad_sequence
from torch.testing import assert_close

from tests.stock import stock_bidaf
from tests.support import dev_examples, predictions_of


def test_start_and_end_probabilities_match_on_a_padded_batch(allennlp, tmp_path):
    stock, instances, archive = stock_bidaf(tmp_path)
    allennlp("import", archive, "--output", tmp_path / "ours.tar.gz")
    ours = load_archive(str(tmp_path / "ours.tar.gz"), overrides={"model.precision": "fp32"})

    batch = Batch(instances)
    batch.index_instances(stock.vocab)
    with torch.no_grad():
        expected = stock(**batch.as_tensor_dict())
    predictions = predictions_of(dev_examples(), ours.model.eval(), ours.dataset_reader)
    assert (expected["span_start_probs"][:, -1] == 0).any(), "the batch must be padded"
    for key in ("start_probs", "end_probs"):
        assert expected[f"span_{key}"].max() > 0.3
        rows = [torch.tensor(prediction.token_probs[key]).float() for prediction in predictions]
        actual = pad_sequence(rows, batch_first=True)
        assert_close(actual, expected[f"span_{key}"], atol=1e-4, rtol=0)
