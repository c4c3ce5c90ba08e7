"""The one way from a photo to the backbone's pixels, for training and diagnosis alike."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
from PIL import ExifTags, Image, ImageFile

from slrq.photos.budget import DECODING
from slrq.photos.colour import eight_bit, to_srgb
from slrq.photos.depth import from_samples
from slrq.photos.formats import open_header
from slrq.photos.picture import (
    BYTES_A_PIXEL,
    MAX_PIXELS,
    TOO_LARGE,
    BadPhoto,
    Picture,
    failures_as_bad_photo,
)
from slrq.photos.source import Photo, open_file

# By EXIF orientation.
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode(photo: Photo | Picture, size: int) -> np.ndarray:
    """The whole upright picture, squashed to (size, size, 3) bytes of sRGB."""
    with open_photo(photo, size) as image:
        return np.asarray(resize(image, (size, size)))


@contextmanager
def open_photo(photo: Photo | Picture, at_least: int) -> Iterator[Image.Image]:
    """The upright picture, decoded at the smallest scale that leaves both sides `at_least`.

    The block holds a share of the memory budget, so it must not open another photo.
    Any failure, here or in the block, is raised as BadPhoto.
    """
    with failures_as_bad_photo(), ExitStack() as held:
        if isinstance(photo, Picture):
            picture = photo
        elif isinstance(photo, np.ndarray):
            picture = _of_array(photo)
        elif isinstance(photo, Image.Image):
            picture = _of_image(photo)
        else:
            picture = open_header(held.enter_context(open_file(photo)), at_least)
        if picture.pixels > MAX_PIXELS:
            raise BadPhoto(TOO_LARGE, "too_large")
        image = _load_in_budget(picture, held)
        if image is not photo:
            # Free the pixels before the budget is given back. A subclass would close the file too.
            held.callback(Image.Image.close, image)
        yield image


def resize(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """An sRGB copy at `size`. Every format is first shrunk as JPEG's decoder would shrink it."""
    profile = image.info.get("icc_profile")
    image = eight_bit(image)
    room = min(image.size) // max(size)
    if room > 1:
        image = image.reduce(2 ** int(math.log2(room)))
    return to_srgb(image.resize(size, Image.Resampling.BICUBIC), profile)


def _load_in_budget(picture: Picture, held: ExitStack) -> Image.Image:
    """If memory runs out, try again alone, so that the result does not depend on the threads."""
    with ExitStack() as share:
        share.enter_context(DECODING.reserve(picture.memory))
        try:
            image = _load(picture)
        except MemoryError:
            pass  # not retried here, where the traceback still holds the pixels
        else:
            held.push(share.pop_all())
            return image
    held.enter_context(DECODING.reserve(DECODING.total))
    return _load(picture)


def _load(picture: Picture) -> Image.Image:
    """Every step that makes a full-size copy."""
    image = picture.load()
    profile = image.info.get("icc_profile")
    turn = _turn_to_upright(image)
    image = eight_bit(image)
    if turn is not None:
        image = image.transpose(turn)
    if profile:
        image.info["icc_profile"] = profile
    return image


def _turn_to_upright(image: Image.Image) -> Image.Transpose | None:
    try:
        return _TO_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged EXIF raises many kinds, and does not harm the pixels
        return None


def _of_image(image: Image.Image) -> Picture:
    def load() -> Image.Image:
        if isinstance(image, ImageFile.ImageFile) and _closed_too_soon(image):
            raise BadPhoto("the image's file was closed before its pixels were loaded")
        image.load()
        return image

    pixels = image.width * image.height
    return Picture(pixels, BYTES_A_PIXEL * pixels, load, image.getexif)


def _closed_too_soon(image: ImageFile.ImageFile) -> bool:
    return bool(image.tile) and (image.fp is None or getattr(image.fp, "closed", False))


def _of_array(array: np.ndarray) -> Picture:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not array.size or array.shape[2:] not in ((), (3,), (4,)) or array.ndim < 2:
        raise BadPhoto(f"an array of shape {array.shape}; expected (height, width[, 3 or 4])")
    unit_floats = array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1
    if not unit_floats and array.dtype not in (np.uint8, np.uint16):
        raise BadPhoto(f"an array of {array.dtype}; expected uint8, uint16, or floats from 0 to 1")
    pixels = array.shape[0] * array.shape[1]
    memory = 2 * array.nbytes + BYTES_A_PIXEL * pixels
    return Picture(pixels, memory, partial(_from_array, array), Image.Exif)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype.kind == "f":
        array = np.round(array * 255).astype(np.uint8)
    if array.shape[2:] == (4,):
        return from_samples(array[..., :3], array[..., 3])
    return from_samples(array)
