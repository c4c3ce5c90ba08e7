"""The paper's chain: SLR, AALR, the aligned quantum kernel, the SVM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slrq.errors import SlrqError
from slrq.head.latent import Aalr, Slr
from slrq.head.svm import Svm
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import DEFAULT_MEMORY, Encoded, Kernel

MAX_SUPPORT_AMPLITUDES = 2**26  # support vectors x 2^qubits; 512 MB of states

# Sooner than for a Gram matrix: one photo would read every support vector's state from memory.
_CHAIN_FROM_QUBITS = 10


def most_support_vectors(circuit: Circuit) -> int:
    return MAX_SUPPORT_AMPLITUDES // (2**11 if circuit.is_chain else 2**circuit.qubits)


@dataclass(frozen=True)
class Classifier:
    slr: Slr
    aalr: Aalr
    circuit: Circuit
    theta: np.ndarray
    svm: Svm

    def __post_init__(self) -> None:
        if len(self.svm.support) > (most := most_support_vectors(self.circuit)):
            raise SlrqError(f"{self.circuit.qubits} qubits allow {most:,} support vectors at most")

    def angles(self, embeddings: np.ndarray) -> np.ndarray:
        return self.aalr(self.slr(embeddings))

    def scores(self, embeddings: np.ndarray) -> np.ndarray:
        """(photos, classes). Each photo's kernel row is computed against the support vectors."""
        kernel, support = self._encoded
        angles = self.angles(embeddings).astype(np.float64)
        step = max(1, kernel.block_rows(DEFAULT_MEMORY) ** 2 // len(self.svm.support))
        blocks = (kernel.encode(angles[k : k + step]) for k in range(0, len(angles), step))
        return np.concatenate([self.svm.scores(kernel.compare(z, support)) for z in blocks])

    @cached_property
    def _encoded(self) -> tuple[Kernel, Encoded]:
        kernel = Kernel(self.circuit, self.theta.astype(np.float32), _CHAIN_FROM_QUBITS)
        return kernel, kernel.encode(self.svm.support.astype(np.float64))
