import itertools
import logging
from types import SimpleNamespace

from slrq import messages


def test_a_jobs_log_gives_the_time_left(monkeypatch, caplog):
    ten_seconds_a_photo = itertools.count(0, 10).__next__
    monkeypatch.setattr(messages, "time", SimpleNamespace(monotonic=ten_seconds_a_photo))
    with caplog.at_level(logging.INFO, "slrq"):
        assert list(messages.progress(range(33), 33, "Reading")) == list(range(33))
    assert caplog.messages[0] == "Reading: 3 of 33 photos, 5 min left"
    assert caplog.messages[-2] == "Reading: 30 of 33 photos, 30 s left"
