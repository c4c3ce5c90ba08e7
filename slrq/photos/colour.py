"""From any depth, colour mode and profile to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from slrq.photos.depth import from_samples

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform


def eight_bit(image: Image.Image) -> Image.Image:
    """The picture in a mode that can be resized: L, RGB, CMYK or LAB, with no transparency."""
    if image.mode.startswith(("I", "F")):
        return from_samples(np.asarray(image))
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        if image.getchannel("A").getextrema() != (255, 255):
            backdrop = Image.new("RGB", image.size, "white")
            backdrop.paste(image, mask=image)
            return backdrop
        return image.convert("RGB")
    return image if image.mode in ("L", "RGB", "CMYK", "LAB") else image.convert("RGB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    return transform.apply(image) if transform else image.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or is not this mode's."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode == "RGB" and ImageCms.getProfileDescription(source).startswith("sRGB IEC"):
            return None
        srgb = ImageCms.createProfile("sRGB")
        # The one-pixel cache of a transform is not safe to share between threads.
        return ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except OSError, ValueError, ImageCms.PyCMSError:
        return None
