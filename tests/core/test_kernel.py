import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import library
from qiskit.quantum_info import Statevector, partial_trace
from qiskit_machine_learning.kernels import TrainableFidelityStatevectorKernel
from support import circuits, drawn

from slrq import Circuit, SlrqError, kernel_matrix

chains = st.builds(
    Circuit,
    qubits=st.just(12),
    feature_map=st.sampled_from(["zz", "z"]),
    entanglement=st.just("linear"),
    ansatz=st.sampled_from(["real_amplitudes", "efficient_su2", "none"]),
    ansatz_reps=st.integers(0, 2),
    placement=st.sampled_from(["before", "after"]),
    bandwidth=st.booleans(),
)
seeds = st.integers(0, 1000)


def qiskit_state(circuit, z, theta):
    """Built from Qiskit's library alone."""
    n = circuit.qubits
    if circuit.bandwidth:
        z = circuit.centre + np.exp(theta[-n:]) * (z - circuit.centre)
        theta = theta[:-n]
    if circuit.feature_map == "zz" and n > 1:
        data = library.zz_feature_map(n, reps=1, entanglement=circuit.entanglement)
    else:
        data = library.z_feature_map(n, reps=1)
    order = {
        "before": "U" + "V" * circuit.reps,
        "after": "V" * circuit.reps + "U",
        "between": "U".join("V" * circuit.reps),
    }[circuit.placement]
    whole = QuantumCircuit(n)
    left = list(theta)
    for part in order:
        if part == "V":
            whole.compose(data.assign_parameters(z), inplace=True)
        elif circuit.ansatz != "none":
            ansatz = getattr(library, circuit.ansatz)(n, reps=circuit.ansatz_reps)
            values = [left.pop(0) for _ in range(ansatz.num_parameters)]
            whole.compose(ansatz.assign_parameters(values), inplace=True)
    assert not left
    return Statevector(whole)


def qiskit_kernel(circuit, x, theta):
    states = [qiskit_state(circuit, z, theta) for z in x]
    if circuit.kernel == "fidelity":
        return np.array([[abs(a.inner(b)) ** 2 for b in states] for a in states])
    wires = range(circuit.qubits)
    rho = np.array(
        [[partial_trace(s, [q for q in wires if q != k]).data for k in wires] for s in states]
    )
    return np.exp(-circuit.gamma * (abs(rho[:, None] - rho) ** 2).sum(axis=(2, 3, 4)))


@pytest.mark.parametrize("top", [0.1, 1, np.pi])
def test_the_papers_circuit_equals_qiskit_machine_learnings_for_random_theta(top):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, top, (5, 11))
    y = rng.uniform(0, top, (3, 11))
    theta = rng.normal(size=22)
    ansatz = library.real_amplitudes(11, reps=1)
    theirs = TrainableFidelityStatevectorKernel(
        feature_map=ansatz.compose(library.zz_feature_map(11, reps=1)),
        training_parameters=ansatz.parameters,
    )
    theirs.assign_training_parameters(theta)
    for other in (None, y):
        ours = kernel_matrix(Circuit(qubits=11), x, other, theta)
        np.testing.assert_allclose(ours, theirs.evaluate(x, other), atol=1e-5)


@settings(max_examples=150)
@given(circuits | chains, seeds)
def test_every_family_equals_qiskits_statevector_in_single_precision(circuit, seed):
    x, theta = drawn(circuit, seed)
    expected = qiskit_kernel(circuit, x, theta)
    gram = kernel_matrix(circuit, x, theta=theta)
    assert gram.dtype == np.float32
    np.testing.assert_allclose(gram, expected, atol=1e-5)
    np.testing.assert_allclose(
        kernel_matrix(circuit, x[:3], x[1:], theta), expected[:3, 1:], atol=1e-5
    )
    np.testing.assert_allclose(
        kernel_matrix(circuit, torch.tensor(x), theta=theta), expected, atol=1e-5
    )


@given((circuits | chains).filter(lambda circuit: circuit.parameters), seeds)
def test_gradients_equal_finite_differences(circuit, seed):
    x, theta = drawn(circuit, seed)
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(4, 4))
    direction = rng.normal(size=len(theta))
    tensor = torch.tensor(theta, requires_grad=True)
    gram = kernel_matrix(circuit, x, theta=tensor, precision="double")
    (gram * torch.tensor(weights)).sum().backward() if gram.requires_grad else None
    exact = 0 if tensor.grad is None else tensor.grad.numpy() @ direction

    def at(step):
        moved = theta + step * direction
        return (kernel_matrix(circuit, x, theta=moved, precision="double") * weights).sum()

    assert exact == pytest.approx((at(1e-6) - at(-1e-6)) / 2e-6, abs=1e-5, rel=1e-4)


@settings(max_examples=100)
@given(circuits.filter(lambda circuit: not circuit.bandwidth), seeds)
def test_an_ansatz_is_called_inert_exactly_when_theta_cannot_move_the_kernel(circuit, seed):
    x, theta = drawn(circuit, seed)
    at_theta, at_zero = (
        kernel_matrix(circuit, x, theta=t, precision="double") for t in (theta, None)
    )
    assert (abs(at_theta - at_zero).max() < 1e-11) == bool(circuit.inert)


@given(circuits | chains, seeds)
def test_blocks_give_the_whole_matrix(circuit, seed):
    x, theta = drawn(circuit, seed, rows=7)
    for y in (None, x[:5] + 0.01):
        blocked = kernel_matrix(circuit, x, y, theta, memory=3 * 48 * 2**circuit.qubits)
        np.testing.assert_allclose(blocked, kernel_matrix(circuit, x, y, theta), atol=1e-5)


def test_work_stays_within_the_memory_budget():
    circuit = Circuit(13, reps=2)
    x = np.random.default_rng(0).random((300, 13))
    kernel_matrix(circuit, x[:1])
    tracemalloc.start()
    kernel_matrix(circuit, x, memory=2**23)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23 + 4 * 300**2


def test_a_long_unentangled_chain_is_a_product_of_cosines():
    x = np.random.default_rng(0).uniform(0, 0.2, (5, 100))
    expected = (np.cos(x[:, None] - x) ** 2).prod(axis=2)
    np.testing.assert_allclose(kernel_matrix(Circuit(100, "z"), x), expected, atol=3e-5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Circuit(17), "1 to 16 qubits"),
        (lambda: Circuit(37, entanglement="linear", reps=2), "1 to 16 qubits"),
        (lambda: Circuit(3, entanglement="ring"), "choose from full"),
        (lambda: kernel_matrix(Circuit(3), np.zeros((2, 4))), "x has shape"),
        (lambda: kernel_matrix(Circuit(1), [[np.nan]]), "not finite"),
        (lambda: kernel_matrix(Circuit(1), [[0]], theta=[0]), "theta has shape"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, words):
    with pytest.raises(SlrqError, match=words):
        call()
