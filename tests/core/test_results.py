import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli

import slrq
from slrq.results.columns import Layout
from slrq.results.options import DiagnosisOptions
from slrq.results.write import write_file

names = st.text(st.characters(codec="utf-8", exclude_characters="\0|"), min_size=1, max_size=8)
shares = st.integers(0, 10_000).map(lambda n: n / 10_000)


@pytest.mark.parametrize("out", ["r.csv", "r.jsonl"])
def test_the_reader_gives_back_what_the_model_said(model, model_file, field, out):
    (field / "broken.jpg").touch()
    cli("diagnose", model_file, field, "--out", out, "--exif", "--evidence", "--embeddings")
    said = model.diagnose(sorted(field.rglob("*.jpg")), evidence=True, embedding=True)
    for read, own in zip(slrq.read_results(out), said, strict=True):
        assert (read.path, read.label, read.candidates) == (own.path, own.label, own.candidates)
        assert read.probabilities == pytest.approx(own.probabilities, abs=1e-4)
        assert read.symptoms == pytest.approx(own.symptoms, abs=1e-4)
        if own.status == "ok":
            np.testing.assert_allclose(read.evidence, own.evidence, atol=0.006)
            np.testing.assert_allclose(read.embedding, own.embedding, atol=1e-5)


@given(names, st.dictionaries(names, shares, min_size=1, max_size=3), st.booleans())
def test_any_row_survives_writing_and_reading(tmp_path, path, probabilities, jsonl):
    classes = list(probabilities)
    row = slrq.Diagnosis(
        path, "ok", label=classes[0], candidates=tuple(classes), probabilities=probabilities
    )
    out = tmp_path / ("r.jsonl" if jsonl else "r.csv")
    write_file(out, jsonl, Layout("m", classes, [], 0, DiagnosisOptions()), [row])
    assert list(slrq.read_results(out)) == [row]


def test_a_column_that_a_user_added_is_not_taken_for_a_class(model, model_file, field):
    cli("diagnose", model_file, field, "--out", "r.csv")
    header, *rows = Path("r.csv").read_text().splitlines()
    Path("r.csv").write_text("\n".join([f"{header},p_value", *(f"{row},7" for row in rows)]))
    assert list(next(slrq.read_results("r.csv")).probabilities) == model.classes


def test_a_spoilt_row_is_refused_by_its_number(model_file, field):
    cli("diagnose", model_file, field, "--out", "r.csv")
    Path("r.csv").write_text(Path("r.csv").read_text().replace(",ok,", ",fine,", 1))
    with pytest.raises(slrq.SlrqError, match=r"r\.csv, row 2: .*fine"):
        list(slrq.read_results("r.csv"))


TABLE = """path,status,label,confidence,candidates,review,note,model,p_Rust,p_scab,photo_id
a.jpg,ok,Rust,0.6,Rust|scab,uncertain,"wet, torn",m,0.6,0.4,x1
"""


@pytest.mark.parametrize(
    "saved",
    [
        "sep=,\n" + TABLE,
        "North farm\n\n" + TABLE + "  \n",
        TABLE.replace("path,status", "Path,STATUS").replace("photo_id", "Photo ID"),
        re.sub(r",(?! )", ", ", TABLE),
        re.sub(r",(?! )", " , ", TABLE),
        TABLE.replace("photo_id", "photo_id,Note").replace("x1", "x1,check again"),
    ],
)
def test_a_table_that_was_saved_again_gives_the_same_row(tmp_path, saved):
    (tmp_path / "r.csv").write_text(saved)
    (row,) = slrq.read_results(tmp_path / "r.csv")
    assert (row.path, row.label, row.note, row.photo_id) == ("a.jpg", "Rust", "wet, torn", "x1")
    assert row.probabilities == {"Rust": 0.6, "scab": 0.4}


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace("p_scab", "P Scab"),
        TABLE.replace("p_scab,photo_id", "photo_id,p_scab").replace("0.4,x1", "x1,0.4"),
    ],
)
def test_a_class_whose_column_was_renamed_or_moved_is_not_lost_unsaid(tmp_path, saved):
    (tmp_path / "r.csv").write_text(saved)
    with pytest.raises(slrq.SlrqError, match="call it p_scab"):
        list(slrq.read_results(tmp_path / "r.csv"))
