"""A user's circuit, from an OpenQASM 3 file."""

import contextlib
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slrq.errors import SlrqError
from slrq.quantum.gates import GateCircuit, check_width
from slrq.quantum.qiskit_import import from_qiskit
from slrq.storage.text import decode_text

MAX_QASM_BYTES = 2**19


def read_circuit(path: Path, trainable: Sequence[str]) -> GateCircuit:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_QASM_BYTES + 1)
        if len(data) > MAX_QASM_BYTES:
            raise SlrqError(f"larger than {MAX_QASM_BYTES >> 10} KB")
        return from_qiskit(_as_qiskit(decode_text(data)), trainable)
    except OSError as error:
        raise SlrqError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise SlrqError(f"{path}: {error}") from error


def _as_qiskit(text: str) -> Any:
    from qiskit import qasm3

    code = re.sub(r"//[^\n]*|/\*.*?(?:\*/|\Z)", " ", text, flags=re.DOTALL)
    if re.match(r"\s*OPENQASM\s+2", code):
        raise SlrqError("it is OpenQASM 2, which has no parameters; use `qiskit.qasm3.dump`")
    # Qiskit would make every qubit of a huge register before its size could be read.
    for size in re.findall(r"\b(?:qubit|qreg\s+\w+)\s*\[\s*([0-9]+)", code):
        check_width(int(size))
    complaints = io.StringIO()  # the parser prints where it stopped, and may raise without a word
    try:
        with contextlib.redirect_stderr(complaints):
            return qasm3.loads(text)
    except Exception as error:  # the parser, the importer and Qiskit each have errors of their own
        cause = _place(error) or str(error) or complaints.getvalue().partition("\n")[0]
        raise SlrqError(f"not OpenQASM 3 that Qiskit can load: {cause}") from error


def _place(error: Exception) -> str:
    """ANTLR hides the word that it stopped at two exceptions down."""
    inner = error.__cause__.args if error.__cause__ else ()
    word = getattr(inner[0], "offendingToken", None) if inner else None
    return f"line {word.line}, at {word.text[:40]!r}" if word else ""
