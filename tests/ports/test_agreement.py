"""Each emulated platform gives Linux's results. Commands are few, since QEMU starts slowly."""

import json
import os
import shutil
from pathlib import Path

import pytest
from openpyxl import Workbook
from PIL import Image
from support import ROOT, cli, rows_of

import slrq
from slrq_train import demo

from .agreement import assert_close, assert_same_table, page_data, read_table


@pytest.fixture(
    params=[pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("arm64", "windows")]
)
def machine(request):
    return request.getfixturevalue(request.param)


def test_it_is_that_platform_and_runs_the_working_tree(machine, request):
    program = "import sysconfig, slrq; print(sysconfig.get_platform()); print(slrq.__file__)"
    platform, source = machine.python("-c", program).stdout.decode().splitlines()
    wanted = {"arm64": "linux-aarch64", "windows": "win-amd64"}
    assert platform == wanted[request.node.callspec.id]
    assert Path(source.removeprefix("Z:").replace("\\", "/")) == ROOT / "slrq/__init__.py"


@pytest.mark.parametrize("model", ["paper.slrq", "two-healthy.slrq"])
def test_every_column_for_every_format(machine, model):
    with Image.open("field/rust.jpg") as leaf:
        for suffix in ("tif", "webp", "bmp", "avif"):
            leaf.save(f"field/rouille séchée.{suffix}")
        leaf.resize((900, 700)).save("field/ржавчина.jpg", progressive=True)
    call = ["diagnose", model, "field", "--exif", "--evidence", "--embeddings", "--out"]
    cli(*call, "linux.jsonl")
    machine.slrq(*call, "port.jsonl")
    assert_same_table("port.jsonl", "linux.jsonl")


def test_a_run_keeps_others_out_and_resumes_once_killed(machine):
    call = ["diagnose", "adapted.slrq", "field", "--out"]
    with machine.meanwhile("stalled_slrq.py", *call, "port.csv"):
        assert "another run is writing it" in machine.slrq(*call, "port.csv", status=1)
    assert not Path("port.csv").exists()
    assert "2 kept" in machine.slrq(*call, "port.csv")  # the third is broken, and is tried again
    cli(*call, "linux.csv")
    assert_same_table("port.csv", "linux.csv")


def test_a_run_of_linux_is_carried_on_and_gets_its_review_page(machine):
    call = ["diagnose", "adapted.slrq", "field", "--out"]
    cli(*call, "port.csv")
    shutil.copy("field/rust.jpg", "field/again.jpg")
    assert "7 kept" in machine.slrq(*call, "port.csv")
    machine.slrq("report", "adapted.slrq", "port.csv", "--out", "port/page.html")
    cli(*call, "linux.csv", "--report", "linux/page.html")

    assert_same_table("port.csv", "linux.csv")
    cards = page_data("port/page.html")["rows"]
    assert_close(cards, page_data("linux/page.html")["rows"])
    pictures = [card["picture"] for card in cards if card["flag"] != "unreadable"]
    assert len(pictures) == 8
    for picture in pictures:
        with Image.open(Path("port", picture)) as own, Image.open(Path("linux", picture)) as linux:
            assert own.size == linux.size


def test_a_survey_with_an_audit(machine):
    demo.write_trial(Path("trial"), each=2, size=96)
    for name, run in (("linux", cli), ("port", machine.slrq)):
        audit = Path(f"{name}-audit.csv")
        run("diagnose", "adapted.slrq", "trial", "--out", f"{name}.csv")
        run("suggest", "adapted.slrq", "trial", "--random", "--count", 30, "--out", audit)
        demo.answer_audit(audit, Path("truth.csv"))
        inputs = [
            f"{name}.csv",
            "--by",
            "{date}/{plot}",
            "--audit",
            audit,
            "--design",
            "design.csv",
        ]
        run("survey", *inputs, "--out", f"{name}-survey.csv", "--report", f"{name}.html")

    assert any(row["estimate"] for row in rows_of("port-survey.csv"))
    for table in ("", "-audit", "-survey", "-survey-treatments"):
        assert_same_table(f"port{table}.csv", f"linux{table}.csv")
    assert "plot 6" in Path("port.html").read_text("utf-8")


def test_a_workbook_of_labels_with_backslashes(machine):
    workbook = Workbook()
    workbook.active.append(["path", "label"])
    for label in ("rust", "scab", "healthy"):
        workbook.active.append([f"field\\{label}.jpg", label])
    workbook.save("labels.xlsx")
    call = ["evaluate", "adapted.slrq", "field", "--labels", "labels.xlsx", "--json"]
    found = json.loads(machine.python("-m", "slrq", *call).stdout)
    assert_close(found, json.loads(cli(*call).stdout))


def test_a_rolled_out_model_is_checked_and_adds_a_night_to_the_record(machine):
    from slrq_train.output import Output

    Output(Path("july.slrq"), name="Äpfel").write(slrq.load("adapted.slrq"))
    said = machine.python("-m", "slrq", "doctor", "july.slrq").stdout.decode()
    assert "Known answer: right" in said
    assert "Äpfel" in said

    # An unreadable file is known by its time too, and Windows has no nanoseconds.
    os.utime("field/broken.jpg", (1_780_000_000, 1_780_000_000))
    night = ["field", "--append", "--tag", "station=Süd", "--out"]
    Path("field/rust.jpg").rename("rust.jpg")
    for record in ("linux.csv", "port.csv"):
        cli("diagnose", "adapted.slrq", *night, record)
    Path("rust.jpg").rename("field/rust.jpg")
    Path("field/scab.jpg").unlink()
    cli("diagnose", "july.slrq", *night, "linux.csv")
    machine.slrq("diagnose", "july.slrq", *night, "port.csv")

    found, expected = (
        [row | {"diagnosed": ""} for row in read_table(record)]
        for record in ("port.csv", "linux.csv")
    )
    assert (len(found), found[-1]["station"]) == (8, "Süd")
    assert_close(found, expected)
