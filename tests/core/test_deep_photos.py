"""Files from scientific cameras, editors and phones give the pixels of the plain picture."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageFile
from PIL.PngImagePlugin import PngInfo

from slrq.photos.decode import BadPhoto, decode
from slrq.photos.formats import first_release_misread, holds_a_photo

COARSE = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
PHOTO = Image.fromarray(COARSE).resize((200, 150))
RGB = np.asarray(PHOTO)
WIDE = RGB.astype(np.uint16)
CLEAN = decode(PHOTO, 32)
DEPTHS = {
    "8 bits": RGB,
    "8 bits in 16": WIDE,
    "10 bits in 16": WIDE * 4 + 1,
    "12 bits in 16": WIDE * 16,
    "14 bits in 16": WIDE * 64 + 9,
    "16 bits": WIDE * 257,
    "16 bits in 32": WIDE.astype(np.uint32) * 257,
    "half floats": (RGB / 255).astype(np.float16),
    "floats": (RGB / 255).astype(np.float32),
    "doubles to 255": RGB.astype(np.float64),
}


def tiff(samples, photometric="rgb", planar=False, **options):
    if samples.ndim == 3:
        options["planarconfig"] = "separate" if planar else "contig"
        samples = np.moveaxis(samples, -1, 0) if planar else samples
    tifffile.imwrite("photo", samples, photometric=photometric, **options)
    return "photo"


def png_of_sixteen_bits(samples):
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    height, width, bands = samples.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {1: 0, 3: 2, 4: 6}[bands], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    Path("photo").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    return "photo"


def with_band(samples, value):
    return np.dstack([samples, np.full(samples.shape[:2], value, samples.dtype)])


def assert_clean(photo, expected=CLEAN):
    np.testing.assert_array_equal(decode(photo, 32), expected)


@pytest.mark.parametrize("depth", DEPTHS)
@settings(max_examples=8)
@given(
    photometric=st.sampled_from(["rgb", "minisblack"]),
    planar=st.booleans(),
    compression=st.sampled_from([None, "zlib"]),
    byteorder=st.sampled_from("<>"),
    tile=st.sampled_from([None, (64, 64)]),
)
def test_a_tiff_of_any_depth_and_layout_is_the_plain_picture(depth, **layout):
    assert_clean(tiff(DEPTHS[depth], **layout))


@pytest.mark.parametrize("depth", [name for name in DEPTHS if DEPTHS[name].dtype == np.uint16])
def test_a_sensors_bits_are_scaled_in_every_container(depth):
    samples = DEPTHS[depth]
    grey = decode(RGB[..., 0], 32)
    assert_clean(samples)
    assert_clean(with_band(samples, 65535))
    assert_clean(png_of_sixteen_bits(with_band(samples, 65535)))
    for write, kept, expected in (
        (png_of_sixteen_bits, samples, CLEAN),
        (png_of_sixteen_bits, samples[..., :1], grey),
        (tiff, samples, CLEAN),
        (lambda band: tiff(band, "minisblack"), samples[..., 0], grey),
    ):
        assert_clean(write(kept), expected)
        assert first_release_misread("photo") == (depth != "16 bits")


def test_a_dark_photo_that_was_widened_from_eight_bits_stays_dark():
    assert_clean(tiff(WIDE // 8 * 257), decode(RGB // 8, 32))
    assert not first_release_misread("photo")


@pytest.mark.parametrize("depth", ["8 bits", "12 bits in 16", "floats"])
@pytest.mark.parametrize("planar", [False, True])
def test_a_tiffs_orientation_and_extra_band_are_honoured(depth, planar):
    samples = DEPTHS[depth]
    assert_clean(tiff(np.rot90(samples), planar=planar, extratags=[(274, "H", 1, 6, True)]))
    assert_clean(tiff(with_band(samples, 0), planar=planar, extrasamples=["unspecified"]))
    for alpha in ("assocalpha", "unassalpha"):
        hidden = tiff(with_band(samples * 0, 0), planar=planar, extrasamples=[alpha])
        assert_clean(hidden, np.full_like(CLEAN, 255))


def test_a_deep_tiff_in_which_white_is_zero_is_no_negative():
    assert_clean(tiff(65535 - WIDE[..., 0] * 257, "miniswhite"), decode(RGB[..., 0], 32))


def test_a_tiffs_preview_is_passed_over():
    with tifffile.TiffWriter("photo") as file:
        file.write(RGB[::4, ::4], photometric="rgb", subfiletype=1)
        file.write(RGB, photometric="rgb")
    assert_clean("photo")
    assert first_release_misread("photo")


@pytest.mark.parametrize("planar", [False, True])
def test_a_tiff_whose_colours_cannot_be_known_is_named_for_what_it_is(planar):
    assert holds_a_photo(tiff(np.dstack([WIDE, WIDE[..., :2]]), "minisblack", planar))
    with pytest.raises(BadPhoto, match="TIFF of 5 × 16 bits"):
        decode("photo", 32)


def test_a_tiff_whose_compression_is_not_read_is_named_for_what_it_is():
    with tifffile.TiffFile(tiff(DEPTHS["floats"]), mode="r+b") as file:
        file.pages.first.tags["Compression"].overwrite(34887)
    with pytest.raises(BadPhoto, match=r"TIFF of 3 × 32 bits.*LERC"):
        decode("photo", 32)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_half_a_scientific_tiff_is_refused(compression):
    data = Path(tiff(DEPTHS["floats"], compression=compression)).read_bytes()
    with pytest.raises(BadPhoto, match="cut short"):
        decode(data[: len(data) // 2], 32)


@pytest.mark.parametrize("after_the_pixels", [False, True])
def test_a_png_with_megabytes_of_metadata_is_read_and_keeps_its_orientation(after_the_pixels):
    history = "<rdf:li>edited</rdf:li>" * 100_000
    info = PngInfo()
    info.add_itxt("XML:com.adobe.xmp", f'<x tiff:Orientation="6">{history}</x>', zip=True)
    info.add_text("Comment", history, zip=True)
    PHOTO.rotate(90, expand=True).save(buffer := io.BytesIO(), "PNG", pnginfo=info)
    data = buffer.getvalue()
    if after_the_pixels:
        text, pixels, end = (data.index(kind) - 4 for kind in (b"iTXt", b"IDAT", b"IEND"))
        data = data[:text] + data[pixels:end] + data[text:pixels] + data[end:]
    assert_clean(data)


def test_a_pngs_profile_of_megabytes_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")
    Image.fromarray(RGB[..., [1, 0, 2]]).save("a.png", icc_profile=swapped + bytes(2**21))
    assert np.abs(decode("a.png", 32).astype(int) - CLEAN).mean() < 1


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_half_a_photo_is_refused_in_a_program_that_has_pillow_accept_it(kind, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    PHOTO.save(buffer := io.BytesIO(), kind)
    with pytest.raises(BadPhoto, match="cut short"):
        decode(buffer.getvalue()[: buffer.tell() // 2], 32)


def test_a_heics_thumbnail_is_not_taken_for_the_picture():
    for name, thumbnails in (("plain.heic", []), ("thumbnail.heic", [64])):
        picture = pillow_heif.from_pillow(PHOTO)
        picture.save(name, thumbnails=thumbnails, enc_params={"preset": "ultrafast"})
    assert_clean("thumbnail.heic", decode("plain.heic", 32))
    assert first_release_misread("thumbnail.heic")
    assert not first_release_misread("thumbnail.heic", size=100)
    assert not first_release_misread("plain.heic")
