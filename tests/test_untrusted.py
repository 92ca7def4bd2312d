"""A stranger's archive runs nothing and fetches nothing, and damage never changes an answer."""

import random
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from allennlp.models import load_archive

import qa_plugin
from qa_plugin import InputError
from qa_plugin.documents.building import open_index
from tests.stock import stock_bidaf
from tests.support import DEV, RELEASED, dev_inputs, train
from tests.tampering import flipped, rewritten, with_setting

BIDAF, EXPORTED = RELEASED / "bidaf.tar.gz", RELEASED / "exported_imported.tar.gz"
QUESTIONS = [line["question"] for line in dev_inputs()]


@pytest.fixture
def evil(tmp_path):
    def make(key, value, archive=BIDAF, config="config.json", **others):
        changes = {config: with_setting(key, value), **others}
        return rewritten(archive, tmp_path / "evil.tar.gz", changes)

    return make


@pytest.fixture
def makes_a_folder(tmp_path):
    yield {"type": "os.makedirs", "name": str(tmp_path / "ran")}
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def address():
    """Of a server of our own, which must hear nothing."""
    heard = []

    class Listener(BaseHTTPRequestHandler):
        def do_HEAD(self):
            heard.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/file"
        server.shutdown()
    assert heard == []


def assert_refused(archive, message="refused|not one of ours"):
    for load in (qa_plugin.load, lambda path: load_archive(str(path))):
        with pytest.raises(InputError, match=message):
            load(archive)


@pytest.mark.classic
@pytest.mark.parametrize(
    "key", ["dataset_reader", "dataset_reader.tokenizer", "model", "model.head.end_encoder"]
)
def test_a_config_cannot_call_a_function(evil, makes_a_folder, key):
    assert_refused(evil(key, makes_a_folder))


@pytest.mark.parametrize("key", ["validation_data_loader", "evaluation"])
def test_nor_can_the_parts_that_evaluate_builds(allennlp, evil, makes_a_folder, key):
    with pytest.raises(InputError, match="refused"):
        allennlp("evaluate", evil(key, makes_a_folder), DEV)


@pytest.mark.parametrize("key", ["model.contextual", "vocabulary.type"])
def test_a_bare_name_imports_no_module(evil, tmp_path, monkeypatch, key):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    assert_refused(evil(key, "planted.Part"))
    assert not (tmp_path / "ran").exists()


def test_a_key_that_is_trusted_on_a_tokenizer_is_trusted_nowhere_else(evil):
    indexers = {"type": "qa_word", "codes": "os.getcwd"}
    assert_refused(
        evil("dataset_reader.token_indexers", indexers, RELEASED / "span.tar.gz"), "refused"
    )


def test_the_same_holds_in_an_ensemble_an_import_and_from_archive(
    allennlp, evil, makes_a_folder, tmp_path
):
    member = "members/0/config.json"
    assert_refused(evil("dataset_reader", makes_a_folder, RELEASED / "ensemble.tar.gz", member))
    base = evil("dataset_reader", makes_a_folder)
    with pytest.raises(InputError, match="refused"):
        train(tmp_path, "bidaf", f"{{ model: {{ type: 'from_archive', archive_file: '{base}' }} }}")
    stock = evil("model.phrase_layer", makes_a_folder, stock_bidaf(tmp_path)[2])
    with pytest.raises(InputError, match="refused"):
        allennlp("import", stock, "--output", tmp_path / "out.tar.gz")


@pytest.mark.classic
def test_a_config_is_not_jsonnet(tmp_path):
    def reading_a_variable(content):
        return content + b' + {"note": std.extVar("PATH")}'

    archive = rewritten(BIDAF, tmp_path / "evil.tar.gz", {"config.json": reading_a_variable})
    assert_refused(archive, "not plain JSON")


def test_a_config_fetches_no_url(evil, address):
    assert_refused(evil("model", {"type": "from_archive", "archive_file": address}), "would fetch")
    borrowed = {"_pretrained": {"archive_file": address, "module_path": "embedder"}}
    assert_refused(evil("model.embedder", borrowed), "would fetch")
    codes = "dataset_reader.tokenizer.codes", address
    for archive in ("span.tar.gz", "exported_span.tar.gz"):
        assert_refused(evil(*codes, RELEASED / archive, **{"bpe.codes": None}), "would fetch")
        assert qa_plugin.load(evil(*codes, RELEASED / archive))  # it carries them


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("dataset_reader.tokenizer", {"type": "qa_pretrained", "model_name": "a-name"}),
        ("dataset_reader.tokenizer", {"language": "en_core_web_sm"}),
        ("dataset_reader", {"type": "text_classification_json"}),
        (
            "model.embedder.token_embedders.words",
            {"type": "pretrained_transformer", "model_name": "a"},
        ),
        ("model.embedder.token_embedders.words", "elmo_token_embedder"),
    ],
)
def test_nor_does_it_name_a_part_that_downloads(evil, monkeypatch, key, value):
    def refuse(*_):
        pytest.fail("the network was used")

    monkeypatch.setattr("socket.getaddrinfo", refuse)
    assert_refused(evil(key, value))


def test_a_dotted_name_of_a_part_that_is_imported_is_as_good_as_a_registered_one(evil):
    assert qa_plugin.load(evil("model.type", "qa_plugin.models.bidaf.Bidaf"))("Who?", "Bo rang.")


def test_the_users_own_overrides_are_not_held_to_this(evil, address, tmp_path):
    archive = evil(
        "dataset_reader.tokenizer.codes", address, RELEASED / "span.tar.gz", **{"bpe.codes": None}
    )
    (tmp_path / "codes").write_text("#version: 0.2\nb o</w>\n")
    assert qa_plugin.load(
        archive, overrides={"dataset_reader.tokenizer.codes": str(tmp_path / "codes")}
    )


def test_no_flipped_bit_in_an_archive_changes_an_answer(tmp_path):
    content, generator, refused = EXPORTED.read_bytes(), random.Random(0), 0
    expected = qa_plugin.load(EXPORTED)(dev_inputs()[:3])
    for bit in [*generator.sample(range(8 * len(content)), 50), 8 * 5, 8 * len(content) - 40]:
        (tmp_path / "flipped.tar.gz").write_bytes(flipped(content, bit))
        try:
            assert qa_plugin.load(tmp_path / "flipped.tar.gz")(dev_inputs()[:3]) == expected
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused >= 50


@pytest.mark.classic
def test_allennlps_commands_refuse_damage_too_and_leave_no_folder(tmp_path, monkeypatch):
    content = BIDAF.read_bytes()
    (tmp_path / "flipped.tar.gz").write_bytes(flipped(content, 4 * len(content)))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert_refused(tmp_path / "flipped.tar.gz", "damaged")
    assert len(list(tmp_path.iterdir())) == 1


def searches(folder):
    index = open_index(folder)
    found = (index.search(question, 5) for question in QUESTIONS)
    return [[(index.passages[row], score) for row, score in hits] for hits in found]


@pytest.fixture
def index(allennlp, tmp_path):
    allennlp("index", DEV, "--output", tmp_path / "index")
    return tmp_path / "index"


def test_no_flipped_bit_in_an_index_changes_a_search(index):
    expected, generator = searches(index), random.Random(0)
    for path in sorted(index.iterdir()):
        content = path.read_bytes()
        for bit in generator.sample(range(8 * len(content)), 50):
            path.write_bytes(flipped(content, bit))
            try:
                assert searches(index) == expected
            except InputError as error:
                assert "damaged" in str(error) or "later version" in str(error)
        path.write_bytes(content)


@pytest.mark.parametrize("damage", ["zeroed", "cut", "missing", "in format 2"])
def test_a_damaged_index_is_refused(index, tmp_path, damage):
    content, manifest = (index / "parts.zip").read_bytes(), index / "qa_index.json"
    if damage == "in format 2":
        shutil.copytree(RELEASED / "index_2", index, dirs_exist_ok=True)
        manifest.write_text(manifest.read_text().replace("1964", "1965"))
    elif damage == "missing":
        (index / "parts.zip").unlink()
    else:
        gap = bytes(400 * (damage == "zeroed"))
        (index / "parts.zip").write_bytes(content[:-1400] + gap + content[-1000:])
    with pytest.raises(InputError, match="the index is damaged"):
        searches(index)


def test_an_index_that_is_being_rebuilt_opens_as_the_old_or_the_new(allennlp, index, tmp_path):
    other = DEV.with_name("train.json")
    allennlp("index", other, "--output", tmp_path / "other")
    either, builds = (
        [searches(index), searches(tmp_path / "other")],
        [open_index(DEV), open_index(other)],
    )
    rebuilding = threading.Thread(target=lambda: [builds[n % 2].save(index) for n in range(200)])
    rebuilding.start()
    while rebuilding.is_alive():
        assert searches(index) in either
    assert searches(index) == either[1]


def test_the_released_format_does_not_trust_its_unchecked_arrays(tmp_path):
    index = shutil.copytree(RELEASED / "index", tmp_path / "index")
    array = index / "data.csc.index.npy"
    array.write_bytes(array.read_bytes()[:-400] + bytes(400))
    assert searches(index) == searches(RELEASED / "index")


def test_an_index_follows_no_link_outside_or_to_what_is_hidden(allennlp, tmp_path, caplog):
    notes = tmp_path / "notes"
    (notes / ".private").mkdir(parents=True)
    for secret in (tmp_path / ".env", notes / ".private/key.txt"):
        secret.write_text("The password is swordfish.")
    (notes / "plain.txt").write_text("The bridge opened in 1932.")
    links = {"outside.txt": "../.env", "hidden.md": ".private/key.txt", "up": ".."}
    for name, target in {**links, "fine.txt": "plain.txt"}.items():
        (notes / name).symlink_to(target)
    allennlp("index", notes, "--output", tmp_path / "index")
    stored = open_index(tmp_path / "index").passages
    assert {stored[row].text for row in range(len(stored))} == {"The bridge opened in 1932."}
    assert [name for name in (*links, "fine.txt") if f"{name}: it is a link" in caplog.text] == [
        *links
    ]
