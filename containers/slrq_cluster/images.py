"""Building the Apptainer images from a clone, and running a command in one, through spython."""

import contextlib
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from slrq import __version__
from slrq.errors import SlrqError
from slrq.storage.files import atomic_write, exists
from slrq_cluster.binds import folders_to_bind, mount_option

DEFINITIONS = Path(__file__).with_name("definitions")


def build(kind: str, source: Path, out: Path, options: Sequence[str] = ()) -> None:
    """Build from the clone at `source`. A failed build leaves any older image as it was."""
    from spython.main import Client
    from spython.utils import stream_command

    _require_apptainer()
    with atomic_write(out) as partial, tempfile.TemporaryDirectory() as stage:
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", stage]
        if subprocess.run([*pip, source.resolve()]).returncode:
            raise SlrqError(f"{source}: could not be built into a wheel")
        for name in (f"{kind}.def", f"{kind}.txt", "install.sh", "no_x265.c"):
            shutil.copy(DEFINITIONS / name, stage)
        arguments = {"VERSION": __version__, "REVISION": _revision(source)}
        given = [word for pair in arguments.items() for word in ("--build-arg", "=".join(pair))]
        # Client.build hides a failure, or with a stream leaves a pipe unread that can fill up.
        build = [*Client._init_command("build"), "--force"]  # the partial file may exist, empty
        command = [*build, *given, *options, str(partial), f"{kind}.def"]
        try:
            with contextlib.chdir(stage):
                for line in stream_command(command, sudo=False, output_type="both"):
                    click.echo(line, nl=False, err=True)
        except subprocess.CalledProcessError as error:
            raise SlrqError(f"{out}: the build failed; its last lines above say why") from error


def execute(image: Path, command: list[str], paths: Sequence[str] = ()) -> tuple[str, bool]:
    """The command's output, and whether it succeeded. A GPU is passed in if there is one."""
    from spython.main import Client

    _require_apptainer()
    if not exists(image):
        raise SlrqError(f"{image}: no such image")
    gpu = bool(shutil.which("nvidia-smi"))
    folders = filter(Path.exists, folders_to_bind(paths))
    mounts = [word for folder in folders for word in ("--mount", mount_option(folder))]
    result = Client.execute(
        str(image), command, nv=gpu, options=mounts, return_result=True, quiet=True
    )
    return "".join(result["message"]).strip(), result["return_code"] == 0


def _require_apptainer() -> None:
    if not shutil.which("singularity"):  # spython calls Apptainer by its older name
        raise SlrqError("Apptainer was not found; install it, or try `module load apptainer`")


def _revision(source: Path) -> str:
    git = ["git", "-C", str(source), "describe", "--always", "--dirty"]
    found = shutil.which("git") and subprocess.run(git, capture_output=True, text=True).stdout
    return (found or "unknown").strip()


@click.command()
@click.argument("kind", type=click.Choice(["train", "infer"]))
@click.argument("out", type=Path)
@click.option("--options", default="", envvar="SLRQ_BUILD_OPTIONS", help="For `apptainer build`.")
def main(kind: str, out: Path, options: str) -> None:
    """Build an image from the clone in the working folder."""
    try:
        build(kind, Path(), out, shlex.split(options))
    except SlrqError as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"Built {out} ({out.stat().st_size / 1e6:,.0f} MB)")


if __name__ == "__main__":
    main()
