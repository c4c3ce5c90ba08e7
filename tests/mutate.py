"""Feed 200 mutations of one input to its reader; prints how many it refused.

Any error but a SlrqError that names the file ends the run.
"""

import contextlib
import csv
import io
import json
import logging
import random
import sys
import zipfile
from pathlib import Path

import openpyxl
from support import rewritten

import slrq
from slrq.labels.dataset import labelled_photos

chance = random.Random(0)
ODD_VALUES = [None, -1, 0, 10**12, 1e300, "", "x", [], {}, True, "backbone.onnx"]


def mutated(data):
    data, at = bytearray(data), chance.randrange(len(data))
    at = chance.choice([at, at % 200, max(0, len(data) - 1 - at % 1500)])
    data[at : at + chance.choice([0, 1, 1, 30, len(data)])] = chance.choice(
        [b"", b"\0", b'"', b"\n", b",", b"9" * 9, b"\xff" * 4, chance.randbytes(2)]
    )
    return bytes(data)


def spoil_a_value(node):
    key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if isinstance(node[key], dict | list) and node[key] and chance.random() < 0.85:
        spoil_a_value(node[key])
    else:
        node[key] = chance.choice(ODD_VALUES)


def model():
    with zipfile.ZipFile("m.slrq") as archive:
        name = chance.choice([name for name in archive.namelist() if name.endswith(".npy")])
        way = chance.randrange(3)
        if way == 0:
            Path("odd").write_bytes(mutated(Path("m.slrq").read_bytes()))
        elif way == 1:
            rewritten("m.slrq", "odd", spoil_a_value)
        else:
            rewritten("m.slrq", "odd", members={name: mutated(archive.read(name))})
    json.dumps(slrq.load("odd").diagnose(ROWS[1][0])[0].probabilities, allow_nan=False)


def table():
    csv.writer(text := io.StringIO()).writerows(ROWS)
    Path("odd").write_bytes(
        mutated(mutated(text.getvalue().encode(chance.choice(["utf-8", "utf-16"]))))
    )
    labelled_photos(["field"], ["odd"])


def workbook():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(data := io.BytesIO())
    with zipfile.ZipFile(data) as source, zipfile.ZipFile("odd", "w") as target:
        spoilt = chance.choice(source.namelist())
        for name in source.namelist():
            target.writestr(
                name, mutated(source.read(name)) if name == spoilt else source.read(name)
            )
    labelled_photos(["field"], ["odd"])


if __name__ == "__main__":
    logging.disable()
    ROWS = [
        ("path", "label"),
        *((str(p), p.parent.name) for p in sorted(Path("field").glob("*/*"))),
    ]
    refused = 0
    for _ in range(200):
        try:
            with contextlib.redirect_stdout(sys.stderr):
                globals()[sys.argv[1]]()
        except slrq.SlrqError as error:
            if "odd" not in str(error):
                raise
            refused += 1
    print(refused)
