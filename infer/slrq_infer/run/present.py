"""The part of a lasting record that a review page can show."""

from pathlib import Path

from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.messages import count, log
from slrq.model import Model
from slrq.photos.identity import file_id
from slrq.results.diagnosis import Diagnosis
from slrq.results.read import read_results


def is_record(results: Path) -> bool:
    first = next(read_results(results), None)
    return bool(first and "diagnosed" in first.columns)


def present_rows(results: Path, model: Model) -> list[Diagnosis]:
    """This model's rows whose photos are still at their paths."""
    paths = list(dict.fromkeys(row.path for row in read_results(results)))
    ids = dict(zip(paths, map_in_order(file_id, paths), strict=True))
    present = {}
    others = 0
    gone = 0
    for row in read_results(results):
        if row.model != model.fingerprint:
            others += 1
        elif ids.get(row.path) and ids[row.path] == row.photo_id:
            present[row.path] = row
        else:
            gone += 1
    left_out = f"{count(others, 'row')} of other models, and {gone:,} whose photos are elsewhere"
    if not present:
        raise SlrqError(f"{results}: nothing to show for model {model.fingerprint}: {left_out}")
    if others or gone:
        log.warning("Left out %s", left_out)
    return list(present.values())
