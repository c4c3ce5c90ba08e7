import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import GPS, IFD
from selenium.webdriver import Keys
from support import cli, rewritten, rows_of

import slrq
from slrq.backbone import Backbone
from slrq_infer.review import evidence

AWKWARD = """=<img src=x onerror=alert(1)> "a", 'b' <!--<script>.jpg"""


def data_of(page):
    return json.loads(re.search('application/json">(.*?)</script>', Path(page).read_text())[1])


def test_the_download_trains_its_classes_and_nothing_else(
    model_file, field, leaves, tiny_recipe, browser
):
    next((field / "rust").iterdir()).rename(AWKWARD)
    cli("diagnose", model_file, field, AWKWARD, "--report", "r.html")
    browser.opened("r.html", "#search=ONERROR")
    assert browser.texts(".card .path") == [AWKWARD]
    browser.press(Keys.ENTER, "scab", Keys.ENTER)
    browser.opened("r.html", "#folder=field/mildew/")
    browser.press(Keys.ENTER, "mil", Keys.ENTER, ",", ".", Keys.ESCAPE)
    table = browser.download("slrq-labels.csv")
    browser.assert_quiet()
    assert len(rows_of(table)) == 4

    Path("r.toml").write_text(re.sub(r"steps = \d+", "steps = 1", tiny_recipe.read_text()))
    shutil.copy(tiny_recipe.with_suffix(".safetensors"), ".")
    cli("train", leaves / "train", "--labels", table, "--recipe", "r.toml", "--out", "next.slrq")
    photos = slrq.load("next.slrq").training.photos
    assert photos == {"healthy": 8, "mildew": 9, "rust": 8, "rust+scab": 8, "scab": 9}


@pytest.mark.parametrize("results", ["r.csv", "r.jsonl"])
def test_report_makes_the_same_page_afterwards(model_file, other_model_file, field, results):
    cli("diagnose", model_file, field, "--out", results, "--report", "first.html")
    cli("report", model_file, results, "--out", "later.html")
    assert Path("first.html").read_bytes() == Path("later.html").read_bytes()
    said = cli("report", other_model_file, results, "--out", "other.html", status=1)
    assert "results of model" in said.stderr
    for another in ([other_model_file, field], [model_file, field / "rust"]):
        assert "--overwrite" in cli("diagnose", *another, "--report", "first.html", status=1).stderr
    cli("diagnose", model_file, field, "--report", "first.html")


def test_the_page_is_replaced_however_the_folder_is_spelt_or_named(model_file, field):
    cli("diagnose", model_file, field, "--report", "r.html")
    cli("diagnose", model_file, "./field", "--report", "r.html")
    field.rename("moved")
    cli("diagnose", model_file, "moved", "--report", "r.html")
    assert all(row["path"].startswith("moved/") for row in data_of("r.html")["rows"])


def test_a_page_costs_no_run_of_the_network_and_changes_no_result(model_file, field, monkeypatch):
    runs = []
    run = Backbone.__call__
    monkeypatch.setattr(Backbone, "__call__", lambda *both: runs.append(1) or run(*both))
    plain = cli("diagnose", model_file, field).stdout
    plain_runs = len(runs)
    assert cli("diagnose", model_file, field, "--report", "r.html").stdout == plain
    assert len(runs) - plain_runs == plain_runs >= 30
    data = data_of("r.html")
    for row in data["rows"]:
        assert Path(row["picture"]).is_file()
        is_diseased = "candidates" in row and data["classes"][row["candidates"][0][0]] != "healthy"
        assert Path(row.get("outline", "")).is_file() == is_diseased


@pytest.mark.parametrize("options", [[], ["--evidence"]])
def test_results_without_evidence_get_only_some_outlines(model_file, field, monkeypatch, options):
    monkeypatch.setattr(evidence, "MOST_DIAGNOSED_AGAIN", 7)
    cli("diagnose", model_file, field, "--out", "r.csv", *options)
    cli("report", model_file, "r.csv", "--out", "r.html")
    diseased = sum(row["label"] not in ("", "healthy") for row in rows_of("r.csv"))
    outlined = sum("outline" in row for row in data_of("r.html")["rows"])
    assert diseased > 7
    assert outlined == (diseased if options else 7)


@given(st.floats(15, 25), st.floats(15, 25), st.floats(3, 12))
def test_the_outline_of_a_cone_is_its_circle(x, y, radius):
    rows, columns = np.indices((40, 40))
    segments = evidence.contour(radius - np.hypot(columns - x, rows - y))
    assert np.allclose(np.linalg.norm(segments - (x, y), axis=2), radius, atol=0.06)
    length = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1).sum()
    assert length == pytest.approx(2 * np.pi * radius, rel=0.03)


def test_a_page_is_not_spoilt_when_its_photos_are_gone(model_file, field):
    cli("diagnose", model_file, field, "--out", "r.csv", "--report", "r.html")
    good = Path("r.html").read_bytes()
    (field / "rust").rename("rust")
    said = cli("report", model_file, "r.csv", "--out", "r.html", status=1)
    assert "6 of 30 photos cannot be found" in said.stderr
    said = cli("report", model_file, "r.csv", "--out", "elsewhere/r.html")
    assert "no picture for 6 photos" in said.stderr
    field.rename("moved")
    for out in (["r.html", "--overwrite"], ["new.html"]):
        assert "be found" in cli("report", model_file, "r.csv", "--out", *out, status=1).stderr
    assert Path("r.html").read_bytes() == good
    assert not Path("new.html").exists()


def test_a_position_is_on_the_page_only_on_request(model_file, field):
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitude: (41.0, 7.0, 30.0),
        GPS.GPSLatitudeRef: "N",
        GPS.GPSLongitude: (96.0, 0.0, 0.0),
        GPS.GPSLongitudeRef: "W",
    }
    Image.open(next((field / "rust").iterdir())).save(field / "here.jpg", exif=exif)
    cli("diagnose", model_file, field, "--exif", "--out", "r.csv", "--report", "r.html")
    assert "41.125,-96.0" in Path("r.csv").read_text()
    assert "41.125" not in Path("r.html").read_text()
    cli("report", model_file, "r.csv", "--out", "r.html", "--gps")
    assert "41.125, -96.0" in Path("r.html").read_text()


def test_the_model_card_keeps_names_as_text(model_file, tmp_path):
    def rename(manifest):
        manifest["classes"][1] = name = "<b>[x](y)"
        manifest["training"]["photos"][name] = 8

    cli("inspect", rewritten(model_file, tmp_path / "m", rename), "--card", tmp_path / "card.md")
    card = (tmp_path / "card.md").read_text()
    assert all(words in card for words in (r"\<b\>\[x\](y)", "RBF control", "Circuit", "## Limits"))
