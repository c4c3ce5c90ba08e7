"""Handing jobs to Slurm."""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import log
from slrq_cluster.script import Job

_COMMAND_NOT_FOUND = 127


@dataclass(frozen=True)
class Submission:
    """Jobs that run one after another."""

    jobs: list[Job]
    folder: Path  # for their scripts and logs
    prepare: Callable[[], None]  # the last step before they are queued


def _check_submittable(jobs: Sequence[Job]) -> None:
    for image in {job.resources.image for job in jobs} - {""}:
        if not os.path.exists(os.path.expanduser(image)):
            raise SlrqError(f"{image}: no such image; run `make image`, or name one with --image")
    if not shutil.which("sbatch"):
        raise SlrqError("sbatch was not found; submit from a login node, or use --dry-run")


def rehearse(job: Job) -> None:
    """Run the job's own checks here, in its image: only the image knows which weights it holds."""
    name, *rest = job.arguments
    lines = job.shell([name, "--check", *rest])
    done = subprocess.run(["bash", "-c", lines], capture_output=True, stdin=subprocess.DEVNULL)
    said = os.fsdecode(done.stderr).strip()
    if done.returncode == _COMMAND_NOT_FOUND:
        log.warning("The image's weights were not checked, since it cannot run here: %s", said)
    elif done.returncode:
        raise SlrqError(f"the job would fail: {said.rpartition('Error: ')[2]}")


def submit(submission: Submission, wait: bool = False) -> list[str]:
    """Returns the jobs' numbers. Each starts when the one before has succeeded."""
    jobs = submission.jobs
    folder = submission.folder
    _check_submittable(jobs)
    folder.mkdir(parents=True, exist_ok=True)
    submission.prepare()
    numbers: list[str] = []
    for job in jobs:
        (folder / f"{job.name}.sbatch").write_bytes(os.fsencode(job.script()))
        options = ["--parsable", f"--output={_log_path(folder, job)}"]
        if numbers:
            options += [f"--dependency=afterok:{numbers[-1]}", "--kill-on-invalid-dep=yes"]
        if wait and job is jobs[-1]:
            options.append("--wait")
        done = subprocess.run(
            ["sbatch", *options, f"{job.name}.sbatch"], cwd=folder, capture_output=True, text=True
        )
        number = done.stdout.strip().partition(";")[0]
        if not number:
            raise SlrqError(f"sbatch refused the {job.name} job: {done.stderr.strip()}")
        if done.returncode:
            raise SlrqError(f"job {number} failed; the logs are in {folder}")
        log.info("Job %s: %s. Its script and log are in %s", number, job.name, folder)
        numbers.append(number)
    return numbers


def _log_path(folder: Path, job: Job) -> str:
    """Slurm expands % anywhere in the path, unless it has a backslash: then it expands nothing."""
    whole = str(folder.absolute())
    if "\\" in whole:
        return whole.replace("\\", "\\\\") + f"/{job.name}.log"
    return whole.replace("%", "%%") + f"/{job.log_pattern}"
