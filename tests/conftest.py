import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import ROOT, rewritten
from threadpoolctl import threadpool_limits

import slrq
from slrq_train.process import tune_process

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    """Workers share the cores out, or each would start a thread for every core."""
    tune_process()
    if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "sched_setaffinity"):
        worker = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
        workers = int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        cores = sorted(os.sched_getaffinity(0))
        own = cores[worker::workers] or cores
        os.sched_setaffinity(0, own)
        threadpool_limits(len(own))  # NumPy has counted the cores already


def pytest_collection_finish():
    """Each garbage collection would otherwise walk all of torch and Qiskit."""
    gc.freeze()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real():
    """The folder of public photos."""
    if not os.environ.get("SLRQ_TEST_DATA"):
        pytest.skip("SLRQ_TEST_DATA is not set")
    return ROOT / os.environ["SLRQ_TEST_DATA"]


@pytest.fixture(scope="session")
def leaves(tmp_path_factory):
    """Synthetic class folders in `train`, `field` and `unlabelled`."""
    from slrq_train.synthetic import write_leaves

    root = tmp_path_factory.mktemp("leaves")
    write_leaves(root / "train", each=8, seed=1, size=128)
    write_leaves(root / "field", each=6, seed=2, size=128)
    write_leaves(root / "unlabelled", each=14, seed=3, size=128)
    return root


@pytest.fixture(scope="session")
def tiny_recipe(tmp_path_factory):
    """`standard` on a very small EfficientNet with random weights, from a local file."""
    import timm
    import torch
    from safetensors.torch import save_file

    folder = tmp_path_factory.mktemp("recipe")
    torch.manual_seed(0)
    save_file(timm.create_model("test_efficientnet").state_dict(), folder / "tiny.safetensors")
    (folder / "tiny.toml").write_text(
        """
        [backbone]
        name = "test_efficientnet"
        weights = "tiny.safetensors"
        size = 64
        fine = false

        [adapt]
        steps = 80
        fold_steps = 80
        frozen_stages = 0
        learning_rate = 0.005
        windows = 400

        [teaching]
        steps = 80
        fold_steps = 80
        windows = 800

        [[teaching.teachers]]
        backbone = { name = "test_efficientnet", weights = "tiny.safetensors", size = 96 }

        [held_out]
        folds = 3

        [alignment]
        steps = 3

        [svm]
        views = 2
        """
    )
    return folder / "tiny.toml"


@pytest.fixture(scope="session")
def model_file(tmp_path_factory, leaves):
    """`quick`, with its real weights, on small pictures."""
    from slrq_train.pipeline import train
    from slrq_train.recipe import load_recipe

    out = tmp_path_factory.mktemp("model") / "leaves.slrq"
    train([leaves / "train"], out, recipe=load_recipe("quick").changed(backbone={"size": 96}))
    return out


@pytest.fixture(scope="session")
def tiny_model_file(tmp_path_factory, leaves, tiny_recipe):
    from slrq_train.pipeline import train

    out = tmp_path_factory.mktemp("tiny") / "tiny.slrq"
    train([leaves / "train"], out, recipe=tiny_recipe, device="cpu")
    return out


@pytest.fixture(scope="session")
def model(model_file):
    return slrq.load(model_file)


@pytest.fixture(scope="session")
def other_model_file(tmp_path_factory, model_file):
    out = tmp_path_factory.mktemp("other") / "other.slrq"
    return rewritten(model_file, out, lambda manifest: manifest["training"].update(seed=1))


@pytest.fixture
def field(tmp_path, leaves):
    """A copy of the field photos that a test may change, as `field` in the working folder."""
    shutil.copytree(leaves / "field", tmp_path / "field")
    return Path("field")


@pytest.fixture(scope="session")
def start_browser(tmp_path_factory):
    """Each kind is started once, when a test first asks for it."""
    from browser import Chromium, Firefox

    running = {}

    def started(name):
        if name not in running:
            kind = {"chromium": Chromium, "firefox": Firefox}[name]
            running[name] = kind(tmp_path_factory.mktemp("downloads"))
        return running[name]

    yield started
    for each in running.values():
        each.page.quit()


@pytest.fixture
def browser(request, start_browser):
    """Chromium, unless the test is marked with `in_both_browsers`."""
    running = start_browser(getattr(request, "param", "chromium"))
    yield running
    running.reset()
