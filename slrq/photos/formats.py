"""The picture formats that slrq reads, and opening a file as one of them.

Each format's reader is imported on first need, which keeps it out of a JPEG's start-up time.
Pillow's classes are used directly, since its registry and its limits are the host program's.
"""

import logging
import os
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import IO

from PIL import Image, ImageFile

from slrq.photos.jpeg import open_jpeg
from slrq.photos.picture import BYTES_A_PIXEL, MAX_PIXELS, BadPhoto, Picture, exif_of

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp"}
    | {".heic", ".heif", ".hif", ".avif"}
)
# Camera raw files often look like TIFF, and would be diagnosed by their small preview.
NOT_PHOTOS = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".gpr", ".iiq", ".nef", ".nrw"}
    | {".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srw", ".x3f", ".thm", ".lrv"}
    | {".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".webm", ".wmv"}
)

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"(II|MM)([*+]\x00|\x00[*+])",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1.{4,40}avi[fs])",
    "HEIF": rb"....ftyp(he[iv][cxms]|m[is]f1)",
}
HEAD_LENGTH = 64  # enough for any signature


def format_of(head: bytes) -> str | None:
    """The format of a file that starts with these bytes, whatever its name."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    return None


def read_head(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(HEAD_LENGTH)


def open_header(file: IO[bytes], at_least: int = 1) -> Picture:
    """A file's picture, to be decoded at the smallest scale that leaves both sides `at_least`."""
    head = read_head(file)
    match format_of(head):
        case "JPEG":
            return open_jpeg(file, at_least)
        case "PNG":
            from slrq.photos.png import open_png

            return open_png(file)
        case "TIFF":
            from slrq.photos.tiff import open_tiff

            return open_tiff(file)
        case "BMP":
            from PIL.BmpImagePlugin import BmpImageFile

            return _open_with(BmpImageFile, file, copies=1)
        case "WEBP":
            from PIL.WebPImagePlugin import WebPImageFile

            return _open_with(WebPImageFile, file, copies=2)
        case "AVIF":
            from PIL.AvifImagePlugin import AvifImageFile

            return _open_with(AvifImageFile, file, copies=2)
        case "HEIF":
            from pillow_heif import HeifImageFile

            return _open_with(HeifImageFile, file, copies=1.5)
    if not head:
        raise BadPhoto("the file is empty")
    raise BadPhoto("not a JPEG, PNG, TIFF, WebP, BMP, HEIC or AVIF picture")


def _open_with(
    reader: Callable[[IO[bytes]], ImageFile.ImageFile], file: IO[bytes], copies: float
) -> Picture:
    """`copies` is the decoder's need for memory, as a multiple of the usual."""

    def open_image() -> ImageFile.ImageFile:
        file.seek(0)
        return reader(file)

    def load() -> Image.Image:
        image = open_image()
        image.load()
        return image

    header = open_image()
    pixels = header.width * header.height
    return Picture(
        pixels, int(copies * BYTES_A_PIXEL * pixels), load, partial(exif_of, header.info)
    )


def holds_a_photo(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            open_header(file)
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        return True
    except Exception:  # the parsers raise many kinds
        return False
    return True


def first_release_misread(path: str, size: int = 1) -> bool:
    """Whether the release of journal version 1 diagnosed this file from the wrong pixels.

    `size` is the model's input size: a HEIC's thumbnail was used only if it was that large.
    """
    from slrq.photos import misread

    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            match format_of(read_head(file)):
                case "JPEG":
                    return misread.jpeg(file)
                case "PNG":
                    return misread.png(file)
                case "TIFF":
                    return misread.tiff(file)
                case "HEIF":
                    return misread.heif(file, size)
    except Exception:  # such a file was not diagnosed at all
        return False
    return False


def open_picture(file: IO[bytes]) -> Image.Image:
    """A file's picture as it is stored."""
    return open_header(file, at_least=MAX_PIXELS).load()


def rarer_formats() -> tuple[str, ...]:
    """Those beyond JPEG, PNG and BMP. This lets Pillow write them all, so it is for a command."""
    import pillow_heif

    pillow_heif.register_heif_opener()
    return ("TIFF", "WEBP", "AVIF", "HEIF")


def claim_pillow() -> None:
    """Set Pillow's process-wide settings to slrq's. For a command, which owns its process."""
    # Pillow warns above its limit and refuses above twice that; slrq reports each fault by row.
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
    # Blocks this large come straight from the system, and give even their addresses back to it.
    Image.core.set_block_size(2**26)
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("PIL").setLevel(logging.CRITICAL)
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
