import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps

from slrq.photos.decode import decode
from slrq_train.data.duplicates import copy_links, copy_pairs
from slrq_train.data.signature import perceptual_signature
from slrq_train.synthetic import leaf


def signature(image):
    return perceptual_signature(decode(image, 96), image.width / image.height)


def some_leaf(seed, label="rust"):
    return leaf(label, np.random.default_rng(seed), 160)


@given(
    seed=st.integers(0, 9),
    height=st.sampled_from([160, 120]),
    angle=st.integers(0, 359),
    fill=st.sampled_from(["black", "white"]),
    borders=st.tuples(*[st.integers(0, 12)] * 4),
    light=st.floats(0.7, 1.3),
    mirrored=st.booleans(),
)
def test_an_altered_copy_is_found(seed, height, angle, fill, borders, light, mirrored):
    original = some_leaf(seed).resize((160, height))
    copy = ImageEnhance.Brightness(ImageOps.crop(original, borders)).enhance(light)
    copy = copy.rotate(angle, Image.Resampling.BILINEAR, fillcolor=fill)
    copy = ImageOps.mirror(copy) if mirrored else copy
    known = [signature(some_leaf(99)), signature(original)]
    assert copy_pairs([signature(copy)], known) == [(0, 1)]


def test_a_wide_photo_is_found_stretched_to_a_square_and_rotated():
    wide = some_leaf(0).resize((320, 160))
    square = wide.resize((128, 128)).rotate(30, Image.Resampling.BILINEAR)
    assert copy_pairs([signature(square)], [signature(wide)]) == [(0, 0)]


def test_close_copies_do_not_hide_the_further_ones():
    turned = [some_leaf(0).rotate(angle, Image.Resampling.BILINEAR) for angle in (0, 25, 50, 75)]
    lights = np.linspace(0.9, 1.1, 20)
    copies = [ImageEnhance.Brightness(image).enhance(light) for image in turned for light in lights]
    assert len(copy_links([signature(copy) for copy in copies])) == len(copies) - 1


def test_leaves_with_the_same_veins_are_not_copies():
    assert not copy_links([signature(some_leaf(seed, "healthy")) for seed in range(100)])


@pytest.mark.parametrize("side", [48, 80])
def test_different_leaves_before_a_fixed_camera_are_not_copies(side):
    bench = np.random.default_rng(0).integers(60, 200, (40, 40, 3), np.uint8)
    signatures = []
    for seed in range(30):
        photo = Image.fromarray(bench).resize((160, 160), Image.Resampling.BICUBIC)
        photo.paste(some_leaf(seed).resize((side, side)), (45, 45))
        signatures.append(signature(photo))
    assert not copy_links(signatures)


def test_blank_pictures_and_strips_are_copies_of_nothing():
    pictures = [Image.new("RGB", (90, 90), colour) for colour in ("black", "white")]
    blanks = [signature(picture) for picture in pictures]
    others = [signature(some_leaf(0)), signature(some_leaf(1).resize((3000, 2)))]
    assert copy_links([]) == copy_links(blanks) == copy_links(blanks + others) == []
    assert copy_pairs(blanks, others) == copy_pairs(others, []) == []
