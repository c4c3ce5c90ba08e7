"""Kills, full disks, forbidden files and mutated inputs, met by real processes."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import AS_A_USER, RELEASED, ROOT, SLRQ, cli, rows_of, shell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process limits")


def test_fifty_kills_at_random_moments_lose_and_repeat_no_row(model_file, field):
    sources = sorted(field.glob("*/*"))
    chance = random.Random(0)
    for k in range(1200):
        os.link(sources[k % len(sources)], field / f"{k}.jpg")
    cli("diagnose", model_file, field, "--out", "unbroken.csv")
    command = [*SLRQ, "diagnose", model_file, field, "--out", "r.csv"]
    journal = Path("r.csv.journal")
    step = Path("unbroken.csv.journal").stat().st_size // 50
    journal.touch()
    sizes_at_kills = set()
    for kill in range(50):
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        # Most kills fall among the rows, some during start-up, and the last around the ending.
        while kill % 5 and process.poll() is None and journal.stat().st_size < (kill + 2) * step:
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.01 if kill % 5 else 0.3))
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL)
        sizes_at_kills.add(journal.stat().st_size)
        assert not Path("r.csv").exists() or len(rows_of("r.csv")) == 1230
    assert len(sizes_at_kills) > 25
    cli("diagnose", model_file, field, "--out", "r.csv")
    assert Path("r.csv").read_bytes() == Path("unbroken.csv").read_bytes()
    assert journal.read_text().count('"result"') == 1230
    assert not list(Path().glob(".*partial"))


def test_after_a_full_disk_the_same_command_resumes(model_file, field):
    command = [*SLRQ, "diagnose", model_file, field, "--out", "r.csv"]
    said = shell("prlimit", "--fsize=8000", *command, status=1).stderr
    assert "r.csv.journal" in said
    assert "the same command resumes" in said
    assert "kept from an earlier run" in shell(*command).stderr
    cli("diagnose", model_file, field, "--out", "unbroken.csv")
    assert Path("r.csv").read_bytes() == Path("unbroken.csv").read_bytes()


def test_forbidden_files_get_a_row_and_are_tried_again(model_file, field):
    command = [*AS_A_USER, *SLRQ, "diagnose", model_file, field, "--out", "r.csv"]
    forbidden = [min((field / "healthy").iterdir()), field / "scab"]
    for path in forbidden:
        path.chmod(0)
    assert "Could not look inside field/scab" in shell(*command).stderr
    assert rows_of("r.csv")[0]["note"] == "Permission denied"
    for path in forbidden:
        path.chmod(0o700)
    shell(*command)
    assert [row["status"] for row in rows_of("r.csv")] == ["ok"] * 30


@pytest.mark.parametrize(
    "command",
    [
        "inspect closed/file.csv",
        "diagnose m.slrq closed/file.csv",
        "diagnose m.slrq field --out closed/file.csv",
        "submit train field --out new.slrq --dry-run --profile closed/file.csv",
        "submit train field --out new.slrq --dry-run --image closed/file.csv",
        "submit train field --out new.slrq --dry-run --recipe weights.toml",
    ],
)
def test_a_file_in_a_closed_folder_is_not_called_missing(command, field):
    shutil.copy(RELEASED / "paper.slrq", "m.slrq")
    Path("weights.toml").write_text("backbone.weights = 'closed/file.csv'")
    Path("closed").mkdir()
    Path("closed/file.csv").touch()
    Path("closed").chmod(0)
    said = shell(*AS_A_USER, *SLRQ, *command.split(), status=1).stderr
    Path("closed").chmod(0o700)
    assert "closed/file.csv: Permission denied" in said


def test_diagnosis_opens_no_socket_and_writes_only_its_results(model_file, field):
    watcher = """
import os, sys
def hook(event, args):
    writes = event == "open" and isinstance(args[0], str) and args[2] & (os.O_WRONLY | os.O_RDWR)
    if event.startswith("socket.") or writes:
        print(args[0] if writes else event)
sys.addaudithook(hook)
from slrq.cli import main
main()
"""
    Path("home").mkdir()
    env = os.environ | {"HOME": os.path.abspath("home"), "XDG_CACHE_HOME": os.path.abspath("home")}
    seen = shell(
        sys.executable, "-Bc", watcher, "diagnose", model_file, field, "--out", "r.csv", env=env
    )
    assert seen.stdout
    assert all(line.endswith(("r.csv.journal", ".partial")) for line in seen.stdout.splitlines())
    assert not list(Path("home").iterdir())


@pytest.mark.parametrize("target", ["model", "table", "workbook"])
def test_mutated_inputs_give_a_result_or_a_clear_error_under_caps(target, tiny_model_file, field):
    shutil.copy(tiny_model_file, "m.slrq")
    capped = ("prlimit", f"--as={3 * 2**30}", "--cpu=120")
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    said = shell(*capped, sys.executable, ROOT / "tests/mutate.py", target, env=env, timeout=200)
    assert int(said.stdout) > 5
