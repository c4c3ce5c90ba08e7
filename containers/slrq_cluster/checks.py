"""What can be known of a submission before it is queued."""

import os
import subprocess
import sys

from slrq.errors import SlrqError
from slrq.messages import log
from slrq.storage.files import exists
from slrq_cluster.script import Job
from slrq_cluster.slurm import Submission, refuse_duplicate, try_on_slurm
from slrq_cluster.squeue import NoAnswer

_COMMAND_NOT_FOUND = 127


def check(submission: Submission, may_lack_image: bool = False) -> None:
    """Make every check that can run on this machine, and name the others."""
    job = submission.jobs[0]
    image = job.resources.image
    if image and not exists(os.path.expanduser(image)):
        if not may_lack_image:
            raise SlrqError(f"{image}: no such image; run `make image`, or name one with --image")
        obstacle = f"{image} is not built"
    else:
        obstacle = _rehearse_as_the_job(job, submission.rehearsal)
    if obstacle:
        log.warning("Not checked: the job's own program, since %s", obstacle)
        if "--check" in submission.rehearsal:
            log.warning("Not checked: %s", _rehearse_here(submission.rehearsal))


def check_with_slurm(submission: Submission) -> None:
    """For a dry run: what Slurm would say to the real one."""
    try:
        refuse_duplicate(submission)
        try_on_slurm(submission)
    except NoAnswer as error:
        log.warning("Not checked: the account, the partition and the queue, since %s", error)


def _rehearse_as_the_job(job: Job, arguments: list[str]) -> str:
    """Only the image knows which weights it holds. Returns why it cannot run here, if so."""
    done = _run(["bash", "-c", job.shell(arguments)])
    if done.returncode == _COMMAND_NOT_FOUND:
        return f"it cannot run here: {os.fsdecode(done.stderr).strip()}"
    _refuse_if_failed(done)
    return ""


def _rehearse_here(arguments: list[str]) -> str:
    """Returns what is still unchecked."""
    done = _run([sys.executable, "-m", "slrq_train.rehearsal", *arguments])
    _refuse_if_failed(done)
    return os.fsdecode(done.stdout).strip()


def _run(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)


def _refuse_if_failed(done: subprocess.CompletedProcess[bytes]) -> None:
    if done.returncode:
        said = os.fsdecode(done.stderr).strip()
        raise SlrqError(f"the job would fail: {said.rpartition('Error: ')[2]}")
