"""Whatever is in a file, a parser gives Examples or our own error."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_plugin.core.errors import InputError
from qa_plugin.data.field import field_of
from tests.support import predictor_of
from tests.test_readers import ANSWERED, SAMPLES, SQUAD

KEYS = [*ANSWERED, "data", "paragraphs", "qas", "passages", "candidates", "text", "answer_start"]
KEYS += ["detected_answers", "char_spans", "passage_index", "top_k", "per_token"]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 12)
    | st.floats()
    | st.text("Bo .\ud800", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=6,
)
RECORDS = VALUES | st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2).map(ANSWERED.__or__)
INSERTS = st.binary(max_size=3) | st.sampled_from(
    [b"\t", b"\n", b'"', b"@@", b"-", b"9", b"{", b":"]
)


def check_reading(reader, path):
    with suppress(InputError):
        for instance in reader.read(path):
            tokenized = field_of(instance).tokenized
            assert all(0 <= start < end <= len(tokenized) for start, end in tokenized.gold_spans)


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 9), INSERTS), max_size=3))
def test_damaged_files(tmp_path_factory, name, edits):
    reader, text = SAMPLES[name]
    content = text.encode()
    for place, deleted, inserted in edits:
        place %= len(content)
        content = content[:place] + inserted + content[place + deleted :]
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content)
    check_reading(reader, path)


@given(RECORDS)
def test_any_json_as_data(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(json.dumps(value))
    check_reading(SQUAD, path)


def test_any_line_as_prediction_input(archive_of):
    predictor = predictor_of(archive_of("bidaf"))

    @given(RECORDS.map(json.dumps) | st.text('ab \t"{}:1-'))
    def check(line):
        result = json.loads(predictor.dump_line(predictor.predict_json(predictor.load_line(line))))
        assert ("answer" in result) != ("error" in result)

    check()
