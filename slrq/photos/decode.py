"""The one way from a photo to the backbone's pixels, for training and diagnosis alike."""

import math
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Literal

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from slrq.errors import SlrqError
from slrq.photos.colour import eight_bit, to_srgb
from slrq.photos.formats import MAX_PIXELS, open_picture
from slrq.photos.walk import PathName

Photo = PathName | Image.Image | np.ndarray

_TOO_LARGE = f"more than {MAX_PIXELS // 10**6} megapixels"
_CUT_SHORT = "the file is cut short: the end of the picture is missing"


class BadPhoto(SlrqError):
    def __init__(
        self, cause: str, status: Literal["unreadable", "too_large"] = "unreadable"
    ) -> None:
        super().__init__(cause)
        self.status = status


def decode(photo: Photo, size: int) -> np.ndarray:
    """The whole upright picture, squashed to (size, size, 3) bytes of sRGB."""
    with open_photo(photo, size) as image:
        return np.asarray(resize(image, (size, size)))


@contextmanager
def open_photo(photo: Photo, at_least: int) -> Iterator[Image.Image]:
    """The upright picture, decoded at the smallest scale that leaves both sides `at_least`.

    Any failure, here or in the block, is raised as BadPhoto.
    """
    try:
        if isinstance(photo, np.ndarray):
            yield _from_array(photo)
        elif isinstance(photo, Image.Image):
            _check_size(photo)
            yield ImageOps.exif_transpose(photo)
        else:
            with _regular_file(photo) as file:
                yield _from_file(file, at_least)
    except BadPhoto:
        raise
    except Image.DecompressionBombError as error:
        raise BadPhoto(_TOO_LARGE, "too_large") from error
    except MemoryError as error:
        raise BadPhoto("there is not enough memory to decode it", "too_large") from error
    except UnidentifiedImageError as error:
        raise BadPhoto("not a JPEG, PNG, TIFF, WebP, BMP, HEIC or AVIF picture") from error
    except Exception as error:  # Pillow's decoders raise many kinds
        cause = getattr(error, "strerror", None) or f"damaged: {str(error).strip() or 'no data'}"
        raise BadPhoto(_CUT_SHORT if "truncated" in cause.lower() else cause) from error


def resize(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """An sRGB copy at `size`. Every format is first shrunk as JPEG's decoder would shrink it."""
    profile = image.info.get("icc_profile")
    image = eight_bit(image)
    room = min(image.size) // max(size)
    if room > 1:
        image = image.reduce(2 ** int(math.log2(room)))
    return to_srgb(image.resize(size, Image.Resampling.BICUBIC), profile)


def _regular_file(path: PathName) -> IO[bytes]:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
        raise BadPhoto("not a regular file")
    if not status.st_size:
        raise BadPhoto("the file is empty")
    return open(path, "rb")


def _from_file(file: IO[bytes], at_least: int) -> Image.Image:
    image = open_picture(file)
    _check_size(image)
    image.draft(None, (at_least, at_least))
    image.decodermaxblock = 2**20  # type: ignore[attr-defined]
    image.load()
    if image.format in ("JPEG", "MPO") and _ends_in_zeros(file):
        raise BadPhoto(_CUT_SHORT)
    if image.format in ("JPEG", "MPO") and _ends_in_grey(image):
        raise BadPhoto("it ends in flat mid-grey, as a file that is cut short does")
    return _upright(image)


def _upright(image: Image.Image) -> Image.Image:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, OSError):  # damaged EXIF does not make the pixels unreadable
        return image
    if orientation not in range(2, 9):
        return image
    # A clean EXIF block, since Pillow rewrites it and fails on some cameras' own.
    image.getexif().clear()
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(image)


def _ends_in_zeros(file: IO[bytes]) -> bool:
    """An interrupted copy leaves zeros, which JPEG's decoder takes for picture data."""
    file.seek(-16, os.SEEK_END)
    if any(file.read()):
        return False
    file.seek(0)
    data = file.read()
    return data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda")


def _ends_in_grey(image: Image.Image) -> bool:
    """Where data stops at an end marker, JPEG's decoder fills in mid-grey and says nothing."""

    def grey(top: int) -> bool:
        row = np.asarray(image.crop((0, top, image.width, top + 1)))
        return bool((row == 128).all())

    return grey(image.height - 1) and not grey(0)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not array.size or array.shape[2:] not in ((), (3,), (4,)) or array.ndim < 2:
        raise BadPhoto(f"an array of shape {array.shape}; expected (height, width[, 3 or 4])")
    if array.dtype == np.uint16:
        array = (array >> 8).astype(np.uint8)
    elif array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = np.round(array * 255).astype(np.uint8)
    elif array.dtype != np.uint8:
        raise BadPhoto(f"an array of {array.dtype}; expected uint8, uint16, or floats from 0 to 1")
    return Image.fromarray(array)


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise BadPhoto(_TOO_LARGE, "too_large")
