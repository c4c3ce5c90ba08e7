"""The page at work, in both browsers and from a file:// address."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from browser import PHONE, in_both_browsers
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from support import RELEASED, cli, rewritten, rows_of

import slrq
from slrq.labels.answers import non_class_answer
from slrq.labels.audit import read_audit
from slrq.labels.cells import read_label
from slrq.labels.names import class_names, is_healthy
from slrq.photos.identity import file_id
from slrq_infer.review.earlier import survey_of
from slrq_infer.review.pictures import FOLDER

pytestmark = in_both_browsers

FROG = "frog_eye_leaf_spot"
KEY_OF = {"healthy": "1", FROG: "2", "rust": "3", "scab": "4", "rust+scab": "5"}
# Each plot's diagnoses. The first plot's are uncertain.
PLOTS = {"plot1": ["scab"] * 23, "plot2": ["rust"] * 60 + ["rust+scab"] * 7 + ["healthy"] * 10}
FIRST = "field/plot1/IMG_0000.JPG"


def draw_photo(path, seed):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(seed).integers(0, 256, (12, 16, 3), np.uint8)
    Image.fromarray(noise).save(path, "JPEG")


def report(*options, model="m.slrq", folder="field"):
    """Make r.html from results that say what PLOTS does."""
    fingerprint = slrq.load(model).fingerprint
    lines = []
    for plot, labels in PLOTS.items():
        for k, label in enumerate(labels):
            path = f"{folder}/{plot}/IMG_{k:04}.JPG"
            row = {"path": path, "status": "ok", "model": fingerprint, "photo_id": file_id(path)}
            row |= {"review": "uncertain" if plot == "plot1" else "", "candidates": [label]}
            row |= {"label": label, "probabilities": {label: 0.6}, "evidence": [[0, 1], [0, 0]]}
            lines.append(json.dumps(row))
    Path("r.jsonl").write_text("\n".join(lines))
    cli("report", model, "r.jsonl", "--out", "r.html", *options)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    def rename(manifest):
        manifest.update(json.loads(json.dumps(manifest).replace('"mildew"', f'"{FROG}"')))

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("survey"))
        rewritten(RELEASED / "adapted.slrq", "m.slrq", rename)
        for number, (plot, labels) in enumerate(PLOTS.items()):
            for k in range(len(labels)):
                draw_photo(f"field/{plot}/IMG_{k:04}.JPG", [number, k])
        report()
        return Path.cwd()


@pytest.fixture(autouse=True)
def _with_the_page_open(survey, browser, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(survey, tmp_path / "survey #1"))
    browser.opened("r.html")
    yield
    browser.assert_quiet()


def downloaded(browser):
    return {row["path"]: row["label"] for row in rows_of(browser.download("slrq-labels.csv"))}


def mine(browser):
    return [text.removeprefix("✓ Your label: ") for text in browser.texts(".card .yours")]


def counts(browser, table):
    rows = (text.rstrip("\t").split("\t") for text in browser.texts(f"#by-{table} tr"))
    return {name.strip(): list(map(int, numbers)) for name, *numbers in rows}


def widths(browser, selector):
    """Of the pictures' own pixels, once they have loaded."""
    images = "[...document.querySelectorAll(arguments[0])]"
    browser.until(lambda: browser.run(f"return {images}.every(each => each.complete)", selector))
    return browser.run(f"return {images}.map(each => each.naturalWidth)", selector)


def load(browser, table):
    browser.run("document.getElementById('loaded').hidden = true")
    browser.find("#file").send_keys(str(Path(table).resolve()))
    return browser.until(lambda: browser.texts("#loaded"))[0]


def test_every_photo_can_be_seen(browser):
    seen = []
    for _ in range(3):
        paths = browser.texts(".card .path")
        assert widths(browser, ".card img:not(.outline)") == [16] * len(paths)
        assert all(widths(browser, ".card .outline"))
        seen += paths
        browser.find("#next").click()
    assert sorted(seen) == sorted(map(str, Path("field").glob("*/*")))
    assert seen[22].startswith("field/plot1")
    assert "evidence of disease" in browser.texts(".legend")[0]
    browser.find(".legend").click()
    assert not browser.texts(".outline")


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_a_large_photo_opens_large_and_zooms_to_its_own_pixels(browser, kind):
    Image.new("RGB", (4000, 1200), "green").save(FIRST, kind)
    report()
    browser.opened("r.html").find_element("css selector", ".card .frame").click()
    assert widths(browser, "#canvas img")[0] == 1200
    whole = browser.find("#canvas").size["width"]
    assert whole > 800
    browser.find("#stage").click()
    assert browser.until(lambda: widths(browser, ".full")) == [4000]
    assert browser.find(".full").size["width"] == pytest.approx(4 * whole, abs=2)
    left = browser.find("#canvas").location["x"]
    ActionChains(browser.page).click_and_hold().move_by_offset(90, 0).release().perform()
    assert browser.find("#canvas").location["x"] == pytest.approx(left + 90, abs=2)


def test_zooming_falls_back_on_the_stored_picture(browser):
    Image.new("RGB", (1600, 400), "green").save(FIRST, "JPEG")
    report()
    for change in (lambda: draw_photo(FIRST, 7), Path(FIRST).unlink):
        change()
        browser.opened("r.html")
        browser.press(Keys.ENTER, "+")
        assert "moved or changed" in browser.until(lambda: browser.texts("#sharpness"))[0]
        assert widths(browser, "#canvas img:not(.outline)") == [1200]
    assert all("ERR_FILE_NOT_FOUND" in fault for fault in browser.faults())


def test_without_its_pictures_the_page_says_so_and_takes_no_label(browser):
    Path(FOLDER).rename("elsewhere")
    browser.opened(shutil.copy("r.html", "alone.html"))
    assert FOLDER in browser.until(lambda: browser.texts(".unpictured"))[0]
    browser.until(lambda: not browser.texts(".confirm"))
    browser.press(Keys.ENTER)
    browser.until(lambda: not browser.texts("#labelling"))
    browser.press(Keys.ENTER, "1", Keys.ESCAPE)
    assert not mine(browser)
    assert all("ERR_FILE_NOT_FOUND" in fault for fault in browser.faults())


def test_after_confirming_the_keys_scroll_and_change_nothing(browser):
    browser.find(".confirm").click()
    for key in (Keys.DOWN, Keys.PAGE_DOWN, Keys.HOME):
        before = browser.run("return scrollY")
        browser.press(key)
        browser.until(lambda before=before: browser.run("return scrollY") != before)
    assert downloaded(browser) == {FIRST: "scab"}


def test_typing_on_the_closed_control_gives_that_disease(browser):
    browser.find(".correct").send_keys("f")
    browser.press("rog", Keys.ENTER, "scab+ru", Keys.ENTER, "leaf", Keys.ENTER, Keys.ESCAPE)
    assert mine(browser) == [FROG, "rust+scab", FROG]


def test_labels_follow_the_content_to_a_new_page(browser):
    def respell(manifest):
        manifest.update(json.loads(json.dumps(manifest).replace(FROG, "Frog-eye leaf spot")))

    browser.press(Keys.ENTER, KEY_OF[FROG])
    report(folder="./field")
    browser.opened("r.html")
    assert mine(browser) == [FROG]
    Path("field").rename("moved")
    report("--overwrite", model=rewritten("m.slrq", "new.slrq", respell), folder="moved")
    browser.opened("r.html")
    assert downloaded(browser) == {"moved/plot1/IMG_0000.JPG": "Frog-eye leaf spot"}


def test_another_photo_of_the_same_name_has_no_label(browser):
    browser.press(Keys.ENTER, "33", Keys.ESCAPE)
    table = browser.download("slrq-labels.csv")
    draw_photo(FIRST, 99)
    report()
    browser.opened("r.html")
    assert "1 row of photos that are not on this page" in load(browser, table)
    assert downloaded(browser) == {"field/plot1/IMG_0001.JPG": "rust"}


def test_a_download_loads_again_however_a_spreadsheet_saved_it(browser):
    browser.press(Keys.ENTER, "5,.", "mélanose; 2", Keys.ENTER, Keys.ESCAPE)
    given = ["rust+scab", "cannot tell", "not a leaf", "mélanose; 2"]
    table = browser.download("slrq-labels.csv")
    rows = [["My labels"], [" Path", "Label ", "photo_id"], *map(dict.values, rows_of(table))]
    for name, encoding, separator in [("a.txt", "utf-16", "\t"), ("b.csv", "cp1252", ";")]:
        with open(name, "w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None, *row])
    book.save("c.xlsx")
    Path("cut.xlsx").write_bytes(Path("c.xlsx").read_bytes()[:999])

    browser.run("localStorage.clear()")
    browser.opened("r.html")
    for name in (table, "a.txt", "c.xlsx"):
        assert load(browser, name) == "Loaded 4 labels."
        assert mine(browser) == given
        browser.find("header .undo").click()
        assert not mine(browser)
    assert "cut.xlsx was not loaded: it is damaged" in load(browser, "cut.xlsx")
    assert "r.jsonl was not loaded" in load(browser, "r.jsonl")
    assert "Save the table as UTF-8" in load(browser, "b.csv")
    assert mine(browser) == given[:3]


def test_labels_of_the_first_release_are_offered_and_not_assumed(browser):
    report()
    key = f"slrq {survey_of(slrq.load('m.slrq'))} {FIRST}"
    browser.run("localStorage.setItem(arguments[0], 'rust')", key)
    browser.run("localStorage.setItem(arguments[0], 'rust')", f"slrq {'0' * 12} {FIRST}")
    browser.opened("r.html")
    assert (browser.texts("#earlier-count"), mine(browser)) == (["1 label"], [])
    table = browser.download("slrq-labels-earlier.csv", "#earlier-download")
    assert rows_of(table) == [{"path": FIRST, "label": "rust"}]
    browser.find("#earlier-use").click()
    browser.page.refresh()
    assert (browser.texts("#earlier"), mine(browser)) == ([], ["rust"])


def test_two_tabs_agree(browser):
    first = browser.page.current_window_handle
    browser.press(Keys.ENTER, "3", Keys.ESCAPE)
    browser.page.switch_to.new_window("tab")
    browser.opened("r.html")
    assert mine(browser) == ["rust"]
    browser.find(".correct").send_keys(Keys.ENTER)
    browser.press("2", Keys.ESCAPE)
    browser.page.switch_to.window(first)
    browser.until(lambda: mine(browser) == [FROG])
    browser.find("header .undo").click()
    assert downloaded(browser) == {FIRST: FROG}


def test_counts_and_filters_follow_corrections_and_count_compounds(browser):
    before = {"rust": [67, 0], "scab": [30, 23], "healthy": [10, 0], "rust+scab": [7, 0]}
    assert counts(browser, "diagnosis") == before
    browser.choose("diagnosis", "scab")
    browser.find("#start").click()
    browser.press(KEY_OF["healthy"] * 23, Keys.ESCAPE)
    assert counts(browser, "diagnosis") == before | {"scab": [7, 0], "healthy": [33, 0]}
    assert browser.texts("#folder-titles th")[3:] == ["rust", "healthy", "scab", "No class"]
    assert counts(browser, "folder")["plot1"] == [23, 0, 0, 23, 0, 0]
    assert counts(browser, "folder")["plot2"] == [77, 0, 67, 10, 7, 0]
    assert browser.texts("#matches") == ["Photos 1 to 7 of 7"]
    assert browser.texts("#left") == ["100 photos, 0 of 23 left to review"]


def test_back_and_reloading_give_the_same_view(browser):
    def view():
        controls = "return [...document.querySelectorAll('.filters [id]')].map(each => each.value)"
        return browser.run(controls), browser.texts(".path"), round(browser.run("return scrollY"))

    browser.choose("diagnosis", "rust")
    browser.choose("folder", "plot2")
    browser.find("#search").send_keys("img")
    browser.find("#next").click()
    browser.run("scrollBy(0, 300)")
    before = view()
    assert before[0] == ["", "rust", "field/plot2/", "img"]
    assert len(before[1]) == 67 - 48
    browser.until(lambda: f"scroll={before[2]}" in browser.page.current_url)
    browser.leave()
    browser.page.back()
    browser.until(lambda: view() == before)
    browser.page.refresh()
    browser.until(lambda: view() == before)

    browser.press(Keys.ENTER, Keys.RIGHT, Keys.RIGHT)
    browser.page.refresh()
    assert browser.texts("#place") == ["3 of 67"]
    browser.page.back()
    browser.until(lambda: view() == before)


def test_a_typed_label_is_refused_or_offered_its_class(browser):
    browser.press(Keys.ENTER, "healthy+scab", Keys.ENTER)
    assert browser.texts("#refusal") == ["A leaf cannot be both healthy and diseased."]
    browser.press(Keys.ESCAPE, "frog eye leaf spot")
    assert browser.texts("#offers button") == [FROG]
    browser.press(Keys.ENTER, "scba")
    assert browser.texts("#offers button") == ["scab", "rust+scab", "New class: scba"]
    browser.press(Keys.ENTER)
    for text in ("Scab, Rust", "unsure", "normal", "Fire blight", "fire_Blight"):
        browser.press(text, Keys.ENTER)
    browser.press(Keys.ESCAPE)
    assert mine(browser) == [
        FROG,
        "scab",
        "rust+scab",
        "cannot tell",
        "healthy",
        *["Fire blight"] * 2,
    ]


def test_whatever_the_page_accepts_is_the_same_label_to_training(browser):
    pieces = "scab Rust healthy not un normal leaf no label unsure NA 2 1,5 ß ＋ + + | , ; _ - [ ]"
    texts = st.lists(st.sampled_from([*pieces.split(), " ", " "]), min_size=1, max_size=5)
    classes = slrq.load("m.slrq").classes

    @settings(max_examples=12)
    @given(st.lists(texts.map("".join), min_size=30, max_size=30))
    def check(typed):
        script = (
            "return arguments[0].map(text => offersFor(text).offers"
            ".map(({name}) => [name, splitName(name).every(saysHealthy)])).flat()"
        )
        for name, healthy in browser.run(script, ["scab", *typed]):
            assert read_label(name) == name
            assert class_names({name: "the page"}, classes) == {name: name}
            assert non_class_answer(name) in ("", name)
            assert is_healthy(name) == healthy

    check()


def test_a_phone_has_the_counts_the_download_and_the_answers(browser):
    def is_in_sight(selector):
        script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
        box = browser.run(script, selector)
        across = 0 <= box["left"] < box["right"] <= PHONE[0]
        return across and 0 <= box["top"] < box["bottom"] <= PHONE[1]

    browser.resize(PHONE)
    browser.opened("r.html")
    assert browser.run("return document.documentElement.scrollWidth") <= PHONE[0]
    assert browser.texts("#by-folder tr:last-child td")[1:] == ["77", "67", "7", "10"]
    assert is_in_sight("#by-folder tr:last-child [data-title=healthy]")
    browser.run("scrollTo(0, 9000)")
    assert is_in_sight("#download")
    browser.find("#start").click()
    assert all(map(is_in_sight, ["#canvas", "#confirm", "#answers", "#close", "#panel .download"]))
    browser.find("#answers [value=rust]").click()
    browser.find("#close").click()
    assert downloaded(browser) == {FIRST: "rust"}


def test_a_photo_takes_one_key_press_and_a_slip_two_more(browser):
    said = [label for labels in PLOTS.values() for label in labels]
    truth = [FROG if k % 3 == 0 else label for k, label in enumerate(said)]
    keys = [Keys.ENTER]
    for k, (diagnosis, label) in enumerate(zip(said, truth, strict=True)):
        if k % 10 == 0:
            keys += [",", Keys.BACKSPACE]
        keys.append(Keys.ENTER if label == diagnosis else KEY_OF[label])
    keys.append(Keys.ESCAPE)
    browser.press(*keys)
    assert list(downloaded(browser).values()) == truth


def test_undoing_goes_back_to_the_photo_and_its_label(browser):
    browser.press(Keys.ENTER, "1", Keys.LEFT, "3", "4", Keys.BACKSPACE, Keys.BACKSPACE)
    assert browser.texts("#about .path, #about .yours") == [FIRST, "✓ Your label: healthy"]
    browser.press(Keys.DELETE, Keys.ESCAPE)
    assert not mine(browser)


def test_a_full_store_is_announced_and_the_labels_still_download(browser):
    browser.run("""
        for (let size = 2 ** 22; size >= 1; size /= 2) {
          try { for (let k = 0; ; k++) localStorage[`${size} ${k}`] = "x".repeat(size); } catch {}
        }
    """)
    assert not browser.texts(".unsaved")
    browser.press(Keys.ENTER, "3")
    assert "not saving" in browser.texts("#viewer .unsaved")[0]
    browser.press(Keys.ESCAPE)
    assert downloaded(browser) == {FIRST: "rust"}


def test_an_audit_is_blind_and_gives_back_its_table(browser):
    suggest = ["suggest", "m.slrq", "field/plot1", "--overwrite", "--report", "r.html", "--out"]
    cli(*suggest, "next.csv", "--count", 23)
    browser.opened("r.html")
    browser.press(Keys.ENTER, "4" * 23, Keys.ESCAPE)
    assert browser.texts("#left") == ["All answered"]
    assert {row["label"] for row in rows_of(browser.download("next.csv"))} == {"scab"}

    cli(*suggest, "audit.csv", "--random", "--count", 6)
    rows = rows_of("audit.csv")
    browser.opened("r.html")
    assert "no audit's table" in load(browser, "next.csv")
    assert browser.texts("#left") == ["6 of 6 left to label"]
    browser.find("#start").click()
    assert not browser.texts(".chance, .flag, .yours, .outline, #confirm")
    shown = "return [...document.querySelectorAll('body > :not(script)')].map(e => e.outerHTML)"
    assert not any("IMG_" in part or "plot1" in part for part in browser.run(shown))
    browser.press(Keys.ENTER, "12", Keys.LEFT, "3,.", "Scab + Rust", Keys.ENTER)
    browser.find("#typed").send_keys('=new "1"', Keys.ENTER)
    browser.page.refresh()
    table = browser.download("audit.csv", "#panel .download")
    answers = ["healthy", "rust", "cannot tell", "not a leaf", "rust+scab", '=new "1"']
    assert [row.answer for row in read_audit(table).rows] == answers
    assert [row | {"label": ""} for row in rows_of(table)] == rows

    cli(*suggest, "later.csv", "--random", "--count", 23, "--seed", 1)
    browser.opened("r.html")
    assert not mine(browser)
