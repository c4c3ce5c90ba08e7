"""The picture formats that slrq reads, and opening a file as one of them."""

import os
import warnings
from functools import cache
from typing import IO

from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin, UnidentifiedImageError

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
MAX_PIXELS = 256_000_000

_COMMON = (
    JpegImagePlugin.JpegImageFile.format,
    PngImagePlugin.PngImageFile.format,
    BmpImagePlugin.BmpImageFile.format,
)

# Pillow warns above its limit and refuses above twice that; slrq reports its own limit by row.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
warnings.filterwarnings("ignore", module=r"PIL\.")


def open_picture(file: IO[bytes]) -> Image.Image:
    """Read a picture's header, whatever the file's name. Only the listed formats are tried."""
    try:
        return Image.open(file, formats=_COMMON)
    except UnidentifiedImageError:
        return Image.open(file, formats=rarer_formats())


def holds_a_photo(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            open_picture(file)
    except Image.DecompressionBombError:
        return True
    except Exception:  # Pillow's parsers raise many kinds
        return False
    return True


@cache
def rarer_formats() -> tuple[str, ...]:
    """Loaded on first need, which keeps them out of the start-up time of a JPEG."""
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
    return ("TIFF", "WEBP", "AVIF", "HEIF")
