"""Asking documents, with the shipped reader and reranker."""

import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import qa_plugin
from qa_plugin import InputError
from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.documents.building import open_index
from qa_plugin.documents.ranking import find
from qa_plugin.runtime import api, library
from qa_plugin.runtime.loading import load_model
from qa_plugin.runtime.options import LoadOptions
from qa_plugin.runtime.reranker import Reranker
from tests.support import DEV, FIXTURES, RELEASED, json_lines

FOLDER = FIXTURES / "documents"
LIBRARY = {"b.txt": "The library was built in 1901."}
HOLIDAY = "How many days of paid holiday do staff get?"
UNANSWERABLE = "What is the password of the staff wifi?"


@pytest.fixture(scope="module", autouse=True)
def networks_loaded_once():
    reader, reranker = load_model(str(DEFAULT_ARCHIVE), LoadOptions()), Reranker()

    def load(name, options):
        return reader if name == str(DEFAULT_ARCHIVE) else load_model(name, options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "load_model", load)
        patch.setattr(library, "Reranker", lambda: reranker)
        yield


@pytest.fixture(scope="module")
def ask(networks_loaded_once):
    return qa_plugin.load(index=FOLDER)


@pytest.fixture
def note(tmp_path):
    (path := tmp_path / "tower.md").write_text("# Tower\n\nThe tower was built in 1964.\n")
    return path


def test_the_reranker_gives_its_model_cards_logits():
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
        "kilometers.",
        "Berlin is well known for its museums.",
    ]
    logits = library.Reranker()("How many people live in Berlin?", [*texts, "long " * 999])
    assert logits[:2] == pytest.approx([8.6, -4.3], abs=0.5)


def test_reranking_reorders_and_goes_on_only_while_nothing_is_relevant():
    index = open_index([f"A fox {'ran ' * number}off." for number in range(40)] * 2)

    def found(relevant):
        seen = []

        def rerank(_, texts):
            seen.extend(texts)
            return [9.0 if text.count("ran") == relevant else -9.0 for text in texts]

        ranked = find(index, rerank, "Which fox?", 3).ranked
        return [each.passage.text.count("ran") for each in ranked], len(seen)

    assert [found(4), found(9), found(25), found(35)] == [
        ([4], 6),
        ([9], 12),
        ([25], 30),
        ([0, 1, 2], 30),
    ]


@pytest.mark.parametrize(
    ("question", "answer", "source", "heading"),
    [
        (HOLIDAY, "28", "handbook.md, line 8", "Holidays"),
        ("What is the deposit for the floor sander?", "£50", "tools.csv, line 5", "tools"),
        (
            "How do I restart the catalogue?",
            "sudo systemctl restart",
            "catalogue.rst",
            "Restarting",
        ),
        ("Is membership free for students?", "Membership costs £24", "membership", "Membership"),
        ("What are the things to bring to join?", "ID\na proof of", "membership", "Joining"),
    ],
)
def test_each_answer_says_where_it_stands(ask, question, answer, source, heading):
    result = ask(question)
    assert answer in result["answer"] and result["heading"] == heading
    assert result["source"].startswith(f"documents/{source}") and "warning" not in result
    for each in result["answers"]:
        assert each["passage"][each["start"] : each["end"]] == each["answer"]
        assert each["answer"] in each["sentence"] and each["sentence"] in each["passage"]
        assert each["source"].startswith(each["file"])
    scores = [each["score"] for each in result["answers"]]
    assert scores == sorted(scores, reverse=True) and 0 < sum(scores) <= 1 + 1e-6


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("Cafe\u0301 Mo\u0308we opened in 1964.", "When was Café Möwe founded?"),
        ("Of\ufb01ce \ufb02oors date from 1964.", "When was the office floor laid?"),
        ("Light\u00adhouse work ended in 1964.", "When was the lighthouse finished?"),
        ("_Seagull_ sank in 1964.", "When was Seagull lost?"),
    ],
)
def test_a_word_is_found_however_it_is_encoded(text, question):
    assert qa_plugin.load(index={"a.txt": text, **LIBRARY})(question)["answer"] == "1964"


def test_a_records_title_counts(tmp_path):
    records = [
        {"title": "Town library", "text": "The building was built in 1901."},
        {"title": "Harbour lighthouse", "text": "It was built in 1964."},
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    result = qa_plugin.load(index=tmp_path / "in.jsonl")("When was the harbour lighthouse built?")
    assert (result["answer"], result["line"]) == ("1964", 2)


def test_the_reader_is_told_the_heading_but_does_not_answer_with_its_words():
    text = "# Fees\n\n## Adults\n\nThe fee is £9.\n\n## Children\n\nThe fee is £4.\n"
    result = qa_plugin.load(index={"a.md": text})("What is the fee for children?")
    assert (result["answer"], result["start"], result["passage"]) == ("£4", 11, "The fee is £4.")
    assert all("Children" not in each["answer"] for each in result["answers"])


def changelog():
    versions = [f"2.{minor}.{patch}" for minor in range(7) for patch in range(7)]
    entry = "## Kiln v{} ({} May 2019)\n\n### Fixed\n\nSeveral small faults were mended.\n\n"
    entries = (entry.format(version, 1 + n % 29) for n, version in enumerate(versions))
    return "# Changes\n\n" + "".join(entries)


def test_a_number_in_a_heading_is_answered_with_the_headings_own_place(qa, tmp_path):
    (path := tmp_path / "changes.md").write_text(changelog())
    qa("index", path, "--output", tmp_path / "index")
    result = qa_plugin.load(index=tmp_path / "index")("When was Kiln 2.5.3 released?")
    assert result["passage"][result["start"] : result["end"]] == result["answer"] == "10 May 2019"
    assert result["passage"] == result["sentence"] == "Kiln v2.5.3 (10 May 2019)"
    assert changelog().splitlines()[result["line"] - 1] == "## " + result["passage"]


def test_a_files_name_tells_apart_documents_with_one_title():
    notes = {"kiln.md": "# Notes\n\nIt weighs 90 kg.", "lathe.md": "# Notes\n\nIt weighs 40 kg."}
    ask = qa_plugin.load(index=notes)
    answers = [ask(f"How much does the {tool} weigh?")["answer"] for tool in ("kiln", "lathe")]
    assert answers == ["90 kg", "40 kg"]


def test_a_version_is_told_from_one_with_the_same_digits():
    index = open_index({"changes.md": changelog()})
    for version in "2.5.3", "2.3.5":
        ((row, _),) = index.search(f"What changed in {version}?", 1)
        assert version in index.passages[row].headings[0]


def test_an_answer_has_its_own_line_and_its_whole_sentence():
    sentence = "The gallery was opened\nby Dr. Ana Holt in St. Ives\nin 1964."
    result = qa_plugin.load(index={"a.md": "\n" * 58 + f"It is small.\n{sentence}"})(
        "In what year was the gallery opened?"
    )
    assert (result["answer"], result["source"]) == ("1964", "a.md, line 62")
    assert result["sentence"].split() == sentence.split()


def test_sharing_only_little_words_is_an_abstention_even_among_other_questions():
    ask = qa_plugin.load(index=LIBRARY)
    extras = {"explain": True, "per_token": True}
    questions = "When was the war?", "When was the library built?", "?"
    war, built, nothing = ask([{"question": question, **extras} for question in questions])
    assert [each["answer"] for each in war["answers"]] == [""] == [nothing["answer"]]
    assert built["answer"] == "1901" == built["passage"][built["start"] : built["end"]]
    assert built["explanation"]["passage"] == f"b: {built['passage']}"
    with pytest.raises(InputError, match="the question is empty"):
        ask(" ")


def test_an_abstention_lists_the_closest_and_can_be_forbidden(ask):
    result = ask({"question": UNANSWERABLE, "explain": True})
    abstention, closest, *_ = result["answers"]
    assert result["answer"] == "" and abstention["score"] > 0.5 > closest["score"]
    assert result["explanation"]["passage"].endswith(closest["passage"])
    assert qa_plugin.load(index=FOLDER, no_answer=False)(UNANSWERABLE)["answers"][0] == closest


def test_candidates_are_not_widened(ask):
    asked = {"question": "Is membership free for students?", "candidates": ["free", "£24"]}
    assert {each["answer"] for each in ask(asked)["answers"]} - {""} == {"free", "£24"}


@pytest.mark.parametrize("name", ["exported_imported", "seq2seq", "ensemble"])
def test_any_reader_works_and_threads_and_pickles_agree(name):
    ask = qa_plugin.load(RELEASED / f"{name}.tar.gz", index=LIBRARY, no_answer=False)
    questions = [{"question": "When was the library built?", "explain": True}] * 4
    expected = list(map(ask, questions))
    assert expected[0]["explanation"]["passage"].endswith(LIBRARY["b.txt"])
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(ask, questions)) == expected
    if name == "exported_imported":
        assert pickle.loads(pickle.dumps(ask))(questions[0]) == expected[0]


def test_a_stale_index_says_so_until_it_is_made_again(qa, note, tmp_path, capsys):
    index, question = tmp_path / "index", "When was the tower built?"
    qa("index", note, "--output", index)
    note.write_text("The tower was built in 1965.")
    qa("ask", index, question)
    printed = capsys.readouterr()
    assert "Answer:   1964" in printed.out and "stale: tower.md changed" in printed.err
    qa("index", note, "--output", index)
    result = qa_plugin.load(index=index)(question)
    assert result["answer"] == "1965" and "warning" not in result


def test_ask_prints_the_place_and_no_control_character(qa, tmp_path, capsys):
    (note := tmp_path / "a\x1b[2J.txt").write_text(
        "The tower was built in 1964.\n\nQ: When was the tower mended?\n\nIn 1990."
    )
    qa("ask", note, "--top-k", 2, "When was the tower built?")
    printed = capsys.readouterr().out
    assert printed.startswith("Answer:   1964\n") and printed.count("Answer:") == 2
    assert "Source:   a [2J.txt, line 1\n" in printed and "\x1b" not in printed
    qa("ask", FOLDER, UNANSWERABLE)
    assert "(none) The documents do not seem to say.\n\nClosest:  " in capsys.readouterr().out


def test_ask_takes_a_model_in_either_place(qa, note, capsys):
    model, question = RELEASED / "exported_imported.tar.gz", "When was the tower built?"
    for arguments in [model, note], [note, "--model", model], [note]:
        qa("ask", *arguments, question, "--json")
    first, second, default = capsys.readouterr().out.splitlines()
    assert first == second != default
    with pytest.raises(InputError, match="put the question in quotes"):
        qa("ask", note, "Who", "rang")
    with pytest.raises(InputError, match="name one folder"):
        qa("ask", note, note, "Who rang?")


def test_ask_takes_one_question_a_line(qa, note, capsys, monkeypatch):
    def given(content):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        qa("ask", note, "--json", "--top-k", 1)
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    first, broken, last = given(b"When was the tower built?\n\n\xff\nWho rang?")
    assert [each["answer"] for each in first["answers"]] == ["1964"]
    assert "not UTF-8" in broken["error"] and last["answer"] == ""
    with pytest.raises(InputError, match="no question on standard input"):
        given(b"\n")


def test_labelled_questions_are_scored_with_their_recall(qa, note, tmp_path, capsys):
    labels = [
        {"question": "When was the tower built?", "answers": ["1964"]},
        {"question": "Who rang?", "answers": [{"text": "Bo", "answer_start": 7}]},
        {"question": "Who sang?", "answers": []},
    ]
    (path := tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, labels)))
    qa("ask", note, "--evaluate", path, "--json")
    figures = json.loads(capsys.readouterr().out)
    counts = [figures.pop(key) for key in ("answerable", "unanswerable", "rightly abstained")]
    assert counts == [2, 1, 100] and set(figures.values()) == {50} and "f1" in figures
    path.write_text('{"question": "Who rang?"}')
    with pytest.raises(InputError, match='line 1: "answers" is missing'):
        qa("ask", DEV, "--evaluate", path)


def test_allennlps_predict_takes_an_index(allennlp, note, tmp_path):
    (tmp_path / "in").write_text(json.dumps({"question": "When was the tower built?"}))
    files = tmp_path / "in", "--output-file", tmp_path / "out"
    index = json.dumps({"index": str(note)})
    allennlp("predict", RELEASED / "bidaf.tar.gz", *files, "--predictor-args", index)
    assert json_lines(tmp_path / "out")[0]["answers"][-1]["source"] == "tower.md, line 3"
