"""
Converting in a process of its own, with bounded memory and time.

A PDF of a few kilobytes can unpack to gigabytes inside PDFium, where no check of ours reaches.
PDFium also cannot be shared by threads, and a crash in it would end the caller.
"""

import pickle
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.documents.converters.parts import Document

MOST_MEGABYTES = 1500
MOST_SECONDS = 120

_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as child; child.main()"
_TOO_MUCH = "it is damaged, or too large: converting it takes over {} MB of memory"


def converted(converter: str, content: str | bytes) -> Document:
    """In this process."""
    module = import_module(f"{__package__}.{converter}")
    try:
        return module.convert(content)
    except InputError:
        raise
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    except MemoryError:
        raise InputError(_TOO_MUCH.format(MOST_MEGABYTES)) from None
    except Exception as error:  # damage shows as any error of the library that meets it
        raise InputError(f"it cannot be converted ({first_line(error)})") from None


def converted_apart(converter: str, content: str | bytes) -> Document:
    try:
        child = subprocess.run(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            input=pickle.dumps((converter, content, MOST_MEGABYTES)),
            capture_output=True,
            timeout=MOST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"too large: converting it takes over {MOST_SECONDS} seconds") from None
    if child.returncode != 0:
        raise InputError(_TOO_MUCH.format(MOST_MEGABYTES))
    result = pickle.loads(child.stdout)
    if isinstance(result, InputError):
        raise result
    return result


def main() -> None:
    converter, content, megabytes = pickle.load(sys.stdin.buffer)
    with suppress(ImportError, ValueError):  # Windows and macOS have no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (megabytes * 1_000_000,) * 2)
    try:
        pickle.dump(converted(converter, content), sys.stdout.buffer)
    except InputError as error:
        pickle.dump(error, sys.stdout.buffer)
    except ImportError as error:
        pickle.dump(InputError(f"its converter is broken ({first_line(error)})"), sys.stdout.buffer)
