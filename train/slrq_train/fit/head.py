"""The paper's chain fitted to embeddings, with every choice made on held-out photos."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from slrq import metrics
from slrq.head.classifier import Classifier
from slrq.provenance import AlignmentReport, HeldOutScores
from slrq.quantum.kernel import kernel_matrix
from slrq_train.fit import latent
from slrq_train.fit.alignment import Labelled, align, mean_alignment
from slrq_train.fit.calibration import calibrate, log_losses, mix_weights
from slrq_train.fit.fold import Choice, Fold, Split
from slrq_train.fit.health import Health, kernel_health
from slrq_train.fit.svm import balanced_rows, classes_overlap
from slrq_train.quantum.exact import KernelFunction, exact_kernel
from slrq_train.recipe import Recipe

_ROWS_FOR_HEALTH = 300


class FittedHead(NamedTuple):
    classifier: Classifier
    c: float
    held_scores: np.ndarray  # (held-out photos, classes), in the order of the splits
    held_out: HeldOutScores | None
    alignment: AlignmentReport
    losses: list[float]
    health: Health


def fit_head(
    x: np.ndarray,
    y: np.ndarray,
    splits: Sequence[Split],
    recipe: Recipe,
    mix: np.ndarray,
    seed: int = 0,
    device: str = "cpu",
    kernel: KernelFunction | None = None,
) -> FittedHead:
    """SLR, AALR, alignment and the SVM, for embeddings x (rows, width) of classes y.

    The interval and C are chosen by exact simulation; `kernel` serves SPSA and the fits.
    """
    circuit = recipe.circuit.on(qubits_for(recipe, y, x.shape[1], splits))
    slr = latent.fit_slr(x, y, recipe.latent, circuit.qubits)
    exact, overlap = exact_kernel(device), classes_overlap(slr(x), y)
    whole = Fold(
        Split(x, y, x[:0], y[:0]), slr, circuit, recipe, exact, kernel or exact, len(y), overlap
    )
    folds = [whole.on(split) for split in splits]

    intervals = _intervals(whole)
    choice = _best(whole, folds, intervals, np.zeros(circuit.parameters), mix)
    theta, fold_thetas, alignment, losses = _aligned(whole, folds, choice, mix, seed, device)
    if theta.any() and recipe.alignment.on == "training":
        choice = _best(whole, folds, [choice.interval], theta, mix)
    choice = choice._replace(theta=theta)

    by_fold = zip(folds, fold_thetas, strict=True)
    scores = _joined(
        [fold.held_scores(choice._replace(theta=own)) for fold, own in by_fold], len(mix)
    )
    sample = whole.angles(choice.interval)[balanced_rows(y, _ROWS_FOR_HEALTH)]
    return FittedHead(
        whole.classifier(choice),
        choice.c,
        scores,
        _held_out(folds, scores) if folds else None,
        alignment,
        losses,
        kernel_health(kernel_matrix(circuit, sample, theta=theta)),
    )


def qubits_for(recipe: Recipe, y: np.ndarray, width: int, splits: Sequence[Split] = ()) -> int:
    """One for each direction that LDA can give, up to the recipe's cap."""
    classes, rows = int(y.max()) + 1, min(len(own) for own in (y, *(s.y for s in splits)))
    components = latent.components_for(rows, width, classes, recipe.latent)
    return min(classes - 1, components, recipe.latent.max_qubits)


def _intervals(whole: Fold) -> list[tuple[float, float]]:
    angles = whole.recipe.angles
    if angles.interval != "tuned":
        return [angles.interval]
    return [
        latent.interval_for(median, whole.latents, whole.circuit, angles.shared_scale)
        for median in angles.medians
    ]


def _best(
    whole: Fold,
    folds: list[Fold],
    intervals: list[tuple[float, float]],
    theta: np.ndarray,
    mix: np.ndarray,
) -> Choice:
    """The interval and C that do best on held-out photos; with none, the middle ones."""
    settings = whole.recipe.svm
    cs, y = settings.c, _held_labels(folds)
    if not folds or len(intervals) == len(cs) == 1:
        return Choice(intervals[len(intervals) // 2], cs[len(cs) // 2], theta)
    tried = []
    for interval in intervals:
        by_fold = [fold.trial_scores(Choice(interval, 0, theta), cs) for fold in folds]
        for c, parts in zip(cs, zip(*by_fold, strict=True), strict=True):
            scores = np.concatenate(parts)
            by_f1 = settings.choose_by == "macro_f1"
            cost = (
                -metrics.scores(y, scores.argmax(1)).macro_f1
                if by_f1
                else _costs(scores, y, mix).mean()
            )
            tried.append((cost, Choice(interval, c, theta)))
    return min(tried, key=lambda pair: pair[0])[1]


def _aligned(
    whole: Fold, folds: list[Fold], choice: Choice, mix: np.ndarray, seed: int, device: str
) -> tuple[np.ndarray, list[np.ndarray], AlignmentReport, list[float]]:
    """The model's θ, and for each fold a θ that its held-out photos had no part in.

    Latents that LDA was fitted to are far cleaner than new photos', so θ is aligned on held-out
    ones, and kept only if it helps folds that it was not aligned on.
    """
    circuit, settings, zero = whole.circuit, whole.recipe.alignment, choice.theta
    kernel = whole.exact if settings.optimiser == "gradient" else whole.kernel
    run = partial(align, circuit, settings=settings, seed=seed, device=device, kernel=kernel)
    held: list[Labelled] = [(f.angles(choice.interval, held=True), f.split.held_y) for f in folds]
    on_training = settings.on == "training"
    sets = held if held and not on_training else [(whole.angles(choice.interval), whole.split.y)]
    before = mean_alignment(circuit, sets, zero)

    if obstacle := (
        (not circuit.bandwidth and circuit.inert)
        or (not settings.steps and "the recipe takes no steps")
        or (len(folds) < 2 and not on_training and "too few folds of held-out photos to align on")
    ):
        return (
            zero,
            [zero] * len(folds),
            AlignmentReport(before, before, False, f"θ stays 0: {obstacle}"),
            [],
        )
    theta, losses = run(sets)
    after = mean_alignment(circuit, sets, theta)
    if on_training:
        own = [(fold.angles(choice.interval), fold.split.y) for fold in folds]
        same = [fold.split.x is whole.split.x for fold in folds]
        thetas = [theta if same[k] else run([own[k]]).theta for k in range(len(folds))]
        kept, note = True, "θ aligned on the training photos"
    else:
        thetas = [run(held[:k] + held[k + 1 :]).theta for k in range(len(folds))]
        kept, note = _helps(folds, choice, thetas, mix), "θ kept: held-out photos agree"
    if not kept:
        theta, thetas = zero, [zero] * len(folds)
        note = "θ stays 0: held-out photos gained nothing clear from it"
    idle = f"; only the bandwidths can act, since {circuit.inert}" if circuit.inert else ""
    return theta, thetas, AlignmentReport(before, after, kept, note + idle), losses


def _helps(folds: list[Fold], choice: Choice, thetas: list[np.ndarray], mix: np.ndarray) -> bool:
    """Whether the log loss falls by more than its standard error, with no more photos wrong."""
    y = _held_labels(folds)
    plain = np.concatenate([fold.trial_scores(choice, [choice.c])[0] for fold in folds])
    aligned = np.concatenate(
        [
            fold.trial_scores(choice._replace(theta=theta), [choice.c])[0]
            for fold, theta in zip(folds, thetas, strict=True)
        ]
    )
    gains = _costs(plain, y, mix) - _costs(aligned, y, mix)
    as_accurate = np.sum(aligned.argmax(1) == y) >= np.sum(plain.argmax(1) == y)
    return bool(as_accurate and gains.mean() > gains.std() / np.sqrt(len(y)))


def _costs(scores: np.ndarray, y: np.ndarray, mix: np.ndarray) -> np.ndarray:
    temperature = calibrate(scores, y, mix).temperature
    return mix_weights(y, mix) * log_losses(scores, y, temperature, mix)


def _held_out(folds: list[Fold], scores: np.ndarray) -> HeldOutScores:
    """The control is an RBF SVM on the same latents, with the best of the same values of C."""
    y, svm = _held_labels(folds), folds[0].recipe.svm

    controls = [metrics.scores(y, np.concatenate([f.control(c) for f in folds])) for c in svm.c]
    best = max(controls, key=lambda found: found.macro_f1)
    return HeldOutScores(len(y), metrics.scores(y, scores.argmax(1)), best)


def _held_labels(folds: list[Fold]) -> np.ndarray:
    return np.array([label for fold in folds for label in fold.split.held_y], int)


def _joined(scores: list[np.ndarray], classes: int) -> np.ndarray:
    return np.concatenate([np.empty((0, classes)), *scores])
