"""Builds a Python of another platform with slrq's base dependencies.

slrq itself is not installed, so what runs there is always the working tree.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from support import PYTHON_VERSION, ROOT

ARM_LIBRARIES = Path("/usr/aarch64-linux-gnu/lib")
# A Raspberry Pi 4's. Given the host's lines instead, onnxruntime crashes.
ARM_CORE = """processor\t: {}
BogoMIPS\t: 108.00
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
# Wine 8 crashes in WMI and in CopyFile2. Python has another way to do without each.
WINE_SITECUSTOMIZE = """import _winapi, sys
sys.modules["_wmi"] = None
del _winapi.CopyFile2
"""


@dataclass(frozen=True)
class Platform:
    name: str
    conda: str
    wheels: str
    site_packages: str
    emulator: str
    debian_packages: str

    @property
    def folder(self):
        return ROOT / "dist/ports" / self.name


ARM64 = Platform(
    name="arm64",
    conda="linux-aarch64",
    wheels="aarch64-manylinux_2_28",
    site_packages=f"lib/python{PYTHON_VERSION}/site-packages",
    emulator="qemu-aarch64-static",
    debian_packages="qemu-user-static libc6-arm64-cross libstdc++6-arm64-cross",
)
WINDOWS = Platform(
    name="windows",
    conda="win-64",
    wheels="x86_64-pc-windows-msvc",
    site_packages="Lib/site-packages",
    emulator="wine",
    debian_packages="wine wine64",
)


def wine_variables():
    return {
        "WINEPREFIX": str(WINDOWS.folder / "wine"),
        "WINEDEBUG": "-all",
        # Wine's own C runtime lacks functions that NumPy needs. Mono and Gecko would be fetched.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe=",
        "LC_ALL": "C.UTF-8",  # file names in UTF-8; Windows sees code pages 1252 and 437
    }


def require_emulator(platform):
    if not shutil.which(platform.emulator) or (platform is ARM64 and not ARM_LIBRARIES.is_dir()):
        sys.exit(f"The emulator is missing. On Debian: apt-get install {platform.debian_packages}")


def install_python(platform):
    if not shutil.which("micromamba"):
        sys.exit("micromamba is missing; it fetches the other platform's Python.")
    create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
    where = ["--platform", platform.conda, "--prefix", platform.folder / "python"]
    subprocess.run([*create, *where, "--no-pyc", f"python={PYTHON_VERSION}"], check=True)


def install_wheels(platform, requirements):
    """Fails if a dependency has no wheel. Unlike pip, uv reads markers for the target."""
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--only-binary", ":all:"]
    target = ["--python-platform", platform.wheels, "--python-version", PYTHON_VERSION]
    where = ["--target", platform.folder / "python" / platform.site_packages]
    subprocess.run([*install, "--link-mode", "copy", *target, *where, *requirements], check=True)


def lay_out_arm_root():
    root = ARM64.folder / "root"
    (root / "proc").mkdir(parents=True)
    (root / "proc/cpuinfo").write_text("".join(map(ARM_CORE.format, range(os.cpu_count()))))
    (root / "lib").symlink_to(ARM_LIBRARIES)


def set_up_wine():
    packages = WINDOWS.folder / "python" / WINDOWS.site_packages
    (packages / "sitecustomize.py").write_text(WINE_SITECUSTOMIZE)
    variables = os.environ | wine_variables()
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=variables, check=True)
    subprocess.run(["wineserver", "--wait"], env=variables, check=True)


def build(platform):
    """Does nothing unless the requirements, this file or the project's place have changed."""
    require_emulator(platform)
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    inputs = repr((PYTHON_VERSION, requirements, Path(__file__).read_text(), ROOT))
    digest = hashlib.sha256(inputs.encode()).hexdigest()
    stamp = platform.folder / "built-from"
    if stamp.exists() and stamp.read_text() == digest:
        return
    if platform.folder.exists():
        shutil.rmtree(platform.folder)
    install_python(platform)
    install_wheels(platform, requirements)
    if platform is ARM64:
        lay_out_arm_root()
    else:
        set_up_wine()
    stamp.write_text(digest)
