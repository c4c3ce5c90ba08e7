"""A user's own circuit, through the drop-ins, the back ends, a recipe and a model."""

import json
import shutil
import sys
import zipfile
from itertools import combinations

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Statevector
from qiskit_machine_learning.algorithms import QSVC
from qiskit_machine_learning.kernels import (
    FidelityStatevectorKernel,
    TrainableFidelityStatevectorKernel,
)
from qiskit_machine_learning.kernels.algorithms import QuantumKernelTrainer
from qiskit_machine_learning.optimizers import COBYLA
from qiskit_machine_learning.utils.loss_functions import SVCLoss
from sklearn.base import clone
from sklearn.datasets import load_iris
from support import cli, rewritten, shell

import slrq
from slrq import Circuit, SlrqError, from_qiskit, kernel_matrix
from slrq.storage.settings import named_files, read_toml, with_absolute_files
from slrq_train.estimators import AlignedKernelClassifier
from slrq_train.quantum.backends import AerStatevectorKernel, SamplerKernel
from slrq_train.quantum.circuits import openqasm
from slrq_train.quantum.dropin import FastKernel, MulticlassSvcLoss
from slrq_train.recipe import load_recipe

X = ParameterVector("x", 4)
W = ParameterVector("w", 3)
IRIS, SPECIES = (part[::3] for part in load_iris(return_X_y=True))

PROGRAM = """OPENQASM 3.0;
include "stdgates.inc";
input float x10;
input float x2;
input float x1;
input float w0;
input float w1;
gate couple(a) p, q { cx p, q; rz(a) q; cx p, q; }
qubit[2] q;
ry(w0 * x1) q[0];
ry(x2 + w1) q[1];
couple((pi - x1) * (pi - x2)) q[0], q[1];
rx(x10) q[1];
"""


def four_features_on_two_qubits():
    circuit = QuantumCircuit(2)
    circuit.ry(W[0] * X[0], 0)
    circuit.ry(W[1] * X[2], 1)
    circuit.crx(W[2] + X[1].sin() / 4, 0, 1)
    circuit.rz(X[3], 1)
    return circuit


def recipe_with(folder, program=PROGRAM, settings='trainable = ["w"]', rest=""):
    (folder / "own.qasm").write_bytes(program if isinstance(program, bytes) else program.encode())
    path = folder / "own.toml"
    path.write_text(f'base = "quick"\n{rest}\n[circuit]\nqasm = "own.qasm"\n{settings}\n')
    return path


@pytest.fixture(scope="module")
def own_model(tmp_path_factory, leaves, model_file):
    """On the usual model's network. Its circuit's file is gone."""
    folder = tmp_path_factory.mktemp("private")
    recipe = recipe_with(folder, rest="held_out.folds = 2\nsvm.views = 1")
    out = tmp_path_factory.mktemp("own") / "own.slrq"
    cli("train", leaves / "train", "--from", model_file, "--recipe", recipe, "--out", out)
    shutil.rmtree(folder)
    return out


def test_the_drop_in_takes_a_library_feature_map():
    expected = FidelityStatevectorKernel(feature_map=zz_feature_map(4)).evaluate(IRIS[:5])
    for kernel in (FastKernel(zz_feature_map(4)), FastKernel(feature_map=zz_feature_map(4))):
        np.testing.assert_allclose(kernel.evaluate(IRIS[:5]), expected, atol=1e-5)


@pytest.mark.parametrize("converted", [False, True])
def test_qiskits_trainer_trains_the_parameters_that_the_caller_names(converted):
    circuit = four_features_on_two_qubits()
    if converted:
        kernel = FastKernel(from_qiskit(circuit, W))
    else:
        kernel = FastKernel(circuit, training_parameters=W)
    trainer = QuantumKernelTrainer(kernel, MulticlassSvcLoss(), COBYLA(8), [0.5, 0.5, 0])
    result = trainer.fit(IRIS, np.eye(3)[SPECIES])
    theirs = TrainableFidelityStatevectorKernel(feature_map=circuit, training_parameters=W)
    theirs.assign_training_parameters(result.optimal_point)
    trained = result.quantum_kernel
    np.testing.assert_allclose(trained.evaluate(IRIS[:6]), theirs.evaluate(IRIS[:6]), atol=1e-5)
    assert QSVC(quantum_kernel=trained).fit(IRIS, SPECIES).score(IRIS, SPECIES) > 0.8


@pytest.mark.parametrize(
    "arguments", [{}, {"C": 0.2}, {"class_weight": "balanced"}, {"class_weight": {1: 3}, "C": 5}]
)
def test_the_loss_of_two_classes_is_qiskits(arguments):
    call = (np.zeros(8), FastKernel(Circuit(4)), IRIS / 20, (SPECIES == 2).astype(int))
    expected = SVCLoss(**arguments).evaluate(*call)
    assert MulticlassSvcLoss(**arguments).evaluate(*call) == pytest.approx(expected)


def test_the_loss_is_the_mean_over_pairs_however_the_labels_are_written():
    call = (np.zeros(8), FastKernel(Circuit(4)))
    pairs = (np.isin(SPECIES, pair) for pair in combinations(range(3), 2))
    expected = np.mean([SVCLoss().evaluate(*call, IRIS[k] / 20, SPECIES[k]) for k in pairs])
    loss = MulticlassSvcLoss()
    for labels in (SPECIES, SPECIES[:, None], np.eye(4)[SPECIES], [*map(str, SPECIES)]):
        assert loss.evaluate(*call, IRIS / 20, labels) == pytest.approx(expected, rel=1e-4)
    with pytest.raises(SlrqError, match="one label a sample"):
        loss.evaluate(*call, IRIS, np.ones((len(IRIS), 3)))


def test_the_classifier_aligns_weights_that_would_wipe_out_the_data_at_zero():
    given = AlignedKernelClassifier(four_features_on_two_qubits(), training_parameters=W, steps=5)
    fitted = clone(given).fit(IRIS, SPECIES)
    assert fitted.losses_[-1] < fitted.losses_[0]
    assert 0 < abs(fitted.theta_ - [1, 1, 0]).max() < 0.2
    assert fitted.score(IRIS, SPECIES) > 0.85
    with pytest.raises(ValueError, match="3 features, and the circuit has 4 data"):
        given.fit(IRIS[:, :3], SPECIES)


@pytest.mark.filterwarnings("error")
def test_the_classifier_takes_a_feature_map_with_nothing_to_train():
    assert AlignedKernelClassifier(zz_feature_map(4)).fit(IRIS, SPECIES).score(IRIS, SPECIES) > 0.8


def test_qiskits_back_ends_run_it():
    circuit = from_qiskit(four_features_on_two_qubits(), W)
    x = IRIS[::20]
    theta = np.array([0.4, 0.7, -1])
    exact = kernel_matrix(circuit, x, theta=theta)
    np.testing.assert_allclose(AerStatevectorKernel()(circuit, x, theta=theta), exact, atol=1e-5)
    sampled = SamplerKernel(StatevectorSampler(seed=0), shots=2000)
    np.testing.assert_allclose(sampled(circuit, x, theta=theta), exact, atol=0.05)


def test_a_models_angles_and_kernel_row_are_those_of_the_users_program(own_model, leaves):
    model = slrq.load(own_model)
    classifier = model.classifier
    photo = next((leaves / "field/rust").iterdir())
    program = qasm3.loads(PROGRAM)

    def state(angles):
        values = zip(["x1", "x2", "x10", "w0", "w1"], [*angles, *classifier.theta], strict=True)
        return Statevector(program.assign_parameters(dict(values)))

    own = state(model.angles(photo))
    expected = [abs(own.inner(state(vector))) ** 2 for vector in classifier.support_vectors]
    np.testing.assert_allclose(model.kernel_row(photo), expected, atol=1e-5)
    assert abs(classifier.theta - [1, 0]).max() > 1e-3
    exported = qasm3.loads(openqasm(classifier.circuit, classifier.theta))
    assert Statevector(exported.assign_parameters(model.angles(photo))).equiv(own)


def test_the_model_holds_no_path_and_diagnoses_without_qiskit(own_model, leaves):
    assert b"private" not in own_model.read_bytes()
    script = (
        "import sys, slrq\n"
        "sys.modules.update(qiskit=None, torch=None, scipy=None, sklearn=None)\n"
        "found = slrq.load(sys.argv[1]).diagnose(sys.argv[2:])\n"
        "print(sum(each.label == 'healthy' for each in found))"
    )
    photos = sorted((leaves / "train/healthy").iterdir())
    assert int(shell(sys.executable, "-c", script, own_model, *photos).stdout) >= 6


def test_the_model_is_inspected_checked_and_fitted_again(own_model, leaves, tmp_path):
    assert "2-qubit circuit of 6 gates, 3 data parameters" in cli("inspect", own_model).stdout
    assert "cx 0 1" in json.loads(cli("inspect", own_model, "--json").stdout)["circuit"]["gates"]
    cli("doctor", own_model)
    cli("train", leaves / "train", "--from", own_model, "--out", tmp_path / "again.slrq")
    again = slrq.load(tmp_path / "again.slrq")
    assert again.classifier.circuit == slrq.load(own_model).classifier.circuit


def test_a_model_with_a_gate_outside_the_grammar_is_refused(own_model, tmp_path):
    gates = zipfile.ZipFile(own_model).read("classifier/gates.txt") + b"\nrz 0 open('x')"
    with pytest.raises(SlrqError, match=r"odd\.slrq: gate 7 of the circuit"):
        slrq.load(
            rewritten(own_model, tmp_path / "odd.slrq", members={"classifier/gates.txt": gates})
        )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_program_saved_on_windows_gives_the_same_circuit(tmp_path, encoding):
    clean = load_recipe(recipe_with(tmp_path))
    saved = PROGRAM.replace("\n", " // é\r\n").encode(encoding)
    assert load_recipe(recipe_with(tmp_path, saved)) == clean


def test_a_vector_that_qiskit_wrote_is_named_as_it_was(tmp_path):
    circuit = QuantumCircuit(1)
    for x, w in zip(X[:3], W, strict=True):
        circuit.u(x, w, 0, 0)
    (tmp_path / "own.qasm").write_text(qasm3.dumps(circuit))
    changes = {"qasm": str(tmp_path / "own.qasm"), "trainable": ["w"], "centre": 0}
    assert load_recipe("paper").changed(circuit=changes).circuit.for_latents(5) == from_qiskit(
        circuit, W
    )


def test_a_job_is_told_of_the_circuits_file(tmp_path):
    settings = with_absolute_files(read_toml(recipe_with(tmp_path)), tmp_path)
    assert named_files(settings) == [tmp_path / "own.qasm"]


@pytest.mark.parametrize(
    ("program", "settings", "words"),
    [
        (PROGRAM + "bit[2] c; c = measure q;", "", "own.qasm: .* a measurement"),
        (PROGRAM + "reset q[0];", "", "own.qasm: .* a reset"),
        (PROGRAM + "h q[0] q[1];", "", "own.qasm: not OpenQASM 3 .* line 14"),
        (PROGRAM + "hh q[0];", "", "own.qasm: .*'hh'"),
        (PROGRAM + "qubit[1000000000] r;", "", "1 to 16 qubits"),
        ("OPENQASM 2.0;\nqreg q[1];", "", "own.qasm: it is OpenQASM 2"),
        ("", "", "own.qasm: "),
        (PROGRAM, 'trainable = ["theta"]', "no parameter 'theta'"),
        (PROGRAM, 'trainable = "w"', "a list of names"),
        (PROGRAM, "reps = 2", "circuit.reps shapes the built-in circuit"),
    ],
    ids=range(10),
)
def test_a_recipe_whose_circuit_cannot_be_used_says_why(tmp_path, program, settings, words):
    with pytest.raises(SlrqError, match=f"own.toml: .*{words}"):
        load_recipe(recipe_with(tmp_path, program, settings))


def test_a_width_that_the_latents_cannot_fill_is_refused_before_training(tmp_path, leaves):
    recipe = recipe_with(tmp_path, settings="")
    result = cli("train", leaves / "train", "--recipe", recipe, "--out", tmp_path / "m", status=1)
    assert "5 data parameters, and the latents can fill only 4" in result.output
