"""What is kept of a photo to know its copies by: a thumbnail and its SIFT keypoints."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image
from scipy.fft import dctn

_SIDE = 64  # a thumbnail has the area of this square
_LONGEST_ASPECT = 4.0
_NEARLY_SQUARE = 1.15
_KEYPOINTS = 64
_CENTRE_BIAS = 10  # the rim is what a crop removes, and where a rotation draws corners of its own

# A SIFT descriptor is 4 rows by 4 columns by 8 directions. Only its slow waves are kept, which
# are the steadiest, and of which a mirror changes nothing but signs.
_ROW_WAVE, _COLUMN_WAVE, _DIRECTION_WAVE = np.indices((4, 4, 5))
_SLOW = (_ROW_WAVE + _COLUMN_WAVE <= 2) | ((_ROW_WAVE + _COLUMN_WAVE == 3) & (_DIRECTION_WAVE == 0))
_IS_SINE = _DIRECTION_WAVE > 2
MIRROR_SIGNS = np.where((_ROW_WAVE + _IS_SINE) % 2, -1, 1)[_SLOW].astype(np.float32)


@dataclass(frozen=True)
class Signature:
    """The best keypoints stand first."""

    thumbnail: np.ndarray  # (height, width) grey bytes, in the photo's own shape
    points: np.ndarray  # (keypoints, 2): x and y in the thumbnail
    descriptors: np.ndarray  # (keypoints, values)


def perceptual_signature(pixels: np.ndarray, aspect: float) -> Signature:
    """`pixels` is the photo squashed to a square, and `aspect` was its width over its height."""
    grey = Image.fromarray(pixels).convert("L")
    aspect = min(max(aspect, 1 / _LONGEST_ASPECT), _LONGEST_ASPECT)
    views = [_shrink(grey, aspect)]
    if max(aspect, 1 / aspect) > _NEARLY_SQUARE:
        views.append(_shrink(grey, 1))  # as in a copy that was stretched to a square
    places, strengths, histograms = map(np.concatenate, zip(*map(_sift, views), strict=True))
    strengths *= np.exp(-_CENTRE_BIAS * np.square(places - 0.5).sum(axis=1))
    best = np.argsort(-strengths, kind="stable")[: _KEYPOINTS * len(views)]
    points = places[best] * views[0].shape[::-1] - 0.5
    descriptors = _slow_waves(histograms[best])
    return Signature(views[0], points.astype(np.float32), descriptors.astype(np.float16))


def _shrink(grey: Image.Image, aspect: float) -> np.ndarray:
    stretch = math.sqrt(aspect)
    size = (round(_SIDE * stretch), round(_SIDE / stretch))
    return np.asarray(grey.resize(size, Image.Resampling.BICUBIC))


def _sift(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each keypoint's place, from 0 to 1, its strength, and its 128 counts of gradients."""
    # The defaults find too few keypoints in so small a picture.
    sift = cv2.SIFT.create(contrastThreshold=0.005, sigma=1.2)
    keypoints, histograms = sift.detectAndCompute(grey, None)
    if not keypoints:
        return np.empty((0, 2)), np.empty(0), np.empty((0, 128))
    points = np.array([keypoint.pt for keypoint in keypoints])
    # OpenCV's points lie a quarter of a pixel past the pixel centres.
    places = (points + 0.25) / grey.shape[::-1]
    return places, np.array([keypoint.response for keypoint in keypoints]), histograms


def _slow_waves(histograms: np.ndarray) -> np.ndarray:
    roots = np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1))  # RootSIFT
    return roots @ _wave_basis()


@cache
def _wave_basis() -> np.ndarray:
    """(128, values): cosines over rows and columns, times cosines and sines over directions."""
    waves = dctn(np.eye(128, dtype=np.float32).reshape(-1, 4, 4, 8), axes=(1, 2), norm="ortho")
    turns = np.fft.rfft(waves)[..., :3] / 2
    return np.concatenate([turns.real, turns.imag[..., 1:]], axis=-1)[:, _SLOW]
