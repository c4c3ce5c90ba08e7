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
    started: float = field(default_factory=time.monotonic)

    def count(self, rows: Iterable[Diagnosis]) -> Iterator[Diagnosis]:
        """Count the rows as they pass."""
        for row in rows:
            self.outcomes[row.outcome] += 1
            yield row

    def __str__(self) -> str:
        seconds = time.monotonic() - self.started
        text = f"{count(self.outcomes.total(), 'photo')} in {seconds:.1f} s"
        if self.resumed:
            text += f" ({self.resumed:,} kept from an earlier run)"
        parts = [f"{self.outcomes[k]:,} {words}" for k, words in _WORDS.items() if self.outcomes[k]]
        return f"{text}: {', '.join(parts)}" if parts else text
