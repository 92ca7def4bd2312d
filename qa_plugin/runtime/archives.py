"""The one checked way to open an archive, and the way to write one."""

import errno
import gzip
import json
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from qa_plugin.core.errors import InputError, first_line, readable, writable
from qa_plugin.core.files import StrPath, local_path
from qa_plugin.core.outputs import staged

Config = dict[str, Any]

CONFIG_IN_ARCHIVE = "config.json"
RUN_ARCHIVE = "model.tar.gz"  # what `allennlp train` leaves in its folder
_BLOCK = 1 << 20


def is_archive(name: str) -> bool:
    """An archive, or the folder of a training run; anything else is for Hugging Face to find."""
    return (
        name.endswith((".tar.gz", ".tgz"))
        or Path(name).is_file()
        or Path(name, "vocabulary").is_dir()
    )


def files_of_model(name: str) -> list[Path]:
    """What no output may replace. A folder can also hold earlier answers, which one may."""
    if not Path(name).is_dir():
        return [Path(name)]
    patterns = "*.th", "*.tar.gz", "*.codes", "*.safetensors", "*.bin", "*.onnx", "vocab*"
    named = CONFIG_IN_ARCHIVE, "meta.json", "encoder.json", "tokenizer*", "merges.txt"
    return [path for pattern in (*patterns, *named) for path in Path(name).glob(pattern)]


def member_folders(folder: Path, count: int) -> list[Path]:
    """Of an ensemble: each is an unpacked archive."""
    return [folder / "members" / str(number) for number in range(count)]


@contextmanager
def opened(archive: StrPath) -> Iterator[Path]:
    """A folder with the archive's files, for as long as this lasts. A run's folder is one."""
    if Path(archive).is_dir():
        yield Path(archive)
        return
    with TemporaryDirectory() as folder:
        unpack(archive, Path(folder))
        yield Path(folder)


def unpack(archive: StrPath, folder: Path) -> None:
    """Takes plain files only, keeps them inside `folder`, and reads gzip's checksum."""
    path = Path(archive, RUN_ARCHIVE) if Path(archive).is_dir() else archive
    with readable(path):
        file = local_path(path).open("rb")
    try:
        with file, gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r:") as members:
            for member in members:
                _extract(members, member, folder, archive)
            while stream.read(_BLOCK):  # the checksum comes after the last member
                pass
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            with writable(folder):
                raise
        raise InputError(f"{path}: it is damaged, or no archive ({first_line(error)})") from None


def _extract(
    members: tarfile.TarFile, member: tarfile.TarInfo, folder: Path, archive: StrPath
) -> None:
    name = PureWindowsPath(member.name)  # which knows both kinds of separator
    if name.anchor or ".." in name.parts or not (member.isfile() or member.isdir()):
        raise InputError(f"{archive}: refused: {member.name!r} may point outside its folder")
    target = folder / member.name
    (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
    if content := members.extractfile(member):
        with target.open("wb") as file:
            shutil.copyfileobj(content, file, _BLOCK)


def read_config(folder: Path) -> Config:
    """As strict JSON. AllenNLP would run it as jsonnet, which can read files and variables."""

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"it holds {constant}")

    with readable(CONFIG_IN_ARCHIVE):
        text = (folder / CONFIG_IN_ARCHIVE).read_text(encoding="utf-8")
    try:
        config = json.loads(text, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise InputError(f"refused: {CONFIG_IN_ARCHIVE} is not plain JSON ({error})") from None
    if not (isinstance(config, dict) and {"model", "dataset_reader"} <= config.keys()):
        raise InputError(f"{CONFIG_IN_ARCHIVE} names no model and dataset_reader")
    return config


def section(config: Any) -> Config:
    """A part of a config as an object. AllenNLP lets a bare name stand for {"type": name}."""
    return dict(config) if isinstance(config, dict) else {"type": config}


def write_config(folder: Path, config: Config) -> None:
    (folder / CONFIG_IN_ARCHIVE).write_text(json.dumps(config, indent=2), encoding="utf-8")


def update_model_config(folder: Path, settings: Config) -> None:
    config = read_config(folder)
    write_config(folder, {**config, "model": {**config["model"], **settings}})


@contextmanager
def new_archive(output: StrPath, compression: int = 1) -> Iterator[Path]:
    """An empty folder, which is packed into `output` if all goes well. Weights barely shrink."""
    with staged(output) as packed, TemporaryDirectory() as folder:
        yield Path(folder)
        with tarfile.open(packed, "w:gz", compresslevel=compression) as archive:
            for path in sorted(Path(folder).iterdir()):
                archive.add(path, path.name)
