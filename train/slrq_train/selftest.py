"""What the training libraries can do here. `slrq doctor` runs this in a process of its own."""

import sys
from importlib.util import find_spec

import numpy as np
import torch

from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix
from slrq_train.backbone.weights import is_cached, weights_file
from slrq_train.device import cuda_problem, has_bf16
from slrq_train.recipe import BUILT_IN, BackboneSettings, load_recipe
from slrq_train.study.embeddings import COMPARED_BACKBONES

_TOLERANCE = 1e-4  # Aer applies some two hundred gates, one by one, in single precision


def gap_to_aer(device: str) -> float:
    """The largest difference between torch's kernel and Aer's, both on `device`."""
    from slrq_train.quantum.backends import AerStatevectorKernel

    rng = np.random.default_rng(0)
    circuit = Circuit(11)
    x = rng.uniform(0, 0.1, (8, 11))
    theta = rng.normal(size=circuit.parameters)
    aers = AerStatevectorKernel("GPU" if device == "cuda" else "CPU")(circuit, x, theta=theta)
    ours = kernel_matrix(circuit, torch.tensor(x, device=device), theta=theta).cpu().numpy()
    return float(np.abs(ours - aers).max())


def report() -> bool:
    problem = cuda_problem()
    device = "cpu" if problem else "cuda"
    print(f"torch: {torch.__version__}, CUDA {torch.version.cuda}, bf16 {has_bf16(device)}")
    print(f"GPU: {f'none usable ({problem})' if problem else torch.cuda.get_device_name()}")
    names = sorted(path.stem for path in BUILT_IN.glob("*.toml"))
    ready = [name for name in names if all(map(is_cached, load_recipe(name).backbones))]
    print(f"Recipes that need no download: {', '.join(ready) or 'none'}")
    if not find_spec("qiskit_aer"):
        print("Aer: not installed")
        return True
    from qiskit_aer import AerSimulator

    if device == "cuda" and "GPU" not in AerSimulator().available_devices():
        print("Aer: has no GPU support here; install the `gpu` extra in place of `aer`")
        device = "cpu"
    gap = gap_to_aer(device)
    verdict = "equals" if gap < _TOLERANCE else "DIFFERS FROM"
    print(f"Aer: on {device}, torch's kernel {verdict} Aer's (largest gap {gap:.1e})")
    return gap < _TOLERANCE


def fetch_weights() -> None:
    for path in BUILT_IN.glob("*.toml"):
        for backbone in load_recipe(path.stem).backbones:
            weights_file(backbone)
    for name in COMPARED_BACKBONES:
        weights_file(BackboneSettings(name))


if __name__ == "__main__":
    if sys.argv[1:] == ["--fetch-weights"]:
        fetch_weights()
    sys.exit(not report())
