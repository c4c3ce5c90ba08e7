from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats
from support import cli, rows_of
from trials import MadeUpField, write_design

from slrq.errors import SlrqError
from slrq_infer.survey import survey
from slrq_infer.survey.contrasts import compare_treatments, t_quantile
from slrq_infer.survey.dates import Calendar
from slrq_infer.survey.design import Plot, read_design


@given(st.floats(0.6, 0.9995), st.integers(1, 500))
def test_the_t_quantile_is_scipys(probability, freedom):
    expected = stats.t.ppf(probability, freedom)
    assert t_quantile(probability, freedom) == pytest.approx(expected, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("blocks", "test"), [("      ", stats.ttest_ind), ("123123", stats.ttest_rel)]
)
def test_plots_that_are_known_exactly_give_the_t_tests_interval(blocks, test):
    values = np.array([0.30, 0.52, 0.41, 0.21, 0.38, 0.33])
    plots = list(map(Plot, "aaabbb", blocks, strict=True))
    (found,) = compare_treatments(values[None, :, None], plots, "ab", 1)["b", "a"]
    assert found[1:] == pytest.approx(test(values[3:], values[:3]).confidence_interval(), abs=1e-4)


def test_no_interval_is_given_without_repeated_plots_or_across_separate_blocks():
    values = np.array([0.1, 0.2, 0.8, 0.9])[None, :, None]
    single = compare_treatments(values[:, 1:3], [Plot("a", ""), Plot("b", "")], "ab", 1)
    assert single["b", "a"][0].estimate == pytest.approx(0.6)
    assert np.isnan(single["b", "a"][0].low)
    apart = compare_treatments(values, list(map(Plot, "aabb", "1122", strict=True)), "ab", 1)
    assert np.isnan(apart["b", "a"][0].estimate)


def test_many_photos_do_not_make_up_for_plots_that_differ():
    field = MadeUpField()
    for number, ill in enumerate([50, 250, 150, 350, 100, 300], 1):
        field.add(f"plot {number}", ill, 500)
    design = write_design("aaabbb", blocks=False)
    call = ["survey", field.results(), "--by", "{plot}", "--audit", field.audit(300)]
    assert "No clear difference" in cli(*call, "--design", design, "--out", "i.csv").stdout


def season():
    field = MadeUpField()
    for date, ill in (("2026-06-01", 2), ("2026-06-11", 10), ("2026-07-01", 16)):
        for number in range(1, 7):
            field.add(f"{date}/plot {number}", ill + number % 3 if number < 4 else 1, 20)
    return field, write_design(["none"] * 3 + ["=spray"] * 3)


def test_the_area_under_the_curve_is_by_trapezoids_over_days():
    field, design = season()
    call = ["survey", field.results(), "--by", "{date}/{plot}", "--audit", field.audit(360)]
    done = cli(*call, "--design", design, "--out", "i.csv")
    assert "scab (over the season): =spray has less than none" in done.stdout
    areas = {
        (row["treatment"], row["versus"]): float(row["estimate"])
        for row in rows_of("i-treatments.csv")
        if (row["measure"], row["symptom"]) == ("audpc", "scab")
    }
    untreated = 10 * (0.15 + 0.55) / 2 + 20 * (0.55 + 0.85) / 2
    expected = {("none", ""): untreated, ("'=spray", ""): 1.5, ("'=spray", "none"): 1.5 - untreated}
    assert areas == pytest.approx(expected)


def test_the_report_leads_with_the_answer_and_opens_a_figures_photos(browser):
    field, design = season()
    field.add("2026-06-01/<img src=x>", 1, 3)
    call = ["survey", field.results(), "--by", "{date}/{plot}", "--audit", field.audit()]
    cli(*call, "--design", design, "--out", "i.csv", "--report", "survey.html")
    page = browser.opened(Path("survey.html"))
    assert "=spray has less than none" in page.find_element("css selector", "#answer li").text
    assert len(page.find_elements("css selector", "circle")) == 2 * 2 * 3
    assert "2026-06-01/<img src=x>" in page.find_element("id", "groups").text

    page.find_element("css selector", "[data-name='2026-07-01/plot 2']").click()
    cards = [card.text for card in page.find_elements("css selector", "dialog article")]
    assert len(cards) == 20
    assert all("2026-07-01/plot 2/" in card for card in cards)
    percents = [int(card.split("%")[0]) for card in cards]
    assert percents == sorted(percents, reverse=True)
    browser.assert_quiet()


@pytest.mark.parametrize(("shade", "warns"), [(0.6, True), (1, False)])
def test_light_that_differs_by_treatment_is_seen_in_the_photos(shade, warns):
    field = MadeUpField()
    for number in range(1, 5):
        field.add(f"plot {number}", 5, 15)
    for k, row in enumerate(field.rows):
        Path(row.path).parent.mkdir(parents=True, exist_ok=True)
        grey = field.rng.uniform(90, 170) * (shade if k < 30 else 1)
        Image.new("L", (32, 32), int(grey)).save(row.path)
    found = survey([field.results()], "{plot}", [field.audit(60)], write_design("aabb"))
    assert any("photos of a are darker than those of b" in each for each in found.warnings) == warns


@pytest.mark.parametrize(
    ("name", "values", "days"),
    [
        ("date", ["2026-07-01", "2026-06-03"], [0, 28]),
        ("when", ["20260603", "20260701"], [0, 28]),
        ("date", ["03.06.2026", "28.06.2026"], [0, 25]),
        ("date", ["3 Jun 2026", "1 Jul 2026"], [0, 28]),
        ("dpi", ["7", "14", "21"], [0, 7, 14]),
        ("visit", ["week 1", "week 3"], [0, 14]),
        ("date", ["03-06-2026", "01-07-2026"], []),
        ("visit", ["1", "2"], []),
        ("date", ["early", "late"], []),
    ],
)
def test_folders_are_read_as_days_only_where_that_is_sure(name, values, days):
    calendar = Calendar.of([name, "plot"], [(value, "4") for value in values])
    assert calendar.name == name
    assert [calendar.days[date] for date in calendar.dates if calendar.days] == days


def design_of(text, encoding="utf-8"):
    Path("design.csv").write_text(text, encoding)
    design = read_design(Path("design.csv"), ["plot"], [("Plot_01",), ("Plot_02",)], [])
    return [design.plots[row] for row in design.rows.values()]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("plot,treatment,block\nPlot_01,Schwefel,A\nPlot_02,Öl,A", "utf-8"),
        ("Trial 2026\n\nBlock;Plot ;TREATMENT\nA;1;Schwefel\n;;\na; 2;Öl\nSown in April", "utf-16"),
        (
            "Plots\tTreatments\tRep\tNote\nplot 1\tSchwefel\tA\twet\n2.0\tÖl\tA\n9\tÖl\tB",
            "utf-8-sig",
        ),
    ],
)
def test_a_design_reads_as_people_save_it(text, encoding):
    assert design_of(text, encoding) == [("Schwefel", "A"), ("Öl", "A")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plot,spray\n1,a", "no header with a `treatment`"),
        ("parcel,treatment\n1,a", "needs a column that is named in --by"),
        ("plot,treatment\n1,a\n1,b", "row 3: plot 1 has another treatment"),
        ("plot,treatment,block\n1,a,1\n2,b,", "row 3: its block is blank"),
        ("plot,treatment\nnorth,a", "no plot in it has a folder"),
    ],
)
def test_a_design_that_cannot_be_used_names_the_cause(text, cause):
    with pytest.raises(SlrqError, match=rf"design\.csv.*{cause}"):
        design_of(text)
