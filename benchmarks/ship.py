"""Makes the shipped archive from the `best` run of `benchmarks.recipes`, and scores it."""

import torch
from allennlp.data import Vocabulary

from benchmarks import harness
from qa_plugin.archives.writing import write_model
from qa_plugin.runtime.archives import new_archive, read_config, unpack


def main() -> None:
    out = harness.options(__doc__).parse_args().out
    shipped = out / "shipped" / harness.SHIPPED.name
    shipped.unlink(missing_ok=True)
    with new_archive(str(shipped)) as folder:
        unpack(out / "best" / "model.tar.gz", folder)
        config = read_config(folder)
        # Nothing of the training machine: AllenNLP never reads this path again.
        config["model"]["embedder"]["token_embedders"]["words"]["pretrained_file"] = (
            "en_core_web_lg"
        )
        weights = {
            name: w.half() if w.is_floating_point() else w
            for name, w in torch.load(folder / "weights.th").items()
        }
        vocab = Vocabulary.from_files(folder / "vocabulary")
        write_model(
            folder, {key: config[key] for key in ("dataset_reader", "model")}, weights, vocab
        )
    metrics = harness.evaluate(shipped, harness.data(harness.SQUAD_DEV))
    size = shipped.stat().st_size / 1e6
    print(f"{shipped}: {size:.1f} MB, {100 * metrics['em']:.2f} EM, {100 * metrics['f1']:.2f} F1")


if __name__ == "__main__":
    main()
