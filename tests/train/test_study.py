import shutil

import numpy as np
import pytest
from support import cli, rows_of

from slrq_train.study.data import Findings, Table

AWKWARD = """<img src=x onerror="alert(1)">$x^$ 'q'"""


def test_the_study_writes_its_report_and_reuses_its_embeddings(
    leaves, tiny_recipe, tmp_path, monkeypatch, browser
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    for part in ("train", "field"):
        for name, source in (("rust", "rust"), ("scab", "scab"), (AWKWARD, "mildew")):
            shutil.copytree(leaves / part / source, tmp_path / part / name)
    shutil.copy(next((tmp_path / "field/rust").iterdir()), tmp_path / "train/rust/leak.jpg")
    weights = tiny_recipe.with_suffix(".safetensors")
    recipe = (
        "base = 'paper'\nalignment.steps = 2\n[backbone]\nname = 'test_efficientnet'\nsize = 64\n"
    )
    (tmp_path / "r.toml").write_text(f"{recipe}weights = '{weights}'")
    call = ("study", "train", "--test", "field", "--out", "s", "--recipe", "r.toml", "--draws", 2)
    said = cli(
        *call, "--shots", 4, "--compare-backbone", "test_efficientnet", "--compare-recipe", "r.toml"
    )
    assert "copies of test photos: train/rust/leak.jpg" in said.stderr

    controls = {(r["row"], r["column"]): r["mean"] for r in rows_of("s/tables/controls.csv")}
    assert (
        controls["Ansatz after the data", "Test accuracy"]
        == controls["No alignment", "Test accuracy"]
    )
    assert {row["row"] for row in rows_of("s/tables/recipes.csv")} == {"r"}
    page = browser.opened(tmp_path / "s/report.html")
    assert AWKWARD in page.find_element("tag name", "body").text
    assert page.execute_script("return [...document.images].every(image => image.naturalWidth)")
    assert len(page.find_elements("css selector", ".pair img")) == len(
        list(tmp_path.glob("s/figures/*.pdf"))
    )
    browser.assert_quiet()

    assert 0 <= min(map(float, controls.values())) <= max(map(float, controls.values())) <= 1
    qka = {(r["row"], r["column"]): r["mean"] for r in rows_of("s/tables/qka.csv")}
    assert qka["[0, 1]", "Test accuracy"] == controls["Ansatz first, aligned", "Test accuracy"]
    widths = {(r["row"], r["column"]): r["mean"] for r in rows_of("s/tables/bandwidth.csv")}
    assert widths["1.0", "Test accuracy"] == controls["No alignment", "Test accuracy"]

    first = rows_of("s/tables/controls.csv")
    again = cli(*call, "--shots", 4, "--compare-backbone", "test_efficientnet")
    assert "Embedding" in said.stderr
    assert "Embedding" not in again.stderr
    assert rows_of("s/tables/controls.csv") == first


def test_a_folder_of_other_files_is_not_written_into(field):
    said = cli("study", field, "--test", field, "--out", field, status=1)
    assert "holds other files" in said.stderr


def test_intervals_are_students():
    draws = [Findings({"t": {"row": {"column": value}}}) for value in (1.0, 2.0, 3.0)]
    table = Table.over(draws, "t")
    assert (table.mean[0, 0], table.margin[0, 0]) == pytest.approx(
        (2, 4.3027 / np.sqrt(3)), abs=1e-4
    )
