"""The forms in which a Python program hands photos over, and what the program keeps."""

import copy
import gzip
import io
import os
import pickle
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageSequence
from PIL.ExifTags import IFD, Base
from support import RELEASED, shell

import slrq
from slrq.photos.identity import content_id, file_id
from slrq.photos.reading import read_photo

WHEN = "2026-06-01T08:30:00"


@pytest.fixture(scope="module")
def tiny():
    return slrq.load(RELEASED / "adapted.slrq")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """More lossless photos than are read ahead, each unlike the others."""
    folder = tmp_path_factory.mktemp("photos")
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2026:06:01 08:30:00"}
    rng = np.random.default_rng(0)
    for k in range(20):
        photo = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).resize((160, 120))
        photo.save(folder / f"{k}.{('png', 'tif')[k % 2]}", exif=exif.tobytes())
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def rows(tiny, paths):
    return tiny.diagnose(paths, exif=True, embedding=True)


def embeddings(rows):
    return [row.embedding.tolist() for row in rows]


def as_pipe(data):
    reader, writer = os.pipe()
    os.write(writer, data)
    os.close(writer)
    return open(reader, "rb")


def just_written(data):
    file = io.BytesIO()
    file.write(data)
    return file


@pytest.mark.parametrize(
    "form",
    [
        bytes,
        bytearray,
        memoryview,
        io.BytesIO,
        just_written,
        lambda data: gzip.open(io.BytesIO(gzip.compress(data))),  # noqa: SIM115
    ],
)
def test_a_photo_in_memory_gets_its_files_row_with_id_and_exif(tiny, paths, rows, form):
    for path, row in zip(paths[:2], rows, strict=False):
        assert (row.taken, row.photo_id) == (WHEN, content_id(path.read_bytes()))
        for given in (form(path.read_bytes()), [form(path.read_bytes())]):
            found = tiny.diagnose(given, exif=True, embedding=True)
            assert found == [replace(row, path="")]
            assert embeddings(found) == embeddings([row])


def test_a_stream_that_cannot_seek_is_read(tiny):
    Image.new("RGB", (32, 32), "green").save(data := io.BytesIO(), "JPEG")
    with as_pipe(data.getvalue()) as pipe:
        assert tiny.diagnose(pipe) == tiny.diagnose(data)


def test_the_callers_files_stay_open_and_where_they_were(tiny, paths):
    with open(paths[0], "rb") as photo, open(paths[1], "rb") as other:
        photo.seek(5)
        found = tiny.diagnose([photo, photo, other.fileno(), None, b"", b"text"], threads=3)
        assert [row.status for row in found] == ["ok"] * 2 + ["unreadable"] * 4
        assert "type int" in found[2].note
        assert photo.tell() == 5
        assert other.read() == paths[1].read_bytes()


def test_a_file_or_image_that_is_of_no_use_gets_its_cause(tiny, paths):
    with open(paths[0], "rb") as closed, Image.open(paths[0]) as unloaded:
        pass
    with open(paths[0]) as text:
        notes = [row.note for row in tiny.diagnose([closed, unloaded, text])]
    assert notes[0] == "the file object is closed"
    assert "closed before its pixels were loaded" in notes[1]
    assert "mode 'rb'" in notes[2]


@pytest.mark.parametrize("opener", [Image.open, lambda path: path.open("rb")])
def test_a_generator_may_close_each_photo_when_resumed(tiny, paths, rows, opener):
    def photos():
        for path in paths:
            with opener(path) as photo:
                yield photo

    assert embeddings(tiny.diagnose(photos(), embedding=True, threads=2)) == embeddings(rows)


def test_a_generator_may_refill_one_array_or_turn_one_images_pages(tiny, paths, rows, tmp_path):
    pictures = [Image.open(path).convert("RGB") for path in paths]

    def frames():
        frame = np.empty((120, 160, 3), np.uint8)
        for picture in pictures:
            frame[:] = picture
            yield frame

    pictures[0].save(tmp_path / "pages.tif", save_all=True, append_images=pictures[1:])
    with Image.open(tmp_path / "pages.tif") as pages:
        for photos in (frames(), ImageSequence.Iterator(pages)):
            assert embeddings(tiny.diagnose(photos, embedding=True, threads=2)) == embeddings(rows)


def test_one_image_may_be_passed_many_times(tiny, paths, rows):
    for path, row in zip(paths[:6], rows, strict=False):
        with Image.open(path) as image:
            found = tiny.diagnose([image] * 6, embedding=True, threads=6)
            assert embeddings(found) == embeddings([row] * 6)
            assert image.getpixel((0, 0)) == Image.open(path).getpixel((0, 0))


@pytest.mark.parametrize("name", ["adapted", "paper"])
def test_a_model_pickles_before_and_after_use(name):
    model = slrq.load(RELEASED / f"{name}.slrq")
    photos = sorted((RELEASED / "field").iterdir())
    before = pickle.dumps(model)
    expected = model.diagnose(photos, evidence=True)
    for twin in (pickle.loads(before), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert twin.diagnose(photos) == expected


def test_a_huge_file_that_is_no_photo_gets_an_id_and_is_not_held(tmp_path):
    path = tmp_path / "film.jpg"
    with open(path, "wb") as file:
        file.truncate(40 * 2**20)
    tracemalloc.start()
    with open(path, "rb") as file:
        readings = [read_photo(path, 64), read_photo(file, 64)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2**20
    assert {reading.photo_id for reading in readings} == {content_id(bytes(40 * 2**20))}
    assert file_id(path) == readings[0].photo_id


HOST = """
import io, sys, warnings
from PIL import Image, ImageFile, PngImagePlugin
import numpy, onnxruntime, pillow_heif, slrq

Image.init()
Image.MAX_IMAGE_PIXELS = 100  # so that small photos stand for ones of 200 megapixels

def settings():
    options = {name: getattr(pillow_heif.options, name) for name in ("DEPTH_IMAGES", "AUX_IMAGES")}
    limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK, ImageFile.LOAD_TRUNCATED_IMAGES
    return limits, set(Image.OPEN), list(warnings.filters), options

before = settings()
for row in slrq.load(sys.argv[1]).diagnose(sys.argv[2:]):
    print(row.status, row.note)
assert settings() == before
"""


def test_a_host_programs_pillow_is_left_as_it_was_and_does_not_limit_slrq(tmp_path):
    photos = [tmp_path / f"a.{suffix}" for suffix in ("jpg", "png", "tif", "bmp", "webp")]
    for photo in photos:
        Image.new("RGB", (64, 64), "green").save(photo)
    heic = RELEASED / "field/mildew.heic"
    said = shell(sys.executable, "-c", HOST, RELEASED / "adapted.slrq", heic, *photos).stdout
    *read, webp = said.splitlines()
    assert read == ["ok "] * 5
    assert webp == "ok " or "MAX_IMAGE_PIXELS" in webp
