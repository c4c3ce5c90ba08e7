"""Gathering several stations' results into one lasting record."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from slrq.errors import SlrqError
from slrq.results.diagnosis import Diagnosis
from slrq.results.names import check_results_path, ledger_path
from slrq_infer.run.adoption import read_whole
from slrq_infer.run.keys import photo_keys, row_key, with_row_keys
from slrq_infer.run.record import open_record
from slrq_infer.run.tally import Tally


def merge_stations(parts: Sequence[Path], out: Path, overwrite: bool = False) -> Tally:
    """Add the rows that `out` lacks, all of them or none. Only the results files are read."""
    tally = Tally()
    # A shell pattern may also name the files beside the results, and last week's merged file.
    named = (p.with_suffix("") if p.suffix in (".journal", ".ledger") else p for p in parts)
    sources = {part.resolve(): part for part in named}
    is_a_source = bool(sources.pop(out.resolve(), None))
    if is_a_source and (overwrite or not sources):
        raise SlrqError(f"{out}: is also one of the files to merge")
    check_results_path(out, overwrite or is_a_source or ledger_path(out).exists())
    if overwrite:  # a file that cannot be read must be found before the old rows go
        for part in sources.values():
            for _ in read_whole(part):
                pass
    with open_record(out, overwrite=overwrite) as ledger:
        for part in sources.values():
            for row, key in with_row_keys(read_whole(part)):
                # A row of the first release may have gained its id since it was last merged.
                if ledger.find(key) or (row.photo_id and ledger.find(_without_id(row))):
                    tally.known += 1
                else:
                    ledger.add(row, [key, *photo_keys(row)])
                    tally.outcomes[row.outcome] += 1
        tally.rows = len(ledger)
    return tally


def _without_id(row: Diagnosis) -> str:
    return row_key(replace(row, photo_id=""))
