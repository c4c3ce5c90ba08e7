"""Results on a file system where `flock` fails."""

import errno
import os
import sys
from pathlib import Path

import portalocker
import pytest
from support import RELEASED, cli, rows_of, shell

from slrq import SlrqError
from slrq.storage import lock
from slrq_infer.run.journal import writing

MODEL = RELEASED / "adapted.slrq"
LEASE_SECONDS = 1.0
DIAGNOSE = ("diagnose", MODEL, "field", "--out", "r.csv")
MARKER = Path("r.csv.journal.lease")


@pytest.fixture(autouse=True)
def no_flock(field, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(portalocker.portalocker, "LOCKER", refuse)
    monkeypatch.setattr(lock, "_LEASE_SECONDS", LEASE_SECONDS)


def test_there_is_still_one_writer(field):
    with writing(Path("r.csv")):
        assert "another run is writing it" in cli(*DIAGNOSE, status=1).stderr
    cli(*DIAGNOSE)
    assert len(rows_of("r.csv")) == len(list(field.glob("*/*")))
    assert not MARKER.exists()


def test_a_run_that_was_killed_on_another_node_blocks_nobody():
    shell(
        sys.executable,
        "-c",
        "import os, socket; socket.gethostname = lambda: 'another-node'; import filelock\n"
        f"lease = filelock.SoftFileLease('{MARKER}', lease_duration={LEASE_SECONDS})\n"
        "lease.acquire(); os._exit(0)",
    )
    assert "another-node" in MARKER.read_text()
    cli(*DIAGNOSE)
    assert rows_of("r.csv")


def test_a_run_whose_lease_was_taken_writes_no_more():
    with writing(Path("r.csv")) as journal:
        MARKER.unlink()
        cli(*DIAGNOSE)
        successors = journal.path.read_bytes()
        with pytest.raises(SlrqError, match="another run took it over"):
            journal.forget("field/leaf.jpg")
    assert journal.path.read_bytes() == successors
