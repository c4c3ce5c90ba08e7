from pathlib import Path

import numpy as np
from PIL import Image
from support import cli, rows_of

from slrq.labels.dataset import labelled_photos
from slrq_infer.suggestion import acquisition_score, facility_location


def test_a_close_call_between_common_classes_is_worth_most():
    chances = np.array([[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5], [1, 0, 0, 0]])
    assert acquisition_score(chances, np.array([0.4, 0.4, 0.1, 0.1])).argsort().tolist() == [
        2,
        1,
        0,
    ]


def test_one_photo_is_chosen_from_each_cluster_before_a_second_from_any():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(4), [30, 10, 10, 10])
    embeddings = 5 * np.eye(4)[cluster] + rng.normal(0, 0.05, (60, 4))
    assert sorted(cluster[facility_location(embeddings, np.ones(60), 4)]) == [0, 1, 2, 3]


def test_the_filled_in_table_joins_the_first_data(model_file, field, leaves):
    Image.new("RGB", (99, 99)).save(field / "blank.jpg")
    said = cli("suggest", model_file, field, "--out", "tables/next.csv", "--count", 5)
    assert "unfamiliar" in said.stderr
    rows = rows_of("tables/next.csv")
    assert [row["label"] for row in rows] == [""] * 5
    filled = [f"{row['path']},{Path(row['path']).parent.name}" for row in rows[:4]]
    Path("tables/next.csv").write_text("\n".join(["path,label", *filled, rows[4]["path"]]))
    assert len(labelled_photos([leaves / "train"], ["tables/next.csv"])) == 40 + 4
    cli("suggest", model_file, field, "--out", "tables/next.csv", status=1)
