"""Whether a Gram matrix can tell photos apart, in words that a user can act on."""

from typing import NamedTuple

import numpy as np

from slrq_train.head.objectives import centre


class Health(NamedTuple):
    median: float  # of the values between different rows
    spread: float  # their standard deviation
    effective_rank: float  # exp of the entropy of the centred matrix's spectrum
    rows: int

    @property
    def advice(self) -> str:
        if self.spread < 1e-3 and self.median > 0.5:
            return "every photo looks the same to the kernel; widen the angle interval"
        if self.median < 0.05 and self.effective_rank > self.rows / 2:
            return (
                "the kernel has concentrated, so that each photo resembles only itself; narrow "
                "the angle interval, or use fewer qubits or the projected kernel"
            )
        return ""

    def __str__(self) -> str:
        figures = f"median value {self.median:.2g}, effective rank {self.effective_rank:.0f}"
        return f"{figures} of {self.rows}; {self.advice or 'no sign of concentration'}"


def kernel_health(gram: np.ndarray) -> Health:
    between = gram[np.triu_indices(len(gram), 1)]
    spectrum = np.linalg.eigvalsh(centre(gram)).clip(1e-12)
    shares = spectrum / spectrum.sum()
    rank = np.exp(-np.sum(shares * np.log(shares)))
    return Health(float(np.median(between)), float(between.std()), float(rank), len(gram))
