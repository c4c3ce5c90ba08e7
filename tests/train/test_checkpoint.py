import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from torch.optim.optimizer import register_optimizer_step_post_hook

from slrq_train.checkpoint import Stopped
from slrq_train.pipeline import train
from slrq_train.recipe import load_recipe

KEPT = Path("kept")


@contextmanager
def counting_steps(stop_at=()):
    """Yields a list that grows with each step of fine-tuning, and signals at the given ones."""
    steps = []

    def after_step(optimiser, *_):
        if type(optimiser).__name__ == "AdamW":
            steps.append(None)
            if len(steps) in stop_at:
                signal.raise_signal(signal.SIGTERM)

    with register_optimizer_step_post_hook(after_step):
        yield steps


@pytest.fixture
def taught(field, leaves, tiny_recipe):
    """Trains with a teacher, in 10 + 10 steps for the teachers and 10 + 10 + 10 for the student."""
    shutil.copy(tiny_recipe.with_suffix(".safetensors"), "teacher.safetensors")
    backbone = {"name": "test_efficientnet", "weights": "teacher.safetensors", "size": 64}
    teacher = {"backbone": backbone, "adapt": {"steps": 10}}
    recipe = load_recipe(tiny_recipe).changed(
        held_out={"folds": 2}, teaching={"teachers": [teacher], "steps": 10, "fold_steps": 10}
    )

    def run(out="m.slrq", seed=0):
        more = leaves / "unlabelled"
        train([field], out, recipe=recipe, unlabelled=more, seed=seed, checkpoints=KEPT)
        return Path(out).read_bytes()

    return run


def test_a_run_stopped_twice_ends_with_the_unbroken_runs_model(taught):
    with counting_steps(stop_at=(15, 33)) as steps:
        for _ in range(2):
            with pytest.raises(Stopped):
                taught()
        resumed = taught()
    assert len(steps) == 50
    assert not KEPT.exists()
    assert resumed == taught("unbroken.slrq")


@pytest.mark.parametrize("change", ["damage", "seed", "teacher"])
def test_progress_that_is_damaged_or_another_runs_is_not_used(taught, change):
    with counting_steps(stop_at=[5]), pytest.raises(Stopped):
        taught()
    if change == "damage":
        for saved in KEPT.glob("*/*.pt"):
            saved.write_text("nonsense")
    if change == "teacher":
        weights = Path("teacher.safetensors")
        weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    with counting_steps() as steps:
        taught(seed=int(change == "seed"))
    assert len(steps) == 50
