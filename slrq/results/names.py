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


def check_results_path(results: Path, overwrite: bool) -> None:
    """A file that has a journal is a run's own, and may be carried on."""
    is_jsonl(results)
    check_writable(results, overwrite or journal_path(results).exists())
