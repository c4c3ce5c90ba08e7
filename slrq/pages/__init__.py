"""Self-contained HTML pages. Every value is escaped, and a page can load nothing from outside."""

import base64
import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from slrq.files import replacing
from slrq.messages import legible
from slrq.photos.decode import Photo, opened, resized


def write_page(out: Path, template: Path, **values: Any) -> None:
    loader = FileSystemLoader([template.parent, Path(__file__).parent])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    with replacing(out) as partial:
        partial.write_text(legible(pages.get_template(template.name).render(values)), "utf-8")


def data_uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def picture_uri(image: Image.Image, kind: str, **options: Any) -> str:
    image.info.clear()  # no EXIF, and so no GPS position, goes with it
    image.save(buffer := io.BytesIO(), kind, **options)
    return data_uri(buffer.getvalue(), kind)


def thumbnail(photo: Photo, side: int) -> str:
    """The upright photo in its own proportions, at most `side` pixels long."""
    with opened(photo, side) as image:
        width, height = (max(1, round(n * side / max(image.size))) for n in image.size)
        return picture_uri(resized(image, (width, height)), "webp", quality=60, method=2)
