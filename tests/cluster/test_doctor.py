import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from nights import JUNE
from support import cli, rewritten

import slrq
from slrq import known_answer
from slrq.photos.decode import decode


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    from slrq_train.output import Output

    out = tmp_path_factory.mktemp("named") / "named.slrq"
    Output(out, name="Äpfel, *July*", note="From the\nnorth").write(slrq.load(JUNE))
    return out


def test_the_name_and_note_are_shown(named, tmp_path):
    said = cli("doctor", named).stdout
    assert "Known answer: right" in said
    for text in (said, cli("inspect", named, "--card", tmp_path / "card.md").stdout):
        assert "Äpfel, *July*" in text
        assert "From the north" in text
    assert "Äpfel, \\*July\\*" in (tmp_path / "card.md").read_text("utf-8")
    assert json.loads(cli("inspect", named, "--json").stdout)["note"] == "From the\nnorth"


def test_training_from_a_model_stores_its_own_name_and_answer(model_file, leaves, tmp_path):
    out = tmp_path / "july.slrq"
    cli("train", leaves / "train", "--from", model_file, "--out", out, "--name", "July")
    assert slrq.load(out).name == "July"
    assert "Known answer: right" in cli("doctor", out).stdout


def test_a_queued_training_is_given_the_name(leaves, laptop):
    words = ["--out", "m.slrq", "--name", "In July", "--dry-run"]
    assert "'--name=In July'" in cli("submit", "train", leaves / "train", *words).stdout


def test_a_machine_that_decodes_otherwise_fails(named, monkeypatch):
    monkeypatch.setattr(known_answer, "decode", lambda *given: decode(*given)[..., ::-1].copy())
    assert "WRONG" in cli("doctor", named, status=1).stdout


@pytest.mark.parametrize(("error", "status"), [(1e-5, 0), (0.01, 1)])
def test_a_head_that_answers_otherwise_fails_unless_by_rounding(named, tmp_path, error, status):
    intercept = io.BytesIO()
    np.save(intercept, slrq.load(named).classifier.quantum_svm.svm.intercept + error)
    members = {"classifier/svm/intercept.npy": intercept.getvalue()}
    said = cli("doctor", rewritten(named, tmp_path / "m.slrq", members=members), status=status)
    assert ("in the scores" in said.stdout) == bool(status)


def test_format_1_is_said_to_hold_no_answer_and_a_damaged_copy_fails(tmp_path):
    assert "could not be checked" in cli("doctor", JUNE).stdout
    cut = Path(shutil.copy(JUNE, tmp_path))
    cut.write_bytes(cut.read_bytes()[:-100])
    assert cut.name in cli("doctor", cut, status=1).output
