"""Reading a PNG. Its metadata is read here, since Pillow refuses a file that has much of it."""

import io
import os
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from slrq.photos.depth import load_sixteen_bit_colour
from slrq.photos.picture import BYTES_A_PIXEL, CUT_SHORT, BadPhoto, Picture, exif_of

_SIGNATURE_LENGTH = 8
_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"iCCP")
_INFO_KEYS = {
    b"XML:com.adobe.xmp": "xmp",
    b"exif": "exif",
    b"Raw profile type exif": "Raw profile type exif",
}
_MOST_METADATA = 2**24  # bytes of one chunk that are used; an orientation comes long before that
_GREY = 0  # a colour type


class _Chunk(NamedTuple):
    kind: bytes
    start: int  # of its data
    length: int

    @property
    def span(self) -> tuple[int, int]:
        """With its length and kind before it, and its checksum after."""
        return self.start - 8, self.start + self.length + 4


def open_png(file: IO[bytes]) -> Picture:
    first = next(_chunks(file), None)
    if first is None or first.kind != b"IHDR":
        raise BadPhoto("damaged: a PNG that does not start with its header")
    width, height, bits, colour_type = struct.unpack_from(">IIBB", _data(file, first))
    deep_colour = bits == 16 and colour_type != _GREY
    memory = BYTES_A_PIXEL * width * height * (3 if deep_colour else 1)
    load = partial(_load, file, deep_colour)
    return Picture(width * height, memory, load, lambda: exif_of(_info(file)))


def _load(file: IO[bytes], deep_colour: bool) -> Image.Image:
    bare = _without_metadata(file)

    def open_image() -> PngImageFile:
        bare.seek(0)
        image = PngImageFile(bare)
        image.decodermaxblock = 2**20
        return image

    image = load_sixteen_bit_colour(open_image) if deep_colour else open_image()
    image.load()
    image.info.update(_info(file))
    return image


def _chunks(file: IO[bytes]) -> Iterator[_Chunk]:
    position = _SIGNATURE_LENGTH
    while True:
        file.seek(position)
        head = file.read(8)
        if len(head) < 8 or head[4:] == b"IEND" or not head[4:].isalpha():
            return
        chunk = _Chunk(head[4:], position + 8, int.from_bytes(head[:4]))
        yield chunk
        position = chunk.span[1]


def _data(file: IO[bytes], chunk: _Chunk) -> bytes:
    file.seek(chunk.start)
    return file.read(min(chunk.length, _MOST_METADATA))


def _without_metadata(file: IO[bytes]) -> IO[bytes]:
    size = file.seek(0, os.SEEK_END)
    gaps = []
    for chunk in _chunks(file):
        if chunk.kind in _METADATA:
            gaps.append(chunk.span)
        elif chunk.kind == b"IDAT" and chunk.start + chunk.length > size + 4:
            # Pillow would not say so in a program that has set LOAD_TRUNCATED_IMAGES.
            raise BadPhoto(CUT_SHORT)
    if not gaps:
        return file
    bare = io.BytesIO()
    file.seek(0)
    for start, end in gaps:
        bare.write(file.read(start - file.tell()))
        file.seek(end)
    bare.write(file.read())
    return bare


def _info(file: IO[bytes]) -> dict[Any, Any]:
    """The profile and whatever may hold EXIF or an orientation, keyed as Pillow keys them."""
    info: dict[Any, Any] = {}
    for chunk in _chunks(file):
        if chunk.kind == b"eXIf":
            info["exif"] = _data(file, chunk)
        elif chunk.kind in _METADATA:
            keyword, _, rest = _data(file, chunk).partition(b"\0")
            key = "icc_profile" if chunk.kind == b"iCCP" else _INFO_KEYS.get(keyword)
            if key and key not in info:
                content = _content(chunk.kind, rest)
                info[key] = content.decode("latin-1") if key.startswith("Raw") else content
    return info


def _content(kind: bytes, rest: bytes) -> bytes:
    """What a chunk holds after its keyword; empty if it is damaged."""
    if kind == b"tEXt":
        return rest
    if kind == b"iTXt":
        content = rest[2:].split(b"\0", 2)[-1]  # after a language and a translated keyword
        if rest.startswith(b"\0"):
            return content
    else:
        content = rest[1:]
    try:
        return zlib.decompressobj().decompress(content, _MOST_METADATA)
    except zlib.error:
        return b""
