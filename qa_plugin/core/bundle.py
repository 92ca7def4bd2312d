"""The configs, the sample and the trained archive: inside an installed wheel, or in the clone."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

BUNDLE = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent
FOLDERS = "fixtures", "pretrained", "training_configs"
DEFAULT_ARCHIVE = BUNDLE / "pretrained" / "reader.tar.gz"
RERANKER_ARCHIVE = BUNDLE / "pretrained" / "reranker.tar.gz"
SHIPPED_ARCHIVE = BUNDLE / "pretrained" / "bidaf-squad.tar.gz"
