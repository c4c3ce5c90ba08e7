"""Writing an sbatch script."""

import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from slrq_cluster.binds import folders_to_bind, mount_option
from slrq_cluster.profile import Profile, Resources

SECONDS_TO_SAVE = 120
MOST_RESTARTS = 50

_BIND_SCRATCH = r"""
# Apptainer passes TMPDIR in but does not bind it, and only the node knows where it is.
scratch=()
if [[ ${TMPDIR:-} == /* && -d $TMPDIR ]]; then
    quoted=${TMPDIR//\"/\"\"}
    scratch=(--mount "type=bind,\"src=$quoted\",\"dst=$quoted\"")
    export APPTAINERENV_TMPDIR=$TMPDIR
fi
"""

_SUPERVISE = f"""\
child=$!

# Near the time limit Slurm sends USR1: pass it on, let slrq save, and queue this job again.
# On pre-emption Slurm sends TERM to every process, and requeues the job itself.
out_of_time=
trap 'out_of_time=yes; kill -USR1 "$child" || true' USR1
trap : TERM
while kill -0 "$child" 2>/dev/null; do wait "$child" || true; done
status=0
wait "$child" || status=$?
if [[ $out_of_time && $status != 0 && ${{SLURM_RESTART_COUNT:-0}} -lt {MOST_RESTARTS} ]]; then
    job=${{SLURM_ARRAY_JOB_ID:+${{SLURM_ARRAY_JOB_ID}}_$SLURM_ARRAY_TASK_ID}}
    scontrol requeue "${{job:-$SLURM_JOB_ID}}"
fi
exit "$status"
"""


class Shell(str):
    """A word that is written into the script as it is. Every other word is quoted."""

    @classmethod
    def after(cls, text: str, shell: str) -> Shell:
        return cls(shlex.quote(text) + shell)


@dataclass(frozen=True)
class Job:
    name: str
    profile: Profile
    resources: Resources
    arguments: Sequence[str]  # of slrq
    paths: Sequence[str | Path]  # that it reads or writes
    array: str = ""

    def log_pattern(self, folder: Path) -> str:
        """Slurm expands % anywhere in a path, unless it has a backslash: then nowhere."""
        whole = str(folder.absolute())
        if "\\" in whole:
            return whole.replace("\\", "\\\\") + f"/{self.name}.log"
        return whole.replace("%", "%%") + f"/{self._log_name}"

    def log(self, folder: Path, task: str) -> Path:
        """The file that `log_pattern` gives for a job or an array task."""
        is_expanded = "\\" not in str(folder.absolute())
        return folder / (f"{self.name}-{task}.log" if is_expanded else f"{self.name}.log")

    @property
    def _log_name(self) -> str:
        return f"{self.name}-{'%A_%a' if self.array else '%j'}.log"

    def options(self) -> list[str]:
        """For sbatch."""
        resources = self.resources
        settings = {
            "job-name": f"slrq-{self.name}",
            "account": self.profile.account,
            "partition": resources.partition,
            "gres": resources.gres,
            "cpus-per-task": resources.cpus,
            "mem": resources.memory,
            "time": resources.time,
            "array": self.array,
            "output": self._log_name,
            "open-mode": "append",
            "signal": f"B:USR1@{SECONDS_TO_SAVE}",
        }
        options = [f"--{name}={value}" for name, value in settings.items() if value]
        return [*options, "--requeue", *filter(None, resources.sbatch_options)]

    def script(self) -> str:
        header = [f"#SBATCH {option}\n" for option in self.options()]
        command = self.shell(self.arguments, gpu=bool(self.resources.gres))
        return f"#!/bin/bash\n{''.join(header)}\n{command} &\n{_SUPERVISE}"

    def shell(self, arguments: Sequence[str], gpu: bool = False) -> str:
        """Shell lines that run slrq with `arguments` as the job would."""
        here = os.getcwd()
        resources = self.resources
        before = ["set -e", *self.profile.setup, f"cd {shlex.quote(here)}"]
        lines: list[list[str]] = []
        if resources.image:
            before.append(_BIND_SCRATCH)
            folders = [*map(Path, self.profile.binds), *folders_to_bind([here, *self.paths])]
            lines = [
                ["apptainer", "exec", *["--nv"] * gpu, *self.profile.apptainer_options],
                [Shell('"${scratch[@]}"')],
                *(["--mount", mount_option(folder)] for folder in folders),
                ["--pwd", here, os.path.abspath(os.path.expanduser(resources.image))],
            ]
        own = not resources.image and resources.program == "slrq"
        lines.append([sys.executable, "-m", "slrq"] if own else [resources.program])
        for word in arguments:
            if word.lstrip("'").startswith("--"):
                lines.append([])
            lines[-1].append(word)
        command = " \\\n    ".join(" ".join(map(_quoted, line)) for line in lines)
        return "\n".join([*before, command])


def _quoted(word: str) -> str:
    return word if isinstance(word, Shell) else shlex.quote(word)
