"""How many altered copies are found, how many distinct photos are joined, and how long it takes."""

import io
import resource
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from slrq.messages import text_table
from slrq.photos.decode import decode
from slrq.photos.walk import find_photos
from slrq_train.data.duplicates import copy_links
from slrq_train.data.signature import Signature, perceptual_signature

Alteration = Callable[[Image.Image, np.random.Generator], Image.Image]


def rotated(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """By any angle, with black, white or grey corners, and half the time on a larger canvas."""
    fill = str(rng.choice(["black", "white", "grey"]))
    expand = rng.random() < 0.5
    return image.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR, expand, fillcolor=fill)


def rotated_with_reflection(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    margin = max(image.size) // 2
    padded = np.pad(image, ((margin, margin), (margin, margin), (0, 0)), "reflect")
    turned = Image.fromarray(padded).rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR)
    return ImageOps.crop(turned, margin)


def turned_or_mirrored(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image.transpose(Image.Transpose(rng.integers(len(Image.Transpose))))


def cropped(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """By up to 15% on each side."""
    borders = rng.uniform(0, 0.15, 4) * np.tile(image.size, 2)
    return ImageOps.crop(image, tuple(borders.astype(int).tolist()))


def relit(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(rng.uniform(0.7, 1.3))
    return image


def resized(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """To a smaller size, or stretched to a square."""
    side = int(rng.integers(128, 320))
    return (
        ImageOps.contain(image, (side, side)) if rng.random() < 0.5 else image.resize((side,) * 2)
    )


def combined(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return relit(rotated(cropped(turned_or_mirrored(image, rng), rng), rng), rng)


def unchanged(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image


PAIRS: dict[str, tuple[Alteration, Alteration]] = {
    "Rotated": (unchanged, rotated),
    "Rotated, corners reflected": (unchanged, rotated_with_reflection),
    "Right angles and mirrors": (unchanged, turned_or_mirrored),
    "Cropped": (unchanged, cropped),
    "Relit": (unchanged, relit),
    "Resized": (unchanged, resized),
    "Mirrored, cropped, rotated and relit": (unchanged, combined),
    "Two such, without the original": (combined, combined),
}


def signature_of(image: Image.Image, size: int) -> Signature:
    """Every picture is saved again first."""
    file = io.BytesIO()
    image.save(file, "JPEG", quality=70)
    return perceptual_signature(decode(Image.open(file), size), image.width / image.height)


def share_found(
    firsts: list[Signature], seconds: list[Signature], others: list[Signature]
) -> float:
    links = {tuple(sorted(link)) for link in copy_links([*firsts, *seconds, *others])}
    return float(np.mean([(k, k + len(firsts)) in links for k in range(len(firsts))]))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("folders", nargs=-1, type=Path, required=True)
@click.option("--pairs", default=100, help="Photos to alter in each folder.")
@click.option("--size", default=128, help="The square that training squashes photos to.")
def recall(folders: list[Path], pairs: int, size: int) -> None:
    """Each pair is hidden among the rest of its folder. Joined photos are named."""
    rng = np.random.default_rng(1)
    columns = []
    for folder in folders:
        paths = rng.permutation(find_photos([folder]).photos)
        plain = [signature_of(Image.open(path).convert("RGB"), size) for path in paths]
        joined = copy_links(plain)
        for a, b in joined:
            print(f"Joined {paths[a]} and {paths[b]}")
        images = [Image.open(path).convert("RGB") for path in paths[:pairs]]
        column = [str(folder)]
        for alterations in PAIRS.values():
            firsts, seconds = (
                [signature_of(alter(image, rng), size) for image in images] for alter in alterations
            )
            column.append(f"{share_found(firsts, seconds, plain[pairs:]):.2f}")
        columns.append([*column, f"{len(joined)} of {len(paths)}"])
    print(text_table(list(zip(["", *PAIRS, "Joined, unaltered"], *columns, strict=True))))


@main.command()
@click.argument("sizes", nargs=-1, type=int, required=True)
def scale(sizes: list[int]) -> None:
    """Time against the number of photos: smooth noise, with 200 altered copies hidden in it."""
    rng = np.random.default_rng(1)

    def noise() -> Image.Image:
        coarse = Image.fromarray(rng.integers(0, 256, (20, 20, 3), np.uint8))
        return coarse.resize((96, 96), Image.Resampling.BICUBIC)

    images = [noise() for _ in range(200)]
    firsts = [signature_of(image, 96) for image in images]
    seconds = [signature_of(combined(image, rng), 96) for image in images]
    others: list[Signature] = []
    signing = 0.0
    rows = [["Photos", "Signatures, CPU s", "Search, CPU s", "Peak MB", "Found"]]
    for size in sorted(sizes):
        start = time.process_time()
        lacking = size - 2 * len(images) - len(others)
        others += [perceptual_signature(np.asarray(noise()), 1) for _ in range(lacking)]
        signed = time.process_time()
        signing += signed - start
        found = share_found(firsts, seconds, others)
        searching = time.process_time() - signed
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        rows.append([str(size), f"{signing:.1f}", f"{searching:.1f}", str(peak), f"{found:.2f}"])
    print(text_table(rows))


if __name__ == "__main__":
    main()
