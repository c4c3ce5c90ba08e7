import json
import zlib
from pathlib import Path

from support import cli


def edit_journal(edit):
    path = Path("r.csv.journal")
    lines = []
    for line in path.read_text().splitlines():
        entry = json.loads(line)["entry"]
        edit(entry)
        body = json.dumps(entry)
        lines.append(f'{{"crc32": "{zlib.crc32(body.encode()):08x}", "entry": {body}}}\n')
    path.write_text("".join(lines))


def test_a_journal_from_before_a_column_existed_resumes_and_fills_it(model_file, field):
    def drop_symptoms(entry):
        if "header" in entry:
            entry["header"]["columns"].remove("symptoms")
        entry.get("result", {}).pop("symptoms", None)

    cli("diagnose", model_file, field, "--out", "r.csv")
    whole = Path("r.csv").read_bytes()
    edit_journal(drop_symptoms)
    assert "30 kept" in cli("diagnose", model_file, field, "--out", "r.csv").stderr
    assert Path("r.csv").read_bytes() == whole


def test_a_newer_journal_is_refused_and_left_as_it_is(model_file, field):
    cli("diagnose", model_file, field, "--out", "r.csv")
    edit_journal(lambda entry: entry.get("header", {}).update(slrq_journal=99))
    before = Path("r.csv.journal").read_bytes()
    assert "newer slrq" in cli("diagnose", model_file, field, "--out", "r.csv", status=1).stderr
    assert Path("r.csv.journal").read_bytes() == before
