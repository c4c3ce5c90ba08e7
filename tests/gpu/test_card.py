"""Run on a real card by `make test-gpu`, and on a stand-in by every `make test`."""

import os
import signal
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from standin_gpu import card
from support import cli
from torch.optim.optimizer import register_optimizer_step_post_hook

import slrq
from slrq_infer.evaluation import evaluate
from slrq_train.checkpoint import Stopped
from slrq_train.device import cuda_problem
from slrq_train.pipeline import train
from slrq_train.recipe import BUILT_IN, load_recipe

pytestmark = pytest.mark.gpu

IS_STANDIN = bool(os.environ.get("SLRQ_STANDIN_GPU"))
real_card_only = pytest.mark.skipif(IS_STANDIN, reason="a stand-in cannot show this")


@pytest.fixture(scope="module", autouse=True)
def gpu():
    with card() if IS_STANDIN else nullcontext():
        assert not cuda_problem()
        yield


@pytest.fixture(scope="module")
def shrunk(tmp_path_factory):
    """Gives a built-in recipe with very small networks and few steps. Each DINOv2 becomes a ViT."""
    folder = tmp_path_factory.mktemp("weights")
    for name in ("test_efficientnet", "test_vit"):
        torch.manual_seed(0)
        save_file(timm.create_model(name).state_dict(), folder / f"{name}.safetensors")

    def small(name):
        own = "test_vit" if name.startswith("vit") else "test_efficientnet"
        return {"name": own, "weights": str(folder / f"{own}.safetensors"), "size": 32}

    def few(adapt):
        return {"steps": min(adapt.steps, 2), "fold_steps": 2, "windows": 1, "frozen_stages": 1}

    def shrink(name):
        recipe = load_recipe(name)
        teachers = [
            {"backbone": small(teacher.backbone.name), "adapt": few(teacher.adapt)}
            for teacher in recipe.teaching.teachers
        ]
        return recipe.changed(
            backbone=small(recipe.backbone.name),
            adapt=few(recipe.adapt),
            teaching={"teachers": teachers, "steps": 8, "fold_steps": 8, "windows": 1},
            held_out={"folds": 2},
            alignment={"steps": 2},
            svm={"views": min(recipe.svm.views, 2)},
        )

    shrink.small = small
    return shrink


@pytest.mark.parametrize(
    "circuit",
    [
        slrq.Circuit(11),
        slrq.Circuit(37, entanglement="linear"),
        slrq.Circuit(6, reps=2, kernel="projected"),
    ],
)
def test_the_kernel_and_its_gradient_on_the_card_equal_the_cpus(circuit):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 0.05, (50, circuit.qubits))
    start = rng.normal(size=circuit.parameters)
    found = {}
    for device in ("cpu", "cuda"):
        theta = torch.tensor(start, device=device, requires_grad=True)
        gram = slrq.kernel_matrix(circuit, x, theta=theta)
        gram.mean().backward()
        assert gram.device.type == device
        found[device] = torch.cat([gram.detach().flatten(), theta.grad]).cpu()
    np.testing.assert_allclose(found["cuda"], found["cpu"], atol=1e-4)


@pytest.mark.parametrize("name", sorted(path.stem for path in BUILT_IN.glob("*.toml")))
def test_each_recipe_trains_on_the_card_and_diagnoses_without_it(name, shrunk, leaves, field):
    recipe = shrunk(name)
    more = leaves / "unlabelled" if recipe.teaching.teachers else None
    model = train([field], "m.slrq", recipe=recipe, unlabelled=more, device="cuda")
    assert bool(model.training.unlabelled_photos) == bool(more)
    assert {row.status for row in model.diagnose(sorted(field.glob("rust/*")))} == {"ok"}
    if name == "standard":
        cli(
            "train",
            field,
            leaves / "train",
            "--from",
            "m.slrq",
            "--out",
            "b.slrq",
            "--device",
            "cuda",
        )
        assert slrq.load("b.slrq").backbone.graph == model.backbone.graph


def test_an_adapted_vit_that_is_stopped_ends_as_the_unbroken_one(shrunk, field):
    recipe = shrunk("standard").changed(backbone=shrunk.small("vit"))

    def run(out):
        train([field], out, recipe=recipe, device="cuda", checkpoints=Path("kept"))
        return Path(out).read_bytes()

    def stop(optimiser, *_):
        assert optimiser.param_groups[0]["params"][0].device.type == "cuda"
        signal.raise_signal(signal.SIGTERM)

    recipe = recipe.changed(adapt={"fold_steps": 17})  # so that it stops between two rounds
    with register_optimizer_step_post_hook(stop), pytest.raises(Stopped):
        run("m.slrq")
    assert run("m.slrq") == run("unbroken.slrq")
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_frozen_network_from_the_card_answers_as_the_cpus(shrunk, leaves, field):
    photos = sorted((leaves / "train").glob("*/*"))
    found = []
    for device in ("cpu", "cuda"):
        model = train([field], f"{device}.slrq", recipe=shrunk("quick"), device=device)
        found.append([model.predict(model.embed(photo)).probabilities for photo in photos])
    np.testing.assert_allclose(*found, atol=0.02)


@real_card_only
def test_the_kernel_equals_aers_gpu_simulator():
    aer = pytest.importorskip("qiskit_aer")
    if "GPU" not in aer.AerSimulator().available_devices():
        pytest.skip("qiskit-aer-gpu is not installed")
    from slrq_train.selftest import gap_to_aer

    assert gap_to_aer("cuda") < 1e-4


@real_card_only
def test_training_on_the_card_repeats_and_reaches_the_cpus_accuracy(real, tmp_path):
    first, second = (
        train([real / "apple/train"], tmp_path / name, shots=10, device="cuda") for name in "ab"
    )
    assert first.fingerprint == second.fingerprint
    assert evaluate(first, [real / "apple/test"])["accuracy"] > 0.58
