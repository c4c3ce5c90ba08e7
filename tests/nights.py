"""A station's camera and its nightly job, on the tiny released models."""

import io
from pathlib import Path

import numpy as np
from PIL import Image
from support import RELEASED, cli

from slrq.photos.identity import content_id

JUNE = RELEASED / "adapted.slrq"
JULY = RELEASED / "two-healthy.slrq"  # with other classes


def photo(seed):
    """A leaf that the models know, in a file like no other."""
    name = ("rust.jpg", "scab.jpg", "healthy.jpg")[seed % 3]
    pixels = np.array(Image.open(RELEASED / "field" / name))
    pixels[0, :4] = np.random.default_rng(seed).integers(0, 256, (4, 3))
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "BMP")
    return file.getvalue()


def take(seeds, folder="incoming"):
    """Numbered from 1, as by a camera with a fresh card. Returns their ids."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds, 1):
        Path(folder, f"IMG_{number:04}.BMP").write_bytes(photo(seed))
    return [content_id(photo(seed)) for seed in seeds]


def night(*more, model=JUNE, out="log.csv", status=0):
    return cli("diagnose", model, "incoming", "--append", "--out", out, *more, status=status)
