"""With the weights of allennlp-models' BiDAF, ours gives its probabilities."""

import allennlp_models.rc  # noqa: F401
import torch
from allennlp.common import Params
from allennlp.data import Batch, DatasetReader, Vocabulary
from allennlp.models import Model
from torch.testing import assert_close

from tests.support import DEV, ROOT, batch_of, dev_examples
from tests.test_layers import copy_lstm


def test_start_and_end_probabilities_match_on_a_padded_batch():
    params = Params.from_file(ROOT / "benchmarks/stock_bidaf.jsonnet")
    # Stock's character CNN gives short words zeros, so the matching config names stock's own.
    ours_params = Params.from_file(
        ROOT / "benchmarks/same_bidaf.jsonnet",
        {
            "model.precision": "fp32",
            "model.embedder": params["model"]["text_field_embedder"].duplicate().as_dict(),
            "dataset_reader.token_indexers": params["dataset_reader"]["token_indexers"]
            .duplicate()
            .as_dict(),
        },
    )
    instances = list(DatasetReader.from_params(params["dataset_reader"]).read(DEV))
    vocab = Vocabulary.from_instances(instances)
    stock, ours = (Model.from_params(p["model"], vocab=vocab).eval() for p in (params, ours_params))
    for name, parameter in stock.named_parameters():
        # Fresh weights give flat distributions, which nearly any network would match.
        parameter.data *= 60 if "predictor" in name else 3

    ours.embedder.load_state_dict(stock._text_field_embedder.state_dict())
    ours.word_encoder.highway.load_state_dict(stock._highway_layer._module.state_dict())
    copy_lstm(stock._phrase_layer, ours.contextual)
    copy_lstm(stock._modeling_layer, ours.modelling[0])
    copy_lstm(stock._span_end_encoder, ours.head.end_encoder)
    ours.interaction.similarity.weight.data = stock._matrix_attention._weight_vector.data
    ours.head.start.weight.data = stock._span_start_predictor._module.weight.data[0]
    ours.head.end.weight.data = stock._span_end_predictor._module.weight.data[0]

    batch = Batch(instances)
    batch.index_instances(vocab)
    reader = DatasetReader.from_params(ours_params["dataset_reader"])
    with torch.no_grad():
        expected = stock(**batch.as_tensor_dict())
        actual = ours(batch_of(dev_examples(), ours, reader))
    assert (expected["span_start_probs"][:, -1] == 0).any(), "the batch must be padded"
    for key in ("start_probs", "end_probs"):
        assert expected[f"span_{key}"].max() > 0.3
        assert_close(actual[key], expected[f"span_{key}"], atol=1e-4, rtol=0)
