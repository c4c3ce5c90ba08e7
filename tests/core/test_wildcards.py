import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from slrq.storage.wildcards import expand_arguments


@given(st.sets(st.text("[]!-12 ", min_size=1, max_size=4), min_size=1, max_size=6))
def test_brackets_stand_for_themselves(names):
    with tempfile.TemporaryDirectory() as root:
        for name in names:
            Path(root, name).mkdir()
            Path(root, name, "leaf.jpg").touch()
        patterns = [f"{root}/{name}/*.jp?" for name in names]
        assert expand_arguments(patterns) == [f"{root}/{name}/leaf.jpg" for name in names]


def test_what_matches_nothing_is_left_for_the_command():
    Path("r1.csv").touch()
    arguments = ["--by", "{date}/*", "r[1].csv", "", "-"]
    assert expand_arguments(arguments) == arguments
