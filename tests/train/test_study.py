import shutil
from collections import Counter

import numpy as np
import pytest
from browser import PHONE
from scipy.stats import ttest_rel
from sklearn.metrics import f1_score
from support import cli, rows_of

from slrq_train.study import description
from slrq_train.study.data import QUANTUM
from slrq_train.study.figures import class_labels
from slrq_train.study.run import Plan, conduct
from slrq_train.study.tables import study_tables

AWKWARD = """<img src=x onerror="alert(1)">$x^$ 'q'"""
LONG = "苹果黑星病_सेब_جرب_" + "Venturia_inaequalis" * 6
CONTROLS = [f"Tuned {kind} SVM, {on}" for kind in ("RBF", "linear") for on in ("angles", "PCA")]
PRINTED_AREAS = {"A4": (680, 1009), "Letter": (702, 942)}  # in CSS pixels, inside 15 mm margins


@pytest.fixture(scope="module")
def folder(leaves, tiny_recipe, tmp_path_factory):
    """A finished study in `s`, with its photos and its recipe."""
    folder = tmp_path_factory.mktemp("study")
    for part in ("train", "field"):
        for name, source in (("rust", "rust"), (LONG, "scab"), (AWKWARD, "mildew")):
            shutil.copytree(leaves / part / source, folder / part / name)
    shutil.copy(next((folder / "field/rust").iterdir()), folder / "train/rust/leak.jpg")
    for photo in sorted((folder / "field" / LONG).iterdir())[:2]:
        photo.rename(folder / "field" / AWKWARD / f"mislabelled-{photo.name}")
    weights = tiny_recipe.with_suffix(".safetensors")
    (folder / "r.toml").write_text(
        "base = 'paper'\nalignment.steps = 2\n"
        f"[backbone]\nname = 'test_efficientnet'\nsize = 64\nweights = '{weights}'"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("SLURM_CPUS_PER_TASK", "1")
        said = cli(
            *("study", "train", "--test", "field", "--out", "s", "--recipe", "r.toml"),
            *("--draws", 2, "--shots", 4, "--seed", 7),
            *("--compare-backbone", "test_efficientnet", "--compare-recipe", "r.toml"),
        )
    assert "Embedding" in said.stderr
    return folder


def cells(folder, table):
    """By the first two columns."""
    return {tuple(row.values())[:2]: row for row in rows_of(folder / f"s/tables/{table}.csv")}


def by_draw(cell):
    return np.array([float(cell["draw_1"]), float(cell["draw_2"])])


def one_draw(folder, recipe):
    """The finished study's first, under another recipe."""
    plan = Plan(
        folder / "train",
        folder / "field",
        recipe=str(recipe),
        backbones=["test_efficientnet"],
        draws=1,
        shots=4,
        seed=7,
    )
    return conduct(plan, folder / "s")


def test_every_score_follows_from_the_predictions(folder):
    predictions = rows_of(folder / "s/tables/predictions.csv")
    draws = [[row for row in predictions if row["draw"] == draw] for draw in "12"]

    def accuracies(head):
        return [np.mean([row[head] == row["true_class"] for row in rows]) for rows in draws]

    scores = cells(folder, "scores")
    for head in (QUANTUM, *CONTROLS, "XGBoost, LDA"):
        f1 = [
            f1_score([r["true_class"] for r in rows], [r[head] for r in rows], average="macro")
            for rows in draws
        ]
        assert by_draw(scores[head, "Test accuracy"]) == pytest.approx(accuracies(head), abs=1e-6)
        assert by_draw(scores[head, "Test macro-F1"]) == pytest.approx(f1, abs=1e-6)
    assert float(scores["Majority class", "Test accuracy"]["mean"]) == pytest.approx(8 / 18, 1e-5)

    curve = cells(folder, "photos-a-class")
    for size in "25":
        for head in (QUANTUM, *CONTROLS):
            expected = accuracies(f"{head}, {size} photos a class")
            assert by_draw(curve[size, head]) == pytest.approx(expected, abs=1e-6)
    whole_model = by_draw(cells(folder, "recipes")["r", "Test accuracy"])
    assert whole_model == pytest.approx(accuracies("Recipe r"), abs=1e-6)

    counts = {pair: int(row["predictions"]) for pair, row in cells(folder, "confusion").items()}
    assert Counter(counts) == Counter((row["true_class"], row[QUANTUM]) for row in predictions)
    assert (LONG, QUANTUM) in cells(folder, "f1-by-class")


def test_the_same_head_scores_alike_in_every_table(folder):
    def accuracy(table, row):
        return by_draw(cells(folder, table)[row, "Test accuracy"]).tolist()

    assert accuracy("qka", "[0, 1]") == accuracy("controls", QUANTUM) == accuracy("scores", QUANTUM)
    assert accuracy("bandwidth", "1.0") == accuracy("controls", "No alignment")
    assert accuracy("controls", "Ansatz after the data") == accuracy("controls", "No alignment")


def test_the_intervals_of_scores_stay_within_0_and_1(folder):
    for table in ("scores", "controls", "f1-by-class", "photos-a-class", "shots", "bandwidth"):
        for cell in cells(folder, table).values():
            assert 0 <= float(cell["low"]) <= float(cell["mean"]) <= float(cell["high"]) <= 1


def test_the_page_opens_with_the_verdict_and_says_what_was_run(folder, browser):
    browser.opened(folder / "s/report.html")
    accuracy = {
        head: by_draw(cell)
        for (head, measure), cell in cells(folder, "scores").items()
        if measure == "Test accuracy"
    }
    best = browser.find("#verdict i").text
    classical = [own.mean() for head, own in accuracy.items() if head.endswith(("A", "angles"))]
    assert len(classical) == 12
    assert accuracy[best].mean() == pytest.approx(max(classical))
    gains = accuracy[QUANTUM] - accuracy[best]
    evidence = browser.find("#evidence li").text
    assert f"won {np.sum(gains > 0)} of the 2 draws and lost {np.sum(gains < 0)}" in evidence
    clear = np.ptp(gains) > 1e-5 and ttest_rel(accuracy[QUANTUM], accuracy[best]).pvalue < 0.05
    assert ("no clear difference" not in browser.find("#verdict").text) == clear

    settings = browser.find("#settings").text
    # Each of two ansatz layers turns both qubits, with one CX between; the map is H, P, CX, P, CX.
    assert "2 qubits, depth 8 and 3 two-qubit gates" in settings
    assert all(words in settings for words in ("seeds 7 to 8", "[0, 1], fixed", "field: 18 photos"))
    assert "copies of test photos: train/rust/leak.jpg" in browser.find("#warnings").text
    assert "in 2 of 2 draws" in browser.find("#after").text

    for table in ("#classes", "#f1-by-class", ".confusion"):
        assert set(browser.texts(f"{table} bdi")) == {AWKWARD, LONG, "rust"}
    assert browser.texts("#key bdi") == [LONG]
    assert browser.run("return [...document.images].every(image => image.naturalWidth)")
    in_html = {"confusion", "f1-by-class"}
    drawn = {figure.stem for figure in folder.glob("s/figures/*.pdf")}
    assert in_html < drawn
    assert len(browser.texts(".pair img")) == len(drawn - in_html)
    browser.assert_quiet()


def test_on_a_phone_row_names_stay_in_view(folder, browser):
    browser.resize(PHONE)
    browser.opened(folder / "s/report.html")
    assert browser.run("return document.documentElement.scrollWidth") <= PHONE[0]
    scrolled, names = browser.run(
        """
        const boxes = [...document.querySelectorAll('.scroll')];
        boxes.forEach(box => box.scrollLeft = 9999);
        const names = [...document.querySelectorAll('td:first-child')];
        return [boxes.some(box => box.scrollLeft), names.map(n => n.getBoundingClientRect())];
        """
    )
    assert scrolled
    assert all(0 <= name["left"] < name["right"] < PHONE[0] for name in names)


@pytest.mark.parametrize("paper", PRINTED_AREAS)
def test_in_print_nothing_is_cut_off_or_parted_from_its_heading(folder, browser, paper):
    width, height = PRINTED_AREAS[paper]
    browser.opened(folder / "s/report.html")
    browser.page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        # Columns of a sheet's size break by the same rules as sheets do, and can be measured.
        overflow, sheets = browser.run(
            """
            const [width, height] = arguments;
            document.body.style = `width: ${width}px; height: ${height}px; margin: 0;
                columns: ${width}px; column-gap: 0; column-fill: auto`;
            const all = selector => [...document.querySelectorAll(selector)];
            const sheet = each => Math.floor((each.getClientRects()[0].left + 1) / width);
            const under = heading => heading.parentNode.matches('.mistake')
                ? heading.parentNode.querySelector('figure:last-child')
                : heading.nextElementSibling;
            return [
                all('.scroll').map(box => box.firstChild.getClientRects()[0].width
                    - box.getClientRects()[0].width),
                all('h2, h3').map(heading => [sheet(heading), sheet(under(heading))]),
            ];
            """,
            width,
            height,
        )
    finally:
        browser.page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert browser.texts(".mistake")
    assert max(overflow) < 1
    assert sheets[-1][0] > 3
    assert all(heading == content for heading, content in sheets)


def test_another_head_reuses_the_embeddings_and_is_described_as_it_ran(folder, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    changes = """
        held_out.validation_photos = 0
        angles = { interval = "tuned", medians = [0.5] }
        alignment = { steps = 1, on = "held_out", objective = "log_loss" }
        circuit.bandwidth = true
        svm.c = [1]
        """
    other = folder / "other.toml"
    other.write_text((folder / "r.toml").read_text().replace("alignment.steps = 2", changes))
    cached = {file: file.stat().st_mtime_ns for file in folder.glob("s/embeddings/*")}
    study = one_draw(folder, other)
    assert {file: file.stat().st_mtime_ns for file in folder.glob("s/embeddings/*")} == cached

    before = [row["Random forest, PCA"] for row in rows_of(folder / "s/tables/predictions.csv")]
    again = [study.data.classes[k] for k in study.predictions("Random forest, PCA")[0]]
    assert again == before[: len(again)]

    said = description.settings(study, study_tables(study)["scores"])
    assert said["Interval"].endswith("median value 0.5, fixed")
    assert said["C"] == "1, fixed"
    assert "one of 0.5, 0.75, 0.9, chosen" in said["Tuned heads"]
    assert "replace the recipe's 5 folds; θ is aligned on the training photos" in said["Recipe"]


def test_a_circuit_from_a_file_is_studied_with_its_own_gates(folder, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    (folder / "own.qasm").write_text(
        'OPENQASM 3; include "stdgates.inc"; input float a; input float w; qubit[3] q;'
        "ry(w * a) q[0]; cx q[0], q[1]; cx q[1], q[2]; rx(a) q[2];"
    )
    own = folder / "own.toml"
    circuit = "\n[circuit]\nqasm = 'own.qasm'\ntrainable = ['w']"
    own.write_text((folder / "r.toml").read_text() + circuit)
    study = one_draw(folder, own)
    tables = study_tables(study)
    said = description.settings(study, tables["scores"])
    assert said["Circuit"].startswith("own.qasm: 3-qubit circuit")
    assert said["Circuit size"].startswith("3 qubits, depth 4 and 2 two-qubit gates")
    assert (
        "2 after LDA. The angles are LDA's values, rescaled; the circuit takes 1" in said["Spaces"]
    )
    assert "Projected kernel, tuned interval" in tables["variations"].rows
    assert "No entanglement" not in tables["controls"].rows


def test_a_folder_of_other_files_is_not_written_into(field):
    said = cli("study", field, "--test", field, "--out", field, status=1)
    assert "holds other files" in said.stderr


def test_a_figure_numbers_the_classes_that_it_cannot_name():
    labels = class_labels(["Парша", "黑星病", "جرب", "a" * 200, "_rouille brûlée"])
    assert labels == ["1. Парша", "Class 2", "Class 3", "Class 4", "5. _rouille brûlée"]
