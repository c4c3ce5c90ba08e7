"""Which files the first release took the wrong pixels from, so that its journals can be mended.

Each check decodes a file only if a cheap sign suggests that it is one of them.
"""

from collections.abc import Callable
from typing import IO

import numpy as np
from PIL import Image

from slrq.photos.depth import significant_bits, white_level
from slrq.photos.jpeg import HOLE, open_jpeg
from slrq.photos.jpeg_stream import read_header
from slrq.photos.picture import BadPhoto, Picture


def jpeg(file: IO[bytes]) -> bool:
    """A run of zeros within the picture. Only decoding every file would show other damage."""
    file.seek(read_header(file).length)
    if HOLE not in file.read():
        return False
    try:
        open_jpeg(file, at_least=1).load()
    except BadPhoto:
        return True
    return False


def png(file: IO[bytes]) -> bool:
    from PIL.PngImagePlugin import PngImageFile

    from slrq.photos.png import open_png

    file.seek(0)
    image = PngImageFile(file)
    return ";16" in str(image.tile[0].args) and _was_too_dark(image, open_png, file)


def tiff(file: IO[bytes]) -> bool:
    from slrq.photos.tiff import bits_of, is_beyond_pillow, open_tiff, pillows_header

    image = pillows_header(file)
    if image is None:
        return False
    return is_beyond_pillow(image) or (bits_of(image) > 8 and _was_too_dark(image, open_tiff, file))


def heif(file: IO[bytes], size: int) -> bool:
    """Its thumbnail was taken for the picture."""
    from pillow_heif import HeifImageFile

    file.seek(0)
    return HeifImageFile(file).draft(None, (size, size)) is not None


def _was_too_dark(
    image: Image.Image, reader: Callable[[IO[bytes]], Picture], file: IO[bytes]
) -> bool:
    """That release took a sensor's 10, 12 or 14 bits for 16."""
    samples = np.asarray(image)
    if image.mode.startswith("I;16"):
        return significant_bits(samples) < 16
    if image.mode in ("I", "F"):
        return 255 < white_level(float(np.nanmax(samples))) < 65535
    return not np.array_equal(samples, np.asarray(reader(file).load()))
