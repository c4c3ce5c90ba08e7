"""A user's own columns of text, such as the station that a row came from."""

import re
from collections.abc import Iterable

from slrq.errors import SlrqError
from slrq.messages import legible
from slrq.results.columns import Spread, folded_title
from slrq.results.diagnosis import COLUMNS

_MOST_CHARACTERS = 1000


def parse_tags(texts: Iterable[str]) -> dict[str, str]:
    """From texts of the form NAME=VALUE."""
    prefixes = tuple(column.prefix for column in COLUMNS.values() if isinstance(column, Spread))
    tags: dict[str, str] = {}
    for text in texts:
        name, _, value = legible(text).partition("=")
        name = name.strip()
        folded = folded_title(name)
        if len(text) > _MOST_CHARACTERS:
            raise SlrqError(f"a tag may have {_MOST_CHARACTERS:,} characters at most")
        if not (value.strip() and re.fullmatch(r"\w[^,;|{}/\\\"\t\r\n]*", name)):
            raise SlrqError(f"{text}: expected a plain name and a value, as in station=north")
        if folded in COLUMNS or folded.startswith(prefixes):
            raise SlrqError(f"{text}: slrq's own columns are named like {name}; choose another")
        if folded in map(folded_title, tags):
            raise SlrqError(f"{text}: {name} is given twice")
        tags[name] = value
    return tags
