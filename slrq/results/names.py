"""How results files are named, for those who write them and those who queue the writing."""

from pathlib import Path

from slrq.errors import SlrqError
from slrq.storage.files import check_writable


def is_jsonl(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise SlrqError(f"{path}: a results file's name must end in .csv or .jsonl")
    return path.suffix.lower() == ".jsonl"


def journal_path(results: Path) -> Path:
    results = results.resolve() if results.is_symlink() else results
    return results.with_name(results.name + ".journal")


def ledger_path(results: Path) -> Path:
    return journal_path(results).with_suffix(".ledger")


def refuse_record(results: Path) -> None:
    """A plain run keeps only the rows of the photos that are there now."""
    if ledger_path(results).exists():
        raise SlrqError(
            f"{results}: is a lasting record. Add to it with --append, choose another --out, "
            "or pass --overwrite to drop every row"
        )


def check_results_path(results: Path, overwrite: bool) -> None:
    """A file that has a journal is a run's own, and may be carried on."""
    is_jsonl(results)
    check_writable(results, overwrite or journal_path(results).exists())
