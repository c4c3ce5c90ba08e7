"""Handing jobs to Slurm."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import join_names, last_line, log
from slrq.photos.walk import file_stamp
from slrq.storage.lock import sole_writer
from slrq_cluster.script import Job
from slrq_cluster.squeue import NoAnswer, jobs_from, slurm_command


@dataclass(frozen=True)
class Submission:
    """Jobs that run one after another."""

    jobs: list[Job]
    folder: Path  # for their scripts and logs
    product: Path  # the file that the last one writes
    rehearsal: list[str]  # arguments of slrq that are quick, and fail if the first job would
    prepare: Callable[[], None] = lambda: None  # the last step before they are queued

    @property
    def clusters(self) -> list[str]:
        """The option that squeue and scancel need, if the jobs go to another cluster."""
        options = " ".join(self.jobs[0].resources.sbatch_options)
        named = re.search(r"(?:^| )(?:--clusters?[= ]|-M ?)(\S+)", options)
        names = named[1] if named else os.environ.get("SBATCH_CLUSTERS")
        return [f"--clusters={names}"] if names else []


@dataclass(frozen=True)
class Queued:
    submission: Submission
    numbers: list[str]
    product_before: str  # its stamp


def submit(submission: Submission) -> Queued:
    """Each job starts when the one before has succeeded. Either all are queued, or none."""
    if not shutil.which("sbatch"):
        raise SlrqError("sbatch was not found; submit from a login node, or use --dry-run")
    folder = submission.folder
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("ab") as file, sole_writer(file, folder):
        try:
            refuse_duplicate(submission)
        except NoAnswer as error:
            log.warning("Not checked: whether this is already queued, since %s", error)
        submission.prepare()
        product_before = file_stamp(str(submission.product))
        numbers: list[str] = []
        try:
            for job in submission.jobs:
                numbers.append(_queue(job, folder, after=numbers[-1:]))
        except SlrqError:
            if numbers:
                slurm_command("scancel", *submission.clusters, *numbers)
            raise
    for job, number in zip(submission.jobs, numbers, strict=True):
        log.info("Job %s: %s. Its script and log are in %s", number, job.name, folder)
    return Queued(submission, numbers, product_before)


def refuse_duplicate(submission: Submission) -> None:
    """The folder is the output's own, so this holds whatever the other options were."""
    numbers = jobs_from(submission.folder, submission.clusters)
    if numbers:
        raise SlrqError(
            f"{submission.product}: job {join_names(numbers)} is already queued or running for it. "
            f"Wait for that, or end it with: scancel {' '.join(numbers)}"
        )


def try_on_slurm(submission: Submission) -> None:
    """Ask whether each job would be taken, and queue nothing."""
    for job in submission.jobs:
        done = slurm_command("sbatch", "--test-only", *job.options(), "--wrap=true")
        if done.returncode:
            raise _refusal(job, done.stderr)


def _queue(job: Job, folder: Path, after: list[str]) -> str:
    script = folder / f"{job.name}.sbatch"
    script.write_bytes(os.fsencode(job.script()))
    # SBATCH_ACCOUNT and its like override the script's header, but not the command line.
    options = [*job.options(), "--parsable", f"--output={job.log_pattern(folder)}"]
    if after:
        options += [f"--dependency=afterok:{':'.join(after)}", "--kill-on-invalid-dep=yes"]
    done = slurm_command("sbatch", *options, script.name, folder=folder)
    number = last_line(done.stdout).partition(";")[0]
    if done.returncode or not number.isdigit():
        raise _refusal(job, done.stderr)
    return number


def _refusal(job: Job, said: str) -> SlrqError:
    return SlrqError(f"sbatch refused the {job.name} job: {said.strip()}")
