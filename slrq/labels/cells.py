"""What one cell of a table says: a label, a list of symptoms, or a 0/1 mark."""

import json
import re

from slrq.labels.header import LABEL_WORDS, is_one_of
from slrq.labels.names import NO_SYMPTOM
from slrq.labels.vocabulary import says_no_label
from slrq.storage.spreadsheet import unescape_formula

MISSING_VALUES = frozenset({"", "-", "?", "na", "n/a", "#n/a", "<na>"})
_MARKS = {
    **dict.fromkeys(("true", "yes", "y", "x", "✓", "✔"), 1),
    **dict.fromkeys(("false", "no", "n", "-"), 0),
}
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")
_BARE_LIST = re.compile(r"[\[{]([^\[\]{}'\":]*)[\]}]")
_LIST_OPENING = re.compile(r"(?:[\[{]\s*)+['\"]|c?\(\s*['\"]")
_LIST_PUNCTUATION = re.compile(r"c?[\[{(][\s,]*[\]})]")


def read_mark(cell: str) -> int | None:
    """0 or 1; None for anything else."""
    try:
        return {0.0: 0, 1.0: 1}.get(float(cell.replace(",", ".")))
    except ValueError:
        return _MARKS.get(cell.casefold())


def read_label(cell: str) -> str:
    """The label, empty if there is none. ValueError for a list that cannot be read as one."""
    items = _list_items(cell)
    if items is None:
        return "" if _is_blank(cell) else unescape_formula(cell)
    if not items:
        return NO_SYMPTOM
    if len(items) > 1 and all(read_mark(item) is not None for item in items):
        raise ValueError("a list of 0s and 1s does not name its symptoms")
    return "+".join(item for item in items if not _is_blank(item))


def _is_blank(text: str) -> bool:
    return text.casefold() in MISSING_VALUES or says_no_label(text)


def _list_items(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python, NumPy or R prints it; None if the cell is no list."""
    bare = _BARE_LIST.fullmatch(cell)
    if bare:
        return [item.strip() for item in bare[1].split(",") if item.strip()]
    if not _LIST_OPENING.match(cell):
        return None
    # Not by Python's parser, which would run NumPy's ['scab' 'rust'] together.
    if "\\" not in cell and _LIST_PUNCTUATION.fullmatch(_QUOTED.sub("", cell)):
        return [single or double for single, double in _QUOTED.findall(cell)]
    try:
        return _json_labels(json.loads(cell if '"' in cell else cell.replace("'", '"')))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError("it is neither a name nor a whole list") from error


def _json_labels(value: object) -> list[str]:
    """Labelling tools nest them: {"choices": [...]}, or [{"rectanglelabels": [...], ...}]."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        return [label for item in value for label in _json_labels(item)]
    if isinstance(value, dict):
        keys = [key for key in value if key.endswith("labels") or is_one_of(key, LABEL_WORDS)]
        if len(keys) == 1:
            return _json_labels(value[keys[0]])
    raise ValueError("it holds no one list of names")
