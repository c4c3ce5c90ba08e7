"""Which rows a second run keeps, drops or refuses to touch, as photos and folders come and go."""

import os
import re
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import RELEASED, cli, rewritten, rows_of, shell

from slrq.cli import main
from slrq.photos.identity import file_id

MODEL = RELEASED / "paper.slrq"


def shoot(folder, shots, suffix=".JPG"):
    """Photos named as a camera names them. Equal shots give equal bytes."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with Image.open(RELEASED / "field/rust.jpg") as leaf:
        for number, shot in enumerate(shots, 1):
            leaf.resize((48, 48)).rotate(3 * shot).save(f"{folder}/IMG_{number:04}{suffix}")


def edit(photo):
    with Image.open(photo) as picture:
        picture.rotate(45).save(photo)


def copy_with_new_times(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile)


def diagnose(*arguments, out="r.csv"):
    """What it said, once every row is seen to be that of the photo now at its path."""
    said = cli("diagnose", MODEL, *arguments, "--out", out).stderr
    assert all(row["photo_id"] == file_id(row["path"]) for row in rows_of(out))
    return said


def kept(said):
    return int(re.search(r"(\d+) kept|$", said)[1] or 0)


def refusal(*arguments, out="r.csv", model=MODEL):
    files = [Path(out), Path(f"{out}.journal")]
    before = [file.read_bytes() for file in files]
    said = cli("diagnose", model, *arguments, "--out", out, status=1).stderr
    assert [file.read_bytes() for file in files] == before
    return said


def assert_as_if_fresh(*arguments):
    cli("diagnose", MODEL, *arguments, "--out", "fresh.csv", "--overwrite")
    assert Path("r.csv").read_bytes() == Path("fresh.csv").read_bytes()


def in_shards(*arguments):
    parts = ["0.csv", "1.csv"]
    said = [diagnose(*arguments, "--shard", f"{k}/2", out=part) for k, part in enumerate(parts)]
    cli("merge", *parts, "--out", "r.csv")
    return sum(map(kept, said))


@pytest.fixture(autouse=True)
def north(tmp_path, monkeypatch):
    """The working folder, whose `field` has three photos of its own and three in `plot`."""
    shoot(tmp_path / "north/field", [0, 1, 2])
    shoot(tmp_path / "north/field/plot", [3, 4, 5])
    monkeypatch.chdir(tmp_path / "north")


@pytest.mark.parametrize(
    ("own", "others"),
    [([6], [7]), ([6, 7, 8], [9, 10]), ([6, 7], [8, 9, 10]), ([6, 7], [6, 9]), ([6, 7, 8], [6])],
)
@pytest.mark.parametrize("own_is_there", [True, False])
def test_another_farms_folder_of_the_same_name_is_refused(own, others, own_is_there):
    shoot("east/field", own)
    shoot("west/field", others)
    with chdir("east"):
        diagnose("field", out="../r.csv")
    if not own_is_there:
        shutil.rmtree("east")
    with chdir("west"):
        assert "east/field/IMG_000" in refusal("field", out="../r.csv")


def test_any_spelling_of_the_folder_resumes():
    Path("link").symlink_to("field")
    for spelling in ("field", "./field", os.path.abspath("field"), "link", "../north/field/"):
        assert kept(diagnose(spelling)) == (0 if spelling == "field" else 6)
    with chdir("field"):
        assert kept(diagnose(".", out="../r.csv")) == 6


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree, copy_with_new_times])
def test_a_moved_or_copied_folder_resumes_even_with_a_photo_edited(carry):
    shoot("field/corner", [6])
    diagnose("field")
    carry("field", "archive/june")
    edit("archive/june/corner/IMG_0001.JPG")
    assert kept(diagnose("archive/june")) == 6
    assert_as_if_fresh("archive/june")


def test_a_copy_of_the_photos_with_their_results_goes_its_own_way():
    diagnose("field")
    copy_with_new_times(".", "../laptop")
    with chdir("../laptop"):
        Path("field/IMG_0002.JPG").unlink()
        said = diagnose("field")
    assert "deleted photos: field/IMG_0002.JPG" in said
    assert kept(said) == 5


@pytest.mark.parametrize("carry", [shutil.move, shutil.copy])
def test_most_of_a_folder_does_not_stand_for_the_rest(carry):
    diagnose("field/plot")
    Path("best").mkdir()
    for name in ("IMG_0001.JPG", "IMG_0002.JPG"):
        carry(f"field/plot/{name}", "best")
    assert "plot/IMG_0003.JPG" in refusal("best")


@pytest.mark.parametrize("leaves_a_mount_point", [True, False])
@pytest.mark.parametrize("drive", ["field", "field/plot", "field/corner"])
def test_an_unplugged_drive_is_refused_and_resumes_once_it_is_back(drive, leaves_a_mount_point):
    shoot("field/corner", [6])
    Path("list.txt").write_text("\n".join(map(str, Path("field").rglob("*.JPG"))))
    diagnose("--files-from", "list.txt")
    Path(drive).rename("unplugged")
    if leaves_a_mount_point:
        Path(drive).mkdir()
    assert drive in refusal("--files-from", "list.txt")
    if drive != "field/corner":
        assert "field" in refusal("field")
    Path("unplugged").replace(drive)
    assert kept(diagnose("--files-from", "list.txt")) == 7


def test_a_listed_photo_that_is_deleted_or_never_was_does_not_stop_the_run():
    listed = ["nowhere/lost.jpg", *map(str, sorted(Path("field").rglob("*.JPG")))]
    Path("list.txt").write_text("\n".join(listed))
    diagnose("--files-from", "list.txt")
    Path(listed.pop()).unlink()
    assert kept(diagnose("--files-from", "list.txt")) == 5
    assert [row["status"] for row in rows_of("r.csv")] == ["ok"] * 5 + ["unreadable"] * 2
    Path(listed.pop()).unlink()
    Path("list.txt").write_text("\n".join(listed[1:]))
    diagnose("--files-from", "list.txt")
    assert len(rows_of("r.csv")) == 4


@pytest.mark.parametrize("given", ["field", "field/plot"])
@pytest.mark.parametrize("shots", [[7], [7, 8, 9, 10]])
@pytest.mark.parametrize("suffix", [".JPG", ".png"])
def test_another_card_in_the_same_slot_is_refused(given, shots, suffix):
    diagnose(given)
    shutil.rmtree("field/plot")
    shoot("field/plot", shots, suffix)
    assert "other photos" in refusal(given)


def test_a_folder_that_is_mostly_written_over_is_refused():
    diagnose("field/plot")
    shoot("field/plot", [7, 8])
    assert "other photos" in refusal("field/plot")


def test_a_folders_only_photo_may_be_edited_or_deleted():
    shoot("field/corner", [6])
    diagnose("field/corner")
    edit("field/corner/IMG_0001.JPG")
    assert "changed photos: field/corner/IMG_0001.JPG" in diagnose("field/corner")
    diagnose("field")
    Path("field/corner/IMG_0001.JPG").unlink()
    assert "deleted photos: field/corner/IMG_0001.JPG" in diagnose("field")


def test_unreadable_photos_may_all_be_mended():
    for photo in Path("field/plot").iterdir():
        photo.write_bytes(b"")
    diagnose("field/plot")
    shoot("field/plot", [3, 4, 5])
    diagnose("field/plot")
    assert {row["status"] for row in rows_of("r.csv")} == {"ok"}


def test_rows_follow_photos_that_are_renamed_or_trade_names():
    diagnose("field")
    Path("field/IMG_0001.JPG").rename("field/spare")
    Path("field/IMG_0002.JPG").rename("field/IMG_0001.JPG")
    Path("field/spare").rename("field/IMG_0002.JPG")
    Path("field/IMG_0003.JPG").rename("field/plot/rust.jpg")
    said = diagnose("field")
    assert kept(said) == 6
    assert "photos:" not in said
    assert_as_if_fresh("field")


def test_each_of_two_identical_photos_has_its_own_row_to_lose():
    shutil.copytree("field", "backup")
    diagnose("field", "backup")
    assert "backup/IMG_0001.JPG" in refusal("field")
    Path("backup/IMG_0001.JPG").unlink()
    assert "deleted photos: backup/IMG_0001.JPG" in diagnose("field", "backup")


def test_shards_follow_a_moved_folder_and_a_renamed_one_within_it():
    in_shards("field")
    Path("field").rename("june")
    assert in_shards("june") == 6
    Path("june/plot").rename("june/terrace")
    in_shards("june")
    assert_as_if_fresh("june")


def test_a_merge_takes_no_other_farms_shards():
    in_shards("field")
    shoot("../south/field", [7, 8, 9])
    shoot("../south/field/plot", [10, 11, 12])
    with chdir("../south"):
        in_shards("field")
    whole = cli("merge", "../south/0.csv", "../south/1.csv", "--out", "r.csv", status=1)
    assert "other photos" in whole.stderr
    mixed = cli("merge", "0.csv", "../south/1.csv", "--out", "mixed.csv", status=1)
    assert "hold different photos" in mixed.stderr


def test_a_merge_trusts_its_shards_about_photos_that_it_cannot_see():
    in_shards("field")
    Path("field/IMG_0001.JPG").unlink()
    for k in range(2):
        diagnose("field", "--shard", f"{k}/2", out=f"{k}.csv")
    Path("field").rename("unmounted")
    cli("merge", "0.csv", "1.csv", "--out", "r.csv")
    assert len(rows_of("r.csv")) == 5


def damage(journal, whole, line):
    lines = whole.splitlines(keepends=True)
    lines[line] = lines[line].replace(b"entry", b"entrz")
    Path(journal).write_bytes(b"".join(lines))


@pytest.mark.parametrize("line", range(5))
def test_no_damaged_line_switches_off_a_refusal_or_stops_the_right_run(line):
    shoot("a", [6])
    shoot("b", [7])
    shoot("../south/a", [8])
    shoot("../south/b", [9])
    other = rewritten(MODEL, "other.slrq", lambda manifest: manifest["training"].update(seed=9))
    diagnose("a", "b")
    damage("r.csv.journal", Path("r.csv.journal").read_bytes(), line)

    assert "another model" in refusal("a", "b", model=other)
    assert "shard 0/1" in refusal("a", "b", "--shard", "0/2")
    assert "other photos" in refusal("a")
    assert "other photos" in refusal("b")
    with chdir("../south"):
        assert "other photos" in refusal("a", "b", out="../north/r.csv")
    Path("b").rename("unplugged")
    assert "missing" in refusal("a")
    Path("unplugged").rename("b")
    results = Path("r.csv").read_bytes()
    Path("r.csv").write_bytes(results + b"my note")
    assert "edited" in cli("diagnose", MODEL, "a", "b", "--out", "r.csv", status=1).stderr
    assert Path("r.csv").read_bytes() == results + b"my note"

    Path("r.csv").write_bytes(results)
    diagnose("a", "b", "field")
    assert_as_if_fresh("a", "b", "field")


def test_a_merge_takes_no_older_row_for_a_damaged_one():
    diagnose("field", "--review-below", 0)
    diagnose("field", "--review-below", 1)
    damage("r.csv.journal", Path("r.csv.journal").read_bytes(), -3)
    assert "damaged" in cli("merge", "r.csv", "--out", "merged.csv", status=1).stderr
    diagnose("field", "--review-below", 1)
    cli("merge", "r.csv", "--out", "merged.csv")
    assert Path("merged.csv").read_bytes() == Path("r.csv").read_bytes()


@pytest.mark.parametrize("options", [[], ["--exif"]])
def test_a_run_on_a_moved_folder_may_be_killed_at_any_line(options):
    diagnose("field")
    results = Path("r.csv").read_bytes()
    start = len(Path("r.csv.journal").read_bytes().splitlines())
    Path("field").rename("june")
    edit("june/IMG_0001.JPG")
    diagnose("june", *options)
    expected = Path("r.csv").read_bytes()
    lines = Path("r.csv.journal").read_bytes().splitlines(keepends=True)
    for end in range(start + 1, len(lines)):
        Path("r.csv").write_bytes(results)
        Path("r.csv.journal").write_bytes(b"".join(lines[:end]))
        diagnose("june", *options)
        assert Path("r.csv").read_bytes() == expected


@pytest.mark.parametrize(
    "arguments", [["field"], ["./field", "--review-below", 0.2, "--coverage", 0.5]]
)
def test_unchanged_photos_are_not_opened_again_even_under_new_thresholds(arguments):
    watcher = """
import sys
sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
from slrq.cli import main
main()
"""
    diagnose("field")
    shoot("field/new", [6])
    call = ["diagnose", MODEL, *arguments, "--out", "r.csv"]
    opened = shell(sys.executable, "-c", watcher, *call).stdout.splitlines()
    assert {Path(path).parent.name for path in opened if path.endswith(".JPG")} == {"new"}
    assert_as_if_fresh(*arguments)


@settings(max_examples=8)
@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=4), min_size=2, max_size=3))
def test_whatever_a_folder_comes_to_hold_a_run_is_right_or_changes_nothing(tmp_path, days):
    with chdir(tempfile.mkdtemp(dir=tmp_path)):
        before = set()
        for shots in days:
            shutil.rmtree("card", ignore_errors=True)
            shoot("card", shots)
            results = Path("r.csv").read_bytes() if before else None
            done = CliRunner().invoke(main, ["diagnose", str(MODEL), "card", "--out", "r.csv"])
            if done.exit_code:
                assert "other photos" in done.stderr
                assert Path("r.csv").read_bytes() == results
            else:
                assert len(before) < 2 or before & set(shots)
                assert_as_if_fresh("card")
                before = set(shots)
