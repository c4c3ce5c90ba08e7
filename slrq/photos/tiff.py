"""Reading a TIFF: with Pillow where it is right, and the scientific kinds with tifffile."""

from functools import partial
from typing import IO, TYPE_CHECKING

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile

from slrq.photos.depth import from_samples, load_sixteen_bit_colour, to_bytes
from slrq.photos.picture import BYTES_A_PIXEL, CUT_SHORT, BadPhoto, Picture

if TYPE_CHECKING:
    from tifffile import TiffPage

# Photometric interpretations, and the bands of colour that each has.
_WHITE_IS_ZERO = 0
_BLACK_IS_ZERO = 1
_RGB = 2
_CMYK = 5
_COLOUR_BANDS = {_WHITE_IS_ZERO: 1, _BLACK_IS_ZERO: 1, _RGB: 3, _CMYK: 4}

_PREMULTIPLIED_ALPHA = 1
_ALPHA = 2
_PLANAR = 2
_LZW = 5
_PREVIEW = 1  # a bit of NewSubfileType
_MOST_PAGES_SEARCHED = 8


def open_tiff(file: IO[bytes]) -> Picture:
    image = pillows_header(file)
    if image is None or is_beyond_pillow(image):
        return _open_with_tifffile(file)
    pixels = image.width * image.height
    memory = BYTES_A_PIXEL * pixels * (3 if bits_of(image) > 8 else 1)
    load = partial(_load_with_pillow, file, image.mode in ("RGB", "RGBA") and bits_of(image) == 16)
    return Picture(pixels, memory, load, partial(_exif, file))


def pillows_header(file: IO[bytes]) -> TiffImageFile | None:
    """None if Pillow will not open it."""
    try:
        return _open_with_pillow(file)
    except SyntaxError, Image.DecompressionBombError, Image.DecompressionBombWarning:
        return None


def bits_of(image: TiffImageFile) -> int:
    return max(image.tag_v2.get(Base.BitsPerSample, (1,)))


def is_beyond_pillow(image: TiffImageFile) -> bool:
    """Whether Pillow opens it, and would then give other pixels than the photo's."""
    tags = image.tag_v2
    photometric = tags.get(Base.PhotometricInterpretation)
    bands = tags.get(Base.SamplesPerPixel, 1)
    deep = bits_of(image) > 8
    if tags.get(Base.NewSubfileType, 0) & _PREVIEW and image.is_animated:
        return True
    if photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO) and bands > 2:
        return True
    if tags.get(Base.Compression) == _LZW:  # which tifffile lacks; libtiff reads its planes well
        return False
    planar = tags.get(Base.PlanarConfiguration) == _PLANAR
    if planar and _PREMULTIPLIED_ALPHA in tags.get(Base.ExtraSamples, ()):
        return True
    return deep and (planar or photometric == _WHITE_IS_ZERO)


def _open_with_pillow(file: IO[bytes]) -> TiffImageFile:
    file.seek(0)
    image = TiffImageFile(file)
    image.decodermaxblock = 2**20
    return image


def _load_with_pillow(file: IO[bytes], deep_colour: bool) -> Image.Image:
    """Pillow turns a TIFF upright as it loads it."""
    open_image = partial(_open_with_pillow, file)
    image = load_sixteen_bit_colour(open_image) if deep_colour else open_image()
    image.load()
    image.info = {"icc_profile": image.info.get("icc_profile")}
    return image


def _exif(file: IO[bytes]) -> Image.Exif:
    exif = Image.Exif()
    file.seek(0)
    exif.load_from_fp(file)
    return exif


def _open_with_tifffile(file: IO[bytes]) -> Picture:
    from tifffile import TiffFile

    file.seek(0)
    tiff = TiffFile(file, name="photo")
    pages = [page.aspage() for page in tiff.pages[:_MOST_PAGES_SEARCHED]]
    if not pages:
        raise BadPhoto(CUT_SHORT)
    page = next((page for page in pages if not page.is_reduced), pages[0])
    # The samples as stored, a working copy of them in floats, and the picture.
    pixels = page.imagewidth * page.imagelength * page.imagedepth
    memory = page.nbytes + 4 * page.size + BYTES_A_PIXEL * pixels
    return Picture(pixels, memory, partial(_load_with_tifffile, page), partial(_exif, file))


def _load_with_tifffile(page: TiffPage) -> Image.Image:
    bands = _colour_bands(page)
    samples = _samples(page)
    colour = samples[..., 0] if bands == 1 else samples[..., :bands]
    alpha_kind = page.extrasamples[-1] if samples.shape[2] > bands and page.extrasamples else None
    if page.photometric == _CMYK:
        image = Image.frombytes("CMYK", colour.shape[1::-1], to_bytes(colour).tobytes())
    elif page.photometric == _WHITE_IS_ZERO:
        image = from_samples(255 - to_bytes(colour))
    elif alpha_kind == _PREMULTIPLIED_ALPHA:
        stored = from_samples(colour, samples[..., -1]).convert("RGBA")
        image = Image.frombytes("RGBA", stored.size, stored.tobytes(), "raw", "RGBa")
    else:
        image = from_samples(colour, samples[..., -1] if alpha_kind == _ALPHA else None)
    image.info["icc_profile"] = page.iccprofile
    image.getexif()[Base.Orientation] = int(page.tags.valueof(Base.Orientation, 1))
    return image


def _colour_bands(page: TiffPage) -> int:
    """How many of the first bands make the picture. Three that have no names are taken as RGB."""
    if page.photometric not in _COLOUR_BANDS or page.dtype is None or page.dtype.kind not in "uif":
        raise BadPhoto(f"{_kind(page)}, which is not read; save it as RGB")
    alphas = sum(kind in (_PREMULTIPLIED_ALPHA, _ALPHA) for kind in page.extrasamples)
    bands = page.samplesperpixel - alphas
    if page.photometric == _BLACK_IS_ZERO and bands == 3:
        return 3
    named = _COLOUR_BANDS[page.photometric]
    if bands > (2 if named == 1 else named + 1):
        raise BadPhoto(f"{_kind(page)}; save its red, green and blue bands as an RGB picture")
    return named


def _samples(page: TiffPage) -> np.ndarray:
    """(height, width, bands)."""
    ends = np.add(page.dataoffsets, page.databytecounts)
    if ends.max() > page.parent.filehandle.size:
        raise BadPhoto(CUT_SHORT)
    try:
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    except (ValueError, NotImplementedError, ImportError) as error:
        if "imagecodecs" not in str(error) and not isinstance(error, ImportError):
            raise
        raise BadPhoto(f"{_kind(page)}, which is not read; save it uncompressed") from error
    return planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)


def _kind(page: TiffPage) -> str:
    photometric = getattr(page.photometric, "name", page.photometric)
    compression = getattr(page.compression, "name", page.compression)
    samples = f"{page.samplesperpixel} × {page.bitspersample} bits a pixel"
    return f"a TIFF of {samples} ({photometric}, compression {compression})"
