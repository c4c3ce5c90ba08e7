import json
import shutil
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants as hub
from PIL import Image
from support import cli, shell

import slrq
from slrq.labels.dataset import labelled_photos
from slrq_infer.evaluation import evaluate
from slrq_train import pipeline
from slrq_train.backbone.pins import PINS
from slrq_train.backbone.pooling import POOLINGS
from slrq_train.data.splits import split
from slrq_train.preflight import preflight
from slrq_train.recipe import BUILT_IN, load_recipe


def test_the_same_seed_gives_the_same_file_and_a_summary(
    leaves, tiny_recipe, tiny_model_file, tmp_path
):
    out = tmp_path / "again.slrq"
    said = cli("train", leaves / "train", "--recipe", tiny_recipe, "--out", out, "--device", "cpu")
    assert out.read_bytes() == tiny_model_file.read_bytes()
    assert all(
        words in said.stdout for words in ("rust+scab", "RBF control", "Alignment", str(out))
    )
    assert list(tmp_path.iterdir()) == [out]


def test_two_photos_of_two_classes_give_a_model_that_says_it_is_uncalibrated(field, tiny_recipe):
    rows = [
        f"{p.resolve()},{name}"
        for name in ("rust", "scab")
        for p in sorted((field / name).iterdir())[:2]
    ]
    Path("t.csv").write_text("\n".join(["path,label", *rows]))
    Path("none").mkdir()
    recipe = load_recipe(tiny_recipe).changed(adapt={"steps": 5, "fold_steps": 5})
    model = pipeline.train(["none"], "m.slrq", tables=["t.csv"], recipe=recipe)
    assert model.classifier.circuit.qubits == 1
    assert "uncalibrated" in cli("inspect", "m.slrq").stdout
    assert all(found.review for found in model.diagnose(field.glob("*/*")))


def test_quick_learns_real_beans_from_ten_photos_a_class(real, tmp_path):
    model = pipeline.train([real / "beans/train"], tmp_path / "m.slrq", recipe="quick", shots=10)
    assert evaluate(model, [real / "beans/test"])["accuracy"] > 0.7
    facts = json.loads(cli("inspect", tmp_path / "m.slrq", "--json").stdout)
    assert facts["training"]["held_out"]["photos"] == 30


def test_standard_learns_real_coffee_even_at_a_tenth_of_its_cost(real, tmp_path):
    recipe = load_recipe("standard").changed(
        backbone={"size": 128},
        adapt={"steps": 100, "fold_steps": 50, "windows": 800},
        held_out={"folds": 2},
    )
    model = pipeline.train([real / "coffee/train"], tmp_path / "m.slrq", recipe=recipe, shots=10)
    assert evaluate(model, [real / "coffee/test"])["accuracy"] > 0.7


def test_an_adapted_network_never_sees_the_validation_photos(leaves, tiny_recipe):
    brief = {"steps": 5, "fold_steps": 5}
    recipe = load_recipe(tiny_recipe).changed(adapt=brief, held_out={"validation_photos": 3})
    job = preflight(labelled_photos([leaves / "train"]), recipe)
    plan = split(job.labelled, recipe.held_out, shots=None)
    first = pipeline.fit(job)
    assert first.training.held_out.photos == 15

    job = preflight(labelled_photos([leaves / "train"]), recipe)
    job.labelled.photos.pixels(64)[plan.validation] = 0
    assert pipeline.fit(job).backbone.graph == first.backbone.graph


def test_a_network_that_cannot_be_exported_is_refused_before_any_step(
    field, tiny_recipe, monkeypatch
):
    def branching_on_values(found):
        return found.last_map.mean((2, 3)) * (2 if found.last_map.numpy(force=True).any() else 1)

    monkeypatch.setitem(POOLINGS, "all", branching_on_values)
    with pytest.raises(slrq.SlrqError, match="cannot be exported"):
        pipeline.train([field], "m.slrq", recipe=tiny_recipe, checkpoints=Path("kept"))
    assert not Path("kept").exists()


def test_an_export_that_answers_differently_is_not_written(field, tiny_recipe, monkeypatch):
    monkeypatch.setattr(torch.onnx.ONNXProgram, "apply_weights", lambda *_: None)
    recipe = load_recipe(tiny_recipe).changed(adapt={"steps": 10, "fold_steps": 1})
    with pytest.raises(slrq.SlrqError, match="does not answer as the fitted one"):
        pipeline.train([field], "m.slrq", recipe=recipe)
    assert not Path("m.slrq").exists()


def test_training_on_the_exact_kernel_needs_no_qiskit_and_nothing_of_the_studys(field, tiny_recipe):
    absent = dict.fromkeys(["qiskit", "qiskit_machine_learning", "xgboost", "matplotlib"])
    program = f"import sys; sys.modules.update({absent}); from slrq.cli import main; main()"
    shell(sys.executable, "-c", program, "train", field, "--recipe", tiny_recipe, "--out", "m.slrq")
    assert len(slrq.load("m.slrq").classes) == 5


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ("[svm]\nkost = 1", "unknown field `kost`"),
        ("[adapt]\nsteps = -1", "adapt.steps"),
        ("[adapt\n", "not valid TOML"),
        ("base = 'fast'", "choose from edge, paper"),
        ("[circuit]\nentanglement = 'ring'", "circuit.entanglement"),
        ("[backbone]\nname = 'no_such_net'", "not the name of a timm backbone"),
        ("[backbone]\nname = 'efficientnet_b8'", "no pretrained weights named"),
        ("[backbone]\nname = 'efficientnet_b0.nonsense'", "no pretrained weights named"),
        ("[backbone]\nweights = 'lost.pt'", "lost.pt: no such weights file"),
        ("[backbone]\nweights = 'r.toml'", "cannot be loaded as"),
    ],
)
def test_a_bad_recipe_is_refused_with_the_cause(field, recipe, words):
    Path("r.toml").write_text(recipe)
    assert words in cli("train", field, "--recipe", "r.toml", "--out", "m.slrq", status=1).stderr


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_a_recipe_file_changes_only_what_it_names(path, tmp_path):
    (tmp_path / "mine.toml").write_text(f"base = '{path.stem}'\n[svm]\nc = [3]", "utf-8-sig")
    assert load_recipe(tmp_path / "mine.toml") == load_recipe(path.stem).changed(
        svm={"c": [3]}, name="mine"
    )


def test_an_existing_model_is_never_overwritten_unasked(field):
    Path("m.slrq").write_text("precious")
    assert "--overwrite" in cli("train", field, "--out", "m.slrq", status=1).stderr
    assert Path("m.slrq").read_text() == "precious"


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_fails_before_anything_is_read(tmp_path):
    said = cli("train", "nowhere", "--device", "cuda", "--out", tmp_path / "m.slrq", status=1)
    assert "no usable GPU" in said.stderr


def test_a_model_names_its_weights_and_other_bytes_under_that_name_are_refused(
    model, field, monkeypatch
):
    name = model.backbone.name
    pin = PINS[name]
    assert model.training.weights == {name: f"timm/{name} at {pin.revision}, sha256 {pin.sha256}"}
    cached = Path(f"hub/models--timm--{name}/snapshots/{pin.revision}/model.safetensors")
    cached.parent.mkdir(parents=True)
    cached.write_bytes(b"other weights")
    monkeypatch.setattr(hub, "HF_HUB_CACHE", "hub")
    said = cli("train", field, "--out", "m.slrq", "--check", status=1)
    assert f"not the weights of {name}" in said.stderr


def test_every_built_in_network_is_pinned():
    recipes = map(load_recipe, BUILT_IN.glob("*.toml"))
    assert {backbone.name for recipe in recipes for backbone in recipe.backbones} <= PINS.keys()


def test_missing_weights_are_named_when_there_is_no_network(field, monkeypatch):
    monkeypatch.setattr(hub, "HF_HUB_CACHE", "empty")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(hub, "ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        said = cli("train", field, "--out", "m.slrq", status=1)
    assert "weights of tf_efficientnet_b0.ns_jft_in1k are not on this machine" in said.stderr


@pytest.mark.parametrize(
    ("healthy", "maps"),
    [
        (["Apple_healthy"], ["rust", "scab"]),
        (["Apple_healthy", "Pear_healthy"], ["Apple_healthy", "Pear_healthy", "rust", "scab"]),
    ],
)
def test_a_healthy_class_is_never_a_symptom(field, tiny_recipe, healthy, maps):
    for folder, name in zip(("healthy", "mildew"), healthy, strict=False):
        (field / folder).rename(field / name)
    shutil.rmtree(field / "mildew", ignore_errors=True)
    recipe = load_recipe(tiny_recipe).changed(adapt={"steps": 2, "fold_steps": 2})
    model = pipeline.train([field], "m.slrq", recipe=recipe)
    assert model.classes[: len(healthy)] == healthy
    assert model.symptoms == ["rust", "scab"]
    assert model.backbone.map_names == maps


def test_a_missing_extra_prints_the_install_line(field):
    program = "import sys; sys.modules['torch'] = None; from slrq.cli import main; main()"
    said = shell(sys.executable, "-c", program, "train", field, "--out", "m.slrq", status=1)
    assert "pip install '.[train]'" in said.stderr


def test_a_label_that_looks_wrong_is_pointed_out(field, caplog):
    next((field / "mildew").iterdir()).rename(field / "rust/mislabelled.jpg")
    recipe = load_recipe("quick").changed(backbone={"size": 96}, alignment={"steps": 0})
    pipeline.train([field], "m.slrq", recipe=recipe)
    assert "mislabelled.jpg (rust, looks like mildew)" in caplog.text


def test_38_classes_keep_37_qubits_through_export_and_diagnosis(tmp_path, tiny_recipe):
    rng = np.random.default_rng(0)
    for k, colour in enumerate(rng.integers(30, 225, (38, 3))):
        (tmp_path / f"data/class{k}").mkdir(parents=True)
        for n in range(2):
            pixels = (colour + rng.integers(-8, 8, (64, 64, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / f"data/class{k}/{n}.png")
    frozen = {"backbone": {"embedding": "stages"}, "adapt": {"steps": 0}, "svm": {"views": 1}}
    pipeline.train(
        [tmp_path / "data"], tmp_path / "m", recipe=load_recipe(tiny_recipe).changed(**frozen)
    )
    model = slrq.load(tmp_path / "m")
    paths = sorted(tmp_path.glob("data/*/*"))
    assert model.classifier.circuit.qubits == 37
    assert np.mean([Path(d.path).parent.name == d.label for d in model.diagnose(paths)]) > 0.9
