"""Each similarity, fusion and attention against its formula, written out one token at a time."""

import pytest
import torch
from allennlp.common import Lazy, Params
from allennlp.modules import Attention, Seq2SeqEncoder
from allennlp.modules.matrix_attention import MatrixAttention
from torch import cat, stack, tanh
from torch.testing import assert_close

from qa_plugin.nn.attend.coattention import DynamicPointer
from qa_plugin.nn.attend.interaction import Encoded, Interaction
from qa_plugin.nn.build import build
from qa_plugin.nn.decode.heads import HeadInput
from tests.support import CONFIGS

WIDTH = 6


def made(kind, **params):
    return build(Lazy(kind, Params(params)), WIDTH)


def weighted(scores, values):
    return sum(
        weight * value for weight, value in zip(stack(scores).softmax(0), values, strict=True)
    )


def padded(states, steps):
    """A batch whose first row is `states`, followed by noise that must not be seen."""
    batch = torch.randn(2, steps, WIDTH)
    batch[0, : len(states)] = states
    return Encoded(batch, torch.arange(steps) < torch.tensor([[len(states)], [steps]]))


@pytest.fixture
def texts():
    return torch.randn(5, WIDTH), torch.randn(3, WIDTH)


def check_interaction(layer, texts, expected):
    assert_close(layer(padded(texts[0], 8), padded(texts[1], 6))[0, :5], stack(expected))
    assert layer.output_dim == len(expected[0])


def mlp(layer, h, u):
    matrix = cat([layer.first.weight, layer.second.weight], 1)
    return layer.output.weight[0] @ tanh(matrix @ cat([h, u]) + layer.first.bias)


SIMILARITIES = {
    "dot_product": ({}, lambda layer, h, u: h @ u),
    "linear": ({}, lambda layer, h, u: layer._weight_vector @ cat([h, u])),
    "bilinear": ({}, lambda layer, h, u: h @ layer._weight_matrix @ u),
    "qa_trilinear": ({}, lambda layer, h, u: layer.weight @ cat([h, u, h * u])),
    "qa_mlp": ({"hidden_dim": 4}, mlp),
}


@pytest.mark.parametrize("name", SIMILARITIES)
def test_similarity(texts, name):
    params, formula = SIMILARITIES[name]
    layer, (passage, question) = made(MatrixAttention, type=name, **params), texts
    expected = stack([stack([formula(layer, h, u) for u in question]) for h in passage])
    assert_close(layer(passage[None], question[None])[0], expected)


@pytest.mark.parametrize("c2q", [True, False])
@pytest.mark.parametrize("q2c", [True, False])
@pytest.mark.parametrize("fusion", [{"type": "qa_concat"}, {"type": "qa_mlp", "output_dim": 7}])
def test_attention_flow_and_fusion(texts, c2q, q2c, fusion):
    passage, question = texts
    layer = made(
        Interaction,
        type="qa_attention_flow",
        similarity="dot_product",
        fusion=fusion,
        c2q=c2q,
        q2c=q2c,
    )
    attended_passage = weighted([max(h @ u for u in question) for h in passage], passage)
    expected = []
    for h in passage:
        attended = weighted([h @ u for u in question], question) if c2q else question.mean(0)
        joined = cat([h, attended, h * attended] + [h * attended_passage] * q2c)
        expected.append(
            layer.fusion.linear(joined).clamp(min=0) if "output_dim" in fusion else joined
        )
    check_interaction(layer, texts, expected)


SCORES = {
    "cosine": lambda layer, s, h, i: s @ h / (s.norm() * h.norm()),
    "dot": lambda layer, s, h, i: s @ h,
    "scaled_dot": lambda layer, s, h, i: s @ h / WIDTH**0.5,
    "additive": lambda layer, s, h, i: (
        layer._v_vector[:, 0] @ tanh(cat([s, h]) @ cat([layer._w_matrix, layer._u_matrix]))
    ),
    "general": lambda layer, s, h, i: s @ layer._weight_matrix @ h,
    "location": lambda layer, s, h, i: layer.positions.weight[i] @ s,
}


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("radius", [None, 2])
def test_attention_global_and_local(texts, name, radius):
    params = Params.from_file(CONFIGS / "lib/attention.libsonnet")[name].as_dict()
    layer = made(
        Attention, **({"type": "qa_local", "radius": 2, "attention": params} if radius else params)
    )
    passage, (state, *_) = texts
    scorer = layer.attention if radius else layer
    scores = stack([SCORES[name](scorer, state, h, i) for i, h in enumerate(passage)])
    expected = scores.softmax(0)
    if radius:
        centre = 4 * (layer.centre[2].weight[0] @ tanh(layer.centre[0].weight @ state)).sigmoid()
        distance = torch.arange(5) - centre
        near = scores.exp() * (distance.abs() <= radius)
        expected = near / near.sum() * (-(distance**2) / (2 * (radius / 2) ** 2)).exp()
    assert_close(
        layer(state.expand(2, -1), *padded(passage, 8))[0], cat([expected, torch.zeros(3)])
    )


def test_attentive_reader(texts):
    (passage, question), layer = (
        texts,
        made(Interaction, type="qa_attentive", attention="dot_product"),
    )
    summary = layer.summary(weighted([layer.importance(u)[0] for u in question], question))
    scores = [summary @ h for h in passage]
    context, weights = weighted(scores, passage), stack(scores).softmax(0)
    pairs = zip(passage, weights, strict=True)
    check_interaction(layer, texts, [cat([h, h * summary, h * context, a[None]]) for h, a in pairs])


def test_coattention_attends_over_attention_outputs(texts):
    (passage, question), layer = texts, made(Interaction, type="qa_coattention")
    document = [*passage, layer.sentinels[0]]
    query = [tanh(layer.projection(u)) for u in [*question, layer.sentinels[1]]]
    first_level = [cat([q, weighted([h @ q for h in document], document)]) for q in query]
    expected = [cat([h, weighted([h @ q for q in query], first_level)]) for h in passage]
    check_interaction(layer, texts, expected)


def test_dynamic_pointer(texts):
    passage, head = texts[0], DynamicPointer(WIDTH, 4, pool_size=3, iterations=3)

    def highway_maxout(net, u, guess):
        summary = tanh(net.summary(guess))
        first = (net.of_token(u) + net.of_summary(summary)).view(3, 4).max(0).values
        return net.third(cat([first, net.second(first).view(3, 4).max(0).values])).max()

    states, mask = padded(passage, 8)
    logits, places, memory = head(HeadInput(states, states, mask))[0, :5], [0, 0], None
    for iteration in range(3):
        memory = head.cell(passage[places].view(1, -1), memory)
        for which, net in enumerate(head.scorers):
            guess = cat([memory[0][0], *passage[places]])
            expected = stack([highway_maxout(net, u, guess) for u in passage])
            assert_close(logits[:, iteration, which], expected)
            places[which] = int(expected.argmax())


def test_self_attention(texts):
    passage, layer = (
        texts[0],
        made(Seq2SeqEncoder, type="qa_self_attention", similarity="dot_product"),
    )
    expected = []
    for index, h in enumerate(passage):
        others = [*passage[:index], *passage[index + 1 :]]
        context = weighted([h @ other for other in others], others)
        expected.append(h + layer.combine(cat([h, context, h * context])).clamp(min=0))
    assert_close(layer(*padded(passage, 8))[0, :5], stack(expected))


def test_dynamic_attention(texts):
    (passage, question), layer = texts, made(Interaction, type="qa_dynamic_attention", hidden_dim=4)

    def direction(way, tokens):
        state = cell = torch.zeros(4)
        for h in tokens:
            own = layer.of_passage[way](h) + layer.of_state[way](state)
            scores = [
                layer.score[way] @ tanh(own[:4] + layer.of_question[way](u)) for u in question
            ]
            attended = weighted(scores, question)
            gates = own[4:] + layer.of_attended[way](cat([attended, h * attended]))
            new, keep, take, show = gates.chunk(4)
            cell = keep.sigmoid() * cell + take.sigmoid() * tanh(new)
            yield (state := show.sigmoid() * tanh(cell))

    parts = passage, list(direction(0, passage)), list(direction(1, passage.flip(0)))[::-1]
    check_interaction(layer, texts, [cat(row) for row in zip(*parts, strict=True)])


def test_dynamic_attention_changes_with_the_state_alone(texts):
    """The same token comes at every step, so only the LSTM's state can move the attention."""
    layer = made(Interaction, type="qa_dynamic_attention", hidden_dim=4)
    for linear in layer.of_state:
        linear.weight.data *= 10
    _, attention = layer.run(texts[0][0].expand(3, 2, 2, WIDTH), padded(texts[1], 6))
    assert attention.diff(dim=0).abs().amax((1, 2, 3)).min() > 1e-3
