"""Asking Slurm about its queue. `sacct` is not used, since it needs a database."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import last_line

# These would turn a job into an array, make sbatch wait, or take the errors out of the log.
# The rest are filters that would hide jobs, and the state of a job that this is submitted from.
_MISLEADING = re.compile(
    r"SBATCH_(ARRAY_INX|WAIT|ERROR)|(SQUEUE|SCANCEL|SLURM_ARRAY)_.*|SLURM_RESTART_COUNT"
)


class NoAnswer(SlrqError):
    """Slurm is not on this machine, or its controller is down."""


def slurm_command(*words: str, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    if not shutil.which(words[0]):
        raise NoAnswer(f"{words[0]} was not found")
    env = {name: value for name, value in os.environ.items() if not _MISLEADING.fullmatch(name)}
    return subprocess.run(
        words,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="surrogateescape",
    )


def jobs_from(folder: Path, clusters: Sequence[str]) -> list[str]:
    """Anybody's unfinished jobs that were submitted from `folder`."""
    listing = _squeue("--format=%F %Z", *clusters)
    numbers = re.findall(rf"^(\d+) {re.escape(str(folder.resolve()))}$", listing, re.MULTILINE)
    return sorted(set(numbers), key=int)


def task_states(number: str, clusters: Sequence[str]) -> dict[str, str]:
    """By job, such as `12`, or by array task, such as `12_3`. Slurm soon forgets ended ones."""
    listing = _squeue(
        f"--user={os.getuid()}", "--states=all", "--array", "--format=%i %T", *clusters
    )
    return dict(re.findall(rf"^({number}(?:_\d+)?) (\w+)$", listing, re.MULTILINE))


def _squeue(*options: str) -> str:
    done = slurm_command("squeue", "--noheader", "--all", *options)
    if done.returncode:
        raise NoAnswer(f"squeue failed: {last_line(done.stderr)}")
    return done.stdout
