import os

import pytest

from qa_plugin.core.role import ROLE
from tests.support import train

CAPACITY = "ONEDNN_PRIMITIVE_CACHE_CAPACITY"


@pytest.mark.parametrize(("is_command", "kept"), [(True, "256"), (False, None)])
def test_only_a_command_bounds_an_encoders_kernels(tmp_path, monkeypatch, is_command, kept):
    others = {name: value for name, value in os.environ.items() if name != CAPACITY}
    monkeypatch.setattr(os, "environ", others)
    monkeypatch.setattr(ROLE, "command", is_command)
    train(tmp_path, "pretrained_transformer", "{ epochs:: 1 }")
    assert os.environ.get(CAPACITY) == kept
