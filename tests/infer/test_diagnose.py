import csv
import io
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import SLRQ, cli, rows_of, shell

from slrq_infer.run import journal


def test_every_photo_gets_one_row_in_order_with_the_fixed_columns(model, model_file, field):
    (field / "broken.jpg").write_text("not a picture")
    cli("diagnose", model_file, field, "--out", "r.csv")
    rows = rows_of("r.csv")
    first = ["path", "status", "label", "confidence", "candidates", "review", "note", "model"]
    assert list(rows[0])[:13] == first + [f"p_{name}" for name in model.classes]
    assert [row["path"] for row in rows] == [str(path) for path in sorted(field.rglob("*.jpg"))]
    assert (rows[0]["status"], rows[0]["label"]) == ("unreadable", "")
    assert "not a JPEG" in rows[0]["note"]
    assert sum(row["label"] == Path(row["path"]).parent.name for row in rows) > 0.6 * len(rows)


def test_standard_output_csv_and_json_lines_agree(model_file, field):
    printed = list(csv.DictReader(io.StringIO(cli("diagnose", model_file, field).stdout)))
    cli("diagnose", model_file, field, "--out", "r.csv", "--threads", 1)
    cli("diagnose", model_file, field, "--out", "r.jsonl")
    assert printed == rows_of("r.csv")
    for line, row in zip(Path("r.jsonl").read_text().splitlines(), printed, strict=True):
        values = json.loads(line)
        values["candidates"] = "|".join(values["candidates"])
        values |= {f"p_{name}": p for name, p in values.pop("probabilities").items()}
        values |= {f"has_{name}": p for name, p in values.pop("symptoms").items()}
        filled = {name: str(value) for name, value in values.items() if value not in ("", None)}
        assert filled == {name: cell for name, cell in row.items() if cell}


def test_a_second_run_does_only_new_and_changed_photos(model_file, field):
    cli("diagnose", model_file, field, "--out", "r.csv")
    changed, deleted, *_ = sorted((field / "healthy").iterdir())
    for target in (changed, field / "new.jpg"):
        shutil.copyfile(next((field / "rust").iterdir()), target)
    deleted.unlink()
    assert "28 kept" in cli("diagnose", model_file, field, "--out", "r.csv").stderr
    cli("diagnose", model_file, field, "--out", "fresh.csv")
    assert Path("r.csv").read_bytes() == Path("fresh.csv").read_bytes()


def test_torn_and_damaged_journal_rows_are_redone(model_file, field):
    cli("diagnose", model_file, field, "--out", "r.csv")
    whole = Path("r.csv").read_bytes()
    Path("r.csv").unlink()
    lines = Path("r.csv.journal").read_bytes().splitlines(keepends=True)
    lines[3] = lines[3].replace(b'"label": "', b'"label": "x')
    Path("r.csv.journal").write_bytes(b"".join(lines[:11]) + lines[11][:50])
    assert "9 kept" in cli("diagnose", model_file, field, "--out", "r.csv").stderr
    assert Path("r.csv").read_bytes() == whole


def test_changed_settings_are_never_mixed_with_earlier_rows(model_file, field):
    cli("diagnose", model_file, field, "--out", "r.csv", "--review-below", 0)
    said = cli("diagnose", model_file, field, "--out", "r.csv", "--review-below", 1)
    assert "30 kept" in said.stderr
    assert all(row["review"] for row in rows_of("r.csv"))
    cli("diagnose", model_file, field, "--out", "r.csv", "--evidence")
    cli("diagnose", model_file, field, "--out", "fresh.csv", "--evidence")
    assert Path("r.csv").read_bytes() == Path("fresh.csv").read_bytes()


@pytest.mark.parametrize("loss", ["another model", "other photos", "edited", "not slrq's own"])
def test_nothing_is_overwritten_unasked(model_file, other_model_file, field, loss):
    cli("diagnose", model_file, field, "--out", "r.csv")
    if loss == "edited":
        Path("r.csv").write_text("my notes")
    if loss == "not slrq's own":
        Path("r.csv.journal").unlink()
    before = Path("r.csv").read_bytes()
    model = other_model_file if loss == "another model" else model_file
    call = (
        "diagnose",
        model,
        field / "rust" if loss == "other photos" else field,
        "--out",
        "r.csv",
    )
    refusal = cli(*call, status=1).stderr
    assert (loss if loss != "not slrq's own" else "already exists") in refusal
    assert Path("r.csv").read_bytes() == before
    cli(*call, "--overwrite")
    cli(*call)


def test_two_runs_on_one_output_do_not_mix(model_file, field):
    with journal.writing(Path("r.csv")):
        second = shell(*SLRQ, "diagnose", model_file, field, "--out", "r.csv", status=1)
    assert "another run" in second.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
def test_any_name_works_and_no_cell_becomes_a_formula(model_file, field, monkeypatch):
    source = next((field / "rust").iterdir()).resolve()
    names = ["+1.jpg", "=cmd().jpg", "@x.jpg", 'a"b,c\nd.jpg', "a;=1.jpg", "feuille é 葉.JPG"]
    for name in [*names, os.fsdecode(b"\xe9.jpg")]:
        shutil.copyfile(source, name)
    cli("diagnose", model_file, *names, os.fsdecode(b"\xe9.jpg"), "--out", "r.csv")
    rows = rows_of("r.csv")
    assert [row["path"] for row in rows] == [*("'" + n for n in names[:3]), *names[3:], "\\xe9.jpg"]
    assert {row["status"] for row in rows} == {"ok"}
    assert Path("r.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert '"a;=1.jpg"' in Path("r.csv").read_text()


def test_a_list_of_paths_comes_from_a_file_or_standard_input(model_file, field):
    listed = "\r\n".join([*map(str, (field / "rust").iterdir()), "", "field/lost.jpg"])
    Path("list.txt").write_text(listed, encoding="utf-16")
    from_file = cli("diagnose", model_file, "--files-from", "list.txt").stdout
    assert from_file == cli("diagnose", model_file, "-", stdin=listed).stdout
    assert from_file.count(",ok,") == 6
    assert "field/lost.jpg,unreadable" in from_file


def test_embeddings_and_evidence_are_written_only_on_request(model_file, field):
    assert "embedding" not in cli("diagnose", model_file, field).stdout
    (field / "a.jpg").touch()
    cli("diagnose", model_file, field, "--embeddings", "--evidence", "--out", "r.csv")
    empty, row = rows_of("r.csv")[:2]
    assert None not in row
    assert None not in empty.values()
    assert float(list(row.values())[-3]) > 0
    assert all(0 <= value <= 1 for line in json.loads(row["evidence"]) for value in line)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["nowhere"], 1, "nowhere: no such file"),
        (["empty"], 1, "no photos found"),
        (["field", "--out", "r.txt"], 1, "must end in .csv or .jsonl"),
        (["field", "--shard", "3/3"], 2, "I from 0"),
        ([], 2, "Give a PATH"),
    ],
)
def test_a_mistake_gets_a_message_and_a_status(model_file, field, arguments, status, words):
    Path("empty").mkdir()
    assert words in cli("diagnose", model_file, *arguments, status=status).stderr


def test_diagnosis_loads_no_training_library_and_help_loads_no_numpy(model_file, field):
    def imported(*arguments):
        lines = shell(sys.executable, "-X", "importtime", "-m", "slrq", *arguments).stderr
        return {line.rpartition("|")[2].strip() for line in lines.splitlines()}

    loaded = imported("diagnose", model_file, field)
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "sklearn", "qiskit", "scipy"}
    assert "numpy" not in imported("--help")


def test_the_rows_of_a_folder_that_has_gone_missing_are_not_dropped_unasked(model_file, field):
    Path("link.csv").symlink_to("r.csv")
    for _ in range(2):
        cli("diagnose", model_file, field, "--out", "link.csv")
    (field / "rust").rename("unmounted")
    assert "field/rust" in cli("diagnose", model_file, field, "--out", "link.csv", status=1).stderr
    assert len(rows_of("r.csv")) == 30
