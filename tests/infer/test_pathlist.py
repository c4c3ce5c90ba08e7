import io
from pathlib import Path

import pytest

from slrq_infer.run.pathlist import read_paths


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_a_list_names_the_same_files_in_any_encoding(encoding):
    names = ["здоровый лист.jpg", "ржавчина на яблоне.jpg", "парша у дороги.jpg", "plain.jpg"]
    for name in names:
        Path(name).touch()
    listed = "".join(f'"{name}" \r\n' for name in [*names, "lost.jpg"])
    assert read_paths(io.BytesIO(listed.encode(encoding))) == [*names, "lost.jpg"]
