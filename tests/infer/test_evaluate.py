import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score
from support import cli


def test_scores_equal_scikit_learns_on_the_models_own_diagnoses(model, model_file, field):
    for photo in sorted((field / "healthy").iterdir())[:2]:
        photo.rename(field / "scab" / photo.name)  # so that there are errors to count
    found = json.loads(cli("evaluate", model_file, field, "--json", "--review-below", 0.4).stdout)
    said = model.diagnose(sorted(field.glob("*/*")), review_below=0.4)
    truth = [Path(d.path).parent.name for d in said]
    labels = [d.label for d in said]
    assert found["accuracy"] == pytest.approx(accuracy_score(truth, labels))
    assert found["macro_f1"] == pytest.approx(f1_score(truth, labels, average="macro"))
    assert found["confusion"]["counts"] == confusion_matrix(truth, labels).tolist()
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


def test_inspect_describes_the_model(model, model_file):
    facts = json.loads(cli("inspect", model_file, "--json").stdout)
    assert facts["training"]["photos"] == dict.fromkeys(model.classes, 8)
    assert (facts["calibration_photos"], facts["model"]) == (40, model.fingerprint)
    text = cli("inspect", model_file).stdout
    assert all(words in text for words in ("RBF control", "Alignment", "rust+scab"))
