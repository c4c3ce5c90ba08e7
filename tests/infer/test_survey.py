from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, rows_of
from trials import MadeUpField

from slrq.errors import SlrqError
from slrq.storage.spreadsheet import write_csv
from slrq_infer.survey import survey
from slrq_infer.survey.correction import correct
from slrq_infer.survey.grouping import Grouping

ILL = [2, 10, 17, 25, 32, 40, 47, 55, 62, 70, 77, 85]


def twelve_plots(seed=0):
    field = MadeUpField(seed)
    for number, ill in enumerate(ILL, 1):
        field.add(f"plot {number}", ill)
    return field


def scab(found):
    """The estimates, the low ends and the high ends."""
    return np.array(found.incidence.group_figures)[:, found.field.symptoms.index("scab")].T


def said(found):
    return " ".join([*found.warnings, *found.remarks])


def test_an_audit_corrects_the_counts_and_its_intervals_hold():
    truth = np.array(ILL) / 100
    errors, counting_errors, covered = [], [], []
    for seed in range(15):
        field = twelve_plots(seed)
        found = survey([field.results()], "{plot}", [field.audit()])
        estimate, low, high = scab(found).round(4)
        errors.append(abs(estimate - truth))
        counting_errors.append(abs(found.incidence.counted_cases[:, 0] / 100 - truth))
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(errors) < 0.6 * np.mean(counting_errors)
    assert 0.9 < np.mean(covered) < 0.995


def test_intervals_hold_for_hundreds_of_small_groups():
    field = MadeUpField()
    ill = field.rng.integers(0, 21, 200)
    for number, cases in enumerate(ill.tolist()):
        field.add(f"tree {number}", cases, 20)
    estimate, low, high = scab(survey([field.results()], "{tree}", [field.audit(200)])).round(4)
    assert np.mean((low <= ill / 20) & (ill / 20 <= high)) > 0.9
    assert np.mean(high - low) < 0.35
    assert np.mean(estimate - ill / 20) == pytest.approx(0, abs=0.04)


def test_the_labels_that_are_said_to_halve_the_intervals_about_do():
    field = twelve_plots()
    first = survey([field.results()], "{plot}", [field.audit()])
    more = int(said(first).split("About ")[1].split()[0])
    second = survey(["results.csv"], "{plot}", [field.audit(120 + more)])
    widths = [np.mean(high - low) for _, low, high in (scab(first), scab(second))]
    assert 0.4 < widths[1] / widths[0] < 0.6


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.integers(0, 2)), min_size=1))
def test_cases_lie_between_those_that_are_known_and_those_that_are_possible(photos):
    scores, groups, answers = map(np.array, zip(*photos, strict=True))
    truth = np.where(answers == 2, np.nan, answers)
    cases = correct(scores, groups, truth, np.random.default_rng(0)).cases
    assert (cases >= np.bincount(groups, truth == 1)).all()
    assert (cases <= np.bincount(groups, truth != 0)).all()


def test_with_no_audit_the_table_has_counts_and_the_way_to_the_rest():
    field = MadeUpField().add("2026-06-03/plot 10", 5, 20).add("2026-06-03/plot 2", 9, 10)
    field.add("2026-06-03/plot 2", 0, 2, status="unreadable", label="", probabilities={})
    done = cli("survey", field.results(), "--by", "{date}/{plot}", "--out", "incidence.csv")
    assert "suggest MODEL FOLDER --random" in done.stdout
    header, first, *rest = Path("incidence.csv").read_bytes().decode("ascii").splitlines()
    assert header == "date,plot,symptom,photos,excluded,counted,estimate,low,high"
    counted = sum(row.label == "scab" for row in field.rows[20:]) / 10
    assert first == f"2026-06-03,plot 2,scab,10,2,{counted},,,"
    assert len(rest) == 3
    piped = cli("survey", field.results("r.jsonl"), "--by", "{date}/{plot}").stdout
    assert piped == Path("incidence.csv").read_text()


def test_an_audit_of_every_photo_gives_the_truth_with_compound_classes_and_new_ones():
    field = MadeUpField().add("a", 4, 10)
    labels = ["scab+rust", "Scab", "rust", "not a leaf", "not a leaf", *["healthy"] * 5]
    audit = field.audit(10, answer=lambda place, _: labels[place])
    done = cli("survey", field.results(), "--audit", audit, "--out", "all.csv")
    assert "names rust, which the model does not know" in done.stderr
    rows = rows_of("all.csv")
    assert {(row["photos"], row["excluded"]) for row in rows} == {("8", "2")}
    found = {row["symptom"]: {float(row[k]) for k in ("estimate", "low", "high")} for row in rows}
    assert found == {"rust": {2 / 8}, "scab": {2 / 8}, "healthy": {5 / 8}}


def test_unfamiliar_photos_may_be_the_worst_leaves():
    field = MadeUpField().add("a", 10).add("b", 10).add("b", 100, review="unfamiliar")
    found = survey([field.results()], "{plot}", [field.audit(90)])
    assert found.incidence.photos.tolist() == [100, 200]
    assert scab(found)[0] == pytest.approx([0.1, 0.55], abs=0.07)
    assert "100 photos are unfamiliar" in said(found)


def test_junk_among_the_unfamiliar_photos_does_not_thin_the_incidence():
    field = MadeUpField().add("a", 100, 200).add("a", 0, 200, review="unfamiliar")
    field.truth |= {row.path: "not a leaf" for row in field.rows[200:]}
    assert scab(survey([field.results()], "", [field.audit()]))[0] == pytest.approx(0.5, abs=0.1)


def test_chosen_labels_are_refused():
    field = twelve_plots()
    write_csv(Path("chosen.csv"), [["path", "label"], [field.rows[0].path, "scab"]])
    with pytest.raises(SlrqError, match=r"chosen\.csv: not an audit.*Chosen photos"):
        survey([field.results()], "{plot}", ["chosen.csv"])


def retrained(field, photos, saw="yes", others="no"):
    paths = {row.path for row in photos}
    field.rows = [
        replace(row, model="m2", trained_on=saw if row.path in paths else others)
        for row in field.rows
    ]
    return field.results()


@pytest.mark.parametrize("learnt", [120, 10])
def test_an_audit_that_the_model_learned_from_is_refused(learnt):
    field = twelve_plots()
    field.audit()
    with pytest.raises(SlrqError, match=f"model m2 learned from {learnt} of its photos"):
        survey([retrained(field, field.drawn[:learnt])], "{plot}", ["audit.csv"])


def test_a_newer_model_may_use_an_audit_that_it_met_only_by_chance():
    field = twelve_plots()
    field.audit()
    found = survey([retrained(field, field.rows[::10])], "{plot}", ["audit.csv"])
    assert "left out as also trained on" in said(found)
    assert found.incidence.corrected.all()
    with pytest.raises(SlrqError, match="do not say whether that model learned"):
        survey([retrained(field, [], others="")], "{plot}", ["audit.csv"])


def test_a_real_model_that_is_fitted_again_on_its_audit_is_refused(field, leaves, model_file):
    cli("suggest", model_file, field, "--random", "--count", 20, "--out", "audit.csv")
    rows = [row | {"label": Path(row["path"]).parent.name} for row in rows_of("audit.csv")]
    write_csv(Path("audit.csv"), [list(rows[0]), *(list(row.values()) for row in rows)])
    cli("diagnose", model_file, field, "--out", "june.csv")
    assert "too small" in cli("survey", "june.csv", "--audit", "audit.csv").stderr

    cli("train", leaves / "train", "--labels", "audit.csv", "--from", model_file, "--out", "j.slrq")
    cli("diagnose", "j.slrq", field, "--out", "july.csv")
    assert "learned from 20" in cli("survey", "july.csv", "--audit", "audit.csv", status=1).stderr


def test_photos_that_came_later_wait_for_an_audit_of_their_own():
    field = MadeUpField().add("june/a", 20, 200)
    field.audit(60)
    field.add("june/a", 2, 10).add("july/a", 150, 200)
    found = survey([field.results()], "{date}/{plot}", ["audit.csv"])
    assert dict(zip(found.field.groups, found.incidence.corrected, strict=True)) == {
        ("july", "a"): False,
        ("june", "a"): True,
    }
    assert "lacks 210 photos, which came later" in said(found)
    second = field.audit(60, "second.csv", field.rows[210:])
    both = survey(["results.csv"], "{date}/{plot}", ["audit.csv", second])
    assert scab(both)[0] == pytest.approx([0.75, 0.1], abs=0.08)


def test_one_models_rows_are_never_corrected_with_anothers_errors():
    field = MadeUpField().add("a", 30, 300).add("b", 30, 300, lean=3, model="m2")
    found = survey([field.results()], "{plot}", [field.audit(200)])
    assert scab(found)[0] == pytest.approx([0.1, 0.1], abs=0.06)
    only_a = survey(["results.csv"], "{plot}", [field.audit(100, rows=field.rows[:300])])
    assert only_a.incidence.corrected.tolist() == [True, False]
    assert "No audited photo is among the rows of model m2" in said(only_a)


def test_a_symptom_that_looks_different_on_one_date_is_noticed_and_corrected_apart():
    field = MadeUpField()
    for number, ill in enumerate([10, 30, 50, 70]):
        field.add(f"may/{number}", ill, lean=-2).add(f"june/{number}", ill, lean=2.5)
    found = survey([field.results()], "{date}/{plot}", [field.audit(160)])
    assert "contradicts the assumption" in said(found)
    assert "in every date" in said(found)
    june, may = scab(found)[0].reshape(2, 4).mean(axis=1)
    assert june == pytest.approx(may, abs=0.1)


@pytest.mark.parametrize(
    ("answer", "warns"),
    [
        (lambda place, truth: truth if place < 70 else "", False),
        (lambda place, truth: truth if place % 3 else "cannot tell", True),
    ],
)
def test_stopping_early_is_harmless_but_passing_photos_over_is_not(answer, warns):
    field = twelve_plots()
    found = survey([field.results()], "{plot}", [field.audit(answer=answer)])
    assert ("Non-response" in said(found)) == warns
    assert ('40 "cannot tell"' if warns else "50 blank") in said(found)


def test_a_photo_counts_once_and_odd_folders_are_named():
    field = MadeUpField().add("north/a", 1, 5).add("south/a", 1, 5).add("stray", 1, 1)
    field.rows.append(replace(field.rows[0], path="field/north/a/copy.jpg"))
    found = survey([field.results()], "{plot}")
    assert found.incidence.photos.tolist() == [10, 1]
    for sign in ("Left out 1 row", "another depth than the rest: field/stray", "one group: a"):
        assert sign in said(found)


@pytest.mark.parametrize(
    ("pattern", "folder", "group"),
    [
        ("{date}/{plot}", "field/2026-06-03/plot 4", ("2026-06-03", "plot 4")),
        ("{date}/{plot}/", "D:\\field\\2026-06-03\\plot 4", ("2026-06-03", "plot 4")),
        ("{plot}/*", "./4/DCIM", ("4",)),
        ("{date}_plot{plot}", "2026_06_03_Plot4", ("2026_06_03", "4")),
    ],
)
def test_a_pattern_reads_the_folders_just_above_a_photo(pattern, folder, group):
    assert Grouping.parse(pattern).place(folder).group == group


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by", "plot"], "in braces"),
        (["--by", "{plot}/{Plot}"], "two columns"),
        (["--by", "{photos}"], "two columns"),
        (["--by", "{a}/{b}/{c}"], "results.csv: field/a/0.jpg does not lie in folders"),
        (["--out", "results.csv", "--overwrite"], "one of the survey's inputs"),
        (["--out", "audit.csv"], "already exists"),
        (["--audit", "audit.csv"], "none of its photos is in these results"),
    ],
)
def test_a_survey_that_cannot_be_made_names_the_cause(options, cause):
    MadeUpField().add("b", 1, 5).audit(3)
    results = MadeUpField().add("a", 1, 5).results()
    assert cause in cli("survey", results, *options, status=1).stderr
