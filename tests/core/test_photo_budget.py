"""However many threads decode, together they keep to one budget and give the same pixels."""

import sys
import threading
import time
from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageFile
from support import shell

from slrq.cores import map_in_order
from slrq.pages import thumbnail
from slrq.photos.budget import DECODING, FILES
from slrq.photos.decode import BadPhoto, decode
from slrq.photos.reading import read_photo

SIDE = 300
READERS = {
    "training": lambda path: decode(path, 32).tobytes(),
    "diagnosis": lambda path: read_photo(path, 32).pixels.tobytes(),
    "review page": partial(thumbnail, side=32),
}


@pytest.fixture
def paths(tmp_path):
    for k in range(8):
        Image.new("RGB", (SIDE, SIDE), (30 * k, 99, 0)).save(tmp_path / f"{k}.png")
    return sorted(tmp_path.iterdir())


class Machine:
    """Counts the pictures that Pillow is decoding at once, and has memory for only so many."""

    def __init__(self, monkeypatch, room=99):
        self.peak = 0
        self._decoding = 0
        self._lock = threading.Lock()
        prepare = ImageFile.ImageFile.load_prepare

        def load_prepare(image):
            with self._lock:
                if self._decoding == room:
                    raise MemoryError
                self._decoding += 1
                self.peak = max(self.peak, self._decoding)
            time.sleep(0.01)  # so that the other threads get as far as they may
            with self._lock:
                self._decoding -= 1
            prepare(image)

        monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", load_prepare)


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
@pytest.mark.parametrize(("bytes_a_pixel", "most_at_once"), [(1, 1), (20, 2)])
def test_threads_share_the_budget(paths, monkeypatch, read, bytes_a_pixel, most_at_once):
    expected = list(map(read, paths))
    monkeypatch.setattr(DECODING, "total", bytes_a_pixel * SIDE**2)
    monkeypatch.setattr(FILES, "total", 4 * paths[0].stat().st_size)
    machine = Machine(monkeypatch)
    assert list(map_in_order(read, paths, threads=8)) == expected
    assert 1 <= machine.peak <= most_at_once


def test_a_photo_that_fits_in_memory_alone_is_read_whatever_the_threads(paths, monkeypatch):
    expected = [decode(path, 32) for path in paths]
    Machine(monkeypatch, room=1)
    found = map_in_order(partial(decode, size=32), paths, threads=8)
    np.testing.assert_array_equal(list(found), expected)


def test_a_photo_that_never_fits_is_too_large_and_gives_its_share_back(paths, monkeypatch):
    with monkeypatch.context() as patch:
        Machine(patch, room=0)
        with pytest.raises(BadPhoto, match="not enough memory") as caught:
            decode(paths[0], 32)
    assert caught.value.status == "too_large"
    assert decode(paths[0], 32).shape == (32, 32, 3)


PEAK = """
import re, sys
from pathlib import Path
from slrq.cores import map_in_order
from slrq.photos import budget
from slrq.photos.decode import decode

budget.DECODING.total = 2**27
list(map_in_order(lambda path: decode(path, 32), [sys.argv[1]] * 4, int(sys.argv[2])))
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_four_threads_take_no_more_memory_for_large_photos_than_one(tmp_path):
    Image.new("RGB", (5000, 4000), "green").save(tmp_path / "large.png", compress_level=1)
    one, four = (
        int(shell(sys.executable, "-c", PEAK, tmp_path / "large.png", threads).stdout)
        for threads in (1, 4)
    )
    assert four < 1.5 * one
