"""How sure a model may be after it is fitted again. Chosen labels alone never decide that."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from slrq.head.calibration import Calibration
from slrq.head.familiarity import Novelty
from slrq.history import PhotoRows
from slrq.provenance import CalibratedBy
from slrq_train.data.rows import Dataset, Rows, Split
from slrq_train.data.sampling import balanced_subset
from slrq_train.data.splits import can_calibrate
from slrq_train.head.audit import audit_calibrates, held_out_scores
from slrq_train.head.calibration import HeldOut, calibrate, usual_offsets
from slrq_train.head.chain import Head
from slrq_train.head.familiarity import Linear, fit_novelty
from slrq_train.head.prior import class_prior
from slrq_train.head.slr import class_means
from slrq_train.refit.job import Job
from slrq_train.refit.past import Past

_ROWS_FOR_A_SCALE = 300
_NEW_CLASS_SPREADS = 1.5  # how far past its photos' median distance a new class's limit lies


class Calibrated(NamedTuple):
    calibration: Calibration
    by: CalibratedBy
    scores: PhotoRows  # that it was fitted on, for the next model to start from
    rescored: np.ndarray  # those of their photos that this fit held out


def choose_prior(job: Job, past: Past) -> np.ndarray:
    """With no shares and no audit, what the old model had learnt of the field still holds."""
    labelled = job.labelled
    prior = class_prior(labelled.classes, job.recipe.mix, labelled.audit_counts)
    training = job.old.training
    estimated = training.unlabelled_photos and job.recipe.mix.estimate
    if job.recipe.mix.shares or labelled.audit or not (training.mix_audit_photos or estimated):
        return prior
    learnt = job.old.calibration.class_prior @ _succession(past, len(prior))
    known = learnt > 0
    if known.any():
        prior[known] = prior[known].sum() * learnt[known] / learnt.sum()
    return prior


def calibrate_again(job: Job, past: Past, head: Head, rows: Rows, prior: np.ndarray) -> Calibrated:
    labelled = job.labelled
    fresh = held_out_scores(head.fit)
    stored = past.history.held_out
    audited = labelled.audited[fresh.photo]

    def calibrated(by: CalibratedBy, usable: Rows, carried: PhotoRows) -> Calibrated:
        scores = PhotoRows.join(
            [carried, PhotoRows(labelled.ids[usable.photo], usable.y, usable.x)]
        )
        calibration = calibrate(HeldOut(scores.values, scores.labels), prior, labelled.counts)
        return Calibrated(calibration, by, scores, usable.photo)

    nothing = PhotoRows.empty(len(prior))
    if audit_calibrates(labelled, fresh.photo):
        return calibrated("audit", fresh[audited], nothing)
    if not job.old.calibration.photos:
        first = np.isin(labelled.ids, stored.ids) | job.in_class_folders
        usable = fresh[audited | first[fresh.photo]]
        if can_calibrate(np.bincount(usable.y)):
            return calibrated("held_out", usable, nothing)
    if len(past.new_classes) == len(prior):
        return calibrated("held_out", fresh[np.arange(0)], nothing)

    scale = _scale(job, past, head, rows)
    if not len(stored):
        calibration = _carry_calibration(job, past, scale, prior)
        return Calibrated(calibration, "earlier", nothing, np.arange(0))
    # Stored scores say nothing of a new class, so its own photos must, whoever chose them.
    fresh_ids = labelled.ids[fresh.photo]
    usable = fresh[audited | np.isin(fresh_ids, stored.ids) | np.isin(fresh.y, past.new_classes)]
    carried = _carry_scores(job, past, stored[~np.isin(stored.ids, fresh_ids)], scale)
    return calibrated("earlier" if len(carried) else "held_out", usable, carried)


def fit_novelty_again(
    job: Job, past: Past, real: Dataset, head: Head, calibrated: Calibrated
) -> Novelty | None:
    """Its limits come from the photos that calibrated, since chosen ones lie unusually far."""
    if calibrated.by == "earlier":
        return _carry_novelty(job.old.novelty, past, real.final) if job.old.novelty else None
    splits = [
        Split(split.train, split.held_out[np.isin(split.held_out.photo, calibrated.rescored)])
        for split in real.splits
    ]
    usable = Dataset(real.final, [split for split in splits if len(split.held_out)])
    scores = head.fit.held_out_scores[np.isin(real.held_out_photos, calibrated.rescored)]
    calibration = calibrated.calibration
    old = job.old.novelty
    strangeness = usable.fit_each(lambda _: Linear(old.strangeness)) if old else None
    return fit_novelty(usable, calibration(scores), calibration.class_prior, strangeness)


def _scale(job: Job, past: Past, head: Head, rows: Rows) -> float:
    """How many times wider the new head's scores spread than the old one's, on the same photos."""
    known = rows[~np.isin(rows.y, past.new_classes)]
    if past.adapted[known.photo].sum() > 1:  # both heads have seen these, so neither is favoured
        known = known[past.adapted[known.photo]]
    x = known.x[balanced_subset(known.y, _ROWS_FOR_A_SCALE)]
    before = _in_new_columns(job.old.classifier.scores(x), past, len(job.labelled.classes))
    after = head.classifier.scores(x)
    return float((after.std(axis=1).mean() + 1e-12) / (before.std(axis=1).mean() + 1e-12))


def _carry_scores(job: Job, past: Past, stored: PhotoRows, scale: float) -> PhotoRows:
    """As the new head would give them: on its scale, and leaning to its well-stocked classes."""
    old = job.old.calibration
    upright = stored.values + old.temperature * old.offsets
    scores = _in_new_columns(upright, past, len(job.labelled.classes))
    lean = old.temperature * usual_offsets(job.labelled.counts)
    return replace(stored, values=scale * (scores - lean))


def _carry_calibration(job: Job, past: Past, scale: float, prior: np.ndarray) -> Calibration:
    """For a model that kept no scores, but only what they had led to."""
    old = job.old.calibration
    return replace(
        Calibration.plain(old.temperature * scale, prior),
        offsets=usual_offsets(job.labelled.counts),
        true_class_probabilities=old.true_class_probabilities,
        weights=old.weights,
    )


def _carry_novelty(old: Novelty, past: Past, rows: Rows) -> Novelty:
    """The old measure of distance and its limits, about the classes' new means."""

    def about(means: np.ndarray) -> Novelty:
        return replace(old, classes=replace(old.classes, means=means))

    means = class_means(rows.x, rows.y).astype(np.float32)
    limits = np.full(len(means), old.limits.mean())
    kept = past.successors >= 0
    limits[past.successors[kept]] = old.limits[kept]
    for k in past.new_classes:
        own = rows[rows.y == k]
        first = own[np.unique(own.photo, return_index=True)[1][:_ROWS_FOR_A_SCALE]]
        distances = [
            about(own.without(photo).x.mean(axis=0)[None]).log_distance(x)
            for photo, x in zip(first.photo, first.x, strict=True)
        ]
        limits[k] = max(limits[k], np.median(distances) + _NEW_CLASS_SPREADS * old.spread)
    return replace(about(means), limits=limits)


def _in_new_columns(scores: np.ndarray, past: Past, classes: int) -> np.ndarray:
    """Merged classes take their best score. A new one takes that of a typical losing class."""
    losing = np.sort(scores, axis=1)[:, :-1].mean(axis=1)
    columns = [
        scores[:, past.successors == k].max(axis=1) if k in past.successors else losing
        for k in range(classes)
    ]
    return np.stack(columns, axis=1)


def _succession(past: Past, classes: int) -> np.ndarray:
    """(old classes, classes): which has become which."""
    return np.asarray(past.successors[:, None] == np.arange(classes))
