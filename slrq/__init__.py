"""Plant disease diagnosis from ten photos a class, with an aligned quantum kernel."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slrq.errors import SlrqError
    from slrq.model import Model
    from slrq.modelfile import load
    from slrq.quantum.circuit import Circuit
    from slrq.quantum.gates import GateCircuit
    from slrq.quantum.kernel import kernel_matrix
    from slrq.quantum.qiskit_import import from_qiskit
    from slrq.results.diagnosis import Diagnosis
    from slrq.results.read import read_results

__version__ = "0.2.0"
__all__ = [
    "Circuit",
    "Diagnosis",
    "GateCircuit",
    "Model",
    "SlrqError",
    "from_qiskit",
    "kernel_matrix",
    "load",
    "read_results",
]

# Imported on first use, so that `slrq --help` does not wait for NumPy.
_HOMES = {
    "Circuit": "quantum.circuit",
    "Diagnosis": "results.diagnosis",
    "GateCircuit": "quantum.gates",
    "Model": "model",
    "SlrqError": "errors",
    "from_qiskit": "quantum.qiskit_import",
    "kernel_matrix": "quantum.kernel",
    "load": "modelfile",
    "read_results": "results.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'slrq' has no attribute {name!r}")
    return getattr(import_module(f"slrq.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
