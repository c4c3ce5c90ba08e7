"""HTML pages that work offline. Every value is escaped, and a page can load only local pictures."""

import base64
import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from slrq.errors import SlrqError
from slrq.messages import legible
from slrq.photos.decode import Photo, open_photo, resize
from slrq.storage.files import atomic_write


def check_page_name(out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise SlrqError(f"{out}: a page's name must end in .html")


def write_page(out: Path, template: Path, **values: Any) -> None:
    loader = FileSystemLoader([template.parent, Path(__file__).parent])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    with atomic_write(out) as partial:
        partial.write_text(legible(pages.get_template(template.name).render(values)), "utf-8")


def data_uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def at_most(image: Image.Image, side: int) -> Image.Image:
    """An sRGB copy in its own proportions, at most `side` pixels long."""
    scale = min(1, side / max(image.size))
    width, height = (max(1, round(length * scale)) for length in image.size)
    return resize(image, (width, height))


def encode_picture(image: Image.Image, kind: str, **options: Any) -> bytes:
    image.info.clear()  # no EXIF, and so no GPS position, goes with it
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def thumbnail(photo: Photo, side: int) -> str:
    """The upright photo as a small picture that stands in the page itself."""
    with open_photo(photo, side) as image:
        return data_uri(encode_picture(at_most(image, side), "webp", quality=60, method=2), "webp")
