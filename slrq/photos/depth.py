"""From samples of any depth to 8 bits."""

import sys
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFile

_SENSOR_BITS = (8, 10, 12, 14, 16)
_DARK = 2**14  # 16-bit samples that all lie under this may be a sensor's, stored unscaled
_SWAPPABLE = ("RGB;16", "RGBA;16", "RGBX;16")
_OTHER_BYTE = {"L": "B", "B": "L", "N": "B" if sys.byteorder == "little" else "L"}


def to_bytes(samples: np.ndarray) -> np.ndarray:
    """Colour samples as uint8. Few files state their range, so it is taken from their peak."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "u" and samples.itemsize == 2:
        return (samples >> (significant_bits(samples) - 8)).astype(np.uint8)
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    values *= 255 / white_level(float(values.max()))
    values += 0.5
    return values.clip(0, 255, out=values).astype(np.uint8)


def white_level(peak: float) -> float:
    """Of floats and wide integers. Editing may leave highlights somewhat above white."""
    for white in (1, 255):
        if peak <= 1.5 * white:
            return white
    if peak > 1.5 * 65535:
        return peak
    return next((2**bits - 1 for bits in _SENSOR_BITS if peak < 2**bits), 65535)


def significant_bits(samples: np.ndarray) -> int:
    """Of 16-bit samples. Cameras store 10, 12 or 14 bits in them without scaling up."""
    peak = int(samples.max())
    widened_from_bytes = peak < _DARK and not (samples % 257).any()
    return 16 if widened_from_bytes else next(bits for bits in _SENSOR_BITS if peak < 2**bits)


def from_samples(colour: np.ndarray, alpha: np.ndarray | None = None) -> Image.Image:
    """A picture of (height, width) grey or (height, width, 3) RGB samples."""
    image = Image.fromarray(to_bytes(colour))
    if alpha is not None:
        image.putalpha(Image.fromarray(to_bytes(alpha)))
    return image


def load_sixteen_bit_colour(open_image: Callable[[], ImageFile.ImageFile]) -> Image.Image:
    """Pillow keeps each sample's high byte. If those are dark, have it decode the low bytes too."""
    high = open_image()
    can_swap = all(_sample_layout(tile).startswith(_SWAPPABLE) for tile in high.tile)
    high.load()
    if not can_swap or any(_is_bright(high.getchannel(band)) for band in "RGB"):
        return high
    low = open_image()
    low.tile = [_with_other_byte(tile) for tile in low.tile]
    colour = np.asarray(high)[..., :3].astype(np.uint16) << 8
    colour |= np.asarray(low)[..., :3]
    if significant_bits(colour) == 16:
        return high
    image = from_samples(colour)
    if high.mode == "RGBA":
        image.putalpha(_alpha(high, low))
    image.info = high.info
    return image


def _is_bright(high_bytes: Image.Image) -> bool:
    return any(high_bytes.histogram()[_DARK >> 8 :])


def _alpha(high: Image.Image, low: Image.Image) -> Image.Image:
    samples = np.asarray(high.getchannel("A")).astype(np.uint16) << 8
    return Image.fromarray(to_bytes(samples | np.asarray(low.getchannel("A"))))


def _sample_layout(tile: ImageFile._Tile) -> str:
    """Pillow's "raw mode", such as RGB;16B, whose last letter is the byte order."""
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _with_other_byte(tile: ImageFile._Tile) -> ImageFile._Tile:
    layout = _sample_layout(tile)
    swapped = layout[:-1] + _OTHER_BYTE[layout[-1]]
    rest = tile.args[1:] if isinstance(tile.args, tuple) else ()
    return tile._replace(args=(swapped, *rest))
