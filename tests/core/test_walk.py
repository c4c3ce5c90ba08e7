import shutil
from pathlib import Path

import pytest
from PIL import Image
from support import RELEASED, cli

from slrq.errors import SlrqError
from slrq.photos.walk import find_photos

MODEL = RELEASED / "adapted.slrq"
SYSTEM = [
    *("@Recycle", "#recycle", "$RECYCLE.BIN", "RECYCLER", "trashbox", "Network Trash Folder"),
    *("@Recently-Snapshot", "#snapshot", "~snapshot", ".snapshot", "@GMT-2026.06.01-01.00.00"),
    *("@eaDir", "@__thumb", "@Transcode", "Farm Previews.lrdata", "FOUND.000", "LOST.DIR"),
]
USERS = ["#3", "@home", "snapshots", "recycled water", "found", "~5 percent"]


def put_photo(folder):
    Path(folder).mkdir(parents=True)
    Image.new("RGB", (8, 8), "green").save(Path(folder, "a.jpg"))
    return str(Path(folder, "a.jpg"))


def test_system_folders_are_skipped_at_any_depth_and_lookalikes_are_not():
    for name in SYSTEM:
        put_photo(f"share/{name}/rust")
        put_photo(f"share/rust/{name}")
    wanted = [put_photo(f"share/{name}") for name in USERS]
    assert sorted(find_photos(["share"]).photos) == sorted(wanted)


def test_a_system_folder_that_is_asked_for_is_read():
    photo = put_photo("#snapshot/june")
    assert find_photos(["#snapshot"]).photos == [photo]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_is_to_be_unpacked_first(kind, caplog):
    put_photo("photos")
    archive = shutil.make_archive("packed", kind, "photos")
    with pytest.raises(SlrqError, match=r"packed\..*unpack it first"):
        find_photos([archive])
    find_photos(["."]).report()
    assert "unpack it first" in caplog.text


def test_diagnosing_an_archive_writes_no_results():
    put_photo("photos")
    archive = shutil.make_archive("packed", "zip", "photos")
    assert "unpack it first" in cli("diagnose", MODEL, archive, "--out", "r.csv", status=1).stderr
    assert not Path("r.csv").exists()


def test_a_folder_that_is_named_like_an_archive_is_read():
    photo = put_photo("photos.zip")
    assert find_photos(["photos.zip"]).photos == [photo]
