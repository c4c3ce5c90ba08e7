import json
import shutil
from collections import Counter
from pathlib import Path

from PIL import Image
from scipy.stats import chisquare
from support import cli, rows_of

from slrq.labels.audit import read_audit
from slrq.model import Model
from slrq.photos.identity import file_id
from slrq.storage.spreadsheet import write_csv
from slrq_infer.suggestion.audit import draw_order


def draw(model_file, out, *options, folder="field"):
    cli("suggest", model_file, folder, "--random", "--out", out, *options)
    return rows_of(out)


def test_every_photo_is_as_likely_to_come_first():
    firsts = Counter(draw_order(set("abcdefgh"), seed)[0] for seed in range(2000))
    assert chisquare([firsts[photo] for photo in "abcdefgh"]).pvalue > 0.01


def test_photos_that_an_earlier_audit_passed_over_are_not_held_back():
    june = {f"june {k}" for k in range(1000)}
    left = june - set(draw_order(june, 0)[:300])
    drawn = draw_order(left | {f"july {k}" for k in range(700)}, 0)[:200]
    assert 80 < len(left.intersection(drawn)) < 120


def test_the_draw_follows_the_seed_and_needs_no_diagnosis(model_file, field, monkeypatch):
    monkeypatch.delattr(Model, "decide")
    rows = draw(model_file, "a.csv", "--count", 12)
    assert [row["draw"] for row in rows[8:10]] == ["09 of 12", "10 of 12"]
    assert {row["label"] for row in rows} == {""}
    photos = [row["photo_id"] for row in rows]
    assert photos == [file_id(row["path"]) for row in rows]

    field.rename("moved")
    more = draw(model_file, "b.csv", "--count", 20, folder="moved")
    assert [row["photo_id"] for row in more[:12]] == photos
    other = draw(model_file, "c.csv", "--count", 12, "--seed", 1, folder="moved")
    assert [row["photo_id"] for row in other] != photos


def test_results_tell_the_population_from_later_photos(model_file, field, leaves):
    Image.new("RGB", (99, 99)).save(field / "unfamiliar.png")
    readable = {file_id(photo) for photo in field.rglob("*.*")}
    shutil.copy(field / "unfamiliar.png", field / "copy.png")
    shutil.copy(next((leaves / "train").glob("*/*")), field / "trained.jpg")
    (field / "broken.jpg").write_text("no photo")
    rows = draw(model_file, "tables/audit.csv", "--count", 100)
    assert sorted(row["photo_id"] for row in rows) == sorted(readable)

    shutil.copy(next((leaves / "unlabelled").glob("*/*")), field / "later.jpg")
    cli("diagnose", model_file, field, "--out", "results.csv")
    population = read_audit(Path("tables/audit.csv")).population
    census = population.census(row["photo_id"] for row in rows_of("results.csv"))
    assert census.complete
    assert census.later == {file_id(field / "later.jpg")}
    assert census.trained_on == {file_id(field / "trained.jpg")}


def test_with_nothing_to_draw_nothing_is_written(model_file, field, leaves):
    Path("bad").mkdir()
    Path("bad/broken.jpg").write_text("no photo")
    for folder, cause in [("bad", "could be read"), (leaves / "train", "used in training")]:
        for kind in ([], ["--random"]):
            assert (
                cause
                in cli("suggest", model_file, folder, "--out", "a.csv", *kind, status=1).stderr
            )
    assert not Path("a.csv").exists()


def test_evaluate_scores_only_the_audits_classes(model_file, field):
    rows = draw(model_file, "audit.csv", "--count", 20)
    for row, answer in zip(rows, ["cannot tell", "not a leaf", "", *[None] * 17], strict=True):
        row["label"] = Path(row["path"]).parent.name if answer is None else answer
    write_csv(Path("audit.csv"), [list(rows[0]), *(list(row.values()) for row in rows)])
    for photo in list(field.glob("*/*")):
        photo.rename(field / f"{file_id(photo)}.jpg")
    said = cli("evaluate", model_file, field, "--labels", "audit.csv", "--json")
    assert json.loads(said.stdout)["photos"] == 17
    assert 'Skipped 1 photo marked "not a leaf"' in said.stderr
