"""Every change to AllenNLP for which it has no registry. Each has its reason here and a test."""

import argparse
import gc
import json
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from types import ModuleType
from typing import Any, Optional

import nltk
import torch
from allennlp.commands import evaluate, find_learning_rate, predict, train
from allennlp.common import Params, Tqdm, logging
from allennlp.models import archival
from allennlp.nn import util
from allennlp.training import util as training_util
from allennlp.training.learning_rate_schedulers import LearningRateScheduler
from allennlp.training.optimizers import Optimizer

from qa_plugin.archives.checking import check_config, check_readers, is_our_model
from qa_plugin.archives.from_archive import make_self_contained
from qa_plugin.commands.predict import SORTED_KERNELS, show_line
from qa_plugin.commands.process import become_command, set_up_console
from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.outputs import check_apart, check_output, staged
from qa_plugin.core.role import ROLE, keep_kernels
from qa_plugin.formats.requests import STANDARD_INPUT
from qa_plugin.models.predictors import AnswerPredictor
from qa_plugin.runtime.archives import RUN_ARCHIVE, read_config, unpack
from qa_plugin.runtime.options import overridden, parse_overrides
from qa_plugin.runtime.predicting import (
    check_engines_files,
    check_results_file,
    results_for,
    write_results,
)
from qa_plugin.training.checkpointer import UNREADABLE

# Opening an archive. `load_archive` is imported by name all over, so its parts are replaced.


@contextmanager
def _extracted_archive(path: str, cleanup: bool = True) -> Iterator[str]:
    """AllenNLP's unpacks wherever the members point, and never reads gzip's checksum."""
    folder = mkdtemp()
    try:
        unpack(path, Path(folder))
        yield folder
    except BaseException:
        cleanup = True
        raise
    finally:
        if cleanup:
            rmtree(folder, ignore_errors=True)


class _ArchiveParams(Params):
    """AllenNLP runs an archive's config as jsonnet, and calls or fetches whatever it names."""

    @classmethod
    def from_file(cls, path: Any, overrides: Any = "", ext_vars: Any = None) -> Params:  # type: ignore[override]
        folder, changes = Path(path).parent, parse_overrides(overrides)
        stored = read_config(folder)
        for loader in map(stored.get, ("data_loader", "validation_data_loader")):
            if isinstance(loader, dict):
                loader.pop("teacher", None)  # it would be fetched, and its cache written
        config = overridden(stored, changes)
        check_config(stored, folder, changes, ours='"qa_' in json.dumps(stored))
        if is_our_model(config):
            check_readers(config)
        return Params(config)


class _TensorUnpickler(pickle.Unpickler):
    _ALLOWED = re.compile(
        r"collections OrderedDict|torch \w+Storage|torch\._utils _rebuild_(tensor_v2|parameter)"
    )

    def find_class(self, module: str, name: str) -> Any:
        if not self._ALLOWED.fullmatch(f"{module} {name}"):
            raise pickle.UnpicklingError(f"{module}.{name}")
        return super().find_class(module, name)


def _refuse_code_in_weights() -> None:
    """Before torch 2.6, loading weights runs any code in them. AllenNLP passes no options."""
    read_state_dict = util.read_state_dict
    only_tensors = ModuleType("only_tensors")
    vars(only_tensors).update(
        Unpickler=_TensorUnpickler, load=lambda file, **kw: _TensorUnpickler(file, **kw).load()
    )

    def read_checked(path: str, *args: Any, **kwargs: Any) -> Any:
        try:
            if torch.__version__ < "2.6":
                torch.load(path, map_location="cpu", pickle_module=only_tensors)
            return read_state_dict(path, *args, **kwargs)
        except pickle.UnpicklingError:
            raise InputError(
                f"{path}: refused: the weights hold something besides tensors"
            ) from None
        except UNREADABLE as error:
            raise InputError(f"{path}: the weights cannot be read ({first_line(error)})") from None

    util.read_state_dict = read_checked  # type: ignore[assignment]


# `predict` and `evaluate`. Their parsers are built before plugins load, so it is too late to
# register other subcommands.


def _guard_outputs() -> None:
    """Both empty their output files first, even if those are their inputs."""
    get_predictor, evaluate_from_archive = predict._get_predictor, evaluate.evaluate_from_archive

    def checked_predictor(args: argparse.Namespace) -> Any:
        index = json.loads(args.predictor_args.strip() or "{}").get("index")
        inputs = args.input_file, args.weights_file, index
        check_results_file(args.output_file, args.archive_file, *inputs)
        return get_predictor(args)

    def checked_evaluation(
        archive_file: Any,
        input_file: str,
        metrics_output_file: Optional[str] = None,
        predictions_output_file: Optional[str] = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        both = metrics_output_file, predictions_output_file
        outputs = [path for paths in both if paths for path in paths.split(",")]
        inputs = [path.strip('" ') for path in (input_file, *input_file.split(","))]
        check_apart(*outputs)
        for output in outputs:
            check_results_file(output, str(archive_file), *inputs, kwargs.get("weights_file"))
        return evaluate_from_archive(archive_file, input_file, *both, *args, **kwargs)

    predict._get_predictor = checked_predictor
    evaluate.evaluate_from_archive = checked_evaluation  # type: ignore[assignment]


class _PredictManager(predict._PredictManager):
    """
    AllenNLP's runs one question at a time unless told otherwise, never sorts by length, and dies
    on the first bad line. Other predictors are left to it.
    """

    def __init__(self, predictor: Any, input_file: str, output_file: Any, *args: Any) -> None:
        self._ours, self._output = isinstance(predictor, AnswerPredictor), output_file
        super().__init__(predictor, input_file, None if self._ours else output_file, *args)

    def run(self) -> None:
        predictor: Any = self._predictor
        if not self._ours:
            return super().run()
        check_engines_files(self._output, predictor.pipeline)
        if self._batch_size > 1:  # 1 is the parser's default, and cannot be told from a choice
            predictor.pipeline.batch_size = self._batch_size
        if self._input_file == STANDARD_INPUT:
            predictor.prepare_for_lone_questions()
        elif ROLE.command:
            keep_kernels(SORTED_KERNELS)
            gc.freeze()  # or each full collection walks all that AllenNLP imported
        data_format = predictor.reader.entries if self._dataset_reader else None
        results = results_for(predictor.pipeline, self._input_file, data_format, self._batch_size)
        show = show_line if ROLE.ours else partial(print, "prediction: ", flush=True)
        shown = self._print_to_console and not (ROLE.ours and self._output)
        write_results(results, predictor.dump_line, self._output, show if shown else None)


# Training.

_NAMES_A_FILE = re.compile(r"(path|file|codes|directory|model_name|database)$")


def _keep_inputs_from_force() -> None:
    """`--force` deletes the run's folder, with any data or archive that the config names."""
    create = training_util.create_serialization_dir

    def checked(params: Params, folder: str, recover: bool, force: bool) -> None:
        if force:
            settings = params.as_flat_dict().items()
            named = [v for key, v in settings if isinstance(v, str) and _NAMES_A_FILE.search(key)]
            check_output(
                folder, [path.partition("!")[0] for path in named], force=True, folder=True
            )
        create(params, folder, recover, force)

    training_util.create_serialization_dir = checked  # type: ignore[assignment]
    find_learning_rate.create_serialization_dir = checked  # type: ignore[assignment]


def _archive_whole() -> None:
    """AllenNLP writes the archive in place, and leaves `from_archive` pointing at another one."""
    archive_model = train.archive_model

    def archive_whole(serialization_dir: str, **kwargs: Any) -> str:
        with staged(path := Path(serialization_dir, RUN_ARCHIVE)) as partial:
            archive_model(serialization_dir, archive_path=partial, **kwargs)
            make_self_contained(partial, Path(serialization_dir))
        return str(path)

    train.archive_model = archive_whole  # type: ignore[assignment]


def _let_find_lr_take_our_trainer() -> None:
    """It knows its trainer by name. Ours takes the same settings."""
    find = find_learning_rate.find_learning_rate_model

    def find_with_stock_trainer(params: Params, *args: Any, **kwargs: Any) -> None:
        if params["trainer"].get("type") == "qa_trainer":
            params["trainer"]["type"] = "gradient_descent"
        find(params, *args, **kwargs)

    find_learning_rate.find_learning_rate_model = find_with_stock_trainer  # type: ignore[assignment]


def _add_a_tiny_bf16() -> None:
    """Cosine attention and others add a tiny value to a norm, and AllenNLP has none for bf16."""
    tiny = util.tiny_value_of_dtype
    util.tiny_value_of_dtype = lambda dtype: tiny(torch.float if dtype == torch.bfloat16 else dtype)


def _mend_reduce_on_plateau() -> None:
    """AllenNLP's `reduce_on_plateau` passes `verbose`, which torch 2.7 dropped."""
    stock = LearningRateScheduler.by_name("reduce_on_plateau")

    @LearningRateScheduler.register("reduce_on_plateau", exist_ok=True)
    class ReduceOnPlateau(stock):  # type: ignore[misc,valid-type]
        def __init__(self, optimizer: Optimizer, verbose: bool = False, **kwargs: Any) -> None:
            self.lr_scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, **kwargs)


# The console. These do nothing unless the process is one of the two commands.

_train_worker = train._train_worker


def _train_worker_of_qa(quiet: bool, *args: Any, **kwargs: Any) -> Any:
    """A process of a distributed run starts afresh, and would know neither us nor the role."""
    if not ROLE.command:
        become_command(quiet=quiet, ours=True)
        _prepare_for_qa()
    return _train_worker(*args, **kwargs)


def _prepare_for_qa() -> None:
    """`qa` sends nothing anywhere, and its training processes are to be like it."""
    if not ROLE.ours:
        return
    # allennlp-models downloads NLTK's data on import, for a metric that nothing here uses.
    nltk.download = lambda *_, **__: False
    train._train_worker = partial(_train_worker_of_qa, ROLE.quiet)


def _restore_console_after_training_starts() -> None:
    """Training replaces the log's handlers, and the hook that shows a user's fault in one line."""
    prepare_global_logging, progress_bar = logging.prepare_global_logging, Tqdm.tqdm

    def prepare_and_restore(*args: Any, **kwargs: Any) -> None:
        prepare_global_logging(*args, **kwargs)
        if ROLE.command:
            set_up_console()

    def fleeting_bar(*args: Any, **kwargs: Any) -> Any:
        only_on_a_terminal = {"file": sys.stderr, "disable": None, "leave": False}
        return progress_bar(*args, **kwargs | (only_on_a_terminal if ROLE.quiet else {}))

    logging.prepare_global_logging = prepare_and_restore
    Tqdm.tqdm = staticmethod(fleeting_bar)  # type: ignore[method-assign]


archival.extracted_archive = _extracted_archive  # type: ignore[assignment]
archival.Params = _ArchiveParams  # type: ignore[misc]
predict._PredictManager = _PredictManager  # type: ignore[misc,assignment]
_refuse_code_in_weights()
_guard_outputs()
_keep_inputs_from_force()
_archive_whole()
_let_find_lr_take_our_trainer()
_add_a_tiny_bf16()
_mend_reduce_on_plateau()
_prepare_for_qa()
_restore_console_after_training_starts()
