"""Whether treatments were photographed in different light, which can pass for their effect."""

from functools import partial
from itertools import combinations

import numpy as np

from slrq.cores import map_in_order
from slrq.photos.picture import BadPhoto
from slrq.photos.reading import read_photo
from slrq_infer.survey.photos import FieldPhotos, Photo

_PHOTOS = 400
_MOST_A_TREATMENT = 60
_LEAST_A_TREATMENT = 8
_SIDE = 16
_LEAST_RATIO = 1.15
_STANDARD_ERRORS = 3.5


def unequal_light(field: FieldPhotos, treatment: np.ndarray) -> tuple[int, int] | None:
    """A darker and a lighter treatment, judged by a sample of the photos that are within reach.

    `treatment` has a number for each group, and -1 for a group that is in none.
    """
    of_photo = np.where(field.readable, treatment[field.group], -1)
    numbers = np.unique(of_photo[of_photo >= 0]).tolist()
    each = int(np.clip(_PHOTOS // max(len(numbers), 1), _LEAST_A_TREATMENT, _MOST_A_TREATMENT))
    rng = np.random.default_rng(0)
    shared = field.shared_paths
    samples = {}
    for number in numbers:
        some = rng.permutation(np.flatnonzero(of_photo == number))[:each]
        found = map_in_order(partial(_log_brightness, shared), [field.photos[k] for k in some])
        values = np.array([value for value in found if value is not None])
        if len(values) >= _LEAST_A_TREATMENT:
            samples[number] = values
    by_light = sorted(samples, key=lambda number: samples[number].mean())
    for dark, light in combinations(by_light, 2):
        gap = samples[light].mean() - samples[dark].mean()
        error = np.sqrt(sum(samples[k].var(ddof=1) / len(samples[k]) for k in (dark, light)))
        if gap > max(np.log(_LEAST_RATIO), _STANDARD_ERRORS * error):
            return dark, light
    return None


def _log_brightness(shared_paths: set[str], photo: Photo) -> float | None:
    reading = read_photo(photo.path, _SIDE)
    is_another = photo.path in shared_paths and photo.photo_id != reading.photo_id
    if isinstance(reading.pixels, BadPhoto) or is_another:
        return None
    return float(np.log(reading.pixels.mean() + 1))
