"""What was understood of the labels, for the user to check before training starts."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from slrq.labels.names import is_healthy
from slrq.labels.table import LabelRecord
from slrq.messages import join_names, text_table


def describe_labels(records: Sequence[LabelRecord]) -> str:
    """A table of each class, its photos, where their labels came from, and which is healthy."""
    sources: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        sources[record.label][record.source or record.place] += 1
    rows: list[list[object]] = [["Class", "Photos", "Labels from", "Healthy"]]
    for name in sorted(sources, key=str.casefold):
        healthy = "yes" if is_healthy(name) else ""
        rows.append([name, f"{sources[name].total():,}", _origins(sources[name]), healthy])
    if any(map(is_healthy, sources)):
        return text_table(rows)
    table = text_table([row[:-1] for row in rows])
    return f"{table}\nNo class is known as healthy. If one is, put `healthy` in its name."


def _origins(sources: Counter[str]) -> str:
    if len(sources) == 1:
        return join_names(list(sources))
    return join_names([f"{source} ({photos:,})" for source, photos in sources.most_common()])
