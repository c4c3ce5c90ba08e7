import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score
from support import RELEASED, cli

from slrq.results.diagnosis import Diagnosis
from slrq.results.options import DiagnosisOptions
from slrq_infer.evaluation.figures import figures
from slrq_infer.evaluation.text import as_text
from slrq_infer.evaluation.trial import Case, Trial

CLASSES = ["healthy", "mildew", "rust", "rust+scab", "scab"]


def evaluated(*arguments):
    return json.loads(cli("evaluate", *arguments, "--json").stdout)


def figures_of(model, pairs, classes=CLASSES):
    """For pairs of a true class and a label. No photo is flagged, but those with no label."""
    cases = []
    for truth, label in pairs:
        if label:
            cases.append(Case(truth, Diagnosis("", "ok", label, 0.9, (label,))))
        else:
            cases.append(Case(truth, Diagnosis("", "ok", "", None, tuple(classes), "unfamiliar")))
    return figures(Trial(replace(model, classes=classes), DiagnosisOptions(), cases, 0, 0, 0, 0))


def test_scores_equal_scikit_learns_on_the_models_own_diagnoses(model, model_file, field):
    for photo in sorted((field / "healthy").iterdir())[:2]:
        photo.rename(field / "scab" / photo.name)  # so that there are errors to count
    Image.new("RGB", (99, 99)).save(field / "rust/black.png")
    found = evaluated(model_file, field, "--review-below", 0.4)
    said = model.diagnose(sorted(field.glob("*/*")), review_below=0.4)
    truth = [Path(d.path).parent.name for d in said]
    labels = [d.label for d in said]
    assert found["accuracy"] == pytest.approx(accuracy_score(truth, labels))
    assert found["macro_f1"] == pytest.approx(
        f1_score(truth, labels, labels=CLASSES, average="macro")
    )
    assert found["confusion"] == {
        "classes": [*CLASSES, "(unfamiliar)"],
        "counts": confusion_matrix(truth, labels, labels=[*CLASSES, ""]).tolist(),
    }
    covered = ["scab" in d.candidates for t, d in zip(truth, said, strict=True) if t == "scab"]
    assert found["classes"]["scab"]["coverage"] == np.mean(covered)
    assert found["accuracy_interval"][0] < found["accuracy"] < found["accuracy_interval"][1]
    has_scab = [["scab" in name for name in names] for names in (truth, labels)]
    assert found["symptoms"]["scab"]["f1"] == pytest.approx(f1_score(*has_scab))
    calm = [(t, d.label) for t, d in zip(truth, said, strict=True) if not d.review]
    assert found["unflagged"]["share"] == len(calm) / len(said)
    assert found["unflagged"]["accuracy"] == np.mean([t == label for t, label in calm])
    missed = sum(t != "healthy" == label for t, label in calm)
    assert found["unflagged"]["diseased_called_healthy"] == missed > 0


def test_labels_are_matched_to_the_models_classes_and_unknown_ones_count_as_errors(
    model_file, field
):
    (field / "rust+scab").rename(field / "Scab + Rust")
    (field / "mildew").rename(field / "canker")
    result = cli("evaluate", model_file, field, "--json")
    classes = json.loads(result.stdout)["classes"]
    assert (classes["rust+scab"]["photos"], classes["canker"]["recall"]) == (6, 0)
    assert "no class canker" in result.stderr
    assert "Truth, by diagnosis" in cli("evaluate", model_file, field).stdout


@given(st.lists(st.tuples(st.sampled_from(CLASSES), st.sampled_from([*CLASSES, ""])), min_size=1))
def test_macro_f1_is_over_the_classes_present_and_no_label_is_wrong(model, pairs):
    truth, labels = zip(*pairs, strict=True)
    present = sorted(set(truth))
    found = figures_of(model, pairs)
    expected = f1_score(truth, labels, labels=present, average="macro")
    assert found["macro_f1"] == pytest.approx(expected)
    assert found["accuracy"] == pytest.approx(accuracy_score(truth, labels))
    assert found["macro_f1_classes"] == present
    assert f"over the {len(present)} class" in as_text(found)
    json.dumps(found, allow_nan=False)


def test_absent_classes_lower_neither_the_interval_nor_the_subset(model):
    pairs = 2 * [("rust", label) for label in [*12 * ["rust"], "scab", "mildew", "healthy"]]
    found = figures_of(model, pairs)
    low, high = found["macro_f1_interval"]
    assert 0.7 < low < found["macro_f1"] < high
    assert found["paper_subset"]["macro_f1"] == pytest.approx(2 * 24 / (30 + 24))


@pytest.mark.parametrize(
    ("classes", "pairs", "missed", "words"),
    [
        (["healthy", "rust"], [("rust", "rust"), ("rust", "")], 0, "0 of 2 diseased"),
        (["healthy", "rust"], [("rust", "healthy"), ("canker", "healthy")], 2, "2 of 2 diseased"),
        (["healthy", "rust"], [("healthy", "rust")], 0, "not measured"),
        (["0", "4"], [("0", "4"), ("4", "4")], None, "not known: no class"),
        (["4", "rust"], [("rust", "4"), ("healthy", "4")], None, "not known: no class"),
        (["4", "pear_healthy", "rust"], [("rust", "4"), ("healthy", "4")], None, "not known"),
        (["pear_healthy", "rust"], [("rust", "pear_healthy"), ("healthy", "rust")], 1, "1 of 1"),
    ],
)
def test_no_miss_is_reported_only_where_health_is_known(model, classes, pairs, missed, words):
    found = figures_of(model, pairs, classes)
    assert found["unflagged"]["diseased_called_healthy"] == missed
    assert f"Missed disease     {words}" in as_text(found)


def test_training_photos_are_left_out_under_any_name_and_repeats_count_once(
    model_file, field, leaves
):
    disputed = next((field / "mildew").iterdir()).rename("disputed.jpg")
    clean = evaluated(model_file, field)
    for k, photo in enumerate(sorted((leaves / "train/rust").iterdir())[:3]):
        shutil.copy(photo, field / f"scab/renamed{k}.jpg")
    shutil.copy(min((field / "rust").iterdir()), field / "rust/zz again.jpg")
    for name in ("rust", "scab"):
        shutil.copy(disputed, field / name)
        (field / name / "empty.jpg").touch()
    left_out = {"trained_on": 3, "repeated": 1, "disputed": 2, "unreadable": 2}
    assert evaluated(model_file, field) == clean | left_out
    said = cli("evaluate", model_file, field)
    assert "3 photos used in training, 1 photo repeated" in said.stdout
    assert "renamed2.jpg" in said.stderr


def test_the_training_folder_itself_is_refused(model_file, leaves):
    assert "used in training" in cli("evaluate", model_file, leaves / "train", status=1).stderr


def test_a_format_1_model_says_that_it_cannot_check(field):
    released = RELEASED / "adapted.slrq"
    said = cli("evaluate", released, field, "--json")
    assert "Cannot check" in said.stderr
    assert json.loads(said.stdout)["trained_on"] is None
    assert "cannot check" in as_text(json.loads(said.stdout))


def test_inspect_describes_the_model(model, model_file):
    facts = json.loads(cli("inspect", model_file, "--json").stdout)
    assert facts["training"]["photos"] == dict.fromkeys(model.classes, 8)
    assert (facts["calibration_photos"], facts["model"]) == (40, model.fingerprint)
    text = cli("inspect", model_file).stdout
    assert all(words in text for words in ("RBF control", "Alignment", "rust+scab"))
