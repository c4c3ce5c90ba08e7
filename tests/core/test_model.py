import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnx
import pytest
from nights import JUNE, photo
from PIL import Image
from support import cli, rewritten

import slrq
from slrq.results.options import REVIEW_BELOW, DiagnosisOptions


@pytest.fixture(scope="module")
def paths(leaves):
    return sorted((leaves / "field").glob("*/*.jpg"))


def npy(array):
    np.save(data := io.BytesIO(), array)
    return data.getvalue()


def test_paths_images_and_arrays_get_the_same_diagnosis(model, leaves, tmp_path):
    picture = Image.open(next((leaves / "field/rust").iterdir()))
    picture.save(tmp_path / "leaf.png")
    array = np.asarray(picture)
    first, *others = model.diagnose([tmp_path / "leaf.png", picture, array, array / 255])
    assert first.path == str(tmp_path / "leaf.png")
    assert [other.probabilities for other in others] == [first.probabilities] * 3
    assert model.diagnose(array)[0].probabilities == first.probabilities


def test_a_result_does_not_depend_on_the_other_photos_or_the_threads(model, paths):
    together = model.diagnose(paths, threads=3)
    assert together == [model.diagnose(path, threads=1)[0] for path in paths]


def test_a_record_is_consistent_with_itself(model, paths):
    familiar = [found for found in model.diagnose(paths) if found.review != "unfamiliar"]
    assert len(familiar) > 0.8 * len(paths)
    for found in familiar:
        chances = found.probabilities
        ranked = sorted(chances, key=chances.get, reverse=True)
        assert sum(chances.values()) == pytest.approx(1)
        assert list(found.candidates) == ranked[: len(found.candidates)]
        assert (found.label, found.confidence) == (ranked[0], chances[ranked[0]])
        assert (found.review == "uncertain") == (found.confidence < REVIEW_BELOW)
        assert found.symptoms["rust"] == pytest.approx(chances["rust"] + chances["rust+scab"])


def test_the_three_steps_give_the_diagnosis_and_thresholds_need_no_photo(model, paths):
    strict = DiagnosisOptions(coverage=0.5, review_below=0.99)
    for path in paths[::5]:
        (expected,) = model.diagnose(path, coverage=0.5, review_below=0.99)
        decided = model.decide(model.predict(model.embed(path)), strict, str(path))
        assert decided == replace(expected, photo_id="", trained_on="")
        assert model.decide_again(model.diagnose(path)[0], strict) == expected


def test_a_higher_aim_gives_larger_sets(model, paths):
    low, high = (model.diagnose(paths, coverage=aim) for aim in (0.5, 0.999))
    assert all(len(found.candidates) == len(model.classes) for found in high)
    assert np.mean([len(found.candidates) for found in low]) < 2


def test_an_unfamiliar_photo_is_never_shown_as_a_confident_diagnosis(model):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    for found in model.diagnose([noise, noise * 0, noise * 0 + 255], review_below=0):
        assert (found.review, found.confidence, found.probabilities) == ("unfamiliar", None, {})


def test_a_bad_photo_gets_a_record_and_raises_nothing(model):
    missing, wrong = model.diagnose(["no such.jpg", np.zeros((3, 8, 8), np.uint8)])
    assert (missing.status, missing.label, missing.note) == (
        "unreadable",
        "",
        "No such file or directory",
    )
    assert "shape" in wrong.note


def test_the_file_holds_no_pickle_and_no_path(tiny_model_file, leaves, tiny_recipe):
    with zipfile.ZipFile(tiny_model_file) as archive:
        assert {name.rsplit(".", 1)[1] for name in archive.namelist()} == {
            "json",
            "onnx",
            "npy",
            "txt",
        }
    data = tiny_model_file.read_bytes()
    for path in (leaves, tiny_recipe.parent, "site-packages", "slrq_train/"):
        assert str(path).encode() not in data


@pytest.mark.parametrize(
    ("edit", "members", "words"),
    [
        (lambda m: m.update(format_version=99), None, "newer slrq"),
        (lambda m: m.pop("format"), None, "not an slrq model"),
        (lambda m: m["sha256"].update({"backbone.onnx": "0"}), None, "checksum"),
        (lambda m: m.update(second_look={}), None, "unknown field `second_look`"),
        (lambda m: m["calibration"].update(bias=1), None, "unknown field `bias`"),
        (lambda m: m["classifier"]["circuit"].pop("entanglement"), None, "field `entanglement`"),
        (lambda m: m["classes"].pop(), None, "do not fit together"),
        (lambda m: m["classifier"]["circuit"].update(qubits=10**6), None, "qubits"),
        (lambda m: m["preprocessing"].update(size=10**6), None, "size"),
        (lambda m: None, {"classifier/theta.npy": npy(np.array([print]))}, "allow_pickle"),
        (lambda m: None, {"calibration/mix.npy": npy(np.full(5, np.nan))}, "finite"),
        (lambda m: None, {"backbone.onnx": b"nonsense"}, "damaged"),
    ],
)
def test_a_damaged_foreign_or_newer_model_is_refused_by_name(
    model_file, tmp_path, edit, members, words
):
    with pytest.raises(slrq.SlrqError, match=f"odd.slrq: .*{words}"):
        slrq.load(rewritten(model_file, tmp_path / "odd.slrq", edit, members))


def test_a_model_is_described_whatever_its_recipe_looked_like(model_file, tmp_path):
    other = rewritten(model_file, tmp_path / "m", lambda m: m["training"].update(recipe={}))
    assert "tf_efficientnet_b0" in cli("inspect", other).stdout


def test_a_model_cannot_read_files_beside_it(model_file, tmp_path):
    graph = onnx.load_from_string(zipfile.ZipFile(model_file).read("backbone.onnx"))
    onnx.save(graph, "graph.onnx", save_as_external_data=True, location="weights.bin")
    members = {"backbone.onnx": (tmp_path / "graph.onnx").read_bytes()}
    with pytest.raises(slrq.SlrqError, match="damaged"):
        slrq.load(rewritten(model_file, tmp_path / "reader.slrq", members=members))


def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.slrq", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", b" " * 2**21)
    with pytest.raises(slrq.SlrqError, match="larger than a model may be"):
        slrq.load(tmp_path / "big.slrq")


def test_threads_that_share_a_model_get_the_rows_of_one_thread():
    model = slrq.load(JUNE)
    photos = list(map(photo, range(24)))
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(lambda data: model.diagnose(data, threads=1)[0], photos))
    assert rows == model.diagnose(photos, threads=1)
