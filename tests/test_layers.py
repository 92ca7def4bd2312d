import pytest
import torch
from allennlp.common import Lazy
from allennlp.data import Token, Vocabulary
from allennlp.data.token_indexers import TokenCharactersIndexer
from allennlp.data.tokenizers import CharacterTokenizer
from allennlp.modules.seq2seq_encoders import LstmSeq2SeqEncoder
from allennlp.modules.seq2vec_encoders import CnnEncoder
from torch.testing import assert_close

from qa_plugin.archives.stock import copy_lstm
from qa_plugin.data.indexers import ByteIndexer
from qa_plugin.nn.attend.dynamic_attention import DynamicAttention
from qa_plugin.nn.attend.interaction import Encoded
from qa_plugin.nn.attend.similarity import MlpSimilarity
from qa_plugin.nn.embed import four_bit
from qa_plugin.nn.embed.embedders import CharacterCnn, EntityEmbedder
from qa_plugin.nn.embed.matching import match_features
from qa_plugin.nn.encode.lstm import BiLstm
from qa_plugin.nn.encode.transformer import (
    Convolution,
    MultiHeadAttention,
    TransformerEncoder,
    mask_bias,
)
from qa_plugin.training.optimizers import Muon, orthogonalise

MASK = torch.arange(7) < torch.tensor([[7], [3], [1]])


def byte_ids(indexer, *words):
    indexed = indexer.tokens_to_indices(list(map(Token, words)), Vocabulary())
    padded = indexer.as_padded_tensor_dict(indexed, indexer.get_padding_lengths(indexed))
    return padded["token_characters"]


def test_bilstm_equals_the_packed_one_forward_and_backward():
    stock, ours = LstmSeq2SeqEncoder(5, 4, num_layers=2, bidirectional=True), BiLstm(5, 4, 2)
    copy_lstm(stock._module, ours)
    inputs, weights = torch.randn(3, 7, 5, requires_grad=True), torch.randn(3, 7, 8)
    expected, actual = (encoder(inputs, MASK) * MASK[..., None] for encoder in (stock, ours))
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(output, inputs, weights) for output in (actual, expected)))


def test_character_cnn_equals_the_stock_one_on_words_that_fill_a_filter():
    words = "Łódź", "cat", "sixteen-letters!"
    characters = CharacterTokenizer("utf-8", start_tokens=[259], end_tokens=[260])
    ids = byte_ids(
        TokenCharactersIndexer(character_tokenizer=characters, min_padding_length=5), *words
    )
    assert torch.equal(byte_ids(ByteIndexer(), *words), ids)
    ours, stock = CharacterCnn(4, 6), CnnEncoder(4, 6, (5,))
    stock.conv_layer_0.weight.data = ours.filters.weight.view(6, 5, 4).transpose(1, 2)
    stock.conv_layer_0.bias = ours.filters.bias
    assert_close(ours(ids), stock(ours.embedding(ids), ids > 0))


def test_short_words_get_character_vectors_of_their_own():
    vectors = CharacterCnn()(byte_ids(ByteIndexer(), "I", "am", "Jo", "1858", "1932"))
    assert vectors.abs().sum(1).min() > 0
    assert len(vectors.unique(dim=0)) == 5


def test_entity_vectors_are_redrawn_in_training_only():
    embedder, entities = EntityEmbedder(4), torch.tensor([1, 2, 1, 0])
    first, second = embedder(entities), embedder(entities)
    assert not torch.equal(first, second)
    assert torch.equal(first[0], first[2]) and not torch.equal(first[0], first[1])
    assert not first[3].any()
    assert torch.equal(embedder.eval()(entities), embedder(entities))


def test_match_features():
    # Each word is (itself, its lower case, its stem).
    text = torch.tensor(
        [[(1, 1, 1), (2, 2, 2), (3, 4, 4), (5, 5, 6), (9, 9, 9), (1, 1, 1), (0, 0, 0)]]
    )
    other = torch.tensor([[(1, 1, 1), (2, 2, 2), (4, 4, 4), (6, 6, 6), (6, 6, 6), (0, 0, 0)]])
    assert match_features(text, other)[0].tolist() == [
        [1, 1, 1, 0, 1, 0, 0.5, 1],
        [1, 1, 1, 1, 1, 1, 1, 1],
        [0, 1, 1, 1, 0, 0, 1, 1],
        [0, 0, 1, 0, 0, 0, 1, 0.5],
        [0] * 8,
        [1, 1, 1, 0, 0, 0, 0.5, 1],
        [0] * 8,
    ]


def test_multi_head_attention_equals_torchs():
    ours, stock = MultiHeadAttention(8, 2), torch.nn.MultiheadAttention(8, 2, batch_first=True)
    stock.in_proj_weight.data = torch.cat([ours.query.weight, ours.key.weight, ours.value.weight])
    stock.in_proj_bias.data = torch.cat([ours.query.bias, torch.zeros(16)])
    stock.out_proj = ours.output
    queries, states = torch.randn(3, 2, 8), torch.randn(3, 7, 8)
    actual = ours(queries, *ours.keys_and_values(states), mask_bias(MASK[:, None, None], states))
    assert_close(actual, stock(queries, states, states, key_padding_mask=~MASK)[0])


@pytest.mark.parametrize("local_layer", [None, Lazy(Convolution), Lazy(BiLstm, hidden_dim=4)])
def test_the_transformer_does_not_see_padding(local_layer):
    encoder = TransformerEncoder(
        8, 2, 2, 16, distance_bias=bool(local_layer), local_layer=local_layer
    )
    inputs = torch.randn(3, 7, 8)
    assert_close(encoder(inputs, MASK)[1, :3], encoder(inputs[1:2, :3], MASK[1:2, :3])[0])


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_muon_steps_along_the_polar_factor(shape):
    matrix = torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix[None])[0].float() - left @ right, 2) < 0.4


def test_muon_steps_as_its_formula_says_and_leaves_the_rest_to_adamw():
    """Against the published recipe, written out on singular values, and torch's own AdamW."""
    shapes = {"weight": (24, 16), "weight_hh": (64, 20), "embedding": (20, 16), "bias": (24,)}
    ours = {name: torch.nn.Parameter(torch.randn(shape)) for name, shape in shapes.items()}
    expected = {name: torch.nn.Parameter(weight.detach().clone()) for name, weight in ours.items()}
    muon = Muon(list(ours.items()), lr=0.1, momentum=0.8, weight_decay=0.05)
    muon.may_use_bf16 = False
    rest = [expected["embedding"], expected["bias"]]
    adamw = torch.optim.AdamW(rest, lr=0.1, betas=(0.9, 0.98), weight_decay=0.05)
    momentum = {"weight": 0, "weight_hh": 0}

    def step_of(block):
        left, values, right = torch.linalg.svd(block / block.norm(), full_matrices=False)
        for _ in range(5):
            values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
        return 0.1 * 0.2 * max(block.shape) ** 0.5 * (left * values) @ right

    for _ in range(3):
        for name, shape in shapes.items():
            ours[name].grad = torch.randn(shape)
            expected[name].grad = ours[name].grad.clone()
        muon.step()
        adamw.step()
        for name, blocks in (("weight", 1), ("weight_hh", 4)):
            gradient = expected[name].grad
            momentum[name] = 0.8 * momentum[name] + 0.2 * gradient
            direction = 0.2 * gradient + 0.8 * momentum[name]
            step = torch.cat(list(map(step_of, direction.chunk(blocks))))
            expected[name].data = expected[name].data * (1 - 0.1 * 0.05) - step
        assert_close(ours, expected, atol=1e-4, rtol=0)


def test_attention_in_blocks_equals_attention_at_once(monkeypatch):
    encoder, inputs = TransformerEncoder(8, 1, 2, 16, distance_bias=True), torch.randn(3, 7, 8)
    similarity, question = MlpSimilarity(8, 6), torch.randn(3, 5, 8)
    at_once = encoder(inputs, MASK), similarity(inputs, question)
    monkeypatch.setattr("qa_plugin.nn.encode.transformer._QUERIES_AT_ONCE", 3)
    monkeypatch.setattr("qa_plugin.nn.attend.similarity._QUESTION_STEPS", 2)
    assert_close((encoder(inputs, MASK), similarity(inputs, question)), at_once)


def test_four_bits_keep_a_vector_as_near_as_16_levels_can():
    table = torch.randn(50, 300) * torch.arange(50)[:, None]
    packed, steps = four_bit.pack(table)
    assert (packed.dtype, packed.shape) == (torch.uint8, (50, 150))
    zeros, restored = four_bit.unpack(packed, steps).split([1, 49])
    errors = (restored - table[1:]).square().sum(1) / table[1:].square().sum(1)
    assert errors.mean().item() == pytest.approx(0.0115, abs=0.001)  # the least for a Gaussian
    assert not zeros.any()


def test_dynamic_attention_starts_by_attending_to_the_same_word():
    torch.manual_seed(0)
    words, layer = torch.randn(1, 8, 96) / 3, DynamicAttention(96, 48)
    both_ways = words.transpose(0, 1)[:, None].expand(-1, 2, -1, -1)
    attention = layer.run(both_ways, Encoded(words, torch.ones(1, 8, dtype=torch.bool)))[1]
    assert attention[:, :, 0].argmax(-1).tolist() == [[step, step] for step in range(8)]
