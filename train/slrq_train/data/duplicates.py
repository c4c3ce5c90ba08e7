"""Finding copies of one photo, even if resized, saved again, turned or mirrored."""

import numpy as np
from PIL import Image

_SIDE = 24
_SAME = 0.97  # correlation of fine detail; different photos of like leaves stay well below
_BLOCK = 1024


def perceptual_signature(pixels: np.ndarray) -> np.ndarray:
    """A small grey picture less its local mean, so that a shared backdrop counts for nothing."""
    grey = Image.fromarray(pixels).convert("F")
    small = np.asarray(grey.resize((_SIDE + 2, _SIDE + 2), Image.Resampling.BILINEAR))
    around = small[:-2, 1:-1] + small[2:, 1:-1] + small[1:-1, :-2] + small[1:-1, 2:]
    detail = small[1:-1, 1:-1] - around / 4
    # A leaf's outline must not outweigh the rest.
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    return detail / max(float(np.linalg.norm(detail)), 1.0)


def copy_pairs(these: np.ndarray, those: np.ndarray) -> list[tuple[int, int]]:
    """Index pairs of signatures, (photos, side, side) each, that show the same photo."""
    pairs = set[tuple[int, int]]()
    flat = those.reshape(len(those), _SIDE**2)
    for start in range(0, len(these), _BLOCK):
        block = these[start : start + _BLOCK]
        for view in (
            np.rot90(side, k, (1, 2)) for side in (block, block[:, ::-1]) for k in range(4)
        ):
            rows, columns = np.nonzero(view.reshape(len(block), -1) @ flat.T > _SAME)
            pairs.update(zip((rows + start).tolist(), columns.tolist(), strict=True))
    return sorted(pairs)
