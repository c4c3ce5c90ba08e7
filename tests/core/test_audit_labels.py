import csv
import logging
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from slrq.errors import SlrqError
from slrq.labels.audit import audit_table, read_audit
from slrq.labels.dataset import labelled_photos
from slrq.labels.population import Population
from slrq.photos.identity import content_id
from slrq.storage.spreadsheet import write_csv

ANSWERS = ["scab", "Cannot tell", "", "not_a_leaf", "Rust + scab", "can't tell"]


def ids(numbers):
    return [content_id(str(number).encode()) for number in numbers]


def table_of(answers, population=range(50), trained_on=()):
    """The first photos of the population, as `field/0.jpg` and so on."""
    members = ids(population)
    drawn = len(answers)
    recorded = Population.of(set(members), set(ids(trained_on)), drawn)
    paths = [f"field/{number}.jpg" for number in population[:drawn]]
    table = audit_table(paths, members[:drawn], recorded, "1e5")
    for row, answer in zip(table[1:], answers, strict=True):
        row[1] = answer
    return table


@pytest.fixture(autouse=True)
def field():
    Path("field").mkdir()
    for number in range(8):
        Path("field", f"{number}.jpg").write_text(str(number))


def saved(table, name="audit.csv"):
    write_csv(Path(name), table)
    return Path(name)


def labels_by_name(*tables):
    return {Path(r.photo).stem: r.label for r in labelled_photos(["field"], tables)}


def test_a_label_is_audited_only_while_it_is_the_audits():
    saved([*table_of(["scab", "scab", "rust"]), ["3.jpg", "rust"]])
    Path("review.csv").write_text("path,label\n1.jpg,rust\n2.jpg,Rust\n4.jpg,scab\n")

    def audited(*tables):
        return "".join(Path(r.photo).stem for r in labelled_photos(["field"], tables) if r.audited)

    assert audited("audit.csv", "review.csv") == "02"
    assert audited("review.csv", "audit.csv") == "012"


def test_answers_that_are_no_class_are_skipped_and_counted(caplog):
    with caplog.at_level(logging.INFO):
        assert labels_by_name(saved(table_of(ANSWERS))) == {"0": "scab", "4": "Rust+scab"}
    assert caplog.messages[:3] == [
        "Skipped 1 photo with no label",
        'Skipped 2 photos marked "cannot tell"',
        'Skipped 1 photo marked "not a leaf"',
    ]
    assert all(record.levelno == logging.INFO for record in caplog.records)


def test_an_answer_joins_a_class_of_that_name_which_the_model_has_already():
    records = labelled_photos(["field"], [saved(table_of(ANSWERS))], known=["Not_a_leaf"])
    assert [record.label for record in records] == ["scab", "Not_a_leaf", "Rust+scab"]


def test_a_table_of_ones_own_may_have_a_class_for_junk():
    table = saved([["path", "label"], ["0.jpg", "not_a_leaf"]])
    assert labels_by_name(table) == {"0": "not_a_leaf"}


def test_labels_follow_the_photos_content(caplog):
    table = saved(table_of(["scab", "rust", "healthy"]))
    Path("field/0.jpg").rename("field/renamed.jpg")
    Path("field/1.jpg").write_text("next week's photo")
    assert labels_by_name(table) == {"renamed": "scab", "2": "healthy"}
    assert "1 photo changed" in caplog.text


def test_content_tells_namesakes_apart_and_needs_no_path():
    table = table_of(["scab"])
    for plot, number in [("north", 1), ("south", 0)]:
        Path("field", plot).mkdir()
        Path("field", f"{number}.jpg").rename(f"field/{plot}/0.jpg")
    for rows in (table, [row[1:] for row in table]):
        (record,) = labelled_photos(["field"], [saved(rows)])
        assert Path(record.photo) == Path("field/south/0.jpg")


def test_sorting_only_some_columns_is_refused():
    header, first, second = table_of(["scab", "rust"])
    table = saved([header, second[:2] + first[2:], first[:2] + second[2:]])
    with pytest.raises(SlrqError, match="only some columns were sorted"):
        labels_by_name(table)


def test_blanks_and_cannot_tell_are_non_response_and_not_a_leaf_is_an_answer():
    audit = read_audit(saved(table_of(ANSWERS)), known=["scab+rust"])
    assert audit.whole
    assert audit.model == "1e5"
    assert [row.draw.place for row in audit.non_response] == [2, 3, 6]
    assert [row.label for row in audit.rows] == ["scab", "", "", "", "scab+rust", ""]
    assert audit.rows[3].answer == "not a leaf"


@given(st.integers(1, 300), st.integers(0, 20), st.integers(1, 40), st.randoms())
def test_the_population_is_known_after_sorting_and_deleting(more, trained, drawn, rng):
    members = range(drawn + more)
    trained_on = range(1000, 1000 + trained)
    later = range(2000, 2030)
    header, *rows = table_of([""] * drawn, members, trained_on)
    kept = rng.sample(range(drawn), drawn - drawn // 5)
    audit = read_audit(saved([header, *(rows[k] for k in kept)]))

    assert [row.photo_id for row in audit.rows] == ids(sorted(kept))
    assert audit.deleted == [k + 1 for k in range(drawn) if k not in kept]
    assert audit.whole == (drawn < 5)
    census = audit.population.census(ids([*members, *trained_on, *later]))
    assert census == (set(ids(members)), set(ids(trained_on)), set(ids(later)), True)
    assert not audit.population.census(ids(members[1:])).complete


def test_strangers_pass_as_often_as_stated_when_most_rows_are_gone():
    audit = read_audit(saved(table_of([""] * 100, range(500))[:21]))
    census = audit.population.census(ids(range(10_500)))
    assert census.members >= set(ids(range(500)))
    assert not census.complete
    stated = audit.population.false_positive_rate
    assert (len(census.members) - 500) / 10_000 == pytest.approx(stated, rel=0.2)


def test_a_large_population_fits_the_cells_of_a_workbook():
    table = table_of(["scab", "rust"], range(8000))
    assert max(len(cell) for row in table for cell in row) <= 32_767
    book = Workbook()
    for row in table:
        book.active.append(row)
    book.save("audit.xlsx")
    assert read_audit(Path("audit.xlsx")).population.census(ids(range(8100))).complete


def test_another_locale_and_order_of_columns_change_nothing():
    table = table_of(["rouille é", "scab", "", "scab"])
    order = random.Random(0).sample(range(len(table[0])), len(table[0]))
    with open("french.csv", "w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows([row[k] for k in order] for row in table)
    assert read_audit(Path("french.csv")).rows == read_audit(saved(table)).rows
    assert labels_by_name("french.csv") == labels_by_name("audit.csv")


def test_an_altered_piece_loses_no_member():
    table = table_of([""] * 10)
    table[1][-1] = table[2][-1]
    table[3][-1] = table[3][-1][:9] + "0" * (len(table[3][-1]) - 9)
    assert read_audit(saved(table)).population.census(ids(range(60))).complete


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: [row[:2] for row in table], "not an audit"),
        (lambda table: [row[:2] + row[3:] for row in table], "row 2: its `photo_id`"),
        (lambda table: [row[:-2] for row in table], "row 2: its `population`"),
        (lambda table: [row[:-1] for row in table], "`members` column"),
        (lambda table: table + table_of(["", ""], range(1, 51))[1:], "row 4: of another draw"),
        (lambda table: table + table_of(["rust", ""])[1:], "row 4: another label than"),
    ],
)
def test_a_spoiled_audit_is_refused_with_the_cause(spoil, cause):
    with pytest.raises(SlrqError, match=cause):
        read_audit(saved(spoil(table_of(["scab", ""]))))
