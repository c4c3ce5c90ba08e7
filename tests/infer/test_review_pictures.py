import shutil
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from slrq import SlrqError
from slrq.photos.formats import rarer_formats
from slrq.photos.identity import file_id
from slrq.photos.walk import find_photos
from slrq_infer.review import pictures
from slrq_infer.review.pictures import FOLDER, make_pictures

PAGE = Path("page.html")


def photo(name, colour="green", size=(1600, 200), **options):
    Image.new("RGB", size, colour).save(name, **options)
    return name, file_id(name)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "bmp", "heic", "avif"])
def test_every_format_is_shown_upright_and_in_full_without_its_metadata(suffix):
    rarer_formats()
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    exif[Base.Make] = "Telltale"
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (41.0, 7.0, 30.0)}
    (made,) = make_pictures(PAGE, [photo(f"a #1%.{suffix}", exif=exif.tobytes())])
    assert Image.open(made.address).size == ((1200, 150) if suffix == "bmp" else (150, 1200))
    assert max(Image.open(unquote(made.zoomed)).size) == 1600
    assert made.zoomed.startswith(FOLDER) == (suffix != "jpg")
    for stored in Path(FOLDER).iterdir():
        assert not Image.open(stored).getexif()
        assert b"Telltale" not in stored.read_bytes()


def test_a_later_page_decodes_nothing_even_after_a_move(monkeypatch):
    (first,) = make_pictures(PAGE, [photo("a.jpg")])
    monkeypatch.delattr(pictures, "open_photo")
    shutil.move("a.jpg", "b.jpg")
    (later,) = make_pictures(Path("other.html"), [("b.jpg", "")])
    assert later == first._replace(zoomed="b.jpg")


def test_another_photo_under_the_same_name_is_never_shown():
    seen, unseen = photo("a.jpg"), photo("b.jpg", "blue")
    make_pictures(PAGE, [seen])
    for name in ("a.jpg", "b.jpg"):
        photo(name, "red", quality=20)
    kept, lost = make_pictures(PAGE, [seen, unseen])
    assert np.allclose(Image.open(kept.address).getpixel((9, 9)), (0, 128, 0), atol=3)
    assert not any([kept.zoomed, kept.found, lost.address, lost.found])


def test_hidden_names_are_in_no_address():
    scab = photo("scab.jpg")
    make_pictures(PAGE, [scab])
    (made,) = make_pictures(PAGE, [scab], hide_names=True)
    assert "scab" not in str(made)
    assert Image.open(made.zoomed).size == (1600, 200)


def test_pictures_are_not_taken_for_photos_and_stay_in_their_folder():
    photo("a.jpg")
    (made,) = make_pictures(PAGE, [("a.jpg", "/../../elsewhere")])
    assert made.photo_id == file_id("a.jpg")
    assert find_photos(["."]).photos == ["./a.jpg"]


def test_no_file_is_overwritten():
    Path(FOLDER).write_text("mine")
    with pytest.raises(SlrqError, match="cannot hold the pictures"):
        make_pictures(PAGE, [photo("a.jpg")])
    Path(FOLDER).unlink()
    (made,) = make_pictures(PAGE, [photo("a.jpg")])
    Path(made.address).write_text("drawn on")
    make_pictures(PAGE, [photo("a.jpg")])
    assert Path(made.address).read_text() == "drawn on"
