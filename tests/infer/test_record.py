import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nights import JULY, JUNE, night, photo, take
from support import RELEASED, cli, rows_of

import slrq
from slrq_infer.run import record
from slrq_infer.run.ledger import Ledger

both_formats = pytest.mark.parametrize("out", ["log.csv", "log.jsonl"])

# The real command, which stops at a chosen call and waits there to be killed.
STOPPING = """
import pkgutil, sys
from slrq.cli import main
from slrq_infer.run import appending

appending._SECONDS_A_COMMIT = 0
home, name, calls, *words = sys.argv[1:]
owner = pkgutil.resolve_name(home)
real = getattr(owner, name)
made = []

def stopping(*arguments):
    made.append(real(*arguments))
    if len(made) == int(calls):
        print("stopped", flush=True)
        sys.stdin.read()
    return made[-1]

setattr(owner, name, stopping)
main(words)
"""


@pytest.fixture(autouse=True)
def in_a_folder():
    Path("incoming").mkdir()


def ids(out="log.csv"):
    return [row.photo_id for row in slrq.read_results(out)]


def summary(*more, **options):
    return json.loads(night("--json", *more, **options).stdout)


def killed_night(model, *moment):
    words = ["diagnose", model, "incoming", "--append", "--out", "log.csv"]
    command = [sys.executable, "-c", STOPPING, *map(str, [*moment, *words])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        said = process.stdout.readline()
        process.kill()
    assert said.strip() == b"stopped"


def test_a_month_with_kills_archives_and_a_new_model_loses_and_repeats_no_row():
    kills = {
        0: ("slrq_infer.run.record", "write_file", 1),
        5: ("slrq_infer.run.ledger:Ledger", "add", 3),
        9: ("slrq_infer.run.record", "append_rows", 1),
        15: ("slrq_infer.run.record", "_write_whole", 1),
    }
    expected = []
    for day in range(30):
        model = JUNE if day < 15 else JULY
        fingerprint = slrq.load(model).fingerprint
        if day % 7 != 6:
            taken = take(range(4 * day, 4 * day + 4), f"incoming/card {day % 3}")
            expected += [(photo_id, fingerprint) for photo_id in taken]
        if day in kills:
            killed_night(model, *kills[day])
        if day != 9:  # that night's rows were made, and must outlast the archiving
            night(model=model)
            assert [(row["photo_id"], row["model"]) for row in rows_of("log.csv")] == expected
        if day % 3 == 2 or day == 9:
            shutil.move("incoming", f"archive/{day}")
            Path("incoming").mkdir()
    cli("diagnose", JULY, "archive", "--append", "--out", "log.csv")
    assert ids() == [photo_id for photo_id, _ in expected]


def test_a_night_reads_no_old_row_and_leaves_the_old_bytes_where_they_are(monkeypatch):
    take(range(6))
    night()
    before = Path("log.csv").read_bytes()
    file_number = os.stat("log.csv").st_ino
    take([7])
    read = []
    real = Ledger.row
    monkeypatch.setattr(Ledger, "row", lambda self, k: read.append(k) or real(self, k))
    monkeypatch.setattr(record, "checksum", lambda path: read.append(path))
    night()
    assert read == [7]
    assert Path("log.csv").read_bytes().startswith(before)
    assert os.stat("log.csv").st_ino == file_number


def test_a_photo_is_known_by_its_content_and_not_by_its_name_size_or_time():
    expected = take([0])
    night()
    first = Path("incoming/IMG_0001.BMP")
    stamp = first.stat()
    shutil.copyfile(first, "incoming/copy.bmp")
    first.rename("incoming/moved.bmp")
    expected += take([3])
    shutil.copyfile(first, "incoming/twin.bmp")
    os.utime(first, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    said = summary()
    assert (said["photos"], said["new"], said["kept"], said["rows"]) == (4, 1, 3, 2)
    assert ids() == expected


@both_formats
def test_rows_of_models_with_other_columns_all_read_back(out):
    expected = []
    for seed, model in enumerate([JUNE, JULY, RELEASED / "paper.slrq"]):
        take([seed])
        night("--tag", f"night{seed}=007", *["--embeddings"] * seed, model=model, out=out)
        (own,) = slrq.load(model).diagnose(photo(seed), embedding=bool(seed))
        expected.append(own.to_dict() | {f"night{seed}": "007"})
    for row, own in zip(slrq.read_results(out), expected, strict=True):
        assert row.to_dict().items() >= (own | {"path": row.path}).items()
        assert len(row.tags) == 1
        assert abs(datetime.fromisoformat(row.diagnosed) - datetime.now(UTC)).days < 1


def test_an_empty_day_succeeds_and_a_day_of_unreadable_photos_fails_once():
    assert summary()["photos"] == 0
    assert ids() == []
    half = Path("incoming/IMG_0001.BMP")
    half.write_bytes(photo(0)[:500])
    assert "could be read" in summary(status=1)["error"]
    assert summary()["new"] == 0
    take([0])
    assert summary()["error"] is None
    assert [row["status"] for row in rows_of("log.csv")] == ["unreadable", "ok"]
    cli("survey", "log.csv", "--out", "counts.csv")
    assert {(row["photos"], row["excluded"]) for row in rows_of("counts.csv")} == {("1", "0")}
    for day in (1, 2):  # a broken camera writes the same empty file every day
        half.write_bytes(b"")
        os.utime(half, (86400 * day, 86400 * day))
        assert summary(status=1)["unreadable"] == 1


@both_formats
@settings(max_examples=6)
@given(lost=st.integers(1, 700), zeros=st.integers(0, 1))
def test_a_file_that_was_cut_short_is_made_whole(out, lost, zeros):
    take(range(4))
    night(out=out)
    whole = Path(out).read_bytes()
    Path(out).write_bytes(whole[:-lost] + b"\0" * zeros)
    night(out=out)
    assert Path(out).read_bytes() == whole


@pytest.mark.parametrize("lost", ["log.csv", "log.csv.ledger"])
def test_either_file_rebuilds_the_other(lost):
    expected = take([0, 1])
    night("--tag", "station=north")
    before = Path("log.csv").read_bytes()
    Path(lost).unlink()
    expected += take([2])
    night()
    assert Path("log.csv").read_bytes().startswith(before)
    assert ids() == expected


def test_a_damaged_ledger_is_named():
    take([0])
    night()
    Path("log.csv.ledger").write_bytes(b"junk" * 2000)
    assert "rebuilds" in night(status=1).stderr


def test_an_edited_file_is_left_alone_and_the_night_is_not_lost():
    expected = take([0])
    night()
    edited = Path("log.csv").read_bytes().replace(b"incoming", b"my notes")
    Path("log.csv").write_bytes(edited)
    expected += take([1])
    assert "was edited" in night(status=1).stderr
    assert Path("log.csv").read_bytes() == edited
    Path("log.csv").rename("mine.csv")
    Path("incoming/IMG_0001.BMP").unlink()
    night()
    assert ids() == expected


def test_a_file_that_cannot_be_written_gets_its_rows_on_the_next_night(monkeypatch):
    def held(*_):
        raise PermissionError(13, "Permission denied")

    expected = take([0])
    night()
    expected += take([1])
    with monkeypatch.context() as patch:
        patch.setattr(record, "append_rows", held)
        assert "Every row is kept" in night(status=1).stderr
    Path("incoming/IMG_0001.BMP").unlink()
    night()
    assert ids() == expected


def test_only_overwrite_drops_a_record():
    expected = take([0])
    night()
    later = take([1])
    plain = ["diagnose", JUNE, "incoming", "--out", "log.csv"]
    assert "--append" in cli(*plain, status=1).stderr
    assert "--append" in night("--overwrite", status=2).stderr
    assert ids() == expected
    cli(*plain, "--overwrite")
    cli(*plain)
    assert ids() == later


def test_a_file_that_is_not_results_is_refused_and_kept():
    Path("log.csv").write_text("my,own\n")
    assert "log.csv" in night(status=1).stderr
    assert Path("log.csv").read_text() == "my,own\n"
    assert not Path("log.csv.ledger").exists()


@pytest.mark.parametrize("lost", ["nothing", "log.csv", "log.csv.journal"])
def test_a_plain_run_is_continued(lost):
    expected = take([0, 0, 1])
    cli("diagnose", JUNE, "incoming", "--out", "log.csv", "--tag", "plot=1")
    Path(lost).unlink(missing_ok=True)
    expected += take([2])
    night(model=JULY)
    assert ids() == expected
    assert [row["plot"] for row in rows_of("log.csv")] == ["1", "1", "1", ""]
    assert all(row["diagnosed"] for row in rows_of("log.csv"))


@pytest.mark.parametrize(
    ("model", "out"), [(JUNE, "adapted.csv"), (JULY, "adapted.csv"), (JUNE, "paper.jsonl")]
)
def test_released_results_are_continued(model, out):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    Path("field/mildew.heic").unlink()
    before = [row.path for row in slrq.read_results(out)]
    cli("merge", out, "two-healthy.csv", "--out", "all.csv")
    merged = len(ids("all.csv"))
    take([0], "field")
    cli("diagnose", model, "field", "--append", "--out", out)
    new = os.path.join("field", "IMG_0001.BMP")
    assert [row.path for row in slrq.read_results(out)] == [*before, new]
    cli("merge", out, "two-healthy.csv", "--out", "all.csv")
    assert len(ids("all.csv")) == merged + 1


def test_the_nightly_page_shows_the_photos_that_are_there():
    from slrq_infer.review.earlier import read_earlier

    def shown(page="page.html"):
        return sorted(photo_id for _, photo_id in read_earlier(Path(page)).photos)

    night("--report", "page.html")
    assert not Path("page.html").exists()
    for seeds, model in (([0, 1], JUNE), ([0, 1], JUNE), ([2, 3], JUNE), ([4, 5], JULY)):
        taken = take(seeds)
        night("--report", "page.html", model=model)
        assert shown() == sorted(taken)
    cli("report", JULY, "log.csv", "--out", "later.html")
    assert shown("later.html") == sorted(taken)
    assert "nothing to show" in cli("report", JUNE, "log.csv", "--out", "x.html", status=1).stderr
    assert "Copied 2 photos" in cli("sort", "log.csv", "--into", "sorted").stderr


@both_formats
@pytest.mark.parametrize("value", ["007", "=1+1", 'nörd, "a"; b'])
def test_a_tag_stays_text_in_a_plain_run_and_its_shards(out, value):
    take(range(3))
    for k in range(2):
        tag = ["--tag", f"Field station={value}"]
        cli("diagnose", JUNE, "incoming", "--shard", f"{k}/2", "--out", f"{k}.csv", *tag)
    cli("merge", "0.csv", "1.csv", "--out", out)
    assert [row.tags for row in slrq.read_results(out)] == [{"Field station": value}] * 3


@pytest.mark.parametrize("tag", ["north", "a=", "=b", "Photo ID=1", "p_x=1", "note=x", "plot=2"])
def test_a_tag_that_could_not_be_read_back_is_refused(tag):
    assert "--tag" in night("--tag", "plot=1", "--tag", tag, status=2).stderr


@pytest.mark.parametrize("asked", [[], ["exif"], ["evidence", "embedding"]])
@pytest.mark.parametrize("model", [JUNE, JULY])
def test_to_dict_is_the_json_lines_row(model, asked):
    flags = [f"--{name}".replace("embedding", "embeddings") for name in asked]
    cli("diagnose", model, RELEASED / "field", "--out", "r.jsonl", *flags)
    lines = Path("r.jsonl").read_text().splitlines()
    paths = [json.loads(line)["path"] for line in lines]
    rows = slrq.load(model).diagnose(paths, **dict.fromkeys(asked, True))
    assert [json.dumps(row.to_dict()) for row in rows] == lines
    assert [json.dumps(row.to_dict()) for row in slrq.read_results("r.jsonl")] == lines
