"""What a command may do to its own process, and a library call never does to its host's."""

import ctypes
import logging
import os
import platform
import sys
import warnings
from types import TracebackType
from typing import Optional

from qa_plugin.core.errors import InputError
from qa_plugin.core.progress import progress
from qa_plugin.core.role import ROLE

LOG_FORMAT = "%(asctime)s - %(levelname)s - %(name)s - %(message)s"

_SWITCH_SECONDS = 1e-4
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def become_command(*, quiet: bool, ours: bool) -> None:
    """Tunes the process and, if `quiet`, hides what other libraries have to say."""
    ROLE.command, ROLE.ours, ROLE.quiet = True, ours, quiet
    tune_for_speed()
    if quiet:
        # The variables reach libraries that are imported later, and processes that we start.
        os.environ.update(PYTHONWARNINGS="ignore", TRANSFORMERS_VERBOSITY="error")
        os.environ.update(HF_HUB_VERBOSITY="error")
        warnings.simplefilter("ignore")
    elif ours:
        logging.basicConfig(format=LOG_FORMAT, level=logging.INFO)
    # AllenNLP's trainer calls this at every step, and users can do nothing about it.
    warnings.filterwarnings("ignore", r"`torch\.cuda\.amp\.autocast", FutureWarning)
    set_up_console()


def set_up_console() -> None:
    """Training calls this again, after AllenNLP has put in handlers and a hook of its own."""
    if ROLE.quiet:
        root, console = logging.getLogger(), logging.StreamHandler()
        console.addFilter(_is_for_the_user)
        root.handlers = [*(h for h in root.handlers if isinstance(h, logging.FileHandler)), console]
        progress.setLevel(logging.INFO)
    show_other = sys.excepthook

    def show(
        kind: type[BaseException], error: BaseException, trace: Optional[TracebackType]
    ) -> None:
        if exit_status(error) is None:
            show_other(kind, error, trace)

    sys.excepthook = show


def exit_status(error: BaseException) -> Optional[int]:
    """Prints in one line what is no fault of the program's. None for anything else."""
    kind = type(error).__name__  # AllenNLP's are known by name, since it may not be installed
    if kind in ("KeyboardInterrupt", "SigTermReceived"):
        return 130 if kind == "KeyboardInterrupt" else 143
    text = str(error).strip()
    if kind == "ProcessRaisedException":  # one of several training processes: its traceback
        kind, _, text = text.rpartition("\n")[2].partition(": ")
    if not (
        isinstance(error, InputError | OSError)
        or kind.endswith(("ConfigurationError", "InputError"))
    ):
        return None
    print(f"error: {text}", file=sys.stderr)
    return 1


def tune_for_speed() -> None:
    # By default a lane that needs Python for a moment waits 5 ms while the other runs some.
    sys.setswitchinterval(min(sys.getswitchinterval(), _SWITCH_SECONDS))
    # glibc gives large blocks back to the kernel, and every step then faults them in again.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_ARENA_MAX, 1)


def _is_for_the_user(record: logging.LogRecord) -> bool:
    if record.name == progress.name or record.levelno >= logging.CRITICAL:
        return True
    return record.name.startswith("qa_plugin") and record.levelno >= logging.WARNING
