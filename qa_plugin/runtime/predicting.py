"""What `qa predict` and `allennlp predict` both do with their files."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Optional

from qa_plugin.core.errors import InputError, writable
from qa_plugin.core.files import opener_for
from qa_plugin.core.outputs import check_output, is_stream, staged
from qa_plugin.formats.entries import Format
from qa_plugin.formats.requests import STANDARD_INPUT, as_requests, request_entries
from qa_plugin.reading.results import Json
from qa_plugin.runtime.archives import files_of_model
from qa_plugin.runtime.pipeline import Pipeline
from qa_plugin.runtime.stream import answer_stream

logger = logging.getLogger(__name__)


def check_results_file(output: Optional[str], model: str, *inputs: Optional[str]) -> None:
    """To name it is to ask that it be replaced, as in AllenNLP, but it may not be an input."""
    if output:
        data = [path.partition("!")[0] for path in inputs if path]  # as in cnn.tgz!training
        if STANDARD_INPUT in data:
            data.append("/dev/stdin")
        check_output(output, [*files_of_model(model), *inputs, *data], force=True)


def check_engines_files(output: Optional[str], pipeline: Pipeline) -> None:
    """Nor may it be what the model reads, such as a database, which only loading tells."""
    if output:
        check_output(output, pipeline.engine.files, force=True)


def results_for(
    pipeline: Pipeline, path: str, data_format: Optional[Format], stdin_batch: Optional[int]
) -> Iterator[Json]:
    """Of a file of requests, or of data in `data_format`. Raises if none could be answered."""
    if data_format and path == STANDARD_INPUT:
        raise InputError("--use-dataset-reader needs a file, and not standard input")
    if data_format:
        entries = as_requests(data_format(path, gold=False))
    else:
        entries = request_entries(path, pipeline.engine.task)
    wait_for = (stdin_batch or 1) if path == STANDARD_INPUT else None
    count, errors, first_error = 0, 0, ""
    for result in answer_stream(pipeline, entries, wait_for):
        count, errors = count + 1, errors + ("error" in result)
        first_error = first_error or result.get("error", "")
        yield result
    if not count:
        raise InputError(f"{path}: there are no questions in it")
    if errors == count:
        hint = " A SQuAD or cloze file needs --use-dataset-reader."
        hint = "" if data_format or pipeline.engine.task else hint
        raise InputError(f"{count:,} errors, and no answer.{hint} The first: {first_error}")
    if errors:
        message = "%d of %d questions got an error in place of an answer. The first: %s"
        logger.warning(message, errors, count, first_error)


def write_results(
    results: Iterable[Json],
    line_of: Callable[[Json], str],
    output: Optional[str],
    show: Optional[Callable[[str], None]],
) -> None:
    """Writes each result's line to `output`, and hands it to `show`."""
    answered, fault = False, None
    with _results_file(output) if output else nullcontext() as file:
        try:
            for result in results:
                answered |= "error" not in result
                line = line_of(result)
                if file:
                    file.write(line)
                if show:
                    show(line)
        except InputError as error:
            if not answered:
                raise
            fault = error  # what was answered before the input broke off is kept
    if fault:
        raise fault


@contextmanager
def _results_file(output: str) -> Iterator[IO[str]]:
    """A new file grows as answers come. An old one is replaced only at the end, by answers."""
    target = Path(output).resolve()
    new = not (target.exists() or is_stream(output))
    with nullcontext(target) if new else staged(output) as path, writable(output):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with opener_for(output)(path, "wt", encoding="utf-8") as file:
                file.reconfigure(line_buffering=new or is_stream(output))  # type: ignore[attr-defined]
                yield file
        except InputError:
            if new and not path.stat().st_size:
                path.unlink()
            raise
