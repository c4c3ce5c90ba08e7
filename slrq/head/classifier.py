"""The paper's chain, fitted: SLR, AALR, the aligned quantum kernel, the SVM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slrq.errors import SlrqError
from slrq.head.latent import Aalr, Slr
from slrq.head.svm import Svm
from slrq.quantum.gates import AnyCircuit
from slrq.quantum.kernel import FixedColumns, KernelFunction, Precision

MAX_SUPPORT_AMPLITUDES = 2**26  # support vectors x 2^qubits; 512 MB of states


def most_support_vectors(circuit: AnyCircuit) -> int:
    return MAX_SUPPORT_AMPLITUDES // (2**11 if circuit.is_chain else 2**circuit.qubits)


@dataclass(frozen=True)
class QuantumSvm:
    """From angles to scores: a kernel row against the support vectors, then the SVM."""

    circuit: AnyCircuit
    theta: np.ndarray
    svm: Svm
    precision: Precision = "single"

    def __post_init__(self) -> None:
        most = most_support_vectors(self.circuit)
        if len(self.svm.support) > most:
            raise SlrqError(f"{self.circuit.qubits} qubits allow {most:,} support vectors at most")

    def scores(self, angles: np.ndarray, kernel: KernelFunction | None = None) -> np.ndarray:
        """(photos, classes), for angles (photos, features). The kernel is exact unless given."""
        if kernel:
            return self.svm.scores(kernel(self.circuit, angles, self.svm.support, self.theta))
        return np.concatenate([self.svm.scores(block) for block in self._support.rows(angles)])

    def kernel_rows(self, angles: np.ndarray) -> np.ndarray:
        """(photos, support vectors), for angles (photos, features)."""
        return np.concatenate(list(self._support.rows(angles)))

    @cached_property
    def _support(self) -> FixedColumns:
        return FixedColumns(self.circuit, self.theta, self.svm.support, self.precision)


@dataclass(frozen=True)
class Classifier:
    """From embeddings to scores.

    Attributes
    ----------
    slr : Slr
        PCA, then LDA.
    aalr : Aalr
        The rescaling of latents to angles.
    quantum_svm : QuantumSvm
        The kernel and the support vectors.
    """

    slr: Slr
    aalr: Aalr
    quantum_svm: QuantumSvm

    @property
    def circuit(self) -> AnyCircuit:
        """The circuit whose kernel the SVM uses."""
        return self.quantum_svm.circuit

    @property
    def theta(self) -> np.ndarray:
        """The circuit's aligned parameters, of shape (circuit.parameters,)."""
        return self.quantum_svm.theta

    @property
    def support_vectors(self) -> np.ndarray:
        """Their angles, of shape (support vectors, circuit.features)."""
        return self.quantum_svm.svm.support

    def angles(self, embeddings: np.ndarray) -> np.ndarray:
        """(photos, features), for embeddings (photos, values)."""
        return self.aalr(self.slr(embeddings))

    def scores(self, embeddings: np.ndarray, kernel: KernelFunction | None = None) -> np.ndarray:
        """(photos, classes), for embeddings (photos, values). The kernel is exact unless given."""
        return self.quantum_svm.scores(self.angles(embeddings), kernel)
