"""The one place that decides a photo's label, from all that folders and tables say of it.

They speak in rounds: the class folders, then each table, then that table's own
corrections. A later round overrides an earlier one, for the photo and for its copies. A photo
to which the last round that names it gives two labels is left out.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from slrq.errors import SlrqError
from slrq.labels.copies import find_copies
from slrq.labels.names import class_names, lookalikes
from slrq.labels.table import LabelRecord
from slrq.messages import count, join_names, log

MAX_SPELLINGS = 1000

RealPath = Callable[[str], str]  # one name for a photo, whichever links lead to it
Claims = dict[str, list[LabelRecord]]  # what is said of each photo, by its real path


def decide_labels(
    by_folder: list[LabelRecord],
    by_table: list[list[LabelRecord]],
    known: Sequence[str],
    real_path: RealPath,
) -> dict[str, LabelRecord]:
    """Each labelled photo's record, by its real path, with its class's name for a label."""
    by_folder, *by_table = _with_class_names([by_folder, *by_table], known)
    rounds = [_by_photo(by_folder, real_path)]
    for records in by_table:
        rounds += _table_rounds(records, real_path)
    rounds = [claims for claims in rounds if claims]
    copies = find_copies(set().union(*rounds[1:]), among=set().union(*rounds))

    standing: Claims = {}
    for claims in rounds:
        _overrule(standing, _reaching_copies(claims, standing, copies))
    return _undisputed(standing)


def _with_class_names(
    sources: list[list[LabelRecord]], known: Sequence[str]
) -> list[list[LabelRecord]]:
    """The records that have a label, each spelled as its class is."""
    places: dict[str, str] = {}
    for records in sources:
        for record in records:
            if record.label:
                places.setdefault(record.label, record.place)
            if len(places) > MAX_SPELLINGS:
                raise SlrqError(
                    f"{record.place}: over {MAX_SPELLINGS:,} different labels; "
                    "is this the right column?"
                )
    names = class_names(places, known)
    for a, b in lookalikes({*known, *names.values()}):
        log.warning("%r and %r look like one name spelled two ways; they count as two", a, b)
    return [
        [replace(record, label=names[record.label]) for record in records if record.label]
        for records in sources
    ]


def _table_rounds(records: list[LabelRecord], real_path: RealPath) -> list[Claims]:
    """What a table first says of each photo, and what it corrects further down.

    Rows that follow one another are no corrections, but several people's opinions or one symptom
    each. The very last row is one all the same, unless the table has other such rows.
    """
    runs = [list(run) for _, run in groupby(records, key=lambda record: real_path(record.photo))]
    if runs and len(runs[-1]) > 1 and all(_agree(run) for run in runs[:-1]):
        last_row = runs[-1].pop()
        runs.append([last_row])
    first: Claims = {}
    corrections: Claims = {}
    for run in runs:
        photo = real_path(run[0].photo)
        if photo in first:
            corrections[photo] = run
        else:
            first[photo] = run
    return [first, corrections]


def _agree(records: list[LabelRecord]) -> bool:
    return len({record.label for record in records}) == 1


def _by_photo(records: list[LabelRecord], real_path: RealPath) -> Claims:
    claims = defaultdict(list)
    for record in records:
        claims[real_path(record.photo)].append(record)
    return dict(claims)


def _reaching_copies(claims: Claims, standing: Claims, copies: list[list[str]]) -> Claims:
    """The claims of a round, extended to the copies that they correct."""
    claims = dict(claims)
    for same in copies:
        said = [record for photo in same for record in claims.get(photo, [])]
        if not said or not _agree(said):
            continue
        outdated = [
            photo
            for photo in same
            if photo in standing and photo not in claims and not _agree([*standing[photo], said[0]])
        ]
        if outdated:
            # A photo that is named only to correct its copy is not counted beside it.
            for photo in set(same).difference(standing):
                claims.pop(photo, None)
        for photo in outdated:
            claims[photo] = [replace(said[0], photo=standing[photo][0].photo)]
    return claims


def _overrule(standing: Claims, claims: Claims) -> None:
    changes = []
    for photo, records in claims.items():
        if photo in standing:
            old = standing[photo][0]
            records = [_succeeding(old, record) for record in records]
            new = records[0]
            if _agree(records) and new.label != old.label:
                changes.append(f"{new.photo} from {old.label} to {new.label} ({new.place})")
        standing[photo] = records
    if changes:
        log.warning("Relabelled %s: %s", count(len(changes), "photo"), join_names(changes))


def _succeeding(old: LabelRecord, new: LabelRecord) -> LabelRecord:
    """A confirmed label stays the audit's, or a review would rid the audit of its hard photos."""
    confirmed = old.audited and new.label == old.label
    return replace(new, group=new.group or old.group, audited=new.audited or confirmed)


def _undisputed(standing: Claims) -> dict[str, LabelRecord]:
    decided = {}
    disputes = []
    for photo, (first, *others) in standing.items():
        rival = next((record for record in others if record.label != first.label), None)
        if rival is None:
            decided[photo] = first
        else:
            disputes.append(
                f"{first.photo} is both {first.label} ({first.place}) "
                f"and {rival.label} ({rival.place})"
            )
    if disputes:
        log.warning("Left out %s: %s", count(len(disputes), "photo"), join_names(disputes))
    return decided
