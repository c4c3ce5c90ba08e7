import numpy as np
import pytest
import torch

from slrq import Circuit, kernel_matrix
from slrq_infer.evaluation import evaluate
from slrq_train.pipeline import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize(
    "circuit",
    [Circuit(11), Circuit(37, entanglement="linear"), Circuit(6, reps=2, kernel="projected")],
)
def test_the_kernel_and_its_gradient_on_the_card_equal_the_cpus(circuit):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 0.05, (50, circuit.qubits))
    start = rng.normal(size=circuit.parameters)
    found = {}
    for device in ("cpu", "cuda"):
        theta = torch.tensor(start, device=device, requires_grad=True)
        (gram := kernel_matrix(circuit, x, theta=theta)).mean().backward()
        assert gram.device.type == device
        found[device] = torch.cat([gram.detach().flatten(), theta.grad]).cpu()
    np.testing.assert_allclose(found["cuda"], found["cpu"], atol=1e-4)


def test_the_kernel_equals_aers_gpu_simulator():
    from qiskit_aer import AerSimulator

    from slrq_train.selftest import gap_to_aer

    if "GPU" not in AerSimulator().available_devices():
        pytest.skip("qiskit-aer-gpu is not installed")
    assert gap_to_aer("cuda") < 1e-4


def test_training_on_the_card_repeats_and_reaches_the_cpus_accuracy(real, tmp_path):
    first, second = (
        train([real / "apple/train"], tmp_path / name, shots=10, device="cuda") for name in "ab"
    )
    assert first.fingerprint == second.fingerprint
    assert evaluate(first, [real / "apple/test"])["accuracy"] > 0.58
