"""The segments of a JPEG file: its metadata, its frame, and the stream that holds its pixels."""

import re
import struct
from collections.abc import Iterator
from itertools import product
from typing import IO, Any, NamedTuple

from slrq.photos.picture import CUT_SHORT, BadPhoto

START = b"\xff\xd8"
END = b"\xff\xd9"

_END_OF_IMAGE = 0xD9
_SCAN = 0xDA
_JFIF = 0xE0
_EXIF_OR_XMP = 0xE1
_ICC = 0xE2
_ADOBE = 0xEE
_SEQUENTIAL = {0xC0, 0xC1, 0xC9}
_PROGRESSIVE = {0xC2, 0xCA}
_LOSSLESS = {0xC3, 0xCB}
_FRAMES = _SEQUENTIAL | _PROGRESSIVE | _LOSSLESS
_TABLES = {0xC4, 0xCC, 0xDB, 0xDD}

# Any marker but the restart markers, which lie within a scan's data.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
_COEFFICIENTS = 64  # in a block
_BLOCK = 2**12  # bytes that are searched for a marker at a time


class Segment(NamedTuple):
    marker: int
    body: bytes

    def __bytes__(self) -> bytes:
        return struct.pack(">BBH", 0xFF, self.marker, len(self.body) + 2) + self.body


class Header(NamedTuple):
    width: int
    height: int
    components: int
    progressive: bool
    lossless: bool
    info: dict[Any, Any]  # keyed as Pillow keys it
    length: int  # in bytes, up to the first scan's data


class Stream(NamedTuple):
    """A JPEG with nothing before, between or after the segments that make its pixels."""

    data: bytes  # without the end marker
    ended: bool  # whether a marker followed the last scan in the file


def read_header(file: IO[bytes]) -> Header:
    frame = None
    metadata = []
    for segment in _segments(file):
        if segment.marker in _FRAMES:
            frame = segment
        elif segment.marker in (_EXIF_OR_XMP, _ICC):
            metadata.append(segment.body)
        elif segment.marker == _SCAN and frame:
            bits, height, width, components = struct.unpack_from(">BHHB", frame.body)
            if bits != 8 or components not in (1, 3, 4):
                raise BadPhoto(f"a JPEG of {components} bands of {bits} bits, which is not read")
            progressive = frame.marker in _PROGRESSIVE
            lossless = frame.marker in _LOSSLESS
            info = _info(metadata)
            return Header(width, height, components, progressive, lossless, info, file.tell())
    raise BadPhoto(CUT_SHORT)


def plain_stream(file: IO[bytes], header: Header) -> Stream:
    """Rewrite a JPEG without the oddities of which libjpeg warns, though no pixel is harmed."""
    parts = [START]
    finished = set[tuple[int, int]]()
    for segment in _segments(file):
        if segment.marker == _END_OF_IMAGE:
            return Stream(b"".join(parts), ended=True)
        if segment.marker in _FRAMES | _TABLES | {_ADOBE}:
            parts.append(bytes(segment))
        elif segment.marker == _JFIF and segment.body.startswith(b"JFIF\0"):
            parts.append(bytes(Segment(_JFIF, b"JFIF\0\1" + segment.body[6:])))  # version 1
        elif segment.marker == _SCAN:
            scan = segment.body
            if not (header.progressive or header.lossless):
                scan = scan[:-3] + bytes([0, _COEFFICIENTS - 1, 0])  # some phones write zeros
            parts += [bytes(Segment(_SCAN, scan)), _up_to_marker(file)]
            finished |= _finished_by(scan, header)
            if len(finished) >= header.components * _COEFFICIENTS:
                return Stream(b"".join(parts), ended=bool(file.read(1)))
    raise BadPhoto(CUT_SHORT)


def _segments(file: IO[bytes]) -> Iterator[Segment]:
    """Each whole segment in turn. Bytes between segments are passed over, as libjpeg does."""
    file.seek(len(START))
    while True:
        _up_to_marker(file)
        marker = file.read(2)
        if marker == START:  # of another picture
            return
        if marker == END:
            yield Segment(_END_OF_IMAGE, b"")
            continue
        length = max(0, int.from_bytes(file.read(2)) - 2)
        body = file.read(length)
        if not marker or len(body) < length:
            return
        yield Segment(marker[1], body)


def _up_to_marker(file: IO[bytes]) -> bytes:
    """Read all that comes before the next marker, or before the end of the file."""
    start = file.tell()
    data = bytearray()
    while True:
        searched = max(0, len(data) - 1)
        block = file.read(_BLOCK)
        data += block
        marker = _MARKER.search(data, searched)
        if marker:
            file.seek(start + marker.start())
            return bytes(data[: marker.start()])
        if not block:
            return bytes(data)


def _finished_by(scan: bytes, header: Header) -> set[tuple[int, int]]:
    """The components and coefficients to which a scan gives their last bit."""
    components = scan[1:-3:2]
    first, last, approximation = scan[-3:]
    if not header.progressive:
        return set(product(components, range(_COEFFICIENTS)))
    bits_to_come = approximation & 0x0F
    return set() if bits_to_come else set(product(components, range(first, last + 1)))


def _info(bodies: list[bytes]) -> dict[Any, Any]:
    def after(prefix: bytes) -> list[bytes]:
        return [body.removeprefix(prefix) for body in bodies if body.startswith(prefix)]

    info = {"exif": b"".join(after(b"Exif\0\0"))}
    for packet in after(b"http://ns.adobe.com/xap/1.0/\0"):
        info["xmp"] = packet
    fragments = sorted(after(b"ICC_PROFILE\0"))  # each starts with its number and their count
    if fragments and int.from_bytes(fragments[0][1:2]) == len(fragments):
        info["icc_profile"] = b"".join(fragment[2:] for fragment in fragments)
    return info
