import codecs
import cProfile
import csv
import io
import json
import os
import re
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slrq import SlrqError
from slrq.labels.dataset import labelled_photos

TRUTH = {"a1": "scab", "a2": "rust", "a3": "scab+rust", "a4": "healthy", "7": "scab"}
LINES = ["image,label", *(f"{name}.jpg,{label}" for name, label in TRUTH.items())]
CLEAN = "\n".join(LINES) + "\n"
MARKS = "id,scab,rust\na1,1,0\na2,0,1\na3,1,1\na4,0,0\n7,1,0\n"


def touch(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.fixture(autouse=True)
def photos():
    touch(*(f"photos/plot/{name}.jpg" for name in TRUTH))


def read(*tables, data=("photos",), known=()):
    paths = [Path(f"table{k}.csv") for k in range(len(tables))]
    for path, table in zip(paths, tables, strict=True):
        path.write_bytes(table if isinstance(table, bytes) else table.encode())
    return {Path(row.photo).stem: row.label for row in labelled_photos(data, paths, known)}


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
        MARKS.replace("\n", ",0\n").replace("rust,0", "rust,Unlabeled"),
        re.sub(r"(\w+.jpg)", r"https://example.org/plot/\1?size=2", CLEAN),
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


def test_an_appended_row_corrects_an_earlier_one(caplog):
    assert read(CLEAN + "a1.jpg,rust\na2,scab\n") == TRUTH | {"a1": "rust", "a2": "scab"}
    assert "a1.jpg from scab to rust (table0.csv, row 7)" in caplog.text
    assert read(CLEAN + "7.jpg,rust\n") == TRUTH | {"7": "rust"}


def test_neighbouring_rows_that_disagree_are_no_correction(caplog):
    one_row_a_symptom = "image,label\na1,scab\na1,rust\na2,rust\na3,scab\na3,rust\n"
    assert read(one_row_a_symptom) == {"a2": "rust"}
    assert "a1.jpg is both scab" in caplog.text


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


def test_a_row_never_takes_a_namesake_from_another_folder():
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
        (
            "id,main,scab,rust,severity\na1,1,1,0,1\na2,2,0,1,3\na3,2,1,1,1\na4,0,0,0,0\n",
            "other than 0 and 1: main, severity. .* remove them",
        ),
        ('image,label\na1,"[0, 1]"\na2,"[1, 0]"\n', "row 2: .* does not name its symptoms"),
        ("image;label\na1;scab\na2;['scab', 'ru\n", "row 3: .* nor a whole list"),
        ('image;label\na1;{"scab": true}\n', "row 2: .* no one list of names"),
        ("id,image,label\n1,none.jpg,scab\n", "no photo was found"),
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


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "spell",
    [
        repr,
        json.dumps,
        lambda names: repr(tuple(names)) if names else "[]",
        lambda names: repr(names).replace(",", ""),
        lambda names: "{" + ",".join(names) + "}",
        lambda names: json.dumps({"choices": names}),
        lambda names: repr({"choices": names}),
        lambda names: json.dumps([{"x": 1, "rectanglelabels": [name]} for name in names]),
    ],
)
def test_a_list_in_a_cell_is_a_set_of_symptoms(spell):
    lists = {k: [] if label == "healthy" else label.split("+") for k, label in TRUTH.items()}
    assert read(as_csv(["id", "label"], *((k, spell(v)) for k, v in lists.items()))) == TRUTH


def test_brackets_and_apostrophes_in_a_name_make_no_list():
    labels = {"a1": "(early) blight", "a2": "[x] rust", "a3": "Pierce's disease", "a4": "(none)"}
    assert read(as_csv(["id", "label"], *labels.items())) == labels


@pytest.mark.parametrize("word", ["no_label", "Unlabeled", "unlabelled", "No Label", "N/A", "NaN"])
def test_a_word_for_no_label_is_skipped_and_counted(word, caplog):
    caplog.set_level("INFO")
    assert read(CLEAN.replace("healthy", word)).keys() == TRUTH.keys() - {"a4"}
    assert "Skipped 1 photo with no label" in caplog.text


@pytest.mark.parametrize(
    "table",
    [
        "id,Healthy Leaf,scab\na1,0,1\na2,0,0\na4,1,0\n",
        "id,normal,scab,Unlabeled\na1,0,1,0\na2,0,0,1\na3,0,0,0\na4,1,0,0\n",
        "id,label\na1,['scab']\na2,[]\na4,['1_health']\n",
    ],
)
def test_no_symptom_is_no_label_where_the_table_has_a_name_for_healthy(table):
    assert read(table).keys() == {"a1", "a4"}


def test_a_row_of_zeros_joins_the_models_healthy_class():
    assert read(MARKS, known=["Normal", "rust", "scab"])["a4"] == "Normal"


@pytest.mark.parametrize(
    ("encoding", "label"),
    [
        ("cp1250", "mączniak jabłoni"),
        ("cp1251", "мучнистая роса"),
        ("cp1252", "brûlure bactérienne"),
        ("cp1252", "tizón tardío"),
        ("cp1252", "Blattdürre"),
        ("cp1253", "περονόσπορος"),
        ("cp1254", "yaprak yanıklığı"),
        ("cp932", "りんごのうどんこ病と黒星病"),
    ],
)
def test_a_windows_code_page_gives_the_names_as_written(encoding, label):
    assert read(CLEAN.replace("rust", label).encode(encoding))["a2"] == label


def test_a_code_page_in_doubt_is_refused():
    with pytest.raises(SlrqError, match=r"table0.csv.*save as UTF-8"):
        read(CLEAN.replace("rust", "oïdium").encode("cp1252"))


@pytest.mark.parametrize(
    "address",
    [
        "/data/upload/1/0c1f77ab-leaf_{}.jpg",
        "/data/local-files/?d=1/leaf%20%28{}%29.jpg",
        "s3://bucket/1/leaf ({}).jpg",
    ],
)
def test_label_studios_export_is_read(address):
    touch(*(f"1/leaf ({k}).jpg" for k in (3, 2, 1)))
    choices = {3: "scab", 2: '{"choices":["scab","rust"]}', 1: "healthy"}
    rows = [
        [row, 1, choice, "2026-02-08", row, address.format(k), 2.5]
        for row, (k, choice) in enumerate(choices.items(), 1)
    ]
    header = ["annotation_id", "annotator", "choice", "created_at", "id", "image", "lead_time"]
    expected = {"leaf (3)": "scab", "leaf (2)": "scab+rust", "leaf (1)": "healthy"}
    assert read(as_csv(header, *rows), data=["1"]) == expected


def test_an_id_names_the_photos_where_the_address_beside_it_finds_none():
    rows = [(k, f"https://example.org/{k}/medium.jpg", label) for k, label in TRUTH.items()]
    assert read(as_csv(["id", "image_url", "label"], *rows)) == TRUTH


def test_row_numbers_never_stand_in_for_photos_that_are_missing():
    touch("numbered/1.jpg", "numbered/2.jpg")
    with pytest.raises(SlrqError, match="no photo was found"):
        read("id,image,label\n1,x.jpg,scab\n2,y.jpg,rust\n", data=["numbered"])


def test_two_rows_from_different_folders_do_not_share_one_photo():
    table = "path,label\nD:/east/a1.jpg,scab\nD:/east/a2.jpg,rust\nD:/west/a1.jpg,rust\n"
    assert read(table, data=["photos/plot"]) == {"a2": "rust"}


def test_a_row_added_here_corrects_a_table_from_another_computer():
    table = "path,label\nD:/x/a1.jpg,scab\nD:/x/a2.jpg,rust\nphotos/plot/a1.jpg,rust\n"
    assert read(table, data=["photos/plot"]) == {"a1": "rust", "a2": "rust"}


@pytest.fixture
def stations():
    touch(*(f"{station}/day/{k}.jpg" for station in ("north", "south") for k in (1, 2)))
    touch("south/day/3.jpg")


@pytest.mark.parametrize("data", [["north", "south"], ["."]])
@pytest.mark.parametrize("folder", ["day/", ""])
def test_a_path_that_fits_two_stations_is_refused(stations, data, folder):
    with pytest.raises(SlrqError, match="put each table in the folder of its own photos"):
        read(f"path,label\n{folder}1.jpg,scab\n", data=data)


def test_a_table_above_one_station_is_not_taken_for_that_stations(stations):
    Path("here").mkdir()
    Path("north").rename("here/north")
    Path("here/south.csv").write_text("path,label\nday/1.jpg,scab\n")
    with pytest.raises(SlrqError, match="could be any of"):
        labelled_photos(["here/north", "south"], ["here/south.csv"])


@pytest.mark.parametrize("folder", ["day/", ""])
def test_a_table_in_a_stations_folder_labels_only_that_station(stations, folder):
    Path("north/t.csv").write_text(f"path,label\n{folder}1.jpg,scab\n{folder}3.jpg,scab\n")
    Path("south/t.csv").write_text(f"path,label\n{folder}1.jpg,rust\n")
    records = labelled_photos(["north", "south"], ["north/t.csv", "south/t.csv"])
    assert [(record.photo, record.label) for record in records] == [
        ("north/day/1.jpg", "scab"),
        ("south/day/1.jpg", "rust"),
    ]


def test_the_work_of_matching_one_name_in_many_folders_grows_with_the_rows():
    def steps(trees):
        touch(*(f"survey{trees}/tree{k}/leaf.jpg" for k in range(trees)))
        rows = [(f"D:\\survey\\tree{k}\\leaf.jpg", f"grade {k % 3}") for k in range(trees)]
        Path("t.csv").write_text(as_csv(["path", "label"], *rows))
        with cProfile.Profile() as profile:
            records = labelled_photos([f"survey{trees}"], ["t.csv"])
        assert {r.photo: r.label for r in records} == {
            os.path.join(f"survey{trees}", f"tree{k}", "leaf.jpg"): f"grade {k % 3}"
            for k in range(trees)
        }
        return sum(entry.callcount for entry in profile.getstats())

    assert steps(400) < 5 * steps(100)
