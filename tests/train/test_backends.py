import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import qasm3
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Statevector
from qiskit_machine_learning.algorithms import QSVC
from qiskit_machine_learning.kernels.algorithms import QuantumKernelTrainer
from qiskit_machine_learning.optimizers import COBYLA
from sklearn.datasets import load_iris
from support import circuits, drawn

import slrq
from slrq import Circuit, SlrqError, kernel_matrix
from slrq_infer.evaluation import evaluate
from slrq_train.pipeline import train
from slrq_train.quantum.backends import AerStatevectorKernel, SamplerKernel
from slrq_train.quantum.choice import backend_kernel, score_on
from slrq_train.quantum.circuits import openqasm
from slrq_train.quantum.dropin import FastKernel, MulticlassSvcLoss
from slrq_train.recipe import BackendSettings, load_recipe

X = np.random.default_rng(0).uniform(0, 0.3, (6, 3))


@given(circuits, st.integers(0, 99))
def test_aers_statevectors_give_the_exact_kernel(circuit, seed):
    x, theta = drawn(circuit, seed)
    for y in (None, x[:2] + 0.01):
        ours = kernel_matrix(circuit, x, y, theta)
        np.testing.assert_allclose(AerStatevectorKernel()(circuit, x, y, theta), ours, atol=1e-4)


@settings(max_examples=15)
@given(circuits.filter(lambda circuit: circuit.qubits < 5), st.integers(0, 99))
def test_a_sampler_estimates_the_exact_kernel(circuit, seed):
    x, theta = drawn(circuit, seed, rows=3)
    sampled = backend_kernel(BackendSettings("aer", shots=4000))
    for y in (None, x[:2] + 0.01):
        ours = kernel_matrix(circuit, x, y, theta)
        np.testing.assert_allclose(sampled(circuit, x, y, theta), ours, atol=0.06)


@pytest.mark.parametrize("name", ["ibm", "aer"])
def test_a_fake_ibm_device_gives_a_noisy_gram_matrix_that_is_repaired(name):
    circuit = Circuit(3, entanglement="linear")
    kernel = backend_kernel(BackendSettings(name, shots=1000, device="fake_manila"))
    gram = kernel(circuit, X)
    exact = kernel_matrix(circuit, X)
    above = np.triu_indices(6, 1)
    assert np.corrcoef(gram[above], exact[above])[0, 1] > 0.9
    assert gram[above].mean() < exact[above].mean()
    assert np.linalg.eigvalsh(gram).min() > -1e-9
    assert kernel.sent == 15


def test_few_shots_are_repaired_and_gate_errors_lower_the_fidelity():
    x = np.random.default_rng(0).uniform(0, 0.1, (20, 2))
    gram = SamplerKernel(StatevectorSampler(seed=np.random.default_rng(0)), shots=8, batch=50)(
        Circuit(2), x
    )
    assert np.linalg.eigvalsh(gram).min() > -1e-9
    np.testing.assert_allclose(np.diag(gram), 1)
    noisy = backend_kernel(BackendSettings("aer", shots=500, two_qubit_error=0.05))
    assert noisy(Circuit(3), X[:1], X[:1])[0, 0] < 0.8


def test_too_many_circuits_are_refused_before_any_is_sent():
    kernel = SamplerKernel(StatevectorSampler(), max_circuits=14)
    with pytest.raises(SlrqError, match="needs 15 circuits"):
        kernel(Circuit(3), X)
    assert kernel.sent == 0


def test_training_on_a_sampler_states_its_circuits_once_and_exports_as_usual(
    leaves, tiny_recipe, tmp_path, caplog
):
    recipe = load_recipe(tiny_recipe).changed(
        backbone={"embedding": "stages"},
        adapt={"steps": 0},
        latent={"max_qubits": 2},
        held_out={"folds": 2},
        circuit={
            "kernel": "projected",
            "reps": 2,
            "placement": "between",
            "ansatz": "efficient_su2",
        },
        alignment={"optimiser": "spsa", "steps": 1},
        svm={"views": 1},
    )
    kernel = backend_kernel(BackendSettings("aer", shots=64))
    train([leaves / "train"], tmp_path / "m.slrq", recipe=recipe, shots=5, kernel=kernel)
    assert caplog.text.count("Sending") == 1
    assert f"Sending {kernel.sent:,} circuits" in caplog.text
    model = slrq.load(tmp_path / "m.slrq")
    assert model.classifier.circuit.kernel == "projected"
    assert model.diagnose(next((leaves / "field/rust").iterdir()))[0].status == "ok"


def test_a_training_with_too_many_circuits_is_refused_before_any_step(field, tiny_recipe):
    kernel = SamplerKernel(StatevectorSampler(), max_circuits=1000)
    with pytest.raises(SlrqError, match="max_circuits allows 1,000"):
        train([field], "m.slrq", recipe=tiny_recipe, kernel=kernel, checkpoints=Path("kept"))
    assert not Path("kept").exists()


def test_a_trained_model_is_scored_under_shots_and_noise(model, field):
    for photo in [photo for folder in field.iterdir() for photo in sorted(folder.iterdir())[1:]]:
        photo.unlink()
    exact = evaluate(model, [field])["accuracy"]
    assert score_on(backend_kernel(BackendSettings("aer")), model, [field]).accuracy == exact
    ruinous = backend_kernel(BackendSettings("aer", shots=20, two_qubit_error=1))
    assert score_on(ruinous, model, [field]).accuracy < exact


@pytest.mark.parametrize("circuit", [Circuit(3), Circuit(11, bandwidth=True, centre=3.0, reps=2)])
def test_the_openqasm_program_bound_by_position_prepares_the_same_states(circuit):
    x, theta = drawn(circuit, 0, rows=2)
    loaded = qasm3.loads(openqasm(circuit, theta))
    a, b = (Statevector(loaded.assign_parameters(z)) for z in x)
    assert abs(a.inner(b)) ** 2 == pytest.approx(
        kernel_matrix(circuit, x, theta=theta)[0, 1], abs=1e-5
    )


@pytest.mark.parametrize(
    ("qubits", "first", "last"), [(10, "x0", "x9"), (11, "x00", "x10"), (101, "x000", "x100")]
)
def test_the_openqasm_inputs_sort_in_the_order_of_the_angles(qubits, first, last):
    program = openqasm(Circuit(qubits, feature_map="z", ansatz="none"), np.zeros(0))
    names = re.findall(r"input \S+ (\w+);", program)
    assert (names[0], names[-1]) == (first, last)
    assert [int(name[1:]) for name in sorted(names)] == list(range(qubits))


def test_the_drop_in_kernel_trains_and_classifies_in_qiskit_machine_learning():
    x, y = load_iris(return_X_y=True)
    x = x / 20
    kernel = FastKernel(Circuit(4))
    loss = MulticlassSvcLoss()
    before = loss.evaluate(np.zeros(8), kernel, x, y)
    trainer = QuantumKernelTrainer(kernel, loss, COBYLA(maxiter=30), initial_point=np.zeros(8))
    result = trainer.fit(x, y)
    assert result.optimal_value < before
    expected = kernel_matrix(Circuit(4), x, theta=result.optimal_point)
    np.testing.assert_allclose(result.quantum_kernel.evaluate(x), expected, atol=1e-6)
    assert (
        QSVC(quantum_kernel=result.quantum_kernel).fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > 0.9
    )
