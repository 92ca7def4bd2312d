"""Hugging Face checkpoints, converted once to an int8 archive that later loads open directly."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Optional

from qa_plugin.core.installs import ONNX_MODULES, has_training_half, is_installed
from qa_plugin.core.progress import progress
from qa_plugin.core.version import VERSION
from qa_plugin.runtime.exported import DECODER_KEYS
from qa_plugin.runtime.options import LoadOptions

_SETTINGS_OF_AN_EXPORT = tuple(
    f"model.{key}" for key in {"windows", *DECODER_KEYS} - {"cloze", "no_answer"}
)


def converted(name: str, options: LoadOptions) -> Optional[Path]:
    """The archive; or None if the options call for torch, or the checkpoint does not convert."""
    suits = all(key.startswith(_SETTINGS_OF_AN_EXPORT) for key in options.overrides)
    if not suits or options.cuda_device >= 0 or options.precision not in (None, "auto"):
        return None
    archive = _cached_archive(name, options.no_answer)
    if archive and archive.exists():
        return archive
    if not (has_training_half() and is_installed(*ONNX_MODULES)):
        return None
    archive = archive or _cached_archive(name, options.no_answer, download=True)
    return archive if archive and _convert(name, archive, options.no_answer) else None


def _cached_archive(name: str, no_answer: Optional[bool], download: bool = False) -> Optional[Path]:
    """Where its conversion belongs. The name changes whenever the checkpoint's files do."""
    if Path(name).is_dir():
        files = [
            (path.name, path.stat()) for path in sorted(Path(name).iterdir()) if path.is_file()
        ]
        identity = [Path(name).resolve(), [(n, s.st_size, s.st_mtime_ns) for n, s in files]]
    else:
        import huggingface_hub as hub

        try:  # the path holds the revision
            identity = [hub.hf_hub_download(name, "config.json", local_files_only=not download)]
        except (OSError, ValueError):
            return None
    digest = hashlib.sha256(repr([identity, no_answer, VERSION]).encode()).hexdigest()
    cache = Path(os.environ.get("QA_CACHE") or "~/.cache/qa_plugin").expanduser().absolute()
    return cache / f"{Path(name).name}-{digest[:16]}.tar.gz"


def _convert(name: str, archive: Path, no_answer: Optional[bool]) -> bool:
    """In a process of its own, so that the host takes on neither torch nor its memory."""
    abstention = {None: [], True: ["--no-answer"], False: ["--always-answer"]}[no_answer]
    command = [sys.executable, "-m", "qa_plugin", "import", "--int8", "--force", *abstention]
    ours = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    progress.info("Converting %s, which is done only once", name)
    try:
        archive.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        progress.info("It runs on torch instead: %s", error)
        return False
    done = subprocess.run(
        [
            *command,
            "--output",
            str(archive),
            "--",
            os.path.abspath(name) if Path(name).is_dir() else name,
        ],
        cwd=archive.parent,  # which holds nothing that Python or AllenNLP would import
        env={**os.environ, "PYTHONPATH": os.pathsep.join(ours)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        progress.info("It runs on torch instead: %s", done.stderr.strip().rpartition("error: ")[2])
    return not done.returncode
