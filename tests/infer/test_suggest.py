import shutil
from collections import Counter
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import cli, rows_of

from slrq.labels.dataset import labelled_photos
from slrq.photos.identity import file_id
from slrq_infer.suggestion.chosen import Candidate, choose, doubt, facility_location


def candidates(kind, doubts, distance=0.0, familiar=True):
    rng = np.random.default_rng(len(doubts))
    return [
        Candidate(f"{kind} {k}", rng.normal(size=8), (), familiar, value, distance)
        for k, value in enumerate(doubts)
    ]


def test_the_closest_call_is_most_in_doubt():
    chances = np.array([[0.1, 0.45, 0.45], [0.25, 0.5, 0.25], [1, 0, 0]])
    assert doubt(chances).tolist() == [1, 0.75, 0]


def test_most_are_close_calls_and_a_new_disease_is_not_passed_over():
    field = [
        *candidates("easy", [0.1] * 500),
        *candidates("close", [0.9] * 200),
        *candidates("far", [0.1] * 20, distance=3),
        *candidates("strange", [1] * 20, distance=2, familiar=False),
        *candidates("junk", [1] * 300, distance=9, familiar=False),
    ]
    kinds = [each.photo_id.split()[0] for each in choose(iter(field), 40)]
    assert Counter(kinds[:20]) == Counter(kinds[20:]) == {"close": 18, "far": 1, "strange": 1}


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 60))
def test_as_many_as_were_asked_for_each_once(familiar, unfamiliar, number):
    field = candidates("a", [0.5] * familiar) + candidates("b", [1] * unfamiliar, familiar=False)
    chosen = [each.photo_id for each in choose(iter(field), number)]
    assert len(set(chosen)) == len(chosen) == min(number, len(field))


def test_training_photos_and_copies_are_left_out(model_file, field, leaves):
    shutil.copytree(field, "again")
    cli("suggest", model_file, field, "again", leaves / "train", "--out", "a.csv", "--count", 99)
    listed = [row["photo_id"] for row in rows_of("a.csv")]
    assert sorted(listed) == sorted(map(file_id, field.glob("*/*")))


def test_one_photo_is_chosen_from_each_cluster_before_a_second_from_any():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(4), [30, 10, 10, 10])
    embeddings = 5 * np.eye(4)[cluster] + rng.normal(0, 0.05, (60, 4))
    assert sorted(cluster[facility_location(embeddings, np.ones(60), 4)]) == [0, 1, 2, 3]


def test_the_filled_in_table_joins_the_first_data(model_file, field, leaves):
    (field / "broken.jpg").write_text("no photo")
    said = cli("suggest", model_file, field, "--out", "tables/next.csv", "--count", 5)
    assert "1 photo that could not be read" in said.stderr
    rows = rows_of("tables/next.csv")
    assert [row["label"] for row in rows] == [""] * 5
    filled = [f"{row['path']},{Path(row['path']).parent.name}" for row in rows[:4]]
    Path("tables/next.csv").write_text("\n".join(["path,label", *filled, rows[4]["path"]]))
    assert len(labelled_photos([leaves / "train"], ["tables/next.csv"])) == 40 + 4
    said = cli("suggest", model_file, field, "--out", "tables/next.csv", status=1)
    assert "--overwrite" in said.stderr
