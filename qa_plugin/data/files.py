"""Files that training fetches once, and that the archive then carries."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Optional

from transformers import AutoTokenizer

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.files import numbered_lines
from qa_plugin.core.outputs import staged
from qa_plugin.text.bpe import checked_merges


def archived_text(name: str, serialization_dir: Optional[str], fetch: Callable[[], str]) -> str:
    """
    Training fetches it and leaves it beside the weights, where the config's `include_in_archive`
    finds it; loading the archive then fetches nothing.
    """
    if not serialization_dir:
        return fetch()
    stored = Path(serialization_dir, name)
    if not stored.exists():
        text = fetch()
        with staged(stored) as partial:  # other processes may be reading
            partial.write_text(text, encoding="utf-8")
    return stored.read_text(encoding="utf-8")


def fetch_merges(codes: str) -> str:
    return checked_merges(numbered_lines(codes), codes)


def fetch_tokenizer(model_name: str) -> Any:
    """A Hugging Face model's, as a `tokenizers.Tokenizer` that neither cuts nor pads."""
    try:
        wrapper = AutoTokenizer.from_pretrained(model_name, trust_remote_code=False)
        tokenizer = wrapper.backend_tokenizer
    except (OSError, ValueError, AttributeError) as error:
        reason = first_line(error)
        raise InputError(
            f"{model_name}: no Hugging Face tokenizer with offsets: {reason}"
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
