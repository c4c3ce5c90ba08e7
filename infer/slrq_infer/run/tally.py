"""What a run came to, for its closing message."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from slrq.messages import count
from slrq.results.diagnosis import Diagnosis

_WORDS = {
    "ok": "diagnosed with no flag",
    "uncertain": "uncertain",
    "unfamiliar": "unfamiliar",
    "unreadable": "unreadable",
    "too_large": "too large",
}


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    resumed: int = 0
    known: int = 0  # photos that a lasting record had already, which are not among the outcomes
    rows: int | None = None  # in all of a lasting record
    shown: int = 0  # rows that were passed to a review page
    failure: str = ""  # why the run counts as failed, although its rows were written
    started: float = field(default_factory=time.monotonic)

    def count(self, rows: Iterable[Diagnosis]) -> Iterator[Diagnosis]:
        """Count the rows as they pass."""
        for row in rows:
            self.outcomes[row.outcome] += 1
            yield row

    @property
    def diagnosed(self) -> int:
        return self.outcomes.total() - self.outcomes["unreadable"] - self.outcomes["too_large"]

    def facts(self) -> dict[str, object]:
        """What `--json` prints of it."""
        photos = self.outcomes.total()
        return {
            "photos": photos + self.known,
            "new": photos - self.resumed,
            "kept": self.resumed + self.known,
            **{outcome: self.outcomes[outcome] for outcome in _WORDS},
            "rows": photos if self.rows is None else self.rows,
            "seconds": round(time.monotonic() - self.started, 2),
            "error": self.failure or None,
        }

    def __str__(self) -> str:
        seconds = time.monotonic() - self.started
        noun = "photo" if self.rows is None else "new photo"
        text = f"{count(self.outcomes.total(), noun)} in {seconds:.1f} s"
        if self.known:
            text += f" ({self.known:,} more were in the record already)"
        if self.resumed:
            text += f" ({self.resumed:,} kept from an earlier run)"
        parts = [f"{self.outcomes[k]:,} {words}" for k, words in _WORDS.items() if self.outcomes[k]]
        return f"{text}: {', '.join(parts)}" if parts else text
