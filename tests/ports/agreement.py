"""Holding another platform's files to Linux's."""

import json
import re
from pathlib import Path

import pytest
from support import rows_of

TOLERANCE = 1e-3


def assert_close(found, expected):
    """Numbers agree within the tolerance, and all else exactly."""
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        assert_close(list(found.values()), list(expected.values()))
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=TOLERANCE)
    else:
        assert found == expected


def assert_same_table(found, expected):
    assert read_table(expected)
    assert_close(read_table(found), read_table(expected))


def read_table(path):
    """The rows of a CSV or JSON Lines file, with forward slashes in their paths."""
    if Path(path).suffix == ".jsonl":
        rows = list(map(json.loads, Path(path).read_text().splitlines()))
    else:
        rows = [{title: _value(cell) for title, cell in row.items()} for row in rows_of(path)]
    for row in rows:
        if "path" in row:
            row["path"] = row["path"].replace("\\", "/")
    return rows


def page_data(page):
    text = Path(page).read_text("utf-8")
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', text)[1])


def _value(cell):
    return float(cell) if re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", cell) else cell
