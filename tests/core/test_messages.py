import itertools
import logging
import sys
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from slrq import messages


def test_a_jobs_log_gives_the_time_left(monkeypatch, caplog):
    ten_seconds_a_photo = itertools.count(0, 10).__next__
    monkeypatch.setattr(messages, "time", SimpleNamespace(monotonic=ten_seconds_a_photo))
    with caplog.at_level(logging.INFO, "slrq"):
        assert list(messages.progress(range(33), 33, "Reading")) == list(range(33))
    assert caplog.messages[0] == "Reading: 3 of 33 photos, 5 min left"
    assert caplog.messages[-2] == "Reading: 30 of 33 photos, 30 s left"


def test_progress_needs_no_standard_streams(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert list(messages.progress("ab", 2, "Reading")) == ["a", "b"]


@given(st.text(st.characters(min_codepoint=0xD7F0, max_codepoint=0xE00F, exclude_categories=[])))
def test_any_systems_file_name_is_made_legible(name):
    assert messages.legible(f"é {name}.jpg").encode().startswith("é ".encode())
