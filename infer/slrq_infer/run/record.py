"""A lasting record: a results file that only grows, and is written from its ledger."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import log
from slrq.model import Model
from slrq.photos.walk import file_stamp
from slrq.results.names import is_jsonl, ledger_path
from slrq.results.write import append_rows, write_file
from slrq.storage.files import atomic_write, cause_of, check_writable, checksum, remove_leftovers
from slrq_infer.run import journal as journals
from slrq_infer.run.adoption import adopt
from slrq_infer.run.ledger import Edition, Ledger, discard_ledger, open_ledger

_BLOCK = 2**20


@contextmanager
def open_record(out: Path, model: Model | None = None, overwrite: bool = False) -> Iterator[Ledger]:
    """The ledger of `out`, which is brought up to date when the block ends well.

    The file is looked at last, so that the rows are safe even if it is open or was edited.
    """
    is_jsonl(out)
    if overwrite or not ledger_path(out).exists():
        check_writable(out, overwrite=True)
    with journals.writing(out) as journal:
        if overwrite:
            discard_ledger(out)
        with open_ledger(out) as ledger:
            if overwrite and out.exists():
                ledger.state.checksums.append(checksum(out))
            elif ledger.is_new and not overwrite:
                adopt(out, journal, ledger, model)
            if not ledger.is_new or len(ledger):
                ledger.commit()
                journal.clear()  # from here on it is only the lock
            yield ledger
            ledger.commit()
            journal.clear()
            try:
                _publish(out, ledger)
            except (OSError, SlrqError) as error:
                raise SlrqError(
                    f"{_cause(out, error)}. Every row is kept in {ledger_path(out)}, "
                    "and the next run writes them"
                ) from error


def _cause(out: Path, error: OSError | SlrqError) -> str:
    if isinstance(error, SlrqError):
        return str(error).rstrip(".")
    return f"{out}: cannot be written: {cause_of(error, out)}"


def _publish(out: Path, ledger: Ledger) -> None:
    """Only a file that is just as it was left, and has every column, is added to in place."""
    state = ledger.state
    edition = state.edition
    is_untouched = bool(edition and edition.stamp == file_stamp(str(out)))
    if edition and is_untouched and edition.layout == state.layout:
        if edition.rows == len(ledger):
            return
        append_rows(out, is_jsonl(out), state.layout, ledger.rows(after=edition.rows))
    else:
        if not is_untouched:
            _refuse_if_edited(out, ledger)
        _write_whole(out, ledger)
    state.edition = Edition(state.layout, len(ledger), file_stamp(str(out)))
    state.checksums = []
    ledger.commit()


def _write_whole(out: Path, ledger: Ledger) -> None:
    remove_leftovers(out)
    with atomic_write(out) as partial:
        write_file(partial, is_jsonl(out), ledger.state.layout, ledger.rows())
        ledger.state.checksums.append(checksum(partial))
        ledger.commit()  # a kill just after the renaming must not make the file seem edited


def _refuse_if_edited(out: Path, ledger: Ledger) -> None:
    """A file that was copied, or cut short by a kill, is still the start of what it should be."""
    edition = ledger.state.edition
    if not out.exists():
        if edition:
            log.warning("%s was missing, and is written again from %s", out, ledger_path(out))
        return
    if checksum(out) in ledger.state.checksums:
        return
    if edition:
        with tempfile.TemporaryDirectory() as scratch:
            whole = Path(scratch, "results")
            write_file(whole, is_jsonl(out), edition.layout, ledger.rows())
            if _is_start_of(out, whole):
                return
    raise SlrqError(f"{out}: was edited, or is not slrq's own; move it away")


def _is_start_of(part: Path, whole: Path) -> bool:
    """A power cut may leave zeros where the last bytes should be."""
    with part.open("rb") as first, whole.open("rb") as second:
        while block := first.read(_BLOCK):
            if not second.read(_BLOCK).startswith(block.rstrip(b"\0")):
                return False
    return True
