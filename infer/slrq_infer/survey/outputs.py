"""Refusing, before any work, the outputs that a survey could not or must not write."""

from collections.abc import Sequence
from pathlib import Path

from slrq.errors import SlrqError
from slrq.pages import check_page_name
from slrq.storage.files import check_writable
from slrq_infer.survey.tables import treatments_path


def check_outputs(
    inputs: Sequence[Path],
    design: Path | None,
    out: Path | None,
    page: Path | None,
    overwrite: bool,
) -> None:
    if out and out.suffix.lower() != ".csv":
        raise SlrqError(f"{out}: the table's name must end in .csv")
    if page:
        check_page_name(page)
    read = {path.resolve() for path in filter(None, [*inputs, design])}
    for path in filter(None, [out, out and design and treatments_path(out), page]):
        if path.resolve() in read:
            raise SlrqError(f"{path}: is also one of the survey's inputs; choose another name")
        check_writable(path, overwrite)
