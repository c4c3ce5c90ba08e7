import io
import os
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from PIL.ExifTags import GPS, IFD, Base

from slrq.cores import available_cores
from slrq.photos.capture import capture
from slrq.photos.decode import BadPhoto, decode
from slrq.photos.walk import find_photos
from slrq_train.synthetic import leaf

pillow_heif.register_heif_opener()

LEAF = leaf("rust", np.random.default_rng(0), 300).crop((0, 30, 300, 250))
CLEAN = decode(LEAF, 64)
T = Image.Transpose
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def saved(image, kind="PNG", name="photo.jpg", **options):
    """Under a name that says nothing true about the format."""
    image.save(name, kind, **options)
    return name


def gap(path, expected=CLEAN):
    return np.abs(decode(path, 64).astype(int) - expected).mean()


@pytest.mark.parametrize("orientation", [1, *STORED_AS])
@pytest.mark.parametrize(
    ("kind", "most"), [("PNG", 0), ("TIFF", 0), ("WEBP", 0), ("JPEG", 2), ("HEIF", 2.5)]
)
def test_every_orientation_of_every_format_comes_out_upright(orientation, kind, most):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    stored = LEAF.transpose(STORED_AS[orientation]) if orientation > 1 else LEAF
    assert gap(saved(stored, kind, exif=exif.tobytes(), lossless=True)) <= most


@pytest.mark.parametrize(
    ("mode", "kind", "most"),
    [
        ("RGB", "BMP", 0),
        ("RGBA", "PNG", 0),
        ("CMYK", "TIFF", 0.5),
        ("CMYK", "JPEG", 2),
        ("P", "PNG", 4),
        ("LAB", "TIFF", 2),
        ("RGB", "AVIF", 3),
    ],
)
def test_colour_modes_are_converted(mode, kind, most):
    assert gap(saved(LEAF.convert(mode), kind)) <= most


@pytest.mark.parametrize(
    ("kind", "dtype", "white"),
    [("PNG", "<u2", 65535), ("TIFF", ">u2", 65535), ("TIFF", "f4", 1), ("TIFF", "i4", 65535)],
)
def test_deep_pictures_are_scaled_and_not_clipped(kind, dtype, white):
    grey = LEAF.convert("L")
    deep = Image.fromarray((np.asarray(grey) * (white / 255)).astype(dtype))
    assert gap(saved(deep, kind), decode(grey, 64)) == 0


def test_what_lies_under_transparency_is_not_seen():
    hidden = LEAF.copy()
    hidden.putalpha(0)
    assert (decode(saved(hidden), 64) == 255).all()


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")
    red, green, blue = LEAF.split()
    assert gap(saved(Image.merge("RGB", (green, red, blue)), icc_profile=swapped)) < 1
    assert gap(saved(LEAF, icc_profile=b"nonsense")) == 0


def test_a_large_jpeg_and_its_lossless_copy_give_nearly_the_same_pixels():
    large = saved(LEAF.resize((1500, 1100)), "JPEG")
    assert gap(saved(Image.open(large), name="copy.png"), decode(large, 64)) < 1


@pytest.mark.parametrize(
    "ending", [b"", b"\xff\xd9", bytes(50_000)], ids=["cut", "marker", "zeros"]
)
def test_half_a_jpeg_is_never_diagnosed(ending):
    data = Path(saved(LEAF, "JPEG")).read_bytes()
    Path("half.jpg").write_bytes(data[: len(data) // 2] + ending)
    with pytest.raises(BadPhoto, match="cut short"):
        decode("half.jpg", 64)
    Path("whole.jpg").write_bytes(data + ending)
    assert gap("whole.jpg") < 2


def test_a_huge_picture_is_refused_by_its_header():
    data = Path(saved(LEAF)).read_bytes()
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + data[24:29]
    Path("huge.png").write_bytes(
        data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    )
    with pytest.raises(BadPhoto, match="256 megapixels") as caught:
        decode("huge.png", 64)
    assert caught.value.status == "too_large"


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "BMP"]), st.randoms(use_true_random=False))
def test_a_mutated_photo_gives_pixels_or_a_cause(kind, random):
    LEAF.resize((40, 30)).save(buffer := io.BytesIO(), kind)
    data = bytearray(buffer.getvalue())
    for _ in range(3):
        data[random.randrange(200)] = random.randrange(256)
    Path("odd").write_bytes(data)
    try:
        outcome = decode("odd", 64).shape == (64, 64, 3)
    except BadPhoto as bad:
        outcome = bool(str(bad))
    assert outcome


@pytest.mark.skipif(sys.platform == "win32", reason="links and pipes")
def test_a_messy_folder_is_walked_once_and_nothing_is_dropped_in_silence(caplog):
    for folder in ("d/plot", "d/.hidden", "d/@eaDir", "outside"):
        Path(folder).mkdir(parents=True)
        saved(LEAF, "JPEG", f"{folder}/a.JPEG")
    for name in ("no_extension", "wrong.txt", "._a.jpg", "raw.NEF"):
        saved(LEAF, "TIFF", f"d/{name}")
    for name in ("film.mp4", "empty.png", "notes.txt"):
        Path("d", name).touch()
    links = {
        "plot/loop": "..",
        "alias": "plot",
        "out": "../outside",
        "lost.jpg": "x",
        "self.jpg": "self.jpg",
    }
    for link, target in links.items():
        Path("d", link).symlink_to(target)
    os.mkfifo("d/pipe.jpg")
    listing = find_photos(["d", "d/plot", "./d/plot/a.JPEG"])
    names = "empty.png lost.jpg no_extension out/a.JPEG pipe.jpg plot/a.JPEG self.jpg wrong.txt"
    assert listing.photos == [f"d/{name}" for name in names.split()]
    listing.report()
    assert all(words in caplog.text for words in ("3 files", "1 .mp4", "1 .nef", "1 .txt"))
    for name, cause in (("empty.png", "empty"), ("pipe.jpg", "regular"), ("self.jpg", "links")):
        with pytest.raises(BadPhoto, match=cause):
            decode(f"d/{name}", 64)


def test_capture_time_and_position_are_read():
    exif = Image.Exif()
    exif[IFD.Exif] = {
        Base.DateTimeOriginal: "2026:06:01 08:30:00",
        Base.OffsetTimeOriginal: "-05:00",
    }
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitude: (40.0, 30.0, 36.0),
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLongitude: (96.0, 45.0, 0.0),
        GPS.GPSLongitudeRef: "E",
    }
    assert capture(saved(LEAF, "JPEG", exif=exif)) == ("2026-06-01T08:30:00-05:00", -40.51, 96.75)
    assert capture(saved(LEAF)) == ("", None, None)


def test_threads_follow_the_cores_that_slurm_gave(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert available_cores() == 1
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "9999")
    assert available_cores() <= os.cpu_count()


def test_every_format_sample_gets_an_ok_row_and_hardly_any_looks_familiar(real, model):
    files = [path for path in (real / "formats").rglob("*.*") if path.is_file()]
    found = model.diagnose(find_photos([real / "formats"]).photos)
    assert len(found) == len(files) > 200
    assert [(d.path, d.note) for d in found if d.status != "ok"] == []
    assert np.mean([d.review == "unfamiliar" for d in found]) > 0.95


def test_cameras_orientation_samples_all_come_out_upright(real):
    for kind in ("Landscape", "Portrait"):
        first, *others = sorted((real / "formats/orientation").glob(f"{kind}_*"))
        assert max(gap(other, decode(first, 64)) for other in others) < 3
