"""Questions about an image: photographs, the hops, the model, the server and the page."""

import base64
import io
import json
import os
import pickle
import shutil
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest
import requests
import torch
import transformers
from allennlp.common import Lazy
from allennlp.modules.attention import ScaledDotProductAttention
from PIL import Image, ImageOps
from torch.testing import assert_close

import qa_plugin
from qa_plugin.core.caching import RecentValues
from qa_plugin.core.errors import InputError
from qa_plugin.data.visual import VISUAL
from qa_plugin.formats.pictures import picture_of
from qa_plugin.models.image_encoder import ImageEncoder
from qa_plugin.nn.attend.stacked import StackedAttention
from qa_plugin.text.named_answers import NamedAnswers
from tests.encoders import tiny_encoder
from tests.image_encoders import tiny_image_encoder
from tests.support import FIXTURES, batch_of, json_lines, train, untrained
from tests.test_server import post, serving

IMAGES = FIXTURES / "images"
ONE, OTHER = IMAGES / "24.png", IMAGES / "25.png"
COLOUR = "What colour is the circle?"
RED, GREY, WHITE = (200, 30, 30), (128, 128, 128), (255, 255, 255)
ORIENTATION = 0x0112


def saved(image, kind="PNG", orientation=None, **options):
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][ORIENTATION] = orientation
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def pixels(given, side=8):
    return picture_of(given, Path()).pixels(side).astype(int)


def png_that_claims(width, height):
    content = saved(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Its encoders are gone afterwards, so it can only load if it holds them."""
    folder = tmp_path_factory.mktemp("visual")
    words = shutil.copytree(tiny_encoder(), folder / "sources" / "words")
    images = shutil.copytree(tiny_image_encoder(), folder / "sources" / "images")
    paths = {"train_data_path": str(IMAGES / "dev.jsonl"), "validation_data_path": None}
    knobs = {"words": str(words), "image_encoder": str(images), "epochs": 2}
    trained = train(folder, "visual", json.dumps(knobs), paths)
    shutil.rmtree(folder / "sources")
    return trained


@pytest.fixture(scope="module")
def ask(archive):
    return qa_plugin.load(archive)


@pytest.fixture(scope="module")
def url(ask):
    with serving(ask.pipeline, max_queue=8, max_bytes=1_000_000) as address:
        yield address


@pytest.fixture
def encoded(monkeypatch):
    """Grows by one for each image that goes through an encoder."""
    images, forward = [], ImageEncoder.forward
    monkeypatch.setattr(ImageEncoder, "forward", lambda s, x: images.extend(x) or forward(s, x))
    return images


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_every_exif_rotation_is_undone(kind):
    image = Image.open(ONE).convert("RGB")
    for orientation in range(1, 9):
        content = saved(image, kind, orientation)
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
        assert (pixels(content) == pixels(saved(upright))).all()
        assert (pixels(Image.open(io.BytesIO(content))) == pixels(content)).all()
        assert (orientation == 1) == (abs(pixels(content) - pixels(ONE)).mean() < 3)


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "options", "seen"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", {}, WHITE),
        ("LA", (0, 127), "PNG", {}, GREY),
        ("L", 128, "JPEG", {}, GREY),
        ("1", 1, "BMP", {}, WHITE),
        ("P", RED, "GIF", {}, RED),
        ("P", RED, "PNG", {"transparency": 0}, WHITE),
        ("CMYK", (55, 225, 225, 0), "JPEG", {}, RED),
        ("I;16", 128 * 257, "PNG", {}, GREY),
        ("F", 0.5, "TIFF", {}, GREY),
    ],
)
def test_colours_are_as_a_viewer_shows_them(mode, colour, kind, options, seen):
    content = saved(Image.new(mode, (9, 5), colour), kind, **options)
    assert abs(pixels(content) - seen).max() <= 2


def test_a_jpeg_of_50_megapixels_is_read():
    assert abs(pixels(saved(Image.new("L", (8160, 6144), 128), "JPEG")) - GREY).max() <= 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (None, '"image" is missing'),
        (" ", "is empty"),
        (7, "not int"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not an image"),
        (ONE.read_bytes()[:120], "damaged"),
        (png_that_claims(9000, 9000), "81,000,000 pixels"),
        (png_that_claims(1, 900_000), "a side of the image"),
        (png_that_claims(90_000, 90_000), "too many pixels"),
        (Image.new("RGB", (0, 3)), "no pixels"),
        ("data:image/png;base64,A", "base64 is damaged"),
        ("nothing.png", "nothing.png: there is no such image file"),
        (IMAGES, "no such image file"),
        (IMAGES / "dev.jsonl", "dev.jsonl: not an image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_image_is_named_as_such(given, message):
    limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(InputError, match=message):
        picture_of(given, Path())
    assert limit == Image.MAX_IMAGE_PIXELS


def test_a_spreadsheet_names_images_from_its_own_folder(tmp_path):
    shutil.copy(ONE, (tmp_path / "my photos").mkdir() or tmp_path / "my photos")
    (tmp_path / "asked.csv").write_text("Photo;Question;Answer\nmy photos\\24.png ;How many?;2\n")
    (example,) = (entry.read() for entry in VISUAL.entries(tmp_path / "asked.csv"))
    assert (example.picture, example.gold) == (picture_of(ONE, Path()), ("2",))


@pytest.mark.classic
@pytest.mark.parametrize("hops", [0, 1, 3])
def test_stacked_attention_follows_its_formula(hops):
    layer = StackedAttention(
        4, 9, Lazy(ScaledDotProductAttention), hops=hops, dropout=0.5, region_dropout=0.5
    ).eval()
    questions, images = torch.randn(2, 4), torch.randn(2, 5, 9)
    seen, weights = layer(questions, images)
    assert weights.shape == (2, hops, 5)
    for row, (question, regions) in enumerate(zip(questions, images, strict=True)):
        u = question if hops else question + layer.projection(regions.mean(0)).tanh()
        for hop, query in enumerate(layer.queries):
            p = torch.stack([query(u) @ v / 3 for v in regions]).softmax(0)
            u = u + layer.projection(sum(p[i] * regions[i] for i in range(5))).tanh()
            assert_close(weights[row, hop], p)
        assert_close(question + seen[row], u)


def test_a_transformers_regions_are_its_patches_row_by_row():
    folder, image = tiny_image_encoder("dinov2"), torch.randint(256, (1, 224, 224, 3))
    colours = (image / 255 - torch.tensor([0.5, 0.4, 0.3])) / torch.tensor([0.2, 0.3, 0.4])
    states = transformers.AutoModel.from_pretrained(folder)(colours.permute(0, 3, 1, 2))[0]
    top_right = states[0, 1:].view(8, 8, 16)[:4, 4:].mean((0, 1))
    regions = ImageEncoder(folder, grid=2)(image)
    assert_close(regions[0, 1], torch.nn.functional.layer_norm(top_right, (16,)))


def test_a_model_of_text_is_no_image_encoder():
    with pytest.raises(InputError, match="no Hugging Face image encoder"):
        ImageEncoder(tiny_encoder())


def test_a_question_names_answers_by_whole_words():
    named = NamedAnswers(["bin", "garbage_bin", "Table", "tab", "?"])
    assert named("Is the Garbage bin under the table?") == [0, 1, 2]


def test_training_fits_questions_that_only_the_image_tells_apart(tmp_path, encoded):
    knobs = {"words": None, "image_encoder": tiny_image_encoder("dinov2"), "dropout": 0}
    model, reader = untrained(tmp_path, "visual", json.dumps({**knobs, "hidden_dim": 32}))
    examples = [e for e in reader.examples(IMAGES / "train.jsonl") if e.question == COLOUR][:6]
    assert len({example.gold for example in examples}) > 2
    batch, weights = batch_of(examples, reader), [w for w in model.parameters() if w.requires_grad]
    optimizer = torch.optim.Adam(weights, 0.02)
    encoded.clear()
    for _ in range(60):
        optimizer.zero_grad()
        model.train()(batch)["loss"].backward()
        optimizer.step()
    assert all(weight.grad is not None for weight in weights)
    assert [(r["answer"],) for r in model.eval()(batch)["result"]] == [e.gold for e in examples]
    assert len(encoded) == 6


@pytest.mark.classic
def test_the_archive_holds_the_encoder_as_it_was(ask):
    theirs = transformers.AutoModel.from_pretrained(tiny_image_encoder()).state_dict()
    assert_close(ask.predictor._model.image_encoder.network.state_dict(), theirs, rtol=0, atol=0)


@pytest.mark.classic
def test_an_image_is_a_path_or_bytes_or_a_pil_image(ask):
    expected, text = ask(COLOUR, image=ONE), base64.b64encode(ONE.read_bytes()).decode()
    for image in (str(ONE), ONE.read_bytes(), Image.open(ONE), text, f"data:;base64,{text}"):
        assert ask(COLOUR, image=image) == expected
    assert ask(COLOUR, image=OTHER) != expected
    in_a_batch = ask([COLOUR, "And which shape is the one on the left of it?"], image=ONE)[0]
    assert in_a_batch["score"] == pytest.approx(expected["score"], abs=1e-5)
    assert pickle.loads(pickle.dumps(ask))(COLOUR, image=ONE) == expected


def test_a_changed_file_is_encoded_anew_and_an_unchanged_one_is_not(ask, tmp_path, encoded):
    path, (red, grey) = tmp_path / "photo.bmp", (Image.new("RGB", (9, 9), c) for c in (RED, GREY))
    red.save(path)
    before, stamp = ask([COLOUR] * 70, image=path), path.stat().st_mtime_ns
    waiting = picture_of(path, Path())
    grey.save(path)
    os.utime(path, ns=(stamp, stamp))  # its size and date are the same
    assert ask(COLOUR, image=path) == ask(COLOUR, image=grey)
    assert ask(COLOUR, image=path)["score"] != pytest.approx(before[0]["score"], abs=1e-5)
    assert len(encoded) == 2
    with pytest.raises(InputError, match="changed while it was in use"):
        waiting.pixels(8)


def test_the_cache_is_bounded_and_computes_once_for_all_threads():
    cache, calls, together = RecentValues(2), [], threading.Barrier(4)

    def get(key):
        together.wait()
        return cache.get(key, lambda: calls.append(key) or key.upper())

    with ThreadPoolExecutor(4) as threads:
        for key in "abac":
            assert set(threads.map(get, key * 4)) == {key.upper()}
    assert (calls, len(cache), "b" in cache) == (["a", "b", "c"], 2, False)
    with pytest.raises(ZeroDivisionError):
        cache.get("d", lambda: 1 / 0)
    assert cache.get("d", lambda: "mended") == "mended"


def test_predict_goes_on_after_a_broken_image_and_agrees_with_evaluate(archive, allennlp, tmp_path):
    folder = shutil.copytree(IMAGES, tmp_path / "images")
    asked, answers, metrics = folder / "dev.jsonl", tmp_path / "answers", tmp_path / "metrics"
    golds = [line["answers"] for line in json_lines(asked)]
    whole = {"dataset_reader.max_instances": None}
    allennlp("evaluate", archive, asked, "--output-file", metrics, "-o", json.dumps(whole))
    (folder / "cut.png").write_bytes(ONE.read_bytes()[:120])
    asked.write_text('{"question": "What?", "image": "cut.png"}\n' + asked.read_text())
    allennlp("predict", archive, asked, "--output-file", answers, "--silent")
    broken, *results = json_lines(answers)
    assert "line 1" in broken["error"] and "cut.png: the image is damaged" in broken["error"]
    right = [result["answer"] in gold for result, gold in zip(results, golds, strict=True)]
    assert json.loads(metrics.read_text())["accuracy"] == pytest.approx(numpy.mean(right))


def test_the_server_takes_image_data_and_no_path_or_address(ask, url):
    text = base64.b64encode(ONE.read_bytes()).decode()
    reply = post(url, {"question": COLOUR, "image": text, "explain": True}).json()
    assert reply["score"] == pytest.approx(ask(COLOUR, image=ONE)["score"])
    hops = numpy.array(reply["explanation"]["hops"])
    assert hops.shape == (2, 7, 7) and hops.sum((1, 2)) == pytest.approx(1)
    for image in (str(ONE), "fixtures/images/24.png", ONE.as_uri(), f"{url}/health"):
        refusal = post(url, {"question": COLOUR, "image": image})
        assert refusal.status_code == 422 and "no path or address" in refusal.json()["error"]
    assert post(url, VISUAL.sample).ok
    assert "base64" in requests.get(f"{url}/openapi.json").text


def test_the_page_shrinks_a_phones_photo_and_draws_each_hop_over_it(page, url, tmp_path):
    from playwright.sync_api import expect

    grain = numpy.random.default_rng(0).integers(195, 256, (2000, 3000), numpy.uint8)
    grain[:, :300] = 0  # on top, once it is upright
    (photo := tmp_path / "photo.jpg").write_bytes(
        saved(Image.fromarray(grain), "JPEG", orientation=6, quality=99)
    )
    assert photo.stat().st_size > 5_000_000
    (tmp_path / "<b>no.png").write_text("no image")
    page.goto(url)
    page.set_input_files("#image", tmp_path / "<b>no.png")
    expect(page.locator("#error")).to_contain_text("cannot read <b>no.png", timeout=30_000)

    def with_known_attention(route):
        reply = route.fetch().json()
        reply["explanation"]["hops"][1] = [[0, 0, 0], [0, 0, 0], [0, 0, 1]]
        route.fulfill(json=reply)

    page.route("**/answer", with_known_attention)
    page.fill("#question", "<b>What</b> is it?")
    page.set_input_files("#image", photo)
    page.press("#question", "Enter")  # at once, while the photo is being shrunk
    expect(page.locator("#asked")).to_have_text("<b>What</b> is it?", timeout=30_000)
    expect(page.locator("#hops canvas")).to_have_count(2)
    expect(page.locator("figcaption").last).to_have_text(
        "Hop 2: strongest at the bottom right (100%)"
    )
    sent = pixels(page.get_attribute("#preview", "src"), 20)
    assert sent[0].max() < 20 and sent[3:].min() > 200
    drawn = pixels(page.locator("#hops canvas").last.evaluate("canvas => canvas.toDataURL()"), 20)
    (red, _, blue), shaded, black = drawn[-1, -1], drawn[-1, 0], drawn[0, -1]
    assert red > 200 and blue < 120  # only the attended corner glows
    assert abs(shaded - 0.4 * 225).max() < 10 and black.max() < 20
