"""Time the making and the opening of a review page of many photos, in Chromium and Firefox."""

import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
from PIL import Image

import slrq
from slrq.messages import text_table
from slrq.model import Model
from slrq.photos.walk import find_photos
from slrq_infer.review.page import ReviewPage

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser import Browser, Chromium, Firefox

PHOTOS_A_PLOT = 200
MOST_DIAGNOSED = 100
TRIES = 5
UNTIL_DRAWN = """
    const pictures = [...document.querySelectorAll(".card img")];
    Promise.all(pictures.map((each) => each.decode()))
      .then(() => requestAnimationFrame(() => setTimeout(arguments[0], 0, pictures.length)));
"""


def make_page(model: Model, folder: str, photos: int, page: Path) -> float:
    """A few photos stand for many, as small copies that each have their own content id."""
    rows = model.diagnose(find_photos([folder]).photos[:MOST_DIAGNOSED], evidence=True)
    rows = [row for row in rows if row.status == "ok"]
    small = [Image.open(row.path).convert("RGB").resize((256, 256)) for row in rows]
    review = ReviewPage(page, model)
    for k in range(photos):
        path = page.parent / "field" / f"plot{k // PHOTOS_A_PLOT}" / f"IMG_{k:05}.JPG"
        path.parent.mkdir(parents=True, exist_ok=True)
        small[k % len(rows)].save(path, comment=str(k))
        review.add(replace(rows[k % len(rows)], path=str(path), photo_id=""))
    started = time.perf_counter()
    review.write()
    return time.perf_counter() - started


def opening_time(browser: Browser, page: Path) -> float:
    """Until the counts and the first cards' pictures are drawn."""
    browser.page.get("about:blank")
    started = time.perf_counter()
    browser.page.get(page.as_uri())
    if not browser.page.execute_async_script(UNTIL_DRAWN):
        raise click.ClickException("the page shows no picture")
    return time.perf_counter() - started


@click.command(help=__doc__)
@click.argument("model_file", metavar="MODEL")
@click.argument("folder")
@click.option("--photos", default=20_000, show_default=True)
def main(model_file: str, folder: str, photos: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "review.html")
        seconds = make_page(slrq.load(model_file), folder, photos, page)
        print(f"{photos:,} photos: made in {seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB")
        rows = []
        for kind in (Chromium, Firefox):
            browser = kind(Path(scratch, "downloads"))
            try:
                times = [opening_time(browser, page) for _ in range(TRIES)]
            finally:
                browser.page.quit()
            rows.append([kind.__name__, times[0], statistics.median(times)])
    print(text_table([["", "First opening, s", f"Median of {TRIES}, s"], *rows]))


if __name__ == "__main__":
    main()
