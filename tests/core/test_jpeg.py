"""A JPEG that has all its pixels is read, however it ends. One that lacks some never is."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from slrq.photos.decode import BadPhoto, decode
from slrq.photos.formats import first_release_misread

RNG = np.random.default_rng(0)
PHOTO = Image.fromarray(RNG.integers(0, 256, (60, 80, 3), np.uint8)).resize((403, 301))
FILM = b"\0\0\0\x18ftypisom" + RNG.bytes(20_000)
END = b"\xff\xd9"


def jpeg(image=PHOTO, **options):
    image.save(buffer := io.BytesIO(), "JPEG", quality=90, **options)
    return buffer.getvalue()


def with_grey_card():
    photo = PHOTO.copy()
    photo.paste((128, 128, 128), (0, 200, *photo.size))
    return photo


def with_zeros_in_the_scan_header(data):
    start = data.index(b"\xff\xda") + 2
    end = start + int.from_bytes(data[start : start + 2])
    return data[: end - 3] + bytes(3) + data[end:]


def with_stray_bytes(data, before):
    return data.replace(before, b"\0\0\0junk!" * 2 + before, 1)


KINDS = {
    "plain": jpeg(),
    "progressive": jpeg(progressive=True),
    "restarts": jpeg(restart_marker_rows=1),
    "4:4:4": jpeg(subsampling=0),
    "grey": jpeg(PHOTO.convert("L")),
    "CMYK": jpeg(PHOTO.convert("CMYK")),
    "grey card": jpeg(with_grey_card()),
    "grey card, stored as zeros": jpeg(with_grey_card(), optimize=True),
    "odd scan header": with_zeros_in_the_scan_header(jpeg()),
    "odd JFIF version": jpeg().replace(b"JFIF\0\1", b"JFIF\0\3"),
    "stray bytes in the header": with_stray_bytes(jpeg(), b"\xff\xc0"),
    "stray bytes at a restart": with_stray_bytes(jpeg(restart_marker_rows=1), b"\xff\xd1"),
}
each_kind = pytest.mark.parametrize("data", KINDS.values(), ids=KINDS)


def by_pillow(data, size):
    """As released models were trained."""
    image = Image.open(io.BytesIO(data))
    image.draft(None, (size, size))
    return decode(image, size)


@each_kind
@pytest.mark.parametrize("size", [32, 64, 150, 256])
def test_the_pixels_are_pillows_at_every_scale(data, size):
    np.testing.assert_array_equal(decode(data, size), by_pillow(data, size))


@each_kind
def test_a_whole_picture_is_read_whatever_follows_it(data):
    expected = by_pillow(data, 64)
    endings = [b"", bytes(3000), bytes(700) + END, FILM, data, END + FILM + b"\xff\xda" + bytes(99)]
    for ending in endings:
        np.testing.assert_array_equal(decode(data.removesuffix(END) + ending, 64), expected)


@each_kind
def test_half_a_picture_is_refused_whatever_follows_it(data):
    half = data[: len(data) // 2]
    for ending in (b"", END, bytes(len(half)), bytes(10**6) + END, b"\xff" * 9000, FILM, data):
        with pytest.raises(BadPhoto, match=r"cut short|damaged"):
            decode(half + ending, 64)


@each_kind
def test_a_picture_with_a_zeroed_sector_is_refused(data):
    middle = len(data) // 2
    with pytest.raises(BadPhoto, match=r"cut short|damaged"):
        decode(data[:middle] + bytes(4096) + data[middle + 4096 :], 64)


def test_a_progressive_picture_that_stops_between_scans_is_refused():
    data = KINDS["progressive"]
    with pytest.raises(BadPhoto, match="cut short"):
        decode(data[: data.rindex(b"\xff\xc4")], 64)


@given(st.sampled_from(list(KINDS)), st.floats(0.001, 0.98))
def test_a_file_that_is_cut_anywhere_is_refused(kind, share):
    with pytest.raises(BadPhoto, match="cut short"):
        decode(KINDS[kind][: int(share * len(KINDS[kind]))], 64)


def test_a_rare_subsampling_is_read_whole_and_refused_in_half():
    # Units of 24 × 8 pixels with 3 + 1 + 1 blocks, in place of 8 × 8 with 1 + 1 + 1.
    data = jpeg(PHOTO.resize((400, 304)), subsampling=0).replace(b"\x01\x11\x00", b"\x01\x31\x00")
    np.testing.assert_array_equal(decode(data, 64), by_pillow(data, 64))
    with pytest.raises(BadPhoto, match="cut short"):
        decode(data[: len(data) // 4] + END, 64)


def test_a_profile_in_many_segments_and_an_orientation_in_xmp_are_used():
    from PIL import ImageCms

    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")
    data = jpeg(icc_profile=swapped + bytes(150_000), xmp=b'<x tiff:Orientation="6"/>')
    expected = np.rot90(decode(jpeg(), 256), -1)[..., [1, 0, 2]]
    assert np.abs(decode(data, 256).astype(int) - expected).mean() < 1


def test_of_jpegs_only_one_with_a_hole_counts_as_misread_before(tmp_path):
    path = tmp_path / "a.jpg"
    for data in KINDS.values():
        path.write_bytes(data + bytes(999))
        assert not first_release_misread(path)
    path.write_bytes(jpeg()[:5000] + bytes(4096) + jpeg()[9096:])
    assert first_release_misread(path)
