"""Files written by the release of model format 1 and journal version 1, commit cf9ab6a.

`format-1/` holds three tiny models with random starting weights, synthetic photos, what that
release said of them, and its results files with their journals. Never write those files again.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED, cli, rewritten

import slrq

RUNS = {
    "adapted": ["--out", "adapted.csv"],
    "paper": ["--out", "paper.jsonl", "--exif", "--evidence", "--embeddings"],
    "two-healthy": ["--out", "two-healthy.csv", "--exif", "--evidence"],
}

each_model = pytest.mark.parametrize("name", RUNS)


@pytest.fixture(autouse=True)
def released(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def but_healthy(columns):
    """That release took a crop's healthy class for a symptom."""
    return {k: v for k, v in columns.items() if not re.fullmatch(r"(has_)?[A-Z][a-z]+_healthy", k)}


def assert_holds(new, old):
    """All that `old` says, `new` says too."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    else:
        assert new == old


@each_model
def test_a_released_model_gives_its_released_answers(name):
    answers = json.loads(Path(f"{name}.answers.json").read_text())
    model = slrq.load(f"{name}.slrq")
    # That release read this file's thumbnail, so the thumbnail is what gives its answer.
    from pillow_heif import HeifImageFile

    thumbnail = HeifImageFile("field/mildew.heic")
    assert thumbnail.draft(None, (model.backbone.size,) * 2)
    photos = [thumbnail if path.endswith(".heic") else path for path in answers]
    for found, expected in zip(
        model.diagnose(photos, evidence=True), answers.values(), strict=True
    ):
        assert found.label == ("" if expected["review"] == "unfamiliar" else expected["label"])
        assert found.review == expected["review"]
        assert list(found.candidates) == expected["candidates"]
        assert found.probabilities == pytest.approx(expected["probabilities"], abs=1e-3)
        assert found.symptoms == pytest.approx(but_healthy(expected["symptoms"]), abs=1e-3)
        if found.status == "ok":
            np.testing.assert_allclose(found.evidence, expected["evidence"], atol=1e-3)


@each_model
def test_a_released_model_keeps_its_fingerprint_version_and_description(name):
    expected = json.loads(Path(f"{name}.inspect.json").read_text())
    assert expected["format_version"] == 1
    expected["symptoms"] = list(but_healthy(dict.fromkeys(expected["symptoms"])))
    assert_holds(json.loads(cli("inspect", f"{name}.slrq", "--json").stdout), expected)


@pytest.mark.parametrize("field", ["backbone", "second_look"])
def test_a_field_that_format_1_did_not_have_is_refused_by_name(field):
    rewritten("adapted.slrq", "odd.slrq", lambda manifest: manifest.update({field: {}}))
    with pytest.raises(slrq.SlrqError, match=f"unknown field `{field}`"):
        slrq.load("odd.slrq")


@each_model
def test_released_results_make_a_review_page(name):
    cli("report", f"{name}.slrq", RUNS[name][1], "--out", "page.html")
    assert "field/rust.jpg" in Path("page.html").read_text()
