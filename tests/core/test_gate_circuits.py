"""Circuits of the user's own. Expected values come from Qiskit's statevectors."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterVector, library
from qiskit.quantum_info import Pauli, Statevector, random_clifford, random_unitary
from qiskit_machine_learning.kernels import TrainableFidelityStatevectorKernel

from slrq import GateCircuit, SlrqError, from_qiskit, kernel_matrix
from slrq.quantum.fusion import fused

X = ParameterVector("x", 3)
W = ParameterVector("w", 2)
STANDARD = [
    gate
    for gate in library.get_standard_gate_name_mapping().values()
    if isinstance(gate, Gate) and gate.num_qubits
]
# Each keeps to its domain, for operands of any value.
FORMS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: (np.pi - a) * (np.pi - b) / 4,
    lambda a, b: a / (2 + b.sin()),
    lambda a, b: 1.5 / ((2 + a.cos()) * (2 + b.cos())),
    lambda a, b: -(a.sin() ** 2) - 1e-7 * b,
    lambda a, b: (2 + a.sin()) ** b.cos(),
    lambda a, b: 2 ** a.arctan() - (b - a),
    lambda a, b: (a.sin() / 2).arcsin() * (b.cos() / 2).arccos(),
    lambda a, b: (1 + abs(a)).log() + b.sin().exp().conjugate(),
    lambda a, b: a.sin().tan() * (b + 0.01).sign(),
]
seeds = st.integers(0, 10**6)


def random_circuit(seed, widths=(1, 2, 3, 5, 9)):
    """Of every standard gate, or of a few, so that long runs fuse."""
    rng = np.random.default_rng(seed)
    qubits = int(rng.choice(widths))

    def expression(depth):
        if not depth:
            return [*X, *W][rng.integers(5)]
        return FORMS[rng.integers(len(FORMS))](expression(depth - 1), expression(0))

    def angle():
        if rng.random() < 0.3:
            return float(rng.choice([0, np.pi / 2, -np.pi, rng.normal()]))
        return expression(rng.integers(3))

    fitting = [gate for gate in STANDARD if gate.num_qubits <= qubits]
    real = [gate for gate in fitting if gate.name in ("ry", "cx")]
    few = [fitting[k] for k in rng.integers(len(fitting), size=4)]
    reflecting = [gate for gate in fitting if gate.name in ("ry", "h", "z", "x", "crx")]
    kinds = [fitting, fitting, few, few, real, reflecting][rng.integers(6)]
    steps = [(library.RYGate(parameter), [rng.integers(qubits)]) for parameter in (*X, *W)]
    for _ in range(rng.integers(25)):
        kind = kinds[rng.integers(len(kinds))]
        gate = kind.base_class(*(angle() for _ in kind.params))
        steps.append((gate, rng.permutation(qubits)[: gate.num_qubits]))
    circuit = QuantumCircuit(qubits)
    for k in rng.permutation(len(steps)):
        circuit.append(steps[k][0], list(map(int, steps[k][1])))
    return circuit, rng.uniform(-1, 1, (4, 3)), rng.uniform(-1, 1, 2)


def states(circuit, data, x, fixed=()):
    bound = (dict(zip(data, row, strict=True)) | dict(fixed) for row in x)
    return [Statevector(circuit.assign_parameters(values)) for values in bound]


def fidelities(found):
    return np.array([[abs(a.inner(b)) ** 2 for b in found] for a in found])


@settings(max_examples=120)
@given(seeds)
def test_a_random_circuit_has_qiskit_machine_learnings_kernel(seed):
    circuit, x, theta = random_circuit(seed)
    theirs = TrainableFidelityStatevectorKernel(feature_map=circuit, training_parameters=W)
    theirs.assign_training_parameters(theta)
    expected = theirs.evaluate(x)
    ours = from_qiskit(circuit, W)
    np.testing.assert_allclose(kernel_matrix(ours, x, theta=theta), expected, atol=2e-5)
    across = kernel_matrix(ours, torch.tensor(x[:1]), x[1:], theta, precision="double")
    np.testing.assert_allclose(across, expected[:1, 1:], atol=1e-9)


@settings(max_examples=20)
@given(seeds)
def test_a_wide_circuit_is_right_on_more_samples_than_fit_the_cache(seed):
    circuit, x, theta = random_circuit(seed, widths=(10, 12, 13))
    expected = fidelities(states(circuit, X, x, dict(zip(W, theta, strict=True))))
    rows = np.random.default_rng(seed).integers(len(x), size=35)
    found = kernel_matrix(from_qiskit(circuit, W), x[rows], theta=theta)
    np.testing.assert_allclose(found, expected[rows][:, rows], atol=2e-5)


@settings(max_examples=25)
@given(seeds)
def test_a_random_circuit_has_the_projected_kernel_of_its_expectation_values(seed):
    circuit, x, theta = random_circuit(seed)
    wires = range(circuit.num_qubits)
    bloch = np.array(
        [
            [state.expectation_value(Pauli(axis), [k]).real for k in wires for axis in "XYZ"]
            for state in states(circuit, X, x, list(zip(W, theta, strict=True)))
        ]
    )
    expected = np.exp(-((bloch[:, None] - bloch) ** 2).sum(axis=2) / 2)
    ours = replace(from_qiskit(circuit, W), kernel="projected")
    np.testing.assert_allclose(kernel_matrix(ours, x, theta=theta), expected, atol=2e-5)


@settings(max_examples=30)
@given(seeds, st.sampled_from(["fidelity", "projected"]))
def test_gradients_in_theta_and_the_data_equal_finite_differences(seed, kernel):
    circuit, x, theta = random_circuit(seed)
    ours = replace(from_qiskit(circuit, W), kernel=kernel)
    rng = np.random.default_rng(seed)
    weights, along_x, along_theta = (rng.normal(size=shape) for shape in ((4, 4), (4, 3), 2))
    tensors = [torch.tensor(each, requires_grad=True) for each in (x, theta)]
    gram = kernel_matrix(ours, tensors[0], theta=tensors[1], precision="double")
    (gram * torch.tensor(weights)).sum().backward()
    exact = (tensors[0].grad.numpy() * along_x).sum() + tensors[1].grad.numpy() @ along_theta

    def at(step):
        moved = theta + step * along_theta
        return kernel_matrix(ours, x + step * along_x, theta=moved, precision="double") * weights

    assert exact == pytest.approx((at(1e-6) - at(-1e-6)).sum() / 2e-6, abs=1e-5, rel=1e-4)
    if ours.inert:
        np.testing.assert_allclose(tensors[1].grad, 0, atol=1e-9)


@pytest.mark.parametrize(
    ("circuit", "samples"),
    [
        (library.zz_feature_map(4), 5),
        (library.pauli_feature_map(11, reps=1, paulis=["Z", "XY"], entanglement="linear"), 20),
        (library.z_feature_map(16, reps=1).compose(library.QFTGate(3), [15, 0, 7]), 2),
        (library.efficient_su2(3, reps=1), 5),
    ],
    ids=["zz", "pauli", "widest", "more features than qubits"],
)
def test_a_library_circuit_is_taken_as_it_is(circuit, samples):
    x = np.random.default_rng(0).uniform(0, 0.2, (samples, circuit.num_parameters))
    expected = fidelities(states(circuit, circuit.parameters, x))
    np.testing.assert_allclose(kernel_matrix(circuit, x), expected, atol=2e-5)


def not_really_h():
    inner = QuantumCircuit(1, name="h")
    inner.rx(X[0], 0)
    return inner.to_gate()


@pytest.mark.parametrize(
    "operation",
    [
        library.UnitaryGate(random_unitary(8, seed=0)),
        library.PermutationGate([2, 0, 1]),
        library.MCXGate(3, ctrl_state=2),
        library.RYGate(X[1]).control(2, annotated=True),
        library.PauliEvolutionGate(Pauli("XYZ"), X[0] * X[1]),
        library.StatePreparation([0.6, 0, 0, 0.8j]),
        library.DiagonalGate([1, 1j, -1, 1]),
        random_clifford(3, seed=0),
        not_really_h(),
    ],
    ids=lambda operation: operation.name,
)
def test_any_unitary_instruction_works(operation):
    circuit = QuantumCircuit(4, global_phase=X[2])
    for part in range(2):
        for k in range(4):
            circuit.u(X[k % 3], k, X[part], k)
        circuit.barrier()
        circuit.delay(10, 0)
        if not part:
            circuit.append(operation, [3, 0, 2, 1][: operation.num_qubits])
    x = np.random.default_rng(0).normal(size=(4, 3))
    expected = fidelities(states(circuit, X, x))
    np.testing.assert_allclose(kernel_matrix(circuit, x), expected, atol=2e-5)


def test_a_loop_is_unrolled():
    circuit = QuantumCircuit(1)
    with circuit.for_loop(range(4)) as k:
        circuit.ry(k * X[0], 0)
    assert kernel_matrix(circuit, [[0]], [[0.1]])[0, 0] == pytest.approx(np.cos(0.3) ** 2)


@pytest.mark.parametrize("name", ["x{}", "x[{}]", "_x_{}_", "φ {}", "t{}", "e{}"])
def test_data_binds_in_natural_order_and_theta_in_the_callers(name):
    data = [Parameter(name.format(k)) for k in range(12)]
    weights = [Parameter("sin"), Parameter("e")]
    circuit = QuantumCircuit(3)
    for k, parameter in enumerate(data):
        circuit.ry((k + 1) * parameter.sin() * weights[k % 2] + 1e-20, k % 3)
        circuit.cx(k % 3, (k + 1) % 3)
    x = np.random.default_rng(0).uniform(0, 0.2, (3, 12))
    expected = fidelities(states(circuit, data, x, list(zip(weights, [0.3, 1], strict=True))))
    ours = kernel_matrix(from_qiskit(circuit, ["sin", weights[1]]), x, theta=[0.3, 1])
    np.testing.assert_allclose(ours, expected, atol=2e-5)


def test_a_pauli_map_fuses_into_a_few_layers():
    plan = fused(from_qiskit(library.zz_feature_map(8, reps=2)))
    assert plan.shared == [True, False, True, False]  # Hadamards and a diagonal, twice


def test_a_deep_circuit_stays_within_the_memory_budget():
    circuit = from_qiskit(library.pauli_feature_map(12, 1, "linear", paulis=["XY"]))
    x = np.random.default_rng(0).random((60, 12))
    kernel_matrix(circuit, x[:1])
    tracemalloc.start()
    kernel_matrix(circuit, x, memory=2**22)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22 + 4 * 60**2


def test_a_weight_starts_at_one_and_a_bias_at_zero():
    circuit = QuantumCircuit(1)
    circuit.ry(2 * W[0] * X[0] + 3 * W[1], 0)
    assert from_qiskit(circuit, "w").initial_theta.tolist() == [1, 0]


def with_step(step, qubits=2):
    circuit = QuantumCircuit(qubits, 1)
    circuit.ry(X[0], 0)
    step(circuit)
    return circuit


def branch(circuit):
    with circuit.if_test((0, 1)):
        circuit.x(0)


def endless(circuit):
    with circuit.for_loop(range(10**9)):
        circuit.barrier()


@pytest.mark.parametrize(
    ("circuit", "trainable", "words"),
    [
        (with_step(lambda c: c.measure(0, 0)), None, "a measurement"),
        (with_step(lambda c: c.reset(1)), None, "a reset"),
        (with_step(lambda c: c.initialize([0, 1], 1)), None, "prepare_state"),
        (with_step(branch), None, "classical bits"),
        (with_step(endless), None, "too long"),
        (with_step(lambda c: c.append(Gate("mystery", 1, []), [0])), None, "'mystery' is not"),
        (with_step(lambda c: c.rz(1j * X[0], 0)), None, "not real"),
        (with_step(lambda c: None, qubits=17), None, "1 to 16 qubits, not 17"),
        (with_step(lambda c: None), ["w"], r"no parameter 'w' to train; it has x\[0\]"),
        (with_step(lambda c: None), ["x"], "no parameter left for the data"),
        (with_step(lambda c: c.rz(W[0], 0)), ["w", W[0]], "named twice"),
        ("zz", None, "not str"),
    ],
)
def test_a_circuit_that_makes_no_kernel_is_refused_with_the_cause(circuit, trainable, words):
    with pytest.raises(SlrqError, match=words):
        from_qiskit(circuit, trainable)


def test_data_outside_an_angles_domain_is_refused():
    circuit = with_step(lambda c: c.rx(X[0].arccos(), 1))
    with pytest.raises(SlrqError, match="not a finite real number"):
        kernel_matrix(circuit, [[0.5], [1.5]])


@pytest.mark.parametrize(
    ("gates", "words"),
    [
        (["measure 0"], "none of h"),
        (["cx 0 0"], "needs 2 qubits"),
        (["h 2"], "needs 1 qubit"),
        (["h 0 x0"], "takes no angle"),
        (["h 0", "ry 0"], "gate 2 .* cut short"),
        (["ry 0 x0 x0"], "more words"),
        (["ry 0 x1"], "lacks"),
        (["ry 0 t0"], "lacks"),
        (["ry 0 1e999"], "no finite number"),
        (["ry 0 print(x0)"], "no finite number"),
        (["ry 0 " + "sin " * 100 + "x0"], "nested"),
        (["ry 0 " + "+ x0 " * 300 + "x0"], "more than 500"),
        (["h 0"] * 20_001, "too long"),
    ],
)
def test_a_gate_outside_the_grammar_is_refused(gates, words):
    with pytest.raises(SlrqError, match=words):
        GateCircuit(qubits=2, features=1, parameters=0, gates=tuple(gates))
