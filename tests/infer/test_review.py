import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD
from selenium.webdriver.support.ui import Select, WebDriverWait
from support import cli, rewritten, rows_of

import slrq
from slrq_infer.review import evidence

AWKWARD = """=<img src=x onerror=alert(1)> "a", 'b' <!--<script>.jpg"""


def data_of(page):
    return json.loads(re.search('application/json">(.*?)</script>', Path(page).read_text())[1])


def test_a_reader_filters_corrects_reloads_downloads_and_trains(
    model_file, field, leaves, tiny_recipe, browser
):
    next((field / "rust").iterdir()).rename(AWKWARD)
    Image.new("RGB", (80, 60)).save(field / "scab/blank.png")
    (field / "scab/broken.jpg").touch()
    cli("diagnose", model_file, field, AWKWARD, "--out", "r.csv", "--report", "r.html")
    rows = rows_of("r.csv")
    page = browser.opened(Path("r.html"))

    def shown(selector=".card .path"):
        return [each.text for each in page.find_elements("css selector", selector)]

    def choose(name, text):
        Select(page.find_element("id", name)).select_by_visible_text(text)

    flagged = {row["path"].lstrip("'") for row in rows if row["review"] or row["note"]}
    assert len(shown()) == len(rows) == 32
    assert set(shown()[: len(flagged)]) == flagged
    assert "does not make it" in shown(".notice")[0]
    choose("diagnosis", "(unfamiliar)")
    assert "field/scab/blank.png" in shown()
    assert not shown(".chance")
    choose("diagnosis", "Any")
    choose("folder", "field/mildew")
    assert sorted(shown()) == sorted(map(str, (field / "mildew").iterdir()))
    page.find_element("css selector", ".card button").click()
    confirmed = shown(".card.mine .path")[0]
    choose("folder", "Any")
    page.find_element("id", "search").send_keys("ONERROR")
    assert shown() == [AWKWARD]
    Select(page.find_element("css selector", ".card select")).select_by_visible_text("scab")

    page.refresh()
    choose("show", "Labelled by you")
    assert set(shown()) == {confirmed, AWKWARD}
    page.find_element("id", "download").click()
    table = browser.downloads / "slrq-labels.csv"
    WebDriverWait(page, 20).until(lambda _: table.exists() and table.stat().st_size)
    browser.assert_quiet()
    labels = {row["path"]: row["label"] for row in rows_of(table)}
    assert labels == {"'" + AWKWARD: "scab", confirmed: "mildew"}

    Path("r.toml").write_text(re.sub(r"steps = \d+", "steps = 1", tiny_recipe.read_text()))
    shutil.copy(tiny_recipe.with_suffix(".safetensors"), ".")
    cli("train", leaves / "train", "--labels", table, "--recipe", "r.toml", "--out", "next.slrq")
    photos = slrq.load("next.slrq").training.photos
    assert (photos["scab"], photos["mildew"], photos["rust"]) == (9, 9, 8)


@pytest.mark.parametrize("results", ["r.csv", "r.jsonl"])
def test_report_makes_the_same_page_afterwards(model_file, other_model_file, field, results):
    cli("diagnose", model_file, field, "--out", results, "--report", "first.html")
    cli("report", model_file, results, "--out", "later.html")
    assert Path("first.html").read_bytes() == Path("later.html").read_bytes()
    said = cli("report", other_model_file, results, "--out", "other.html", status=1)
    assert "results of model" in said.stderr
    cli("diagnose", other_model_file, field, "--report", "first.html", status=1)
    cli("diagnose", model_file, field / "rust", "--report", "first.html", status=1)
    cli("diagnose", model_file, field, "--report", "first.html")


def test_every_row_is_listed_and_only_some_are_pictured(model_file, field, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_PICTURED", 7)
    cli("diagnose", model_file, field, "--report", "r.html")
    rows = data_of("r.html")["rows"]
    assert (len(rows), sum("picture" in row for row in rows)) == (30, 7)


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
