"""The views of the photos that one network's fits share."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from slrq_train.backbone.augment import augment
from slrq_train.backbone.network import Network
from slrq_train.backbone.views import Views
from slrq_train.data.photos import Photos
from slrq_train.recipe import AdaptSettings, SvmSettings
from slrq_train.run import Run, Stage

_PHOTOS_AT_STATED_STEPS = 50
_MOST_STRETCH = 10
_LEAST_WINDOWS = 2


class SharedViews(NamedTuple):
    plain: Views  # each photo as it is
    augmented: Views  # random views at full size, for the head
    windows: Views  # smaller random views, for fine-tuning


def share_views(
    start: Network, photos: Photos, adapt: AdaptSettings, each: int, run: Run, stage: Stage
) -> SharedViews:
    """`each` is how many rows the head gets of a photo."""
    windows = max(_LEAST_WINDOWS, math.ceil(stretch(adapt.windows, len(photos)) / len(photos)))
    whole = partial(augment, rng=run.rng(stage.part("views")), side=start.size)
    window = partial(augment, rng=run.rng(stage.part("windows")), side=start.window)
    low_precision = not adapt.frozen
    return SharedViews(
        Views(start, photos, low_precision=low_precision),
        Views(start, photos, each - 1, whole, low_precision),
        Views(start, photos, windows, window, low_precision),
    )


def views_a_photo(photos: int, settings: SvmSettings) -> int:
    """As many as the SVM has room for."""
    return int(np.clip(settings.max_rows // photos, 1, settings.views))


def stretch(work: int, photos: int) -> int:
    """More photos earn more steps and more windows, as the square root of their number."""
    factor = np.clip(np.sqrt(photos / _PHOTOS_AT_STATED_STEPS), 1, _MOST_STRETCH)
    return round(work * float(factor))
