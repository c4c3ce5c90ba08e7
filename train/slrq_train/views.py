"""The views of the photos that one network's fits share."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from slrq_train.backbone.augment import augment
from slrq_train.backbone.network import Network
from slrq_train.backbone.views import Views
from slrq_train.data.photos import Photos
from slrq_train.recipe import AdaptSettings, Recipe, SvmSettings
from slrq_train.run import UNLABELLED, Run, Stage

_PHOTOS_AT_STATED_STEPS = 50
_FIELD_AT_STATED_STEPS = 2000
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

    def view(kind: str, side: int, pixels: torch.Tensor, batch: int) -> torch.Tensor:
        return augment(pixels, run.rng(stage.part(kind), batch), side)

    whole = partial(view, "views", start.size)
    window = partial(view, "windows", start.window)
    low_precision = not adapt.frozen
    return SharedViews(
        Views(start, photos, low_precision=low_precision),
        Views(start, photos, each - 1, whole, low_precision),
        Views(start, photos, windows, window, low_precision),
    )


def field_views(start: Network, photos: Photos, recipe: Recipe, run: Run) -> SharedViews:
    """Of the unlabelled photos, which give the head one row each."""
    windows = math.ceil(field_stretch(recipe.teaching.windows, len(photos)) / len(photos))
    views = share_views(start, photos, recipe.adapt, 1, run, UNLABELLED)
    return views._replace(windows=replace(views.windows, each=max(windows, _LEAST_WINDOWS)))


def views_a_photo(photos: int, settings: SvmSettings) -> int:
    """As many as the SVM has room for."""
    return int(np.clip(settings.max_rows // photos, 1, settings.views))


def stretch(work: int, photos: int) -> int:
    """More photos earn more steps and more windows, as the square root of their number."""
    factor = np.clip(np.sqrt(photos / _PHOTOS_AT_STATED_STEPS), 1, _MOST_STRETCH)
    return round(work * float(factor))


def field_stretch(work: int, photos: int) -> int:
    """Teaching grows and shrinks as the square root of the number of unlabelled photos."""
    return math.ceil(work * math.sqrt(photos / _FIELD_AT_STATED_STEPS))
