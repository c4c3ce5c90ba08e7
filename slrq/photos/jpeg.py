"""Decoding a JPEG at a reduced size. libjpeg's warnings say whether every pixel had its data."""

import io
import math
from functools import partial
from typing import IO

import simplejpeg
from PIL import Image

from slrq.photos.jpeg_stream import END, Header, Stream, plain_stream, read_header
from slrq.photos.picture import BYTES_A_PIXEL, CUT_SHORT, BadPhoto, Picture, exif_of

# What a failed copy leaves. Zeros are valid picture data, so they count only beside a warning.
HOLE = bytes(256)

# By components: simplejpeg's colour space, Pillow's mode, and Pillow's name for the samples.
_COLOURS = {1: ("GRAY", "L", "L"), 3: ("RGB", "RGB", "RGB"), 4: ("CMYK", "CMYK", "CMYK;I")}
_MOST_BYTES_A_SAMPLE = 4  # noise at full quality takes under two; the rest is a film or the like
_READ_AHEAD = bytes(16)  # libjpeg looks this far past the last pixel's data

_RAN_OUT = "premature end"
_GARBLED = ("bad huffman code", "bad arithmetic code", "instead of rst")
_LEFT_OVER = "extraneous bytes"
_LEFT_OVER_AT_THE_END = "extraneous bytes before marker 0xd9"


def open_jpeg(file: IO[bytes], at_least: int) -> Picture:
    header = read_header(file)
    pixels = header.width * header.height
    scale = _scale(header, at_least)
    memory = BYTES_A_PIXEL * pixels // scale**2
    if header.progressive:  # libjpeg then holds every coefficient, whatever the scale
        memory += 2 * header.components * pixels
    load = partial(_load, file, header, scale)
    return Picture(pixels, memory, load, partial(exif_of, header.info))


def _scale(header: Header, at_least: int) -> int:
    room = 1 if header.lossless else min(header.width, header.height) // at_least
    return next(scale for scale in (8, 4, 2, 1) if scale <= max(room, 1))


def _load(file: IO[bytes], header: Header, scale: int) -> Image.Image:
    samples = header.width * header.height * header.components
    file.seek(0)
    data = file.read(header.length + _MOST_BYTES_A_SAMPLE * samples + 2**20)
    image, warning = _decode(data, header, scale)
    only_padded = _LEFT_OVER_AT_THE_END in warning and data.find(HOLE, header.length) < 0
    if warning and not only_padded:
        image = _load_odd(plain_stream(io.BytesIO(data), header), header, scale)
    image.info = dict(header.info)
    return image


def _load_odd(stream: Stream, header: Header, scale: int) -> Image.Image:
    """libjpeg reports only its first warning. In a plain stream, no harmless one hides another."""
    image, warning = _decode(stream.data + END, header, scale)
    if _RAN_OUT in warning:
        lost = "damaged, or cut short: part of the picture is missing"
        raise BadPhoto(lost if stream.ended else CUT_SHORT)
    if any(words in warning for words in _GARBLED):
        raise BadPhoto(f"damaged: {warning}")
    if _LEFT_OVER in warning and _has_hole(stream, warning):
        raise BadPhoto("damaged, or cut short: zeros stand where part of the picture should be")
    if not warning or _LEFT_OVER_AT_THE_END in warning:
        return image
    return _load_with_pillow(stream, header, scale)


def _decode(data: bytes, header: Header, scale: int) -> tuple[Image.Image, str]:
    """The picture as far as libjpeg got, and its first warning or its error, in lower case."""
    colour_space, mode, samples = _COLOURS[header.components]
    width = math.ceil(header.width / scale)
    height = math.ceil(header.height / scale)
    buffer = bytearray(width * height * header.components)
    warning = ""
    try:
        simplejpeg.decode_jpeg(
            data, colour_space, min_height=height, min_width=width, buffer=buffer
        )
    except (ValueError, KeyError) as error:  # KeyError: a subsampling that it has no name for
        warning = str(error).lower()
    if "insufficient memory" in warning:
        raise MemoryError
    return Image.frombytes(mode, (width, height), buffer, "raw", samples), warning


def _has_hole(stream: Stream, warning: str) -> bool:
    """Whether zeros were taken for pixels. Those that were left over are a camera's padding."""
    unpadded = len(stream.data.rstrip(b"\0"))
    used = unpadded
    if _LEFT_OVER_AT_THE_END in warning:
        used = len(stream.data) - next(int(word) for word in warning.split() if word.isdigit())
        if 0 <= used - unpadded <= len(_READ_AHEAD):
            return False  # the picture ended just where the padding began
    return stream.data.find(HOLE, 0, used) >= 0


def _load_with_pillow(stream: Stream, header: Header, scale: int) -> Image.Image:
    """For what simplejpeg cannot vouch for, such as a rare subsampling.

    Pillow notices that data ran out only if no end marker follows, and a progressive
    picture cannot do without one.
    """
    from PIL.JpegImagePlugin import JpegImageFile

    ending = END * stream.ended if header.progressive else _READ_AHEAD
    image = JpegImageFile(io.BytesIO(stream.data + ending))
    image.draft(None, (header.width // scale, header.height // scale))
    image.load()
    return image
