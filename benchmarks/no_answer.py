"""
Whether `no_answer` learns to abstain on real text.

SQuAD 2.0's training set is not used. A stand-in is made from 1.1 instead: a third of the questions
are paired with another paragraph of their article, one that lacks their answer.
"""

import random
from statistics import fmean

import qa_plugin
from benchmarks import harness
from benchmarks.harness import Json
from qa_plugin.core.scoring import exact_match_and_f1

STEPS = 600


def stand_in(name: str) -> list[Json]:
    generator, questions = random.Random(0), []
    for article in harness.articles(name):
        for record in harness.records(article):
            other = generator.choice(article)["context"]
            absent = not any(answer["text"] in other for answer in record["answers"])
            moved = absent and generator.random() < 1 / 3
            questions.append({**record, "passage": other, "answers": []} if moved else record)
    return questions


def main() -> None:
    args = harness.options(__doc__).parse_args()
    out = args.out / "no_answer"
    train = harness.write_questions(out / "train.jsonl", stand_in(harness.SQUAD_TRAIN))
    settings = {**harness.paths(train, None), **harness.vector_knobs(args.vectors)}
    config, budget = (
        "squad/no_answer.jsonnet",
        f"{{ data_loader+: {{ batches_per_epoch: {STEPS} }} }}",
    )
    run = harness.Run(out / "run", harness.CONFIGS / config, settings, budget)
    print(f"Trained in {run.train()['seconds'] / 60:.1f} minutes")

    predictor, rows = qa_plugin.load(run.archive).predictor, []
    real = harness.records(harness.paragraphs("squad/dev-v2.0.json.gz"))
    for name, asked in ("stand-in from dev 1.1", stand_in(harness.SQUAD_DEV)), ("dev 2.0", real):
        outcomes = list(zip(predictor.predict_batch_json(asked), asked, strict=True))
        golds = [(r["answer"], [a["text"] for a in q["answers"]]) for r, q in outcomes]
        em, f1 = map(fmean, zip(*(exact_match_and_f1(*pair) for pair in golds), strict=True))
        abstains = (
            fmean(not text for text, gold in golds if bool(gold) == has) for has in (False, True)
        )
        always = fmean(not gold for _, gold in golds)
        rows.append([name, *(f"{100 * share:.1f}" for share in (em, f1, always, *abstains))])
    header = "", "EM", "F1", "F1 of always abstaining", "abstains rightly", "abstains wrongly"
    print(harness.table(header, rows))


if __name__ == "__main__":
    main()
