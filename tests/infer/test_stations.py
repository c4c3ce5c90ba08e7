import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from nights import JULY, JUNE, night, take
from support import cli, rows_of
from trials import MadeUpField, write_design

import slrq
from slrq.results.columns import Layout
from slrq.results.options import DiagnosisOptions
from slrq.results.write import write_file


def station(name, seeds, model=JUNE, ending="csv"):
    """Every station has the same paths."""
    shutil.rmtree("incoming", ignore_errors=True)
    take(seeds, "incoming/2026-06-03/plot 1")
    Path("incoming/2026-06-03/plot 1/empty.jpg").touch()
    night("--tag", f"station={name}", model=model, out=f"{name}.{ending}")
    return f"{name}.{ending}"


def held(*files):
    rows = (row for file in files for row in slrq.read_results(file))
    return sorted(((row, row.tags["station"]) for row in rows), key=repr)


def test_stations_are_merged_week_after_week_with_no_loss_and_no_repeat():
    north = station("north", [0, 1])
    south = station("south", [1, 2], JULY, "jsonl")
    shutil.copy(north, "last week.csv")
    cli("merge", north, south, north, "--out", "all.csv")
    station("north", [3, 4])
    for parts in ([north], ["last week.csv", "all.csv", *Path().glob("[ns]o*")]):
        cli("merge", *parts, "--out", "all.csv")
        assert held("all.csv") == held(north, south)
    cli("merge", south, "--out", "all.csv", "--overwrite")
    assert held("all.csv") == held(south)


def test_plain_runs_are_merged_with_each_copy_of_a_photo():
    for name in ("north", "south"):
        take([0, 0, 1])
        cli("diagnose", JUNE, "incoming", "--tag", f"station={name}", "--out", f"{name}.csv")
        cli("merge", f"{name}.csv", "--out", "all.csv")
    assert held("all.csv") == held("north.csv", "south.csv")


@pytest.mark.parametrize("more", [[], ["--overwrite"]])
def test_a_half_copied_input_changes_nothing(more):
    north = station("north", [0])
    cli("merge", north, "--out", "all.csv")
    Path("half.csv").write_bytes(Path(station("south", [1])).read_bytes()[:-3])
    assert "half.csv" in cli("merge", "half.csv", "--out", "all.csv", *more, status=1).stderr
    cli("merge", north, "--out", "all.csv")
    assert held("all.csv") == held(north)


def test_a_survey_groups_by_a_tag_and_keeps_stations_with_the_same_paths_apart():
    parts = [station("north", [0, 1]), station("07", [1, 2, 3])]
    cli("survey", *parts, "--by", "{Station}/{date}/{plot}", "--out", "by.csv")
    groups = {
        (row["Station"], row["date"], row["plot"], row["photos"]) for row in rows_of("by.csv")
    }
    assert groups == {("north", "2026-06-03", "plot 1", "2"), ("07", "2026-06-03", "plot 1", "3")}
    said = cli("survey", *parts, "--by", "{plot}", "--out", "pooled.csv").stderr
    assert "differ in station" in said
    assert {(row["photos"], row["excluded"]) for row in rows_of("pooled.csv")} == {("4", "2")}
    assert "set it apart" in cli("survey", *parts, "--by", "{station}_{plot}", status=1).stderr


def test_photos_with_no_ids_at_the_same_paths_are_not_confused():
    parts = [MadeUpField(k).add("a", 2, 5, photo_id="").results(f"{k}.csv") for k in (0, 1)]
    cli("survey", *parts, *parts, "--out", "counts.csv")
    assert rows_of("counts.csv")[0]["photos"] == "10"


@pytest.mark.parametrize("audited", [False, True])
def test_a_symptom_that_a_model_lacks_is_not_counted_as_absent(audited):
    field = MadeUpField()
    rust = {"label": "rust", "probabilities": {"healthy": 0.1, "scab": 0.1, "rust": 0.8}}
    for plot in range(1, 5):
        field.add(f"2026-06-01/plot {plot}", 5, 10)
        field.add(f"2026-06-08/plot {plot}", 5, 10)
        field.add(f"2026-06-08/plot {plot}", 0, 10, model="m2", **rust)
    field.rows = [replace(row, candidates=(row.label,)) for row in field.rows]
    field.truth = dict.fromkeys(field.truth, "rust")
    layout = Layout("", ["healthy", "scab", "rust"], [], 0, DiagnosisOptions())
    write_file(Path("r.csv"), False, layout, field.rows)
    more = ["--design", write_design("abab"), "--report", "page.html", "--out", "out.csv"]
    audit = ["--audit", field.audit(60)] * audited
    said = cli("survey", "r.csv", "--by", "{date}/{plot}", *more, *audit).stderr
    assert "m1 does not know rust" in said
    rows = [row for row in rows_of("out.csv") if row["symptom"] == "rust"]
    assert [row["counted"] for row in rows] == [""] * 4 + ["1.0"] * 4
    assert all(float(row["estimate"]) > 0.8 if audited else not row["estimate"] for row in rows)
    page = Path("page.html").read_text("utf-8")
    assert not any(text in page for text in ('"nan', "nan,", ",nan", "nan%", "nan "))
