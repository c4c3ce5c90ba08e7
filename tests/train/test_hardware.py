"""What a device asks for: its own gates, jobs within its limits, a budget, and honest noise."""

from types import SimpleNamespace

import numpy as np
import pytest
import qiskit_ibm_runtime
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.primitives import BitArray, StatevectorSampler
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime.fake_provider import FakeManilaV2, FakeTorino

from slrq import Circuit, SlrqError, from_qiskit, kernel_matrix
from slrq_train.checkpoint import Checkpoint
from slrq_train.pipeline import train
from slrq_train.quantum.backends import SamplerKernel
from slrq_train.quantum.choice import backend_kernel
from slrq_train.quantum.circuits import qiskit_circuit
from slrq_train.quantum.measuring import measuring_circuits
from slrq_train.recipe import BackendSettings, load_recipe

X = np.random.default_rng(0).uniform(0, 0.3, (4, 2))
PAIR = Circuit(2)


class CoinSampler:
    """Its bits are chance, but the same for the same job. It fails once, if told when."""

    def __init__(self, fails_at=None):
        self.fails_at = fails_at
        self.executions = []

    def run(self, pubs, shots):
        ((_, table),) = pubs
        if len(self.executions) + 1 == self.fails_at:
            self.fails_at = None
            raise RuntimeError("the queue closed")
        self.executions.append(len(table) * shots)
        rng = np.random.default_rng(list(table[0].tobytes()))
        bits = BitArray(rng.integers(0, 4, (len(table), min(shots, 16), 1), np.uint8), 2)
        return SimpleNamespace(result=lambda: [SimpleNamespace(data=SimpleNamespace(meas=bits))])


def as_if_real(name="ibm_manila"):
    backend = FakeManilaV2()
    backend.name = name
    return backend


def test_the_default_circuit_reaches_a_large_device_with_no_symbolic_phase():
    assert "p" not in qiskit_circuit(Circuit(11)).count_ops()
    backend = FakeTorino()
    (isa,) = measuring_circuits(Circuit(11), backend)
    assert isinstance(isa.global_phase, float)
    assert set(isa.count_ops()) <= {*backend.operation_names, "barrier"}


def test_no_standard_gate_of_a_users_circuit_brings_a_symbolic_phase():
    gates = get_standard_gate_name_mapping().items()
    angles = ParameterVector("x", 4)
    whole = QuantumCircuit(2)
    for gate in [gate for name, gate in gates if gate.params and name != "delay"]:
        whole.append(type(gate)(*angles[: len(gate.params)]), [1, 0][: gate.num_qubits])
    (isa,) = measuring_circuits(from_qiskit(whole), FakeManilaV2())
    assert isinstance(isa.global_phase, float)


@settings(max_examples=20)
@given(st.integers(1, 10**7), st.integers(2, 70), st.sampled_from(["fidelity", "projected"]))
def test_jobs_keep_within_ten_million_executions_and_are_as_stated(shots, rows, kind):
    sampler = CoinSampler()
    kernel = SamplerKernel(sampler, shots=shots)
    circuit = Circuit(2, kernel=kind)
    x = np.zeros((rows, 2))
    stated = kernel.usage(circuit, rows, 3)
    kernel(circuit, x, X[:3])
    assert max(sampler.executions) <= 10**7
    assert (len(sampler.executions), sum(sampler.executions)) == (
        stated.jobs,
        stated.circuits * shots,
    )


def test_device_time_is_stated_and_refused_only_on_a_real_device(caplog):
    sampler = CoinSampler()
    real = SamplerKernel(sampler, as_if_real(), shots=10**6)
    assert 6 * 250 + 2 < real.usage(PAIR, 4, None).seconds < 6 * 265
    with pytest.raises(SlrqError, match=r"26 min of device time on ibm_manila.* allows 10 min"):
        real(PAIR, X)
    assert not sampler.executions
    SamplerKernel(sampler, FakeManilaV2(), shots=10**6)(PAIR, X)
    assert "about 26 min of device time" in caplog.text
    allowed = SamplerKernel(sampler, as_if_real(), shots=10**6, max_device_minutes=30)
    allowed(PAIR, X)
    with pytest.raises(SlrqError, match="max_device_minutes allows 4 min"):
        allowed(PAIR, X)


def test_a_recipe_over_its_device_budget_is_refused_before_any_step(
    field, tiny_recipe, tmp_path, monkeypatch
):
    sampler = CoinSampler()
    service = SimpleNamespace(backend=as_if_real)
    monkeypatch.setattr(qiskit_ibm_runtime, "QiskitRuntimeService", lambda: service)
    monkeypatch.setattr(qiskit_ibm_runtime, "SamplerV2", lambda backend: sampler)
    backend = {"name": "ibm", "device": "ibm_manila", "shots": 100_000}
    recipe = load_recipe(tiny_recipe).changed(backend=backend, alignment={"steps": 0})
    with pytest.raises(SlrqError, match=r" h of device time.*max_device_minutes allows 10 min"):
        train([field], tmp_path / "m.slrq", recipe=recipe, checkpoints=tmp_path / "kept")
    assert not sampler.executions
    assert not (tmp_path / "kept").exists()


def test_a_retry_pays_only_for_unfinished_jobs_and_a_repeat_pays_again():
    sampler = CoinSampler(fails_at=3)
    kernel = SamplerKernel(sampler, as_if_real(), shots=16, batch=4, max_device_minutes=9 / 60)
    with pytest.raises(SlrqError, match=r"failed on ibm_manila: the queue closed.*are kept"):
        kernel(PAIR, X, X)
    unbroken = SamplerKernel(CoinSampler(), as_if_real(), shots=16, batch=4)(PAIR, X, X)
    np.testing.assert_array_equal(kernel(PAIR, X, X), unbroken)
    assert (len(sampler.executions), kernel.sent) == (4, 16)
    kernel.max_device_minutes = 10
    kernel(PAIR, X, X)
    assert len(sampler.executions) == 8


@pytest.mark.parametrize(
    ("change", "jobs"),
    [
        ({}, 2),
        ({"shots": 17}, 4),
        ({"device": "ibm_other"}, 4),
        ({"circuit": Circuit(2, reps=2)}, 4),
        ({"x": X + 1e-9}, 4),
        ({"theta": np.ones(4)}, 4),
    ],
)
def test_jobs_on_disk_serve_only_the_same_measurement(tmp_path, change, jobs):
    def measure(sampler, shots=16, device="ibm_manila", circuit=PAIR, x=X, theta=None):
        kernel = SamplerKernel(sampler, as_if_real(device), shots, batch=4)
        with kernel.keeping_jobs(Checkpoint(tmp_path, "run")):
            kernel(circuit, x, x, theta)

    with pytest.raises(SlrqError):
        measure(CoinSampler(fails_at=3))
    sampler = CoinSampler()
    measure(sampler, **change)
    assert len(sampler.executions) == jobs


@pytest.mark.parametrize("again", [False, True])
def test_a_training_run_again_sends_only_the_rest(leaves, tiny_recipe, tmp_path, again):
    recipe = load_recipe(tiny_recipe).changed(
        backbone={"embedding": "stages"},
        adapt={"steps": 0},
        latent={"max_qubits": 2},
        held_out={"folds": 2},
        alignment={"optimiser": "spsa", "steps": 1},
        svm={"views": 1},
    )
    given = {"recipe": recipe, "shots": 4}
    if again:
        train([leaves / "train"], tmp_path / "old.slrq", **given)
        given["from_model"] = tmp_path / "old.slrq"

    def run(sampler, name):
        kernel = SamplerKernel(sampler, shots=16, batch=40)
        model = train([leaves / "train"], tmp_path / name, kernel=kernel, **given)
        kernel(PAIR, X)  # the kernel outlives the training, and must let go of its folder
        return model.classifier.quantum_svm.scores(X)

    whole, rest = CoinSampler(), CoinSampler()
    unbroken = run(whole, "a.slrq")
    with pytest.raises(SlrqError, match="a job failed"):
        run(CoinSampler(fails_at=4), "b.slrq")
    np.testing.assert_array_equal(run(rest, "b.slrq"), unbroken)
    assert rest.executions == whole.executions[3:]
    assert not list(tmp_path.glob("*.checkpoint"))


SEEDED = {
    "aer": lambda seed: backend_kernel(BackendSettings("aer", 100), seed),
    "own aer": lambda seed: SamplerKernel(AerSampler(seed=seed), shots=100),
    "own statevector": lambda seed: SamplerKernel(StatevectorSampler(seed=seed), shots=100),
    "aer on a fake": lambda seed: backend_kernel(
        BackendSettings("aer", 100, 0, "fake_manila"), seed
    ),
    "fake": lambda seed: backend_kernel(BackendSettings("ibm", 100, 0, "fake_manila"), seed),
}


@pytest.mark.parametrize("name", SEEDED)
def test_a_seed_repeats_a_run_whose_jobs_and_circuits_differ_in_noise(name):
    x, y = np.zeros((6, 2)), np.full((1, 2), 0.1)
    kernel = SEEDED[name](0)
    first = kernel(PAIR, x, y)
    assert np.ptp(first) > 0
    assert not np.array_equal(kernel(PAIR, x, y), first)
    np.testing.assert_array_equal(SEEDED[name](0)(PAIR, x, y), first)
    assert not np.array_equal(SEEDED[name](1)(PAIR, x, y), first)


def test_the_differences_that_spsa_takes_have_the_noise_of_independent_shots():
    x, y = np.zeros((150, 2)), np.full((1, 2), 0.1)
    kernel = SEEDED["aer"](0)
    nudge = np.full(4, 0.01)
    differences = kernel(PAIR, x, y, nudge) - kernel(PAIR, x, y, -nudge)
    chance = kernel_matrix(PAIR, x[:1], y)[0, 0]
    assert differences.std() == pytest.approx(np.sqrt(2 * chance * (1 - chance) / 100), rel=0.2)
