"""The manual's examples, run in order in one folder that holds the files they name."""

import re
import shlex
import shutil
from pathlib import Path

import msgspec
import pytest
from support import ROOT, cli

from slrq_train import demo
from slrq_train.recipe import Recipe

pytestmark = pytest.mark.docs

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def workspace(field, leaves, model_file, tiny_recipe):
    shutil.copytree(leaves / "train", "photos")
    shutil.copy(next((field / "rust").iterdir()), "leaf.jpg")
    Path("train_images").mkdir()
    shutil.copytree(field / "rust", "test_images")
    for name in ("rust", "scab", "healthy"):
        Path("held_back", name).mkdir(parents=True)
        shutil.copy(next((field / name).iterdir()), Path("held_back", name))
    photos = sorted(field.glob("*/*"))
    for photo in photos:
        shutil.copy(photo, "train_images")
    rows = [f"{photo.name},{photo.parent.name.replace('+', ' ')}" for photo in photos]
    for table in ("labels.csv", "train.csv"):
        Path(table).write_text("\n".join(["image,labels", *rows]))
    Path("list.txt").write_text("leaf.jpg\n")
    weights = tiny_recipe.with_suffix(".safetensors")
    Path("tiny.toml").write_text(re.sub(r"steps = 80", "steps = 10", tiny_recipe.read_text()))
    Path("frozen.toml").write_text(
        "base = 'paper'\nalignment.steps = 1\n"
        f"[backbone]\nname = 'test_efficientnet'\nsize = 64\nweights = '{weights}'"
    )
    shutil.copy(weights, ".")


def lay_out_a_trial():
    """`field` by date and plot, with its design, and a few labels as from the review page."""
    shutil.rmtree("field")
    demo.write_trial(Path("field"), each=4, size=128)
    Path("reviewed.csv").write_text(
        "".join(Path("truth.csv").read_text("utf-8").splitlines(True)[:3])
    )


def run(words, model_file):
    if "leaves.slrq" in words and "train" not in words and not Path("leaves.slrq").exists():
        shutil.copy(model_file, "leaves.slrq")
    if words[0] == "submit":
        words.append("--dry-run")
    elif words[0] == "train" and not any(word.endswith(".toml") for word in words):
        words += ["--recipe", "tiny.toml"]
    elif words[0] == "study":
        words += [
            "--recipe",
            "frozen.toml",
            "--compare-backbone",
            "test_efficientnet",
            "--draws",
            2,
        ]
    if "incoming" in words and not Path("incoming").exists():
        shutil.copytree("field", "incoming")
    cli(*words)
    if "--random" in words and Path("truth.csv").exists():
        demo.answer_audit(Path(words[words.index("--out") + 1]), Path("truth.csv"))


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_every_example_runs(page, workspace, model_file):
    text = page.read_text()
    names = {}
    if "slrq survey" in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)):
        lay_out_a_trial()
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            shutil.copy(model_file, "leaves.slrq")
            exec(block, names)
        elif language == "toml":
            Path("site.toml" if page.stem == "cluster" else "mine.toml").write_text(block)
        elif language in ("crontab", "bat"):
            (command,) = re.findall(r"slrq(?:\.exe)? (diagnose .*?) >", block)
            run(shlex.split(command), model_file)
        elif language == "sh":
            for program, *words in (
                shlex.split(line, comments=True) for line in block.splitlines()
            ):
                if program == "slrq":
                    run(words, model_file)
                elif page.stem == "edge" and program == "pip":
                    continue  # test_install.py runs these
                else:
                    assert f"{program} {' '.join(words)}" in (ROOT / ".ci/run").read_text()
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists()


def test_every_setting_of_a_recipe_is_described():
    pages = (ROOT / "docs/recipes.md").read_text() + (ROOT / "docs/kernel.md").read_text()
    sections = [part for part in msgspec.to_builtins(Recipe()).values() if isinstance(part, dict)]
    assert [
        name for part in sections for name in part if not re.search(f"[`.]{name}[` ]", pages)
    ] == []
