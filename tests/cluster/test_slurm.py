"""Real jobs, in the real diagnosis image, on whatever cluster `sbatch` reaches."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest
from support import RELEASED, ROOT, SLRQ, cli, rows_of, shell

from slrq import SlrqError, __version__
from slrq_cluster import images

pytestmark = pytest.mark.cluster

IMAGE = ROOT / "dist/slrq-infer.sif"
TINY_MODEL = RELEASED / "adapted.slrq"
AWKWARD = """it's a "plot", 100%j: $HOME `id` é"""


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def job_field(job, name):
    return shell("scontrol", "show", "job", job).stdout.split(f" {name}=")[1].split()[0]


def diagnosis(settings, *options, photos="field"):
    """The arguments that submit one, at a site with these settings."""
    Path("site.toml").write_text(f"{settings}\n[diagnose]\nimage = '{IMAGE}'\ncpus = 1")
    site = ("--profile", "site.toml")
    return ("submit", "diagnose", TINY_MODEL, photos, "--out", "r.csv", *site, *options)


def in_jobs(line):
    """A setting that runs this in each job, and not in the checks before queueing."""
    return f"setup = ['''if [[ $SLURM_JOB_NAME ]]; then {line}; fi''']\n"


@pytest.fixture
def start():
    """Starts `slrq submit --wait`, and gives it with the job numbers that it prints at once."""
    started = []

    def waiting(arguments, jobs):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([*SLRQ, *map(str, arguments), "--wait"], text=True, **pipes)
        numbers = [process.stdout.readline().strip() for _ in range(jobs)]
        assert all(numbers), process.stderr.read()
        started.append((process, numbers))
        return process, numbers

    yield waiting
    for process, numbers in started:
        process.kill()
        shell("scancel", "--quiet", *numbers)


def test_the_diagnosis_image_is_small_labelled_and_tests_itself():
    assert IMAGE.stat().st_size < 150e6
    assert f"version: {__version__}" in shell("apptainer", "inspect", IMAGE).stdout
    assert "results.csv" in shell("apptainer", "run-help", IMAGE).stdout
    assert "Training: not installed" in shell("apptainer", "test", IMAGE).stdout
    assert "onnxruntime" in cli("doctor", "--image", IMAGE).stdout


def test_the_diagnosis_image_starts_with_nothing_left_to_compile():
    program = """
import os, sys, slrq_infer.commands
files = (getattr(module, "__spec__", None) for module in list(sys.modules.values()))
print({os.path.exists(file.cached) for file in files if file and file.cached})
"""
    assert shell("apptainer", "exec", IMAGE, "python", "-Bc", program).stdout == "{True}\n"


def test_the_diagnosis_image_states_its_licences_and_reads_heic_without_x265(tmp_path):
    assert "LGPL 3" in shell("apptainer", "run-help", IMAGE).stdout
    find = ("find", "/opt/slrq", "-name", "libx265*", "-size", "+20k")
    assert not shell("apptainer", "exec", IMAGE, *find).stdout
    said = cli("doctor", TINY_MODEL, "--image", IMAGE).stdout
    assert "AVIF, HEIF\n" in said


def test_a_failed_build_is_an_error_and_keeps_the_older_image(tmp_path):
    (old := tmp_path / "old.sif").write_text("older")
    lost_base = ["--build-arg", "BOOTSTRAP=localimage", "--build-arg", "BASE=lost.sif"]
    with pytest.raises(SlrqError, match="build failed"):
        images.build("infer", ROOT, old, lost_base)
    assert old.read_text() == "older"


def test_a_sharded_diagnosis_equals_the_local_run_and_redoes_only_what_is_missing(
    field, monkeypatch
):
    Path(AWKWARD).mkdir()
    field.rename(Path(AWKWARD, AWKWARD))
    monkeypatch.chdir(AWKWARD)
    submit = ("submit", "diagnose", TINY_MODEL, AWKWARD, "--out", "r.csv", "--shards", 3)
    cli(*submit, "--image", IMAGE, "--wait")
    cli("diagnose", TINY_MODEL, AWKWARD, "--out", "local.csv")
    assert Path("r.csv").read_bytes() == Path("local.csv").read_bytes()
    assert len(list(Path("r.csv.job").glob("diagnose-*.log"))) == 3

    for lost in ("r.csv", *Path("r.csv.job").glob("*/1.csv*")):
        os.remove(lost)
    cli(*submit, "--image", IMAGE, "--wait")
    assert Path("r.csv").read_bytes() == Path("local.csv").read_bytes()
    assert len(list(Path("r.csv.job").glob("diagnose-*.log"))) == 4


def test_waiting_fails_with_a_shard_and_names_its_log(field):
    failing = in_jobs("[[ $SLURM_ARRAY_TASK_ID != 1 ]] || { echo the disk is full; exit 3; }")
    done = cli(*diagnosis(failing, "--shards", 2, "--wait"), status=1)
    array, merge = done.stdout.split()
    assert f"see r.csv.job/diagnose-{array}_1.log, which ends: the disk is full" in done.stderr
    assert job_field(merge, "JobState") == "CANCELLED"


@pytest.mark.parametrize("cancelled", [0, 1])
def test_waiting_fails_when_either_job_is_cancelled(field, start, cancelled):
    held = in_jobs(f"until [[ -e {Path.cwd()}/go ]]; do sleep 0.1; done")
    process, numbers = start(diagnosis(held), jobs=2)
    shell("scancel", numbers[cancelled])
    Path("go").touch()
    said = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 1
    assert all(words in said for words in (f"job {numbers[cancelled]}", "CANCELLED", ".log"))


def test_the_users_settings_beat_the_environments_and_a_duplicate_is_refused(
    field, start, monkeypatch
):
    for name, value in {"ACCOUNT": "a", "TIMELIMIT": "1", "ARRAY_INX": "0-5", "WAIT": "1"}.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    monkeypatch.setenv("SQUEUE_STATES", "FAILED")
    submit = diagnosis(in_jobs("sleep 600"), "--account", "b")
    _, (array, merge) = start(submit, jobs=2)
    for job in (array, merge):
        assert (job_field(job, "Account"), job_field(job, "TimeLimit")) == ("b", "02:00:00")
    assert "ArrayJobId" not in shell("scontrol", "show", "job", merge).stdout

    Path("link").symlink_to(".")
    for more in ([], ["--dry-run"], ["--out", "link/r.csv", "--shards", 2, "--overwrite"]):
        assert f"scancel {array} {merge}" in cli(*submit, *more, status=1).stderr


def test_a_dry_run_asks_slurm_and_the_image(field):
    submit = diagnosis("", "--dry-run")
    assert "Not checked" not in cli(*submit).stderr
    Path("notes.sif").write_text("no image")
    assert "the job would fail" in cli(*submit, "--image", "notes.sif", status=1).stderr
    with open("site.toml", "a") as site:
        site.write("\npartition = 'misspelt'")
    assert "invalid partition" in cli(*submit, status=1).stderr


def test_the_nodes_scratch_folder_is_bound(field, tmp_path, monkeypatch):
    (scratch := tmp_path / 'node, "local"').mkdir()
    Path("work").mkdir()
    monkeypatch.chdir("work")
    Path("program").write_text('#!/bin/sh\n[ "$1" = inspect ] || touch "$TMPDIR/$1"')
    Path("program").chmod(0o755)
    site = "apptainer_options = ['--containall']\n" + in_jobs(f"export TMPDIR='{scratch}'")
    submit = diagnosis(site, "--wait", photos="../field")
    with open("site.toml", "a") as file:
        file.write("\nprogram = './program'")
    cli(*submit)
    assert sorted(os.listdir(scratch)) == ["diagnose", "merge"]


def test_with_no_flock_and_photos_elsewhere_it_merges_again_after_a_deletion(
    field, tmp_path, monkeypatch
):
    Path("work").mkdir()
    monkeypatch.chdir("work")
    Path("lustre.c").write_text(
        "#include <errno.h>\n#include <stdio.h>\n"
        'int flock(int file, int how) { fputs("no flock", stderr); errno = ENOSYS; return -1; }'
    )
    shell("cc", "-shared", "-fPIC", "-o", "lustre.so", "lustre.c")
    site = f"apptainer_options = ['--contain', '--env=LD_PRELOAD={Path.cwd()}/lustre.so']"
    submit = diagnosis(site, "--shards", 2, "--wait", photos=tmp_path / "field")
    cli(*submit)
    assert all("no flock" in log.read_text() for log in Path("r.csv.job").glob("*.log"))
    photos = [row["path"] for row in rows_of("r.csv")]
    os.remove(photos[0])
    cli(*submit)
    assert [row["path"] for row in rows_of("r.csv")] == photos[1:]


@pytest.fixture
def profile(field, tiny_recipe):
    """Trains in a container too: the diagnosis image, with this environment's programs bound in."""

    def written(gres):
        Path("site.toml").write_text(
            f"binds = {json.dumps(binds)}\n[train]\nimage = {json.dumps(str(IMAGE))}\n"
            f"program = './slrq'\ngres = '{gres}'\ncpus = 1\nmemory = '4G'"
        )
        return "--profile", "site.toml"

    binds = [str(ROOT), sys.prefix, os.path.realpath(sys.base_prefix)]
    sources = [str(ROOT / folder) for folder in (".", "train", "infer", "containers")]
    modules = ":".join([*sources, sysconfig.get_path("purelib")])
    python = os.path.realpath(sys.executable)  # a link on the way to it may lie outside the binds
    program = Path(__file__).with_name("pausing_slrq.py")
    Path("slrq").write_text(f"#!/bin/sh\nPYTHONPATH='{modules}' exec '{python}' '{program}' \"$@\"")
    Path("slrq").chmod(0o755)
    shutil.copy(tiny_recipe.with_suffix(".safetensors"), ".")
    Path("r.toml").write_text(tiny_recipe.read_text().replace("fold_steps = 80", "fold_steps = 48"))
    return written


def test_an_interrupted_training_job_requeues_and_ends_with_the_unbroken_runs_model(profile, start):
    train = ("train", "field", "--recipe", "r.toml")
    waiting, (job,) = start(("submit", *train, "--out", "m.slrq", *profile("")), jobs=1)
    time_limit = ("scancel", "--batch", "--signal=USR1", job)
    pre_emption = ("scontrol", "requeue", job)
    for restarts, interruption in enumerate([time_limit, pre_emption]):
        until(Path(f"paused-{restarts}").exists)
        shell(*interruption)
        until(lambda: job_field(job, "JobState") == "PENDING")
        assert job_field(job, "Restarts") == str(restarts + 1)
        time.sleep(2)  # Slurm revokes a job that restarts in the second of its requeueing
        shell("scontrol", "update", f"JobId={job}", "StartTime=now")
    assert waiting.wait() == 0, waiting.stderr.read()
    log = Path(f"m.slrq.job/train-{job}.log").read_text()
    assert re.findall("Resuming the (folds|final)", log) == ["folds", "final"]

    one_core = os.environ | {"SLURM_CPUS_PER_TASK": "1"}
    shell(*SLRQ, *train, "--out", "unbroken.slrq", "--device", "cpu", env=one_core)
    assert Path("m.slrq").read_bytes() == Path("unbroken.slrq").read_bytes()


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="there is a GPU")
def test_a_gpu_job_on_a_node_with_no_usable_gpu_fails(profile):
    train = ("train", "field", "--recipe", "r.toml", "--out", "m.slrq")
    said = cli("submit", *train, *profile("gpu:1"), "--wait", status=1).stderr
    assert "failed; see m.slrq.job/train-" in said
    assert "no usable GPU" in next(Path("m.slrq.job").glob("*.log")).read_text()


def test_a_recipe_that_the_image_cannot_run_is_refused_before_queueing(profile):
    Path("r.toml").write_text("backbone.name = 'no_such_net'")
    said = cli(
        "submit", "train", "field", "--recipe", "r.toml", "--out", "m.slrq", *profile(""), status=1
    )
    assert "the job would fail: 'no_such_net'" in said.stderr
