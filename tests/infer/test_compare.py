import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RELEASED, cli, rows_of

from slrq.labels.names import counterparts
from slrq.metrics import paired_interval
from slrq.photos.identity import file_id
from slrq.storage.spreadsheet import write_csv
from slrq_infer.evaluation.comparison import compare
from slrq_infer.evaluation.comparison_text import as_text


@pytest.mark.parametrize("photos", [20, 120, 1000])
@pytest.mark.parametrize(
    ("up", "down"), [(0.1, 0.1), (0.02, 0.02), (0.15, 0.05), (0.4, 0.1), (0.03, 0)]
)
def test_the_interval_covers_the_true_change(photos, up, down):
    draws = np.random.default_rng(0).multinomial(photos, [up, down, 1 - up - down], 4000)
    low, high = np.transpose([paired_interval(a, b, photos) for a, b, _ in draws.tolist()])
    covered = np.mean((low <= up - down) & (up - down <= high))
    assert 0.935 <= covered <= (0.97 if photos == 1000 else 1)


@given(st.integers(0, 50), st.integers(0, 50), st.integers(1, 200))
def test_swapping_the_models_mirrors_the_interval(gained, lost, same):
    low, high = paired_interval(gained, lost, gained + lost + same)
    assert paired_interval(lost, gained, gained + lost + same) == pytest.approx((-high, -low))
    assert low <= (gained - lost) / (gained + lost + same) <= high


def test_a_model_that_swaps_two_classes_is_worse_in_those(model, field):
    swapped = replace(model, classes=["mildew", "healthy", *model.classes[2:]])
    photos = sorted(field.glob("*/*"))
    right = [
        sum(row.label == Path(row.path).parent.name for row in each.diagnose(photos))
        for each in (model, swapped)
    ]
    found = compare(model, swapped, [field])
    assert found["difference"] == pytest.approx((right[1] - right[0]) / 30)
    moved = [name for name, own in found["classes"].items() if own["gained"] or own["lost"]]
    assert moved == ["healthy", "mildew"]
    assert as_text(found).startswith("Worse: ")
    assert compare(swapped, model, [field])["verdict"] == "better"


def test_spelling_alone_changes_nothing(model, field):
    respelled = replace(model, classes=["Normal leaf", "mil_dew", "RUST", "scab+RUST", "Scab"])
    found = compare(model, respelled, [field])
    assert (found["verdict"], found["gained"], found["lost"]) == ("cannot tell", 0, 0)
    assert found["old"] == found["new"]


def test_classes_are_not_paired_by_guessing():
    labels = ["Apple_healthy", "Pear_healthy", "leaf spot", "leaf_spot", "2-"]
    found = counterparts(labels, ["healthy", "leaf_spot", "2"])
    assert found == {label: label for label in labels}


def test_a_class_that_one_model_lacks_counts_against_it(model, field):
    lacking = replace(model, classes=[*model.classes[:4], "blight"])
    found = compare(lacking, model, [field])
    assert found["old"]["lacks"] == ["scab"]
    assert found["gained"] == found["classes"]["scab"]["gained"] > 0


def test_photos_that_either_saw_and_bad_ones_are_left_out_once(model, field, caplog):
    first, second, third, *_ = sorted(field.glob("*/*"))
    shutil.copy(third, third.with_stem("copy"))
    (field / "rust/broken.jpg").write_text("no photo")
    old = replace(model, trained_on=frozenset({file_id(first)}))
    new = replace(model, trained_on=frozenset({file_id(second)}))
    found = compare(old, new, [field])
    counts = [found[key] for key in ("photos", "trained_on", "repeated", "unreadable")]
    assert counts == [28, 2, 1, 1]
    assert caplog.text.count("broken.jpg") == 1


def test_format_1_cannot_be_checked(model_file, field):
    said = cli("compare", RELEASED / "adapted.slrq", model_file, field).stdout
    assert "Cannot check whether the old model was trained on" in said
    assert "whether the new model" not in said
    assert "not from an audit" in said


@pytest.mark.parametrize(
    ("kind", "counts", "words"),
    [([], (0, 20), "stand for no field"), (["--random"], (20, 0), "are an audit's")],
)
def test_the_kind_of_label_is_named(model_file, other_model_file, field, kind, counts, words):
    cli("suggest", model_file, field, "--out", "t.csv", "--count", 20, *kind)
    rows = [row | {"label": Path(row["path"]).parent.name} for row in rows_of("t.csv")]
    write_csv(Path("t.csv"), [list(rows[0]), *(list(row.values()) for row in rows)])
    said = cli("compare", model_file, other_model_file, field, "--labels", "t.csv", "--json")
    found = json.loads(said.stdout)
    assert (found["audited"], found["chosen"]) == counts
    assert words in as_text(found)
