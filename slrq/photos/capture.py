"""When and where a photo was taken, from its EXIF."""

import math
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from PIL.ExifTags import GPS, IFD, Base

from slrq.photos.formats import open_header
from slrq.photos.picture import Picture


class Capture(NamedTuple):
    taken: str = ""  # ISO 8601, with the offset from UTC if the camera recorded it
    latitude: float | None = None
    longitude: float | None = None


def capture(path: str) -> Capture:
    """Whatever is missing or damaged is left empty."""
    with suppress(Exception), open(path, "rb") as file:  # the parsers raise many kinds
        return capture_of(open_header(file))
    return Capture()


def capture_of(picture: Picture) -> Capture:
    with suppress(Exception):
        exif = picture.exif()
        return Capture(_time(exif.get_ifd(IFD.Exif)), *_position(exif.get_ifd(IFD.GPSInfo)))
    return Capture()


def _time(tags: dict[int, Any]) -> str:
    stamp = str(tags.get(Base.DateTimeOriginal, "")).strip("\0 ")
    offset = str(tags.get(Base.OffsetTimeOriginal, "")).strip("\0 :")
    with suppress(ValueError):
        return datetime.strptime(
            stamp + offset, "%Y:%m:%d %H:%M:%S" + "%z" * bool(offset)
        ).isoformat()
    return ""


def _position(tags: dict[int, Any]) -> tuple[float | None, float | None]:
    def degrees(value: int, side: int, negative: str) -> float:
        size = sum(float(part) / 60**k for k, part in enumerate(tags[value]))
        return round(-size if tags[side].upper().startswith(negative) else size, 6)

    with suppress(KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError):
        north = degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef, "S")
        east = degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef, "W")
        if math.isfinite(north + east) and (north, east) != (0, 0):  # zeros mean no fix
            return north, east
    return None, None
