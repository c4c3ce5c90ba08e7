"""Whether two photos are one: lay one over the other, and see if their detail agrees."""

import cv2
import numpy as np

from slrq_train.data.signature import MIRROR_SIGNS, Signature

_BEST_MATCHES = 12
_LEAST_INLIERS = 4
_MOST_ZOOM = 2.5
_FILL_TOLERANCE = 4  # grey levels
_BLUR_REACH = 3  # pixels over which an edge shows in the detail
_LEAST_SHARED_PIXELS = 150
_PATCH = (11, 11)
_QUIET_PATCH = 0.5  # of the mean energy; keeps the noise of a flat patch from counting

# A mismatch is 1 less the correlation: mostly under 0.05 for copies, and over 0.6 for like leaves.
_MOST_MISMATCH = 0.2
# A copy's mismatch is spread all over it, so its worst patch is not far worse than the whole.
_PATCH_ALLOWANCE = 0.1
_PATCH_FACTOR = 6
_MOST_PATCH_MISMATCH = 0.6


def same_photo(a: Signature, b: Signature, mirrored: bool) -> bool:
    warp = _register(a, b, mirrored)
    if warp is None:
        return False
    # Enlarging the coarser picture would ask it for detail that it never had.
    if abs(np.linalg.det(warp[:, :2])) < 1:
        return _detail_agrees(b.thumbnail, a.thumbnail, cv2.invertAffineTransform(warp))
    return _detail_agrees(a.thumbnail, b.thumbnail, warp)


def _register(a: Signature, b: Signature, mirrored: bool) -> np.ndarray | None:
    """The affine map, (2, 3), from a's thumbnail to b's on which their keypoints agree, if any."""
    ours = a.descriptors.astype(np.float32) * (MIRROR_SIGNS if mirrored else 1)
    matches = cv2.BFMatcher(crossCheck=True).match(ours, b.descriptors.astype(np.float32))
    best = sorted(matches, key=lambda match: match.distance)[:_BEST_MATCHES]
    if len(best) < _LEAST_INLIERS:
        return None
    warp, inliers = cv2.estimateAffine2D(
        a.points[[match.queryIdx for match in best]],
        b.points[[match.trainIdx for match in best]],
        ransacReprojThreshold=1,
        maxIters=100,
    )
    if warp is None or inliers.sum() < _LEAST_INLIERS or not np.isfinite(warp).all():
        return None
    zooms = np.linalg.svd(warp[:, :2], compute_uv=False)
    return warp if zooms.max() < _MOST_ZOOM and zooms.min() > 1 / _MOST_ZOOM else None


def _detail_agrees(a: np.ndarray, b: np.ndarray, warp: np.ndarray) -> bool:
    """As a whole and in every patch, since two leaves on one backdrop agree but for the leaf."""
    size = a.shape[::-1]
    backwards = cv2.WARP_INVERSE_MAP
    content = cv2.warpAffine(_content(b), warp, size, flags=backwards | cv2.INTER_NEAREST)
    shared = (_content(a) & content) > 0
    if shared.sum() < _LEAST_SHARED_PIXELS:
        return False
    overlay = cv2.warpAffine(
        b, warp, size, flags=backwards | cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    x = _detail(a, shared)
    y = _detail(overlay, shared)
    mismatch = 1 - (x * y)[shared].mean()
    if mismatch > _MOST_MISMATCH:
        return False
    difference = cv2.blur((x - y) ** 2, _PATCH)
    energy = cv2.blur(x**2 + y**2, _PATCH)
    worst = (difference / (energy + _QUIET_PATCH))[shared].max()
    return bool(worst < min(_PATCH_ALLOWANCE + _PATCH_FACTOR * mismatch, _MOST_PATCH_MISMATCH))


def _detail(thumbnail: np.ndarray, where: np.ndarray) -> np.ndarray:
    """A difference of Gaussians, with a mean square of 1 in `where` and nothing outside it."""
    grey = thumbnail.astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 1.6)
    detail *= where / np.sqrt(np.abs(detail) + 1)  # a leaf's outline must not outweigh the rest
    return detail / max(float(np.sqrt(np.square(detail[where]).mean())), 1e-3)


def _content(thumbnail: np.ndarray) -> np.ndarray:
    """1 where a rotation cannot have filled in: the central disc, less flat colour at a corner."""
    height, width = thumbnail.shape
    fill = np.zeros((height + 2, width + 2), np.uint8)
    flags = cv2.FLOODFILL_MASK_ONLY | cv2.FLOODFILL_FIXED_RANGE
    for corner in ((0, 0), (width - 1, 0), (0, height - 1), (width - 1, height - 1)):
        cv2.floodFill(thumbnail.copy(), fill, corner, 0, _FILL_TOLERANCE, _FILL_TOLERANCE, flags)
    near_fill = cv2.dilate(fill[1:-1, 1:-1], np.ones((3, 3), np.uint8), iterations=_BLUR_REACH)
    rows, columns = np.ogrid[:height, :width]
    radius = np.hypot(rows - (height - 1) / 2, columns - (width - 1) / 2)
    return np.uint8(radius < min(height, width) / 2 - _BLUR_REACH) & (1 - near_fill)
