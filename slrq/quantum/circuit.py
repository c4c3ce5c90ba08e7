"""The description of a circuit, from which both the simulators and Qiskit's circuit are made."""

from dataclasses import dataclass, fields
from itertools import combinations
from typing import Literal, get_args

import numpy as np

from slrq.errors import SlrqError

MAX_STATE_QUBITS = 16
MAX_CHAIN_QUBITS = 128
MAX_REPS = 32

FeatureMap = Literal["zz", "z"]
Entanglement = Literal["full", "linear", "circular"]
Ansatz = Literal["real_amplitudes", "efficient_su2", "none"]
Placement = Literal["before", "between", "after"]
KernelKind = Literal["fidelity", "projected"]


@dataclass(frozen=True)
class Circuit:
    """A feature map V(z), repeated `reps` times, with a trainable ansatz U(θ).

    The gates are those of Qiskit's `zz_feature_map`, `z_feature_map`, `real_amplitudes` and
    `efficient_su2`. `entanglement` is the feature map's; the ansatz has Qiskit's default.

    Parameters
    ----------
    qubits : int
        One for each feature: up to 16, or 128 where `is_chain` holds.
    feature_map : {"zz", "z"}, default="zz"
    entanglement : {"full", "linear", "circular"}, default="full"
    reps : int, default=1
        How many data layers there are.
    ansatz : {"real_amplitudes", "efficient_su2", "none"}, default="real_amplitudes"
    ansatz_reps : int, default=1
    placement : {"before", "between", "after"}, default="before"
        Where the ansatz stands among the data layers.
    bandwidth : bool, default=False
        Whether the last `qubits` entries w of θ stretch the features about `centre`:
        z -> centre + exp(w) (z - centre).
    centre : float, default=0
    kernel : {"fidelity", "projected"}, default="fidelity"
        |<z|z'>|², or exp(-gamma Σ_k ‖ρ_k - ρ'_k‖²) over the one-qubit density matrices.
    gamma : float, default=1

    Attributes
    ----------
    parameters : int
        The length of θ.
    inert : str
        Why the ansatz cannot affect the kernel; empty if it can.
    trainable : bool
        Whether any part of θ can.
    """

    qubits: int
    feature_map: FeatureMap = "zz"
    entanglement: Entanglement = "full"
    reps: int = 1
    ansatz: Ansatz = "real_amplitudes"
    ansatz_reps: int = 1
    placement: Placement = "before"
    bandwidth: bool = False
    centre: float = 0.0
    kernel: KernelKind = "fidelity"
    gamma: float = 1.0

    def __post_init__(self) -> None:
        for field in fields(self):
            choices = get_args(field.type)
            value = getattr(self, field.name)
            if choices and value not in choices:
                raise SlrqError(f"{field.name} is {value!r}; choose from {', '.join(choices)}")
        if not (1 <= self.reps <= MAX_REPS and 0 <= self.ansatz_reps <= MAX_REPS):
            raise SlrqError(f"reps must be 1 to {MAX_REPS}, and ansatz_reps 0 to {MAX_REPS}")
        if not self.gamma > 0:
            raise SlrqError("gamma must be above 0")
        if not 1 <= self.qubits <= self.max_qubits:
            raise SlrqError(
                f"this circuit takes 1 to {self.max_qubits} qubits, not {self.qubits}. Up to "
                f"{MAX_CHAIN_QUBITS} need the fidelity kernel, linear entanglement or the Z map, "
                "one repetition, and an ansatz of at most two repetitions"
            )

    @property
    def is_chain(self) -> bool:
        """Whether the kernel is a product of small transfer matrices, one a qubit."""
        return (
            self.kernel == "fidelity"
            and self.reps == 1
            and self.ansatz_reps <= 2
            and (self.feature_map == "z" or self.entanglement == "linear")
        )

    @property
    def features(self) -> int:
        return self.qubits

    @property
    def initial_theta(self) -> np.ndarray:
        return np.zeros(self.parameters)

    @property
    def max_qubits(self) -> int:
        return MAX_CHAIN_QUBITS if self.is_chain else MAX_STATE_QUBITS

    @property
    def pairs(self) -> tuple[tuple[int, int], ...]:
        """The qubits that the feature map couples."""
        n = self.qubits
        if self.feature_map == "z":
            return ()
        if self.entanglement == "full":
            return tuple(combinations(range(n), 2))
        line = tuple((i, i + 1) for i in range(n - 1))
        return (*line, (0, n - 1)) if self.entanglement == "circular" and n > 2 else line

    @property
    def stages(self) -> tuple[slice | None, ...]:
        """The circuit in time order: None for a data layer, an ansatz by its slice of θ."""
        size = self.ansatz_size
        if self.ansatz == "none":
            return (None,) * self.reps
        if self.placement == "before":
            return (slice(0, size),) + (None,) * self.reps
        if self.placement == "after":
            return (None,) * self.reps + (slice(0, size),)
        gaps = (slice(k * size, (k + 1) * size) for k in range(self.reps - 1))
        return (None, *(stage for gap in gaps for stage in (gap, None)))

    @property
    def ansatz_size(self) -> int:
        rotations = {"none": 0, "real_amplitudes": 1, "efficient_su2": 2}[self.ansatz]
        return rotations * self.qubits * (self.ansatz_reps + 1)

    @property
    def parameters(self) -> int:
        """The length of θ."""
        ansatzes = sum(stage is not None for stage in self.stages)
        return ansatzes * self.ansatz_size + self.bandwidth * self.qubits

    @property
    def inert(self) -> str:
        """Why the ansatz cannot affect the kernel; empty if it can."""
        if self.ansatz == "none":
            return "the circuit has no ansatz"
        if self.placement == "between" and self.reps == 1:
            return "one data layer leaves no gap for an ansatz placed between"
        if self.placement == "after" and self.kernel == "fidelity":
            return "an ansatz placed after the data cancels in the fidelity"
        if self.placement == "after" and (self.ansatz_reps == 0 or self.qubits == 1):
            return "one-qubit gates placed after the data cancel in the projected kernel"
        return ""

    @property
    def trainable(self) -> bool:
        """Whether any part of θ can affect the kernel."""
        return self.bandwidth or not self.inert

    def __str__(self) -> str:
        data = "Z map" if not self.pairs else f"ZZ map, {self.entanglement} entanglement"
        ansatz = "no ansatz" if self.ansatz == "none" else f"{self.ansatz} {self.placement}"
        stretch = ", trainable bandwidths" if self.bandwidth else ""
        repeated = f", {self.reps} repetitions" if self.reps > 1 else ""
        return f"{self.qubits}-qubit {data}{repeated}, {ansatz}{stretch}, {self.kernel} kernel"
