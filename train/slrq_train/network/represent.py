"""From photos to embeddings: of all of them by the final network, and of each fold by its own."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from sklearn.linear_model import Ridge

from slrq.backbone import Features
from slrq_train.data.sample import Sample
from slrq_train.fit.fold import Split
from slrq_train.fit.svm import balanced_rows, balanced_weights, views_for
from slrq_train.network.adapt import Lesson, Run, adapt
from slrq_train.network.embed import embed, over_batches
from slrq_train.network.network import Network
from slrq_train.network.teach import Field, opinion, sure_photos, taught_lesson
from slrq_train.recipe import Recipe

_FINAL = "final"
_PHOTOS_AT_STATED_STEPS = 50
_MOST_STRETCH = 10
_PHOTOS_FOR_MAPS = 600


@dataclass(frozen=True)
class Represented:
    network: Network
    plain: Features  # of every photo as it is
    x: np.ndarray  # the rows that the final head is fitted on
    y: np.ndarray
    splits: list[Split]


def represent(
    start: Network,
    sample: Sample,
    folds: list[np.ndarray],
    recipe: Recipe,
    run: Run,
    field: Field | None = None,
) -> Represented:
    """A fold's photos are held out from its backbone too, and from that backbone's teachers.
    The paper's validation photos are held out from the final model as well."""
    everyone = np.arange(len(sample.labels))
    aside = bool(recipe.held_out.validation_photos and folds)
    final_rows = everyone[~folds[0]] if aside else everyone
    network, splits, taught = start, [], None

    if recipe.adapt.steps:
        school = _School(sample, recipe, run, field if recipe.teaching.teachers else None)
        fold_networks = []
        for k, held in enumerate([] if aside else folds):
            name, own = f"fold {k + 1} of {len(folds)}", copy.deepcopy(start)
            taught = school.teach(own, everyone[~held], name)
            plain = _embedded(own, sample, run, name).embedding
            x, y = _views(own, sample, plain, everyone[~held], recipe, run, name)
            x, y = _with_field(x, y, own, taught, run, name)
            splits.append(Split(x, y, plain[held], sample.labels[held]))
            fold_networks.append(own)
        network = averaged(fold_networks or [start])
        taught = school.teach(network, final_rows, _FINAL)
    else:
        some = final_rows[balanced_rows(sample.labels[final_rows], _PHOTOS_FOR_MAPS)]
        _fit_maps(network, sample, some, run)

    features = _embedded(network, sample, run, _FINAL)
    x, y = _views(network, sample, features.embedding, final_rows, recipe, run, _FINAL)
    x, y = _with_field(x, y, network, taught, run, _FINAL)
    if aside:
        splits = [Split(x, y, features.embedding[folds[0]], sample.labels[folds[0]])]
    elif not recipe.adapt.steps:
        owners = np.resize(everyone, len(y))
        splits = [
            Split(x[~held[owners]], y[~held[owners]], features.embedding[held], sample.labels[held])
            for held in folds
        ]
    return Represented(network, features, x, y, splits)


class _School:
    """Adapts networks: to labelled photos, and to the field's if there are teachers for them."""

    def __init__(self, sample: Sample, recipe: Recipe, run: Run, field: Field | None) -> None:
        self.sample, self.recipe, self.run, self.field = sample, recipe, run, field
        self.opinions: list[np.ndarray] = []

    def teach(self, network: Network, rows: np.ndarray, name: str) -> Lesson | None:
        """Returns what the teachers said of the field, if there are any."""
        lessons, final = [labelled_lesson(self.sample, rows)], name == _FINAL
        plan = self.recipe.teaching if self.field else self.recipe.adapt
        if self.field:
            # The folds' teachers have seen every photo between them, so the final needs no more.
            teachers = () if final and self.opinions else self.recipe.teaching.teachers
            ask = partial(opinion, lessons[0], self.field, self.recipe, self.run)
            own = [ask(teacher, f"{name}, teacher {k}") for k, teacher in enumerate(teachers, 1)]
            self.opinions += own
            lessons.append(taught_lesson(own or self.opinions, self.field))
        steps = _stretched(plan.steps if final else plan.fold_steps, len(self.sample.labels))
        adapt(network, lessons, self.recipe.adapt, steps, self.run, name)
        return lessons[1] if self.field else None


def labelled_lesson(sample: Sample, rows: np.ndarray) -> Lesson:
    labels = sample.labels[rows]
    return Lesson(
        sample.pixels, rows, np.eye(len(sample.classes))[labels], balanced_weights(labels)
    )


def averaged(networks: Sequence[Network]) -> Network:
    """Networks adapted from one start lie close enough together to be averaged."""
    mean, states = copy.deepcopy(networks[0]), [network.state_dict() for network in networks]
    for name, value in mean.state_dict().items():
        if value.is_floating_point():
            value.copy_(torch.stack([state[name] for state in states]).mean(0))
    return mean


def _stretched(steps: int, photos: int) -> int:
    """More photos earn more steps, as the square root of their number."""
    return round(
        steps * float(np.clip(np.sqrt(photos / _PHOTOS_AT_STATED_STEPS), 1, _MOST_STRETCH))
    )


def _embedded(network: Network, sample: Sample, run: Run, name: str) -> Features:
    def compute() -> list[torch.Tensor]:
        features = embed(network, sample.pixels, np.arange(len(sample.labels)))
        return [torch.from_numpy(part) for part in features]

    return Features(*(part.numpy() for part in run.checkpoint.once(f"{name}, embedded", compute)))


def _views(
    network: Network,
    sample: Sample,
    plain: np.ndarray,
    rows: np.ndarray,
    recipe: Recipe,
    run: Run,
    name: str,
) -> tuple[np.ndarray, np.ndarray]:
    """Each photo as it is, then in random views."""
    views = views_for(len(sample.labels), recipe.svm)

    def compute() -> torch.Tensor:
        again = np.tile(rows, views - 1)
        return torch.from_numpy(
            embed(network, sample.pixels, again, run.rng(f"{name}, views")).embedding
        )

    more = [run.checkpoint.once(f"{name}, views", compute).numpy()] if views > 1 else []
    return np.concatenate([plain[rows], *more]), np.tile(sample.labels[rows], views)


def _with_field(
    x: np.ndarray, y: np.ndarray, network: Network, taught: Lesson | None, run: Run, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """The head learns from the teachers too: a row for each of the photos that they are sure of."""
    if not taught:
        return x, y
    rows, labels = sure_photos(taught)
    if not len(rows):
        return x, y
    more = run.checkpoint.once(
        f"{name}, field", lambda: torch.from_numpy(embed(network, taught.pixels, rows).embedding)
    )
    return np.concatenate([x, more.numpy()]), np.concatenate([y, labels])


def _fit_maps(network: Network, sample: Sample, rows: np.ndarray, run: Run) -> None:
    """Give a frozen network evidence maps: a linear fit of each symptom, read at each place.

    What photos without the symptom show at a place, such as a corner, is not evidence.
    """
    (maps,) = over_batches(
        network, lambda x: [network.mapped(*network.feature_maps(x))], sample.pixels, rows
    )
    means, has = maps.mean(axis=(2, 3)), run.has[sample.labels[rows]]
    fit = Ridge(alpha=float(means.var(axis=0).sum()) + 1e-9).fit(means, has.astype(float))
    slopes = fit.coef_.reshape(has.shape[1], -1)
    without = ~has / np.maximum(np.sum(~has, axis=0), 1)
    usual = np.einsum("ps,pchw,sc->shw", without, maps, slopes, optimize=True)
    with torch.no_grad():
        network.head.weight.copy_(torch.tensor(slopes)[:, :, None, None])
        network.baseline.copy_(torch.tensor(usual))
