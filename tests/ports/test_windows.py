"""Windows' own ways. The working folder is on drive S:, and U: is a memory stick."""

import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import pytest
from PIL import Image
from support import cli, rows_of

from .agreement import assert_same_table, page_data, read_table
from .machines import mount

pytestmark = pytest.mark.windows

DIAGNOSE = ["diagnose", "adapted.slrq"]


@pytest.fixture(autouse=True)
def stick(windows, station, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stick")
    mount("S", station.parent)
    mount("U", folder)
    return folder


def paths_in(results):
    return [row["path"] for row in rows_of(results)]


def printed_rows(windows, *arguments, **options):
    printed = windows.python("-m", "slrq", *DIAGNOSE, *arguments, **options).stdout
    return list(csv.DictReader(io.StringIO(printed.decode())))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_photos_on_two_drives(windows, stick):
    (stick / "día 1").mkdir()
    with Image.open("field/rust.jpg") as leaf:
        leaf.resize((2400, 1800)).save(stick / "día 1/large.jpg")
    both = ["U:\\", r"S:\station\field"]
    windows.slrq(*DIAGNOSE, *both, "--out", r"out\r.csv", "--report", r"out\page.html")
    assert paths_in("out/r.csv")[-2:] == [r"S:\station\field\scab.jpg", r"U:\día 1\large.jpg"]
    zoomed = [card["zoomed"] for card in page_data("out/page.html")["rows"] if "zoomed" in card]
    assert zoomed == ["file:///U:/" + quote("día 1/large.jpg")]

    windows.slrq("suggest", "adapted.slrq", *both, "--random", "--out", "audit.csv")
    assert {"U:/día 1/large.jpg", "field/rust.jpg"} <= set(paths_in("audit.csv"))
    assert "Copied 9 photos" in windows.slrq("sort", r"out\r.csv", "--into", "sorted")
    assert len(list(Path("sorted").glob("**/large.jpg"))) == 1


def test_a_stick_that_comes_back_under_another_letter(windows, stick, tmp_path_factory):
    shutil.copytree("field", stick / "field")
    windows.slrq(*DIAGNOSE, r"U:\field", "--out", r"U:\r.csv")
    mount("U", tmp_path_factory.mktemp("other"))
    mount("V", stick)
    assert "7 kept" in windows.slrq(*DIAGNOSE, r"V:\field", "--out", r"V:\r.csv")
    assert paths_in(stick / "r.csv")[0] == r"V:\field\blue.png"


def test_results_for_a_drive_that_is_not_there(windows):
    said = windows.slrq(*DIAGNOSE, "field", "--out", r"Q:\night\r.csv", status=1)
    assert r"Q:\night\r.csv: cannot be written, since there is no Q:" in said


def test_one_photo_in_any_letter_case_and_with_either_slash_is_one_photo(windows):
    spellings = ["field", "FIELD\\", "Field/RUST.JPG", r"s:\STATION\field\scab.jpg"]
    windows.slrq(*DIAGNOSE, *spellings, "--out", "r.csv")
    assert len(paths_in("r.csv")) == 8
    windows.slrq("sort", "r.csv", "--into", "sorted")
    assert "7 kept" in windows.slrq(*DIAGNOSE, "./Field", "--out", "R.CSV")
    assert [name.lower() for name in sorted(os.listdir()) if "r.csv" in name.lower()] == [
        "r.csv",
        "r.csv.journal",
    ]
    said = windows.slrq("sort", "r.csv", "--into", "SORTED")
    assert "Warning" not in said
    assert said.splitlines()[-1] == "Copied 0 photos into SORTED; 8 were there already"


def test_rows_are_in_linuxs_order_with_either_slash(windows):
    for folder in ("plot", "plot 2"):
        Path(folder).mkdir()
        shutil.copy("field/rust.jpg", folder)
    photos = ["plot 2/rust.jpg", "plot/rust.jpg"]
    cli(*DIAGNOSE, *photos, "--out", "linux.csv")
    windows.slrq(*DIAGNOSE, *photos, "--out", "port.csv")
    assert_same_table("port.csv", "linux.csv")


def test_shards_are_dealt_as_on_linux_and_merged_by_a_wildcard(windows):
    shutil.copytree("field", "field/más")
    for shard in range(2):
        part = [*DIAGNOSE, "field", "--shard", f"{shard}/2", "--out"]
        windows.slrq(*part, rf"parts\{shard}.csv")
        cli(*part, f"linux-{shard}.csv")
        assert_same_table(f"parts/{shard}.csv", f"linux-{shard}.csv")
    windows.slrq("merge", r"parts\*.csv", "--out", "port.csv")
    cli(*DIAGNOSE, "field", "--out", "linux.csv")
    assert_same_table("port.csv", "linux.csv")


def test_only_stars_and_question_marks_are_wildcards(windows):
    folders = ["plot [1]", "plot 1", "100%%", "100%", "%OS%"]
    for folder in folders:
        Path(folder).mkdir()
        shutil.copy("field/rust.jpg", folder)
    Path("r1.csv").write_text("the user's own")
    photos = [r"plot [1]\*.JPG", "100%%", "%OS%", r"field\s???.jpg"]
    windows.slrq(*DIAGNOSE, *photos, "--out", "r[1].csv", "--overwrite")
    assert Path("r1.csv").read_text() == "the user's own"
    assert paths_in("r[1].csv") == [
        r"%OS%\rust.jpg",
        r"100%%\rust.jpg",
        r"field\scab.jpg",
        r"plot [1]\rust.jpg",
    ]
    assert r"field\*.gif: no such file" in windows.slrq(*DIAGNOSE, r"field\*.gif", status=1)


@pytest.mark.parametrize("encoding", ["cp437", "cp1252", "utf-16", "utf-8"])
def test_a_list_as_dir_notepad_and_powershell_write_it(windows, encoding):
    shutil.copy("field/rust.jpg", "field/Jörg.jpg")
    photos = [r"S:\station\field\Jörg.jpg", r"field\scab.jpg"]
    Path("list.txt").write_text("\n".join([*photos, ""]), encoding, newline="\r\n")
    rows = printed_rows(windows, "--files-from", "list.txt")
    assert [(row["path"], row["status"]) for row in rows] == [(photo, "ok") for photo in photos]


def test_a_list_piped_from_dir(windows):
    shutil.copy("field/rust.jpg", "field/été.jpg")
    listed = windows.run("wine", "cmd", "/c", "dir", "/b", "/s", r"field\*t*.jpg").stdout
    assert "été".encode() not in listed  # but in a code page
    statuses = {row["path"]: row["status"] for row in printed_rows(windows, "-", input=listed)}
    assert statuses[r"S:\station\field\été.jpg"] == "ok"


def test_a_label_table_as_excel_saves_it(windows, stick):
    shutil.copy("field/scab.jpg", stick / "tavelure à côté.jpg")
    lines = [
        "path;label",
        r"FIELD\Rust.JPG;rust",
        r"s:\station\field\healthy.jpg;healthy",
        r"U:\tavelure à côté.jpg;scab",
    ]
    Path("labels.csv").write_text("\n".join(lines), "cp1252", newline="\r\n")
    call = ["evaluate", "adapted.slrq", "field", "U:\\", "--labels", "labels.csv", "--json"]
    assert json.loads(windows.python("-m", "slrq", *call).stdout)["photos"] == 3


def test_redirected_output_is_utf_8_with_windows_line_ends(windows):
    Path("葉").mkdir()
    shutil.copy("field/rust.jpg", "葉/été ржа.jpg")
    Path("葉/notes.ő").touch()
    done = windows.python("-m", "slrq", *DIAGNOSE, "葉")
    assert ".ő" in done.stderr.decode()
    assert done.stdout.count(b"\r\n") == done.stdout.count(b"\r") == done.stdout.count(b"\n") == 2

    Path("printed.csv").write_bytes(done.stdout)
    cli(*DIAGNOSE, "葉", "--out", "linux.csv")
    assert_same_table("printed.csv", "linux.csv")
    windows.slrq(*DIAGNOSE, "葉", "--out", "port.csv")
    assert Path("port.csv").read_bytes().startswith(b"\xef\xbb\xbfpath,")
    assert b"\r" not in Path("port.csv").read_bytes()


def test_a_console_in_code_page_437_shows_any_name(windows):
    program = (
        "import ctypes, sys; from slrq.cli import main; "
        "assert sys.stderr.isatty() and ctypes.windll.kernel32.GetConsoleOutputCP() == 437; main()"
    )
    command = [*windows.launcher, "-c", program, *DIAGNOSE, "field", "--out", "ржа-é.csv"]
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    shown = b""
    with subprocess.Popen(command, env=windows.variables, **streams) as process:
        os.close(terminal)
        with open(screen, "rb", buffering=0) as lines, suppress(OSError):  # how a terminal ends
            for line in lines:
                shown += line
    assert process.returncode == 0, shown
    assert "ржа-é.csv" in re.sub(r"\x1b\[[?\d;]*\w|\s", "", shown.decode())


def test_a_scheduled_task_with_no_console(windows):
    """pythonw.exe has no standard streams."""
    program = "import sys; sys.stdout = sys.stderr = None; from slrq.cli import main; main()"
    windows.python("-c", program, *DIAGNOSE, "field", "--out", "r.csv")
    assert len(read_table("r.csv")) == 8


@pytest.mark.parametrize("shared", ["none", "read"])
def test_results_that_excel_holds_open(windows, shared):
    call = [*DIAGNOSE, "field", "--out", r"out\r.csv"]
    windows.slrq(*call)
    shutil.copy("field/rust.jpg", "field/new.jpg")
    before = contents("out")
    with windows.meanwhile("spreadsheet.py", r"out\r.csv", shared):
        for more in ([], ["--overwrite"]):
            said = windows.slrq(*call, *more, status=1)
            assert "r.csv: cannot be written: it is open in another program" in said
    assert contents("out") == before
    assert "7 kept" in windows.slrq(*call)
    cli(*DIAGNOSE, "field", "--out", "linux.csv")
    assert_same_table("out/r.csv", "linux.csv")


@pytest.mark.parametrize("shared", ["none", "read"])
def test_a_record_that_excel_holds_open_loses_no_night(windows, shared):
    call = [*DIAGNOSE, "field", "--append", "--out", "log.csv"]
    new = Path("field/rust.jpg").rename("rust.jpg")
    windows.slrq(*call)
    before = rows_of("log.csv")
    new = new.rename("field/new.jpg")
    with windows.meanwhile("spreadsheet.py", "log.csv", shared):
        assert "open in another program" in windows.slrq(*call, status=1)
    new.unlink()
    windows.slrq(*call)
    *kept, added = rows_of("log.csv")
    assert (kept, added["path"]) == (before, r"field\new.jpg")


def test_a_file_that_excel_opens_while_it_is_being_written(windows):
    Path("out").mkdir()
    Path("out/table.csv").write_text("old")
    program = (
        "from pathlib import Path; from slrq.storage.spreadsheet import write_csv\n"
        "try: write_csv(Path('out/table.csv'), [['new']])\n"
        "except ValueError as error: print(error)"
    )
    with windows.meanwhile("spreadsheet.py", r"out\table.csv", "read"):
        assert b"open in another program" in windows.python("-c", program).stdout
    assert contents("out") == {Path("out/table.csv"): b"old"}


def test_a_table_that_excel_lets_nobody_read(windows):
    cli(*DIAGNOSE, "field", "--out", "r.csv")
    readers = [["survey", "r.csv"], ["evaluate", "adapted.slrq", "field", "--labels", "r.csv"]]
    with windows.meanwhile("spreadsheet.py", "r.csv", "none"):
        for call in readers:
            assert "r.csv: it is open in another program" in windows.slrq(*call, status=1)


def test_read_only_results_are_left_as_they_are(windows):
    call = [*DIAGNOSE, "field", "--out", r"out\r.csv"]
    windows.slrq(*call)
    Path("out/r.csv").chmod(0o444)
    before = contents("out")
    assert "r.csv: cannot be written: it is read-only" in windows.slrq(*call, status=1)
    assert contents("out") == before


def test_read_only_photos_are_sorted(windows):
    for photo in Path("field").iterdir():
        photo.chmod(0o444)
    cli(*DIAGNOSE, "field", "--out", "r.csv")
    cli("sort", "r.csv", "--into", "linux")
    assert "Copied 8 photos" in windows.slrq("sort", "r.csv", "--into", "port")
    expected = {Path("port", *path.parts[1:]): data for path, data in contents("linux").items()}
    assert contents("port") == expected
