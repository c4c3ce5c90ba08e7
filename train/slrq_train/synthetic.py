"""Drawn leaves with drawn lesions, for trying slrq with no data. None of it is a photo."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

CLASSES = ("healthy", "mildew", "rust", "scab", "rust+scab")

# Each lesion is rings of (radius as a share of the picture, RGBA), the outermost first.
_LESIONS = {
    "rust": ((0.030, (235, 200, 60, 220)), (0.018, (215, 110, 25, 255))),
    "scab": ((0.036, (70, 75, 40, 170)), (0.022, (45, 35, 25, 240))),
    "mildew": ((0.075, (225, 230, 220, 80)), (0.045, (240, 240, 235, 120))),
}


def leaf(label: str, rng: np.random.Generator, size: int = 384) -> Image.Image:
    soil = rng.normal(rng.uniform(0.7, 1.2), 0.12, (14, 14, 1)) * rng.normal((115, 92, 68), 4)
    ground = Image.fromarray(soil.clip(0, 255).astype(np.uint8))
    picture = ground.resize((size, size), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture, "RGBA")
    axis = rng.uniform(0.40, 0.47) * size * np.exp(1j * rng.uniform(0, 2 * np.pi))
    centre = size * complex(*rng.uniform(0.46, 0.54, 2))
    breadth = rng.uniform(0.5, 0.65)

    def at(along: float, across: float) -> tuple[float, float]:
        """A place on the blade: both arguments run from -1 to 1."""
        half_width = breadth * (1 - along**2) ** 0.8 * (1 - 0.25 * along)
        point = centre + axis * complex(along, across * half_width)
        return point.real, point.imag

    green = rng.integers((45, 110, 35), (95, 160, 70))
    blade = np.linspace(-1, 1, 60).tolist()
    pen.polygon([at(t, 1) for t in blade] + [at(-t, -1) for t in blade], tuple(green.tolist()))
    vein = (*(green + 45).tolist(), 190)
    pen.line([at(-1, 0), at(1, 0)], vein, max(1, size // 110))
    for t in np.linspace(-0.8, 0.6, 7).tolist():
        pen.line([at(t + 0.25, -0.9), at(t, 0), at(t + 0.25, 0.9)], vein, max(1, size // 250))
    for symptom in label.split("+"):
        for _ in range(rng.integers(4, 10)):
            place = at(*rng.uniform(-0.72, 0.72, 2))
            grown = rng.uniform(0.6, 1.2)
            for radius, colour in _LESIONS.get(symptom, ()):
                pen.circle(place, radius * grown * size, colour)
    soft = np.asarray(picture.filter(ImageFilter.GaussianBlur(size / 350)))
    lit = soft * rng.uniform(0.85, 1.15) + rng.normal(0, 3, soft.shape)
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8))


def write_leaves(folder: Path, each: int, seed: int, size: int = 384) -> None:
    """One folder a class."""
    rng = np.random.default_rng(seed)
    for label in CLASSES:
        (folder / label).mkdir(parents=True, exist_ok=True)
        for k in range(each):
            name = f"synthetic-{seed}-{CLASSES.index(label) * each + k:03}.jpg"
            leaf(label, rng, size).save(folder / label / name, quality=90)
