"""The tuned controls: classical kernels under the quantum kernel's own SVM and search.

Each runs on the angles that the circuit is given, and on the PCA space that they are made from.
The first shows what the circuit adds, and the second what a classical user would do.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slrq_train.data.rows import Dataset, PerFit
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.chain import KernelFit
from slrq_train.head.control import tune_control
from slrq_train.recipe import AngleSettings
from slrq_train.study.quantum import Trial, tuned_angles

_MOST_COMPARED = 500


class Baseline(NamedTuple):
    learner: str
    space: str
    predicted: np.ndarray  # (test photos,)
    gram: np.ndarray | None  # over the compared rows; trees have none

    @property
    def name(self) -> str:
        return f"{self.learner}, {self.space}"


def compared_rows(y: np.ndarray) -> np.ndarray:
    """The training photos on which kernels are compared, since that takes cubic time."""
    return balanced_subset(y, _MOST_COMPARED)


def tuned_controls(trial: Trial) -> Iterator[Baseline]:
    head = trial.fit({}).head
    principal = head.classifier.slr.principal
    test_x = trial.data.test_x
    spaces = {
        "angles": (head.fit.angles, head.classifier.angles(test_x)),
        "PCA": (trial.embeddings.transform(PerFit(principal, [])), principal(test_x)),
    }
    settings = tuned_angles(trial.recipe)
    for space, (features, test) in spaces.items():
        yield Baseline("Tuned RBF SVM", space, *_rbf(head.fit, settings, features, test))
        yield Baseline("Tuned linear SVM", space, *_linear(head.fit, features, test))


def _rbf(
    fit: KernelFit, settings: AngleSettings, features: Dataset, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    control = tune_control(fit, settings, features)
    train = features.final
    gram = control.gram(train.x[compared_rows(train.y)], theta=control.bandwidths.final)
    return control.scores(train, test).argmax(axis=1), gram


def _linear(fit: KernelFit, features: Dataset, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    train = features.final
    mean = train.x.mean(axis=0)
    # The diagonal then averages 1, as the other kernels' does, so that the same C suit it.
    variance = train.x.var(axis=0).sum() + 1e-30

    def kernel(x: np.ndarray, y: np.ndarray | None = None, theta: object = None) -> np.ndarray:
        return np.asarray((x - mean) @ ((x if y is None else y) - mean).T / variance)

    c = fit.search.best_c(features, kernel, features.fit_each(lambda _: np.empty(0)))
    svm = fit.search.trainer.fit(train, c, kernel)
    predicted = svm.scores(kernel(test, svm.support)).argmax(axis=1)
    return predicted, kernel(train.x[compared_rows(train.y)])
