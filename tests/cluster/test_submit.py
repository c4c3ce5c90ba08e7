import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st
from support import RELEASED, cli, shell

from slrq import SlrqError
from slrq_cluster.binds import folders_to_bind
from slrq_cluster.profile import Profile, Resources
from slrq_cluster.script import Job
from slrq_cluster.slurm import Submission
from slrq_train.rehearsal import rehearse

GOLDEN = Path(__file__).with_name("golden")


def dry_run(*arguments):
    script = cli("submit", *arguments, "--dry-run").stdout.replace(os.getcwd(), "/project")
    return re.sub(r"job/[0-9a-f]{12}", "job/RUN", script)


def test_the_training_script_for_atlas(field, laptop):
    script = dry_run(
        "train", field, "--out", "m.slrq", "--shots", 5, "--profile", "atlas", "-A", "lab"
    )
    assert script == (GOLDEN / "train.sbatch").read_text()
    assert not Path("m.slrq.job").exists()


def test_the_study_script(field, laptop, leaves):
    shutil.copytree(leaves / "train", "photos")
    script = dry_run("study", "photos", "--test", field, "--out", "s", "--draws", 3)
    assert script == (GOLDEN / "study.sbatch").read_text()


def test_the_diagnosis_scripts(field, laptop, model_file):
    shutil.copy(model_file, "m.slrq")
    script = dry_run("diagnose", "m.slrq", field, "--out", "r.csv", "--shards", 2, "--exif")
    assert script == (GOLDEN / "diagnose.sbatch").read_text()


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=4))
def test_any_argument_reaches_the_program_unchanged(words):
    resources = Resources("", 1, "1G", "1", program=sys.executable)
    echo = "import json, sys; print(json.dumps(sys.argv[1:]))"
    job = Job("echo", Profile(resources, resources), resources, ["-Sc", echo, *words], [])
    assert json.loads(shell("bash", "-c", job.script()).stdout) == words


def test_binds_are_the_outermost_folders_and_follow_links(tmp_path):
    for folder in ("data/a", "elsewhere", "unused"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "elsewhere/real.jpg").touch()
    (tmp_path / "data/a/link.jpg").symlink_to("../../elsewhere/real.jpg")
    needed = [tmp_path / "data", tmp_path / "data/a/link.jpg"]
    assert folders_to_bind(needed) == [tmp_path / "data", tmp_path / "elsewhere"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "nowhere: no such file"),
        (["field", "--profile", "atlas"], "needs an account"),
        (["field", "--account", "x\nrm -r ~"], "account"),
        (["field", "--recipe", "r.toml"], "no such file"),
        (["field", "--unlabelled", "lost"], "lost: no such file"),
        (["field"], "no such image; run `make image`"),
    ],
)
def test_what_a_job_would_lack_is_found_before_queueing(field, arguments, words):
    Path("r.toml").write_text("backbone.weights = 'lost.pt'")
    assert words in cli("submit", "train", *arguments, "--out", "m.slrq", status=1).stderr


TRAIN = ("train", "field", "--out", "m.slrq")
STUDY = ("study", "field", "--test", "field", "--out", "s")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([*TRAIN, "--recipe", "standrad"], "standrad: neither a file nor one of"),
        ([*TRAIN, "--recipe", "r.toml"], "unknown field `stepz`"),
        ([*STUDY, "--compare-recipe", "r.toml"], "unknown field `stepz`"),
        ([*TRAIN, "--image", "lost.sif"], "lost.sif: no such image"),
        ([*TRAIN, "--profile", "site.toml"], "lost.sif: no such image"),
    ],
)
def test_a_dry_run_finds_what_is_misspelt(field, laptop, arguments, words):
    Path("r.toml").write_text("adapt.stepz = 1")
    Path("site.toml").write_text("train.image = 'lost.sif'")
    assert words in cli("submit", *arguments, "--dry-run", status=1).stderr


def test_a_dry_run_names_the_checks_that_it_skipped(field, laptop):
    said = cli("submit", *TRAIN, "--dry-run").stderr
    skipped = ("slrq-train.sif is not built", "is not installed here", "squeue was not found")
    assert all(words in said for words in skipped)


def test_with_the_training_libraries_a_dry_run_checks_the_networks_and_downloads_none(
    field, monkeypatch
):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", "empty")
    arguments = ["--check", "field", "--out", "m.slrq", "--recipe"]
    assert "weights" in rehearse("train", [*arguments, "quick"])
    Path("r.toml").write_text("backbone.name = 'no_such_net'")
    with pytest.raises(SlrqError, match="no_such_net"):
        rehearse("train", [*arguments, "r.toml"])


def test_another_models_results_are_refused_before_any_shard_runs(field, model_file):
    for name in ("adapted.csv", "adapted.csv.journal"):
        shutil.copy(RELEASED / name, ".")
    submit = ("submit", "diagnose", model_file, field, "--out", "adapted.csv", "--dry-run")
    assert "results of another model" in cli(*submit, status=1).stderr


@pytest.mark.parametrize(
    "options", [("--clusters=gpu",), ("--qos=x", "-M", "gpu"), ("-Mgpu",), ("--mail-user=A-Mole",)]
)
def test_jobs_are_looked_for_on_the_cluster_that_they_go_to(options, monkeypatch):
    monkeypatch.setenv("SBATCH_CLUSTERS", "gpu" if "mail" in options[0] else "other")
    resources = Resources("", 1, "1G", "1", sbatch_options=options)
    job = Job("train", Profile(resources, resources), resources, [], [])
    assert Submission([job], Path(), Path(), []).clusters == ["--clusters=gpu"]


def test_doctor_tries_what_is_installed():
    said = cli("doctor").stdout
    assert all(words in said for words in ("HEIF", "GPU:", "torch's kernel equals Aer's"))


def test_the_model_to_start_from_is_bound_and_keeps_its_recipe(field, laptop, model_file):
    script = dry_run("train", field, "--from", model_file, "--out", "m.slrq")
    assert f'"src={model_file.parent}"' in script
    assert f"--from={model_file}" in script
    assert "--recipe" not in script
