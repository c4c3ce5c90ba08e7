"""What every format's reader gives, and how it fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from PIL import Image

from slrq.errors import SlrqError

MAX_PIXELS = 256_000_000

TOO_LARGE = f"more than {MAX_PIXELS // 10**6} megapixels"
CUT_SHORT = "the file is cut short: the end of the picture is missing"

# Pillow keeps four bytes a pixel, and turning a picture or flattening it makes a second copy.
BYTES_A_PIXEL = 8


class BadPhoto(SlrqError):
    def __init__(
        self, cause: str, status: Literal["unreadable", "too_large"] = "unreadable"
    ) -> None:
        super().__init__(cause)
        self.status = status


@dataclass(frozen=True)
class Picture:
    """A picture of which only the header has been read."""

    pixels: int  # how many, at full size
    memory: int  # about the most bytes that decoding it takes
    load: Callable[[], Image.Image]  # with its profile and any orientation that is yet to apply
    exif: Callable[[], Image.Exif]


def exif_of(info: dict[Any, Any]) -> Image.Exif:
    """The EXIF among metadata that is keyed as in Pillow's `info`."""
    carrier = Image.Image()
    carrier.info = info
    return carrier.getexif()


@contextmanager
def failures_as_bad_photo() -> Iterator[None]:
    """Put whatever a decoder raises in the user's terms."""
    try:
        yield
    except BadPhoto:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise BadPhoto(_over_pillows_limit(), "too_large") from error
    except MemoryError as error:
        raise BadPhoto("there is not enough memory to decode it", "too_large") from error
    except Exception as error:  # the decoders raise many kinds
        cause = getattr(error, "strerror", None) or f"damaged: {str(error).strip() or 'no data'}"
        raise BadPhoto(CUT_SHORT if "truncated" in cause.lower() else cause) from error


def _over_pillows_limit() -> str:
    if 2 * (Image.MAX_IMAGE_PIXELS or 0) == MAX_PIXELS:
        return TOO_LARGE
    return "more pixels than this program's PIL.Image.MAX_IMAGE_PIXELS allows"
