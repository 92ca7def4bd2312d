"""Fits the weights of `reading/skimming.py` on SQuAD's training set, and tries those in use."""

import random

import numpy
import torch

from benchmarks import harness
from qa_plugin.reading import skimming

Case = tuple[numpy.ndarray, int, numpy.ndarray]  # clues, the answer's sentence, and the lengths


def cases(questions: list[tuple[list[str], int, harness.Json]]) -> list[Case]:
    made = []
    for texts, index, question in questions:
        sentences, first = skimming.sentences_of(texts), question["answers"][0]["answer_start"]
        own = [texts[i][start:end] for i, start, end in sentences]
        clues = skimming.clues(question["question"], own)
        table = numpy.stack([clues[name] for name in skimming.WEIGHTS], 1)
        gold = [
            n for n, (i, start, end) in enumerate(sentences) if i == index and start <= first < end
        ]
        made += [(table, number, numpy.array(list(map(len, own)))) for number in gold]
    return made


def fit(some: list[Case]) -> list[float]:
    """The softmax that gives the answers' sentences the highest likelihood."""
    clues = torch.tensor(numpy.concatenate([table for table, _, _ in some])).double()
    counts = torch.tensor([len(table) for table, _, _ in some])
    gold = counts.cumsum(0) - counts + torch.tensor([number for _, number, _ in some])
    weights = torch.zeros(clues.size(1), dtype=torch.double, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=80, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits, case = clues @ weights, torch.repeat_interleave(counts)
        totals = logits.new_zeros(len(some)).index_add(0, case, logits.exp())
        (value := (totals.log() - logits[gold]).mean()).backward()
        return value

    optimizer.step(loss)
    return weights.tolist()


def report(name: str, some: list[Case]) -> None:
    weights, found, read = numpy.array(list(skimming.WEIGHTS.values())), 0, 0
    for table, gold, lengths in some:
        chosen = skimming.promising(table @ weights, lengths, skimming.MOST_CHARACTERS)
        found, read = found + (gold in chosen), read + lengths[chosen].sum()
    share = read / sum(lengths.sum() for _, _, lengths in some)
    print(f"{name}: {share:.1%} is read, with {found / len(some):.1%} of the answers")


def main() -> None:
    harness.options(__doc__).parse_args()
    questions = []
    for article in harness.articles(harness.SQUAD_TRAIN):
        texts = [paragraph["context"] for paragraph in article]
        questions += [(texts, i, q) for i, each in enumerate(article) for q in each["qas"]]
    random.Random(0).shuffle(questions)
    alone = [([texts[index]], 0, question) for texts, index, question in questions]
    weights = fit(cases(alone[:8000]) + cases(questions[8000:9500]))
    print({name: round(w, 2) for name, w in zip(skimming.WEIGHTS, weights, strict=True)})
    report("Other paragraphs", cases(alone[9500:14500]))
    report("Other whole articles", cases(questions[14500:15500]))


if __name__ == "__main__":
    main()
