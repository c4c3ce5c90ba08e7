"""Waiting for queued jobs. `sbatch --wait` exits with 0 for a job that was cancelled."""

import time
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import join_names, last_line
from slrq.photos.walk import file_stamp
from slrq_cluster.script import Job
from slrq_cluster.slurm import Queued
from slrq_cluster.squeue import NoAnswer, slurm_command, task_states

_FAILED = {
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
_ENDED = _FAILED | {"COMPLETED"}
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 20  # a controller serves a whole site
_MOST_SILENT_SECONDS = 600


def wait_for(queued: Queued) -> None:
    """Return once every job has succeeded, or raise once the first that failed has ended."""
    submission = queued.submission
    states: dict[str, str] = {}
    for job, number in zip(submission.jobs, queued.numbers, strict=True):
        states = _final_states(number, queued)
        failed = {task: state for task, state in states.items() if state in _FAILED}
        if failed:
            slurm_command("scancel", "--quiet", *submission.clusters, *queued.numbers)
            raise SlrqError(_failure(job, failed, submission.folder))
    # If Slurm forgot the last job between two looks, only its output can tell.
    if not states and file_stamp(str(submission.product)) in ("", queued.product_before):
        raise SlrqError(
            f"job {queued.numbers[-1]} failed to write {submission.product}; "
            f"the logs are in {submission.folder}"
        )


def _final_states(number: str, queued: Queued) -> dict[str, str]:
    ended: dict[str, str] = {}
    pause = _FIRST_PAUSE
    answered = time.monotonic()
    while True:
        try:
            states = task_states(number, queued.submission.clusters)
        except NoAnswer as error:
            if time.monotonic() - answered > _MOST_SILENT_SECONDS:
                raise SlrqError(f"job {number} may still be running: {error}") from error
        else:
            answered = time.monotonic()
            ended |= {task: state for task, state in states.items() if state in _ENDED}
            if _ENDED.issuperset(states.values()):
                return ended
        time.sleep(pause)
        pause = min(1.1 * pause, _LONGEST_PAUSE)


def _failure(job: Job, failed: dict[str, str], folder: Path) -> str:
    tasks = join_names([f"{task} ({state})" for task, state in sorted(failed.items())])
    logs = [job.log(folder, task) for task in sorted(failed)]
    first = next(filter(Path.exists, logs), None)
    if not first:
        return f"job {tasks} failed before it wrote its log, {logs[0]}"
    said = last_line(first.read_text("utf-8", errors="replace"))
    return f"job {tasks} failed; see {first}" + (f", which ends: {said}" if said else "")
