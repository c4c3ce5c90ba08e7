"""Time `Model.diagnose` on one core, for a photo saved small and huge in every format."""

import tempfile
import time
from pathlib import Path

import click
import pillow_heif
from PIL import Image

import slrq
from slrq.messages import text_table

SIZES = {"256 px": (256, 256), "50 MP": (8660, 5774)}
QUICK_TO_WRITE = {
    "JPEG": {"quality": 90},
    "PNG": {"compress_level": 1},
    "TIFF": {"compression": "tiff_lzw"},
    "WEBP": {"method": 0},
    "BMP": {},
    "HEIF": {"enc_params": {"preset": "ultrafast"}},
}


@click.command(help=__doc__)
@click.argument("model_file", metavar="MODEL")
@click.argument("photo")
def main(model_file: str, photo: str) -> None:
    pillow_heif.register_heif_opener()
    model = slrq.load(model_file)
    source = Image.open(photo).convert("RGB")
    pictures = {name: source.resize(size) for name, size in SIZES.items()}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "photo")
        for kind, options in QUICK_TO_WRITE.items():
            for name, picture in pictures.items():
                picture.save(path, kind, **options)
                started = time.perf_counter()
                Image.open(path).load()
                decoded = time.perf_counter()
                (found,) = model.diagnose(path)
                ours = time.perf_counter() - decoded
                bare = decoded - started
                rows.append([f"{kind}, {name}", found.label or found.outcome, ours, bare])
    print(text_table([["", "Label", "Diagnosis, s", "Pillow's full decode, s"], *rows]))


if __name__ == "__main__":
    main()
