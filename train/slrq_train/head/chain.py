"""The paper's chain, fitted to embeddings: SLR, AALR, alignment, the SVM.

Every stage is fitted for the final model and for each fold, and every choice is made on held-out
photos. The pipeline, the teachers, the study and the estimators all fit through here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from slrq.head.classifier import Classifier, QuantumSvm
from slrq.head.latent import Aalr
from slrq.quantum.gates import AnyCircuit
from slrq.quantum.kernel import KernelFunction, kernel_matrix
from slrq_train.data.rows import Dataset, PerFit, Rows
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.aalr import candidate_intervals, fit_aalrs
from slrq_train.head.alignment import Aligner, Alignment
from slrq_train.head.backend import Backend, MeteredKernel
from slrq_train.head.health import Health, kernel_health
from slrq_train.head.search import Candidate, Search
from slrq_train.head.slr import fit_slrs
from slrq_train.head.svm import SvmTrainer
from slrq_train.recipe import Recipe

_ROWS_FOR_HEALTH = 300


@dataclass(frozen=True)
class KernelFit:
    """The chain from AALR on."""

    aalr: Aalr
    quantum_svm: QuantumSvm
    c: float
    alignment: Alignment
    held_out_scores: np.ndarray  # (held-out photos, classes), in the order of the splits
    angles: Dataset
    search: Search  # so that a control can be tuned in the same way

    @property
    def health(self) -> Health:
        some = self.angles.final[balanced_subset(self.angles.final.y, _ROWS_FOR_HEALTH)]
        svm = self.quantum_svm
        return kernel_health(kernel_matrix(svm.circuit, some.x, theta=svm.theta))


@dataclass(frozen=True)
class Head:
    classifier: Classifier
    fit: KernelFit


def fit_head(
    embeddings: Dataset,
    class_prior: np.ndarray,
    recipe: Recipe,
    backend: Backend = Backend(),
    seed: int = 0,
) -> Head:
    slrs = fit_slrs(embeddings, recipe.latent_for_circuit)  # SLR
    latents = embeddings.transform(slrs)
    circuit = recipe.circuit.for_latents(latents.final.x.shape[1])
    intervals = candidate_intervals(latents.final.x, circuit, recipe.angles)
    aalrs = [fit_aalrs(latents, each, recipe.angles.shared_scale) for each in intervals]  # AALR

    work = partial(fit_kernel_svm, latents, aalrs, circuit, class_prior, recipe, seed=seed)
    if isinstance(backend.kernel, MeteredKernel):
        backend.kernel.announce(backend.count_circuits(work))
    fit = work(backend)
    return Head(Classifier(slrs.final, fit.aalr, fit.quantum_svm), fit)


def fit_kernel_svm(
    latents: Dataset,
    aalrs: Sequence[PerFit[Aalr]],
    circuit: AnyCircuit,
    class_prior: np.ndarray,
    recipe: Recipe,
    backend: Backend = Backend(),
    seed: int = 0,
    weights: np.ndarray | None = None,
) -> KernelFit:
    """Choose among the rescalings, align θ, choose C and fit the SVM.

    Every class weighs the same, before `weights` multiply each photo's part in that.
    """
    trainer = SvmTrainer.of(latents.final, circuit, recipe.svm, weights)
    search = Search(trainer, class_prior)
    aligner = Aligner(circuit, recipe.alignment, backend, seed, weights)

    exact = partial(backend.exact, circuit)
    unaligned = partial(exact, theta=circuit.initial_theta)
    candidates = [Candidate(latents.transform(each), unaligned) for each in aalrs]
    best = search.best_candidate(candidates)
    angles = candidates[best].angles

    alignment = aligner.align(angles, search)  # QKA
    c = search.best_c(angles, exact, alignment.thetas)

    svms = _fit_svms(angles, circuit, alignment.thetas, c, trainer, backend.kernel)  # SVM
    scores = _held_out_scores(angles, svms)
    return KernelFit(aalrs[best].final, svms.final, c, alignment, scores, angles, search)


def _fit_svms(
    angles: Dataset,
    circuit: AnyCircuit,
    thetas: PerFit[np.ndarray],
    c: float,
    trainer: SvmTrainer,
    kernel: KernelFunction,
) -> PerFit[QuantumSvm]:
    def fit(rows: Rows, theta: np.ndarray) -> QuantumSvm:
        svm = trainer.fit(rows, c, partial(kernel, circuit, theta=theta))
        return QuantumSvm(circuit, theta, svm)

    folds = [fit(fold.train, theta) for fold, theta in zip(angles.folds, thetas.folds, strict=True)]
    return PerFit(fit(angles.final, thetas.final), folds)


def _held_out_scores(angles: Dataset, svms: PerFit[QuantumSvm]) -> np.ndarray:
    """By the code that diagnosis runs."""
    scores = [np.empty((0, angles.classes))]
    for fold, svm in zip(angles.folds, svms.folds, strict=True):
        scores.append(svm.scores(fold.held_out.x))
    if angles.validation:
        scores.append(svms.final.scores(angles.validation.x))
    return np.concatenate(scores)
