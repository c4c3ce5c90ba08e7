"""Running the working tree's slrq on an emulated machine."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support import AS_A_USER, PYTHON_VERSION, ROOT

from .environment import ARM64, WINDOWS, wine_variables

GUEST = Path(__file__).with_name("guest")  # programs that run on the emulated machine

_SOURCES = [ROOT, ROOT / "infer", ROOT / "train", ROOT / "containers"]
_HUNG_AFTER = 900  # seconds; no command needs a thirtieth of it


class Machine:
    def __init__(self, launcher, variables, root=""):
        self.root = root  # what it puts before a path of the host's
        self.launcher = launcher
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        self.variables = inherited | variables

    def run(self, *command, status=0, **options):
        """Output is left as bytes, since its encoding and line ends are under test."""
        done = subprocess.run(
            list(map(str, command)),
            env=self.variables,
            capture_output=True,
            timeout=_HUNG_AFTER,
            **{"input": b""} | options,
        )
        said = (done.stdout + done.stderr).decode(errors="backslashreplace")
        assert done.returncode == status, said
        assert "Traceback" not in said, said
        return done

    def python(self, *arguments, **options):
        return self.run(*self.launcher, *arguments, **options)

    def slrq(self, *arguments, **options):
        """What it tells the user."""
        return self.python("-m", "slrq", *arguments, **options).stderr.decode()

    @contextmanager
    def meanwhile(self, program, *arguments):
        """The block starts once a program of `GUEST` says `ready`, and ends by killing it."""
        command = list(map(str, [*self.launcher, self.root + str(GUEST / program), *arguments]))
        pipe = subprocess.PIPE
        streams = {"stdin": pipe, "stdout": pipe, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=self.variables, **streams) as process:
            try:
                said = b""
                while not said.rstrip().endswith(b"ready"):
                    line = process.stdout.readline()
                    assert line, said.decode(errors="backslashreplace")
                    said += line
                yield
            finally:
                process.kill()


def arm64():
    qemu = [ARM64.emulator, "-cpu", "cortex-a72", "-L", ARM64.folder / "root"]
    python = ARM64.folder / "python/bin" / f"python{PYTHON_VERSION}"
    return Machine([*qemu, python], {"PYTHONPATH": ":".join(map(str, _SOURCES))})


@contextmanager
def windows():
    """Wine's server does all file access. It stays up, and has no more rights than a user."""
    sources = ";".join(f"Z:{folder}" for folder in _SOURCES)
    launcher = [WINDOWS.emulator, WINDOWS.folder / "python/python.exe"]
    variables = wine_variables() | {"PYTHONPATH": sources}
    variables["WINEDLLOVERRIDES"] += ";explorer.exe="  # a desktop would outlast each command
    machine = Machine(launcher, variables, root="Z:")

    def wine(*command, check=True):
        # Wine's services outlive a command, and would hold its pipes open.
        nowhere = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        subprocess.run(command, env=machine.variables, check=check, **nowhere)

    def stop():
        wine("wineserver", "--kill", check=False)  # only that of this WINEPREFIX, if it is up
        wine("wineserver", "--wait")

    stop()
    wine(*AS_A_USER, "wineserver", "--persistent")
    try:
        wine("wine", "wineboot")
        yield machine
    finally:
        stop()


def mount(letter, folder):
    """Make `folder` a drive of the Windows machine."""
    drive = WINDOWS.folder / "wine/dosdevices" / f"{letter.lower()}:"
    drive.unlink(missing_ok=True)
    drive.symlink_to(folder)
