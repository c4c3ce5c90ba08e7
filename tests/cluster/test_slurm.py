"""Real jobs, in the real diagnosis image, on whatever cluster `sbatch` reaches."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from support import ROOT, SLRQ, cli, shell

from slrq import SlrqError, __version__
from slrq_cluster import images

pytestmark = pytest.mark.cluster

IMAGE = ROOT / "dist/slrq-infer.sif"
AWKWARD = """it's a "plot", 100%j: $HOME `id` é"""


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def job_field(job, name):
    return shell("scontrol", "show", "job", job).stdout.split(f" {name}=")[1].split()[0]


def test_the_diagnosis_image_is_small_labelled_and_tests_itself():
    assert IMAGE.stat().st_size < 150e6
    assert f"version: {__version__}" in shell("apptainer", "inspect", IMAGE).stdout
    assert "results.csv" in shell("apptainer", "run-help", IMAGE).stdout
    assert "Training: not installed" in shell("apptainer", "test", IMAGE).stdout
    assert "onnxruntime" in cli("doctor", "--image", IMAGE).stdout


def test_a_failed_build_is_an_error_and_keeps_the_older_image(tmp_path):
    (old := tmp_path / "old.sif").write_text("older")
    lost_base = ["--build-arg", "BOOTSTRAP=localimage", "--build-arg", "BASE=lost.sif"]
    with pytest.raises(SlrqError, match="build failed"):
        images.build("infer", ROOT, old, lost_base)
    assert old.read_text() == "older"


def test_a_sharded_diagnosis_equals_the_local_run_and_redoes_only_what_is_missing(
    field, model_file, monkeypatch
):
    Path(AWKWARD).mkdir()
    field.rename(Path(AWKWARD, AWKWARD))
    monkeypatch.chdir(AWKWARD)
    submit = ("submit", "diagnose", model_file, AWKWARD, "--out", "r.csv", "--shards", 3)
    cli(*submit, "--image", IMAGE, "--wait")
    cli("diagnose", model_file, AWKWARD, "--out", "local.csv")
    assert Path("r.csv").read_bytes() == Path("local.csv").read_bytes()
    assert len(list(Path("r.csv.job").glob("diagnose-*.log"))) == 3

    for lost in ("r.csv", *Path("r.csv.job").glob("*/1.csv*")):
        os.remove(lost)
    cli(*submit, "--image", IMAGE, "--wait")
    assert Path("r.csv").read_bytes() == Path("local.csv").read_bytes()
    assert len(list(Path("r.csv.job").glob("diagnose-*.log"))) == 4


@pytest.fixture
def profile(field, tiny_recipe):
    """Trains in a container too: the diagnosis image, with this environment's programs bound in."""

    def written(gres):
        binds = [str(ROOT), sys.prefix, sys.base_prefix]
        program = str(Path(sys.executable).with_name("slrq"))
        Path("site.toml").write_text(
            f"binds = {json.dumps(binds)}\n[train]\nimage = {json.dumps(str(IMAGE))}\n"
            f"program = {json.dumps(program)}\ngres = '{gres}'\ncpus = 1\nmemory = '4G'"
        )
        return "--profile", "site.toml"

    shutil.copy(tiny_recipe.with_suffix(".safetensors"), ".")
    Path("r.toml").write_text(tiny_recipe.read_text().replace("steps = 80", "steps = 700"))
    return written


def test_an_interrupted_training_job_requeues_and_ends_with_the_unbroken_runs_model(profile):
    train = ("train", "field", "--recipe", "r.toml")
    job = cli("submit", *train, "--out", "m.slrq", *profile("")).stdout.strip()
    log = Path(f"m.slrq.job/train-{job}.log")
    time_limit = ("scancel", "--batch", "--signal=USR1", job)
    pre_emption = ("scontrol", "requeue", job)
    for restarts, interruption in enumerate([time_limit, pre_emption], 1):
        # The folds are saved once they are finished; the final network is then under way.
        until(lambda: any(Path().glob("m.slrq.checkpoint/*/*.pt")))
        until(lambda resumed=restarts - 1: log.read_text().count("Resuming") == resumed)
        time.sleep(0.8)  # past the setting up of that network, and into its steps
        shell(*interruption)
        until(lambda: job_field(job, "JobState") == "PENDING")
        assert job_field(job, "Restarts") == str(restarts)
        time.sleep(2)  # Slurm revokes a job that restarts in the second of its requeueing
        shell("scontrol", "update", f"JobId={job}", "StartTime=now")
    until(lambda: job_field(job, "JobState") in ("COMPLETED", "FAILED"))
    assert log.read_text().count("Resuming") == 2

    one_core = os.environ | {"SLURM_CPUS_PER_TASK": "1"}
    shell(*SLRQ, *train, "--out", "unbroken.slrq", "--device", "cpu", env=one_core)
    assert Path("m.slrq").read_bytes() == Path("unbroken.slrq").read_bytes()


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="there is a GPU")
def test_a_gpu_job_on_a_node_with_no_usable_gpu_fails(profile):
    train = ("train", "field", "--recipe", "r.toml", "--out", "m.slrq")
    assert "failed" in cli("submit", *train, *profile("gpu:1"), "--wait", status=1).stderr
    assert "no usable GPU" in next(Path("m.slrq.job").glob("*.log")).read_text()


def test_a_recipe_that_the_image_cannot_run_is_refused_before_queueing(profile):
    Path("r.toml").write_text("backbone.name = 'no_such_net'")
    said = cli(
        "submit", "train", "field", "--recipe", "r.toml", "--out", "m.slrq", *profile(""), status=1
    )
    assert "the job would fail: 'no_such_net'" in said.stderr
