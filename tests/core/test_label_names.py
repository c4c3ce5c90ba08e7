import pytest
from hypothesis import given
from hypothesis import strategies as st

from slrq import SlrqError
from slrq.labels.names import (
    class_names,
    is_compound,
    is_healthy,
    lookalikes,
    parts_of,
    symptom_names,
)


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
    "name",
    [
        *("normal", "1_health", "Healthy Leaf", "HealthyLeaf", "Rice___Normal", "no disease"),
        *("Disease-free", "non_diseased", "Tomato_healthy2", "gesund", "Υγιές", "健康"),
    ],
)
def test_healthy_is_known_by_its_usual_names(name):
    assert is_healthy(name)


@pytest.mark.parametrize(
    "name",
    [
        *("abnormal", "not normal", "NotHealthy", "un_healthy", "non-healthy", "Leaf_Unhealthy"),
        *("poor health", "normal rust", "semi healthy", "disease", "leaf", "4", "no rust"),
    ],
)
def test_a_name_that_only_resembles_healthy_is_not(name):
    assert not is_healthy(name)


@pytest.mark.parametrize("grades", [["1", "2", "2+", "2++", "+2"], ["1", "1,5", "2", "2,5", "5"]])
def test_grades_are_plain_classes_spelled_as_written(grades):
    assert names(*grades) == grades
    assert not is_compound(grades)
    assert lookalikes(grades) == []


@given(
    st.lists(st.sampled_from(["rust", "leaf spot", "2", "2+", "1,5"]), min_size=1), st.booleans()
)
def test_joined_parts_come_apart_again(parts, spaced):
    (name,) = names((" + " if spaced else "+").join(parts))
    assert parts_of(name) == set(parts)


def test_one_grade_as_two_programs_save_it_is_one_class():
    assert names("1", "1.0", "1,5", "1.5", "10", "1.10") == ["1", "1", "1,5", "1,5", "10", "1.10"]
