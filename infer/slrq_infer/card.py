"""A model card, in Markdown."""

import re

from slrq import summary
from slrq.model import Model

_LIMITS = """\
- It supports a person's decision and does not make one. It recommends no treatment.
- It knows only the classes above. Another disease may be given one of their names.
- Confidence and candidates hold for photos like the training photos, in about the assumed mix.
- Held-out scores come from few photos and from networks that saw only part of the data. The same
  photos chose the head's settings. Test on your own field with `slrq evaluate`.
- The quantum kernel is simulated exactly. No advantage over the RBF control is claimed."""


def model_card(model: Model) -> str:
    training = model.training
    header, *rows = summary.class_rows(model)
    rule: list[object] = ["---"] * len(header)
    table = [list(map(_escape, row)) for row in (header, rule, *rows)]
    statements = summary.statements(model) | {
        "Data fingerprint": training.fingerprint,
        "Libraries": ", ".join(map(" ".join, training.libraries.items())),
    }
    parts = [
        f"# slrq model {_escape(model.name) or model.fingerprint}",
        "## Classes and data",
        "\n".join(f"| {' | '.join(row)} |" for row in table),
        "## Method and held-out scores",
        "\n".join(f"- **{name}:** {_escape(words)}" for name, words in statements.items()),
        "## Limits",
        _LIMITS,
    ]
    return "\n\n".join(parts) + "\n"


def _escape(value: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!@:]", r"\\\g<0>", " ".join(str(value).split()))
