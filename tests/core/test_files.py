"""Who may read a file once slrq has written it again."""

import os
import stat
import sys
from pathlib import Path

import pytest
from support import AS_A_USER, RELEASED, cli, shell

from slrq.storage.files import atomic_write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
as_root = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="only root can give a file away"
)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.txt"
    path.write_text("old")
    return path


@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o444, 0o666, 0o750])
def test_a_replaced_file_keeps_its_mode_and_is_private_until_then(old, wanted):
    old.chmod(wanted)
    with atomic_write(old) as partial:
        partial.write_text("new")
        assert mode(partial) == 0o600
    assert (old.read_text(), mode(old)) == ("new", wanted)


def test_a_new_file_has_the_usual_mode(old):
    with atomic_write(old.with_name("new.txt")) as partial:
        partial.write_text("new")
    assert mode(old.with_name("new.txt")) == mode(old)


@as_root
def test_a_replaced_file_keeps_its_owner_and_group(old):
    os.chown(old, 1234, 5678)
    with atomic_write(old) as partial:
        partial.write_text("new")
    assert (old.stat().st_uid, old.stat().st_gid) == (1234, 5678)


@as_root
def test_a_group_that_cannot_be_kept_passes_its_rights_to_no_other(old):
    os.chown(old, -1, 5678)
    old.chmod(0o664)
    program = f"""
from pathlib import Path
from slrq.storage.files import atomic_write
with atomic_write(Path({str(old)!r})) as partial:
    partial.write_text("new")
"""
    shell("setpriv", "--bounding-set=-chown", sys.executable, "-c", program)
    assert mode(old) == 0o644


@pytest.mark.parametrize("journal_exists", [True, False])
def test_a_journal_is_as_private_as_its_results(journal_exists):
    released = RELEASED
    call = ["diagnose", released / "paper.slrq", released / "field/rust.jpg", "--out", "r.csv"]
    cli(*call)
    Path("r.csv").chmod(0o600)
    if not journal_exists:
        Path("r.csv.journal").unlink()
        call.append("--overwrite")
    cli(*call)
    assert (mode("r.csv"), mode("r.csv.journal")) == (0o600, 0o600)


def test_a_user_can_copy_a_read_only_file(old):
    old.chmod(0o444)
    copy = old.with_name("copy.txt")
    program = f"""
import pathlib, shutil
from slrq.storage.files import atomic_write
with atomic_write(pathlib.Path({str(copy)!r})) as partial:
    shutil.copy2({str(old)!r}, partial)
"""
    shell(*AS_A_USER, sys.executable, "-c", program)
    assert (copy.read_text(), mode(copy)) == ("old", 0o444)
