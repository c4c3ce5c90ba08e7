"""What several test files share."""

import csv
import hashlib
import json
import subprocess
import sys
import zipfile
from pathlib import Path

from click.testing import CliRunner

from slrq.cli import main

SLRQ = [sys.executable, "-m", "slrq"]
ROOT = Path(__file__).parent.parent


def cli(*arguments, status=0, stdin=None):
    """Run a command in this process. An exception that a user would see as a traceback raises."""
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def shell(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rewritten(source, out, edit=lambda manifest: None, members=None):
    """A copy of a model with its manifest edited, or members replaced under good checksums."""
    with zipfile.ZipFile(source) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(contents["manifest.json"])
    for name, data in (members or {}).items():
        contents[name] = data
        manifest["sha256"][name] = hashlib.sha256(data).hexdigest()
    edit(manifest)
    contents["manifest.json"] = json.dumps(manifest).encode()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return out
