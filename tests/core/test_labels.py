import codecs
import csv
import io
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slrq import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq.labels.names import class_names, is_healthy, lookalikes, symptom_names

TRUTH = {"a1": "scab", "a2": "rust", "a3": "scab+rust", "a4": "healthy", "7": "scab"}
LINES = ["image,label", *(f"{name}.jpg,{label}" for name, label in TRUTH.items())]
CLEAN = "\n".join(LINES) + "\n"
MARKS = "id,scab,rust\na1,1,0\na2,0,1\na3,1,1\na4,0,0\n7,1,0\n"


def touch(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(*(f"photos/plot/{name}.jpg" for name in TRUTH))


def read(*tables, data=("photos",), known=()):
    paths = [Path(f"table{k}.csv") for k in range(len(tables))]
    for path, table in zip(paths, tables, strict=True):
        path.write_bytes(table if isinstance(table, bytes) else table.encode())
    return {Path(row.photo).stem: row.label for row in labelled_photos(data, paths, known)}


def names(*labels):
    return list(class_names(dict.fromkeys(labels, "here")).values())


def test_spellings_of_one_set_of_symptoms_are_one_class():
    assert names("scab+rust", "Rust + Scab", " SCAB+rust+scab") == ["scab+rust"] * 3


def test_a_space_separates_symptoms_only_where_each_word_is_a_whole_label():
    assert names("scab", "rust", "scab rust", "leaf rust")[2:] == ["scab+rust", "leaf rust"]
    assert names("leaf rust", "scab", "scab, leaf rust")[2] == "scab+leaf rust"


@pytest.mark.parametrize("label", ["a|b", "healthy+scab", "Pear_healthy+scab", "+", "x" * 300])
def test_a_label_that_cannot_be_a_class_is_refused_with_its_place(label):
    with pytest.raises(SlrqError, match="here"):
        names(label)


def test_a_crops_own_healthy_class_counts_as_healthy():
    labels = ["Healthy", "Potato___healthy", "unhealthy", "not healthy"]
    assert list(map(is_healthy, labels)) == [True, True, False, False]


def test_several_crops_healthy_classes_stay_distinct_and_none_is_a_symptom():
    classes = ["Apple_healthy", "Pear_healthy", "healthy", "scab", "scab+rust"]
    assert names(*classes) == classes
    assert symptom_names(classes) == ["rust", "scab"]


def test_slips_and_punctuation_look_alike_but_numbered_stages_do_not():
    found = lookalikes(["leaf spot", "leaf_spot", "mildew", "mildw", "stage1", "stage2", "rust"])
    assert found == [("leaf spot", "leaf_spot"), ("mildew", "mildw")]


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Orchard survey, spring\nName,Block 4\n,\n\n" + CLEAN.replace("\n", "\n,\n"),
        CLEAN.replace(",", " , ").replace("image", " File Name").replace("label", "LABELS"),
        CLEAN.replace(".jpg", ".JPG").replace("a1", "A1"),
        CLEAN.replace(".jpg", ""),
        "\n".join([LINES[0], *("C:\\Users\\x\\plot\\" + line for line in LINES[1:])]),
        "\n".join([LINES[0], *("photos/plot/" + line for line in LINES[1:])]),
        "\n".join(LINES[1:]),
        CLEAN.replace("image,label", "Bild,Befund"),
        CLEAN.replace("scab+rust", "scab rust"),
        "\n".join(f"{k or 'id'},{line},note" for k, line in enumerate(LINES)),
        MARKS,
        MARKS.replace("\n", ",1\n").replace("rust,1", "rust,is_train"),
        MARKS.replace(",1", ",1.0E+00").replace("7,", "7.0,"),
        MARKS.replace(",1", ",TRUE").replace(",0", ",FALSE"),
        "Survey\n" + MARKS.replace(",", ";") + "Total;3;2\n",
        "id,healthy,scab,rust\na1,,x\na2,,,x\na3,,x,x\na4,x\n7,,x\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_tables_labels(table):
    assert read(table) == TRUTH


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive_the_encodings_that_spreadsheets_use(encoding):
    found = read(CLEAN.replace("rust", "oïdium sévère").encode(encoding))
    assert found["a2"] == "oïdium sévère"


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Name", "Meaning"])
    book.active.append(["scab", "dark spots"])
    sheet = book.create_sheet()
    for row in (["Survey"], [], ["ID", "Label"], *TRUTH.items()):
        sheet.append([7.0 if cell == "7" else cell for cell in row])
    book.save(data := io.BytesIO())
    return data.getvalue()


def test_a_workbook_is_read_from_whichever_sheet_has_the_table():
    assert read(workbook()) == TRUTH


def test_what_does_not_match_is_named(caplog):
    found = read(CLEAN.replace("a1.jpg", "lost.jpg").replace("7.jpg,scab", "7.jpg,scabb"))
    assert "a1" not in found
    for words in (
        "lost.jpg (row 2)",
        "no row in a table: photos/plot/a1.jpg",
        "'scab' and 'scabb'",
    ):
        assert words in caplog.text


def test_blank_labels_are_skipped_and_a_later_table_overrides_with_a_message(caplog):
    assert read(CLEAN, "path,label\na1,rust\na2,\n") == TRUTH | {"a1": "rust"}
    assert "a1.jpg from scab to rust" in caplog.text


def test_a_photo_that_one_table_labels_twice_is_left_out(caplog):
    assert "a1" not in read(CLEAN + "a1.jpg,rust\n")
    assert "both scab" in caplog.text


def test_a_table_adds_to_class_folders_and_corrects_them_but_plots_never_become_classes():
    touch(*(f"first/{label}/{label}{k}.jpg" for label in ("scab", "rust") for k in range(2)))
    found = read("path,label\na1,rust\nscab0,rust\n", data=("first", "photos"))
    assert found == {
        "a1": "rust",
        "rust0": "rust",
        "rust1": "rust",
        "scab0": "rust",
        "scab1": "scab",
    }


def test_hidden_and_system_folders_never_become_classes():
    touch(
        "d/scab/1.jpg", "d/scab/._2.jpg", "d/.cache/3.jpg", "d/__MACOSX/scab/4.jpg", "d/rust/5.jpg"
    )
    assert read(data=["d"]) == {"1": "scab", "5": "rust"}


def test_a_row_never_takes_a_namesake_from_another_folder(caplog):
    assert "a1" not in read(CLEAN.replace("a1.jpg", "other_plot/a1.jpg"))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("", "no header"),
        ("image,kind,wet,cut\na1,scab,1,0\na2,scab,0,1\n", "which column"),
        ("image,scab,rust\na1,3,0\na2,2,1\na3,0,0\n", "row 2: scab is '3'"),
        ("image,condition,ripe\na1,scab,yes\na2,rust,no\n", "which column"),
        ("image,category,scab,rust\na1,leaf,1,0\n", "which column"),
        ("id,name,label\n7,a1,scab\n", "they disagree"),
        ("image,first,second\na1.jpg,scab,rust\n", "which column"),
        (CLEAN.replace("scab+rust", "scab,rust"), "row 4: more cells"),
        (MARKS.replace("a2,0,1", "a2,0,2"), "row 3: rust is '2'"),
        (MARKS.replace("a2,0,1", "a2,0,"), "row 3: rust is ''"),
        (CLEAN.replace(",rust", ',"rust'), "quote is never closed"),
        ("image,label\nnone.jpg,scab\n", "no photo was found"),
        (b"PK\x03\x04 and no more", "not a readable .xlsx"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(table, words):
    with pytest.raises(SlrqError, match=f"table0.csv.*{words}"):
        read(table)


def test_a_name_that_fits_two_photos_is_refused():
    touch("photos/other/a1.jpg")
    with pytest.raises(SlrqError, match="could be any of"):
        read(CLEAN)


@given(st.permutations(list(TRUTH.items())), st.sampled_from(",;\t|"), st.booleans(), st.booleans())
def test_order_separator_and_quoting_do_not_matter(rows, separator, quoted, swapped):
    quoting = csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows(row[:: -1 if swapped else 1] for row in [("id", "class"), *rows])
    assert read(text.getvalue()) == TRUTH


def test_a_path_from_the_working_folder_wins_over_a_namesake_in_the_data():
    touch("flat/a1.jpg", "flat/a2.jpg", "downloads/t.csv")
    Path("downloads/t.csv").write_text("path,label\nphotos/plot/a1.jpg,rust")
    assert labelled_photos(["flat"], ["downloads/t.csv"])[0].photo == "photos/plot/a1.jpg"


def test_a_table_of_both_splits_brings_no_test_photo_into_training(caplog):
    touch("test/t1.jpg")
    assert read(CLEAN + "test/t1.jpg,scab\n") == TRUTH
    assert "outside the folders given" in caplog.text


def test_a_correction_applies_through_a_link_and_blank_rows_keep_their_folders_label():
    touch("first/scab/s1.jpg", "first/scab/s2.jpg", "first/rust/r1.jpg")
    Path("link").symlink_to("first")
    Path("t.csv").write_text("path,label\nfirst/scab/s1.jpg,rust\nfirst/scab/s2.jpg,")
    assert [row.label for row in labelled_photos(["link"], ["t.csv"])] == ["rust", "rust", "scab"]


def test_in_a_flat_folder_a_row_of_a_missing_sibling_folder_finds_no_photo():
    table = "path,label\nplot/a1.jpg,scab\ntest/a2.jpg,rust\n"
    assert read(table, data=["photos/plot"]) == {"a1": "scab"}
