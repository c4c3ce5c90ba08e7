"""The paper's chain fitted to embeddings, with every choice made on held-out photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.svm import SVC

from slrq import metrics
from slrq.head.classifier import Classifier, most_support_vectors
from slrq.head.latent import Slr
from slrq.manifest import Alignment, HeldOut
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix
from slrq_train.fit import latent
from slrq_train.fit.alignment import Labelled, align, mean_alignment
from slrq_train.fit.calibration import calibrate, log_losses, mix_weights
from slrq_train.fit.health import Health, kernel_health
from slrq_train.fit.svm import balanced_rows, fit_svm, fit_with_landmarks
from slrq_train.quantum.exact import KernelFunction, exact_kernel
from slrq_train.recipe import Recipe

_ROWS_TO_TUNE = 1000
_ROWS_FOR_HEALTH = 300


class Split(NamedTuple):
    """Embeddings to fit on, and those of photos that neither they nor their backbone include."""

    x: np.ndarray
    y: np.ndarray
    held_x: np.ndarray
    held_y: np.ndarray


class FittedHead(NamedTuple):
    classifier: Classifier
    c: float
    held_scores: np.ndarray  # (held-out photos, classes), in the order of the splits
    held_out: HeldOut | None
    alignment: Alignment
    losses: list[float]
    health: Health


class _Choice(NamedTuple):
    interval: tuple[float, float]
    c: float
    theta: np.ndarray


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

    The interval and C are chosen by exact simulation; `kernel` serves alignment and the fits.
    """
    circuit = recipe.circuit.on(qubits_for(recipe, y, x.shape[1], splits))
    slr = latent.fit_slr(x, y, recipe.latent, circuit.qubits)
    exact = exact_kernel(device)
    whole = _Fit(Split(x, y, x[:0], y[:0]), slr, circuit, recipe, exact, kernel or exact)
    folds = [whole.on(split) for split in splits]

    intervals = _intervals(whole)
    choice = _best(whole, folds, intervals, np.zeros(circuit.parameters), mix)
    theta, alignment, losses = _aligned(whole, folds, choice, mix, seed, device)
    choice = _best(whole, folds, [choice.interval], theta, mix) if theta.any() else choice

    scores = _joined([fold.held_scores(choice) for fold in folds], len(mix))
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


@dataclass(frozen=True)
class _Fit:
    """One split with its SLR, ready to be fitted under any choice."""

    split: Split
    slr: Slr
    circuit: Circuit
    recipe: Recipe
    exact: KernelFunction
    kernel: KernelFunction

    def on(self, split: Split) -> "_Fit":
        if split.x is self.split.x:  # photos that are set aside for good, as in the paper
            return replace(self, split=split)
        slr = latent.fit_slr(split.x, split.y, self.recipe.latent, self.circuit.qubits)
        means = latent.class_means(self.slr(self.split.x), self.split.y)
        return replace(self, split=split, slr=latent.turned_to(slr, split.x, split.y, means))

    def angles(self, interval: tuple[float, float], held: bool = False) -> np.ndarray:
        z = self.slr(self.split.x)
        return latent.fit_aalr(z, interval)(self.slr(self.split.held_x) if held else z)

    def classifier(self, choice: _Choice) -> Classifier:
        svm, y = self.recipe.svm, self.split.y
        most = min(svm.max_rows, most_support_vectors(self.circuit))
        if len(y) <= most or svm.pairwise or not svm.landmarks:
            return next(self.classifiers(choice, [choice.c], most, self.kernel))
        aalr = latent.fit_aalr(z := self.slr(self.split.x), choice.interval)
        gram = partial(self.kernel, self.circuit, theta=choice.theta)
        fitted = fit_with_landmarks(aalr(z), y, choice.c, gram, min(svm.landmarks, most))
        return Classifier(self.slr, aalr, self.circuit, choice.theta, fitted)

    def classifiers(
        self, choice: _Choice, cs: Sequence[float], most: int, kernel: KernelFunction
    ) -> Iterator[Classifier]:
        """One for each C, from one Gram matrix of at most `most` rows."""
        aalr = latent.fit_aalr(z := self.slr(self.split.x), choice.interval)
        rows = balanced_rows(self.split.y, min(most, most_support_vectors(self.circuit)))
        angles, y = aalr(z[rows]), self.split.y[rows]
        gram = kernel(self.circuit, angles, theta=choice.theta)
        for c in cs:
            svm = fit_svm(angles, gram, y, c, self.recipe.svm.pairwise)
            yield Classifier(self.slr, aalr, self.circuit, choice.theta, svm)

    def held_scores(self, choice: _Choice) -> np.ndarray:
        return self.classifier(choice).scores(self.split.held_x)

    def trial_scores(self, choice: _Choice, cs: Sequence[float]) -> list[np.ndarray]:
        most = min(self.recipe.svm.max_rows, _ROWS_TO_TUNE)
        trials = self.classifiers(choice, cs, most, self.exact)
        return [classifier.scores(self.split.held_x) for classifier in trials]


def _intervals(whole: _Fit) -> list[tuple[float, float]]:
    angles = whole.recipe.angles
    if angles.interval != "tuned":
        return [angles.interval]
    z = whole.slr(whole.split.x)
    return [latent.interval_for(median, z, whole.circuit) for median in angles.medians]


def _best(
    whole: _Fit,
    folds: list[_Fit],
    intervals: list[tuple[float, float]],
    theta: np.ndarray,
    mix: np.ndarray,
) -> _Choice:
    """The interval and C that do best on held-out photos; with none, the middle ones."""
    settings = whole.recipe.svm
    cs, y = settings.c, _held_labels(folds)
    if not folds or len(intervals) == len(cs) == 1:
        return _Choice(intervals[len(intervals) // 2], cs[len(cs) // 2], theta)
    tried = []
    for interval in intervals:
        by_fold = [fold.trial_scores(_Choice(interval, 0, theta), cs) for fold in folds]
        for c, parts in zip(cs, zip(*by_fold, strict=True), strict=True):
            scores = np.concatenate(parts)
            by_f1 = settings.choose_by == "macro_f1"
            cost = (
                -metrics.scores(y, scores.argmax(1)).macro_f1
                if by_f1
                else _costs(scores, y, mix).mean()
            )
            tried.append((cost, _Choice(interval, c, theta)))
    return min(tried, key=lambda pair: pair[0])[1]


def _aligned(
    whole: _Fit, folds: list[_Fit], choice: _Choice, mix: np.ndarray, seed: int, device: str
) -> tuple[np.ndarray, Alignment, list[float]]:
    """Latents that LDA was fitted to are far cleaner than new photos', so θ is aligned on
    held-out ones, and kept only if it helps folds that it was not aligned on."""
    circuit, settings = whole.circuit, whole.recipe.alignment
    run = partial(align, circuit, settings=settings, seed=seed, device=device, kernel=whole.kernel)
    held: list[Labelled] = [(f.angles(choice.interval, held=True), f.split.held_y) for f in folds]
    on_training = settings.on == "training"
    sets = held if held and not on_training else [(whole.angles(choice.interval), whole.split.y)]
    before = mean_alignment(circuit, sets, choice.theta)

    def unchanged(reason: str) -> tuple[np.ndarray, Alignment, list[float]]:
        return choice.theta, Alignment(before, before, False, f"θ stays 0: {reason}"), []

    if circuit.inert and not circuit.bandwidth:
        return unchanged(circuit.inert)
    if not settings.steps:
        return unchanged("the recipe takes no steps")
    if len(folds) < 2 and not on_training:
        return unchanged("too few folds of held-out photos to align on")
    theta, losses = run(sets)
    after = mean_alignment(circuit, sets, theta)
    if on_training:
        return theta, Alignment(before, after, True, "θ aligned on the training photos"), losses
    thetas = [run(held[:k] + held[k + 1 :]).theta for k in range(len(folds))]
    if _helps(folds, choice, thetas, mix):
        return theta, Alignment(before, after, True, "θ kept: held-out photos agree"), losses
    note = "θ stays 0: held-out photos gained nothing clear from it"
    return choice.theta, Alignment(before, after, False, note), losses


def _helps(folds: list[_Fit], choice: _Choice, thetas: list[np.ndarray], mix: np.ndarray) -> bool:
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


def _held_out(folds: list[_Fit], scores: np.ndarray) -> HeldOut:
    """The control is an RBF SVM on the same latents, with the best of the same values of C."""
    y, svm = _held_labels(folds), folds[0].recipe.svm

    def control(fold: _Fit, c: float) -> np.ndarray:
        rows = balanced_rows(fold.split.y, svm.max_rows)
        fit = SVC(C=c, class_weight="balanced").fit(
            fold.slr(fold.split.x[rows]), fold.split.y[rows]
        )
        return fit.predict(fold.slr(fold.split.held_x))

    controls = [metrics.scores(y, np.concatenate([control(f, c) for f in folds])) for c in svm.c]
    best = max(controls, key=lambda found: found.macro_f1)
    return HeldOut(len(y), metrics.scores(y, scores.argmax(1)), best)


def _held_labels(folds: list[_Fit]) -> np.ndarray:
    return np.array([label for fold in folds for label in fold.split.held_y], int)


def _joined(scores: list[np.ndarray], classes: int) -> np.ndarray:
    return np.concatenate([np.empty((0, classes)), *scores])
