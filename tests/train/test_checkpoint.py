import resource
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import cli
from torch.optim.optimizer import register_optimizer_step_post_hook

from slrq.errors import SlrqError
from slrq_train.checkpoint import Checkpoint, Stopped
from slrq_train.pipeline import train
from slrq_train.recipe import load_recipe

KEPT = Path("kept")


@contextmanager
def counting_steps(stop_at=(), sending=signal.SIGTERM):
    """Yields a list that grows with each step of fine-tuning, and signals at the given ones."""
    steps = []

    def after_step(optimiser, *_):
        if type(optimiser).__name__ == "AdamW":
            steps.append(None)
            if len(steps) in stop_at:
                signal.raise_signal(sending)

    with register_optimizer_step_post_hook(after_step):
        yield steps


@pytest.fixture
def ctrl_c():
    """Python's own handling of Ctrl-C, which a test run in the background does not inherit."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield signal.SIGINT
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def taught(field, leaves, tiny_recipe):
    """Trains with a teacher, in 10 steps a fold for it, 10 for the student, and 3 x 2 taught."""
    shutil.copy(tiny_recipe.with_suffix(".safetensors"), "teacher.safetensors")
    backbone = {"name": "test_efficientnet", "weights": "teacher.safetensors", "size": 64}
    teacher = {"backbone": backbone, "adapt": {"steps": 10, "windows": 100}}
    recipe = load_recipe(tiny_recipe).changed(
        held_out={"folds": 2},
        adapt={"fold_steps": 10, "windows": 100},
        teaching={"teachers": [teacher], "steps": 8, "fold_steps": 8, "windows": 100},
    )

    def run(out="m.slrq", seed=0):
        more = leaves / "unlabelled"
        train([field], out, recipe=recipe, unlabelled=more, seed=seed, checkpoints=KEPT)
        return Path(out).read_bytes()

    return run


def test_a_run_stopped_twice_ends_with_the_unbroken_runs_model(taught):
    with counting_steps(stop_at=(25, 43)) as steps:
        for _ in range(2):
            with pytest.raises(Stopped):
                taught()
        resumed = taught()
    assert len(steps) == 46
    assert not KEPT.exists()
    assert resumed == taught("unbroken.slrq")


def test_a_run_stopped_in_the_middle_of_its_folds_goes_on_from_there(field, tiny_recipe):
    recipe = load_recipe(tiny_recipe).changed(adapt={"steps": 20, "fold_steps": 20})

    def run(out):
        train([field], out, recipe=recipe, checkpoints=KEPT)
        return Path(out).read_bytes()

    with counting_steps() as unbroken_steps:
        unbroken = run("unbroken.slrq")
    with counting_steps(stop_at=[3]) as steps:
        with pytest.raises(Stopped):
            run("m.slrq")
        assert run("m.slrq") == unbroken
    assert len(steps) == len(unbroken_steps)


@pytest.mark.parametrize("change", ["damage", "seed", "teacher"])
def test_progress_that_is_damaged_or_another_runs_is_not_used(taught, change):
    with counting_steps(stop_at=[5]), pytest.raises(Stopped):
        taught()
    if change == "damage":
        for saved in KEPT.glob("*/*.pt"):
            with saved.open("r+b") as file:
                file.seek(saved.stat().st_size // 2)
                file.write(bytes(2**14))
    if change == "teacher":
        weights = Path("teacher.safetensors")
        weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    with counting_steps() as steps:
        taught(seed=int(change == "seed"))
    assert len(steps) == 46


@given(st.floats(0, 1, exclude_max=True), st.sampled_from(["flip", "cut", "insert"]))
def test_damage_anywhere_in_a_file_is_noticed(tmp_path_factory, place, damage):
    folder = tmp_path_factory.mktemp("kept")
    checkpoint = Checkpoint(folder, "key")
    checkpoint.save("step", torch.arange(2000))
    assert torch.equal(checkpoint.load("step"), torch.arange(2000))
    saved = folder / "key/step.pt"
    data = bytearray(saved.read_bytes())
    at = int(place * len(data))
    if damage == "flip":
        data[at] ^= 1
    elif damage == "cut":
        del data[at:]
    else:
        data.insert(at, 0)
    saved.write_bytes(data)
    assert checkpoint.load("step") is None


def test_a_save_that_does_not_fit_names_the_cause_and_keeps_the_last_one(tmp_path):
    checkpoint = Checkpoint(tmp_path, "key")
    checkpoint.save("step", torch.ones(3))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, limits[1]))
    try:
        with pytest.raises(SlrqError, match=r"step\.pt: .*File too large.*resumes"):
            checkpoint.save("step", torch.ones(2**18))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoint.load("step").tolist() == [1, 1, 1]
    assert len(list(tmp_path.glob("key/*"))) == 1


def test_ctrl_c_saves_every_step_taken_and_says_how_to_resume(field, tiny_recipe, ctrl_c):
    with counting_steps(stop_at=[3], sending=ctrl_c) as steps:
        said = cli("train", field, "--out", "m.slrq", "--recipe", tiny_recipe, status=1)
    assert "same command to resume from the progress in m.slrq.checkpoint" in said.stderr
    (saved,) = Path("m.slrq.checkpoint").glob("*/*.pt")
    state = Checkpoint(saved.parent).load(saved.stem)
    assert state["done"] * len(state["learners"]) == len(steps)
    assert all(learner["optimiser"] for learner in state["learners"])  # they had not finished
    assert signal.getsignal(ctrl_c) is signal.default_int_handler


@pytest.mark.parametrize(("presses", "saved"), [(1, "state"), (2, None)])
def test_a_program_sees_ctrl_c_and_a_second_one_does_not_wait(tmp_path, ctrl_c, presses, saved):
    checkpoint = Checkpoint(tmp_path)

    def step():
        for _ in range(presses):
            signal.raise_signal(ctrl_c)
        checkpoint.offer("step", lambda: "state")

    with pytest.raises(KeyboardInterrupt), checkpoint.catching_signals(), checkpoint.stepping():
        step()
    assert checkpoint.load("step") == saved


def test_a_programs_own_handling_of_ctrl_c_is_left_alone(tmp_path, ctrl_c):
    heard = []
    signal.signal(ctrl_c, lambda number, _: heard.append(number))
    with Checkpoint(tmp_path).catching_signals():
        signal.raise_signal(ctrl_c)
    assert heard == [ctrl_c]
