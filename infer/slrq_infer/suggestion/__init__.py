"""Photos for a person to label: `chosen` ones that teach most, or an `audit` drawn at random."""

from slrq_infer.suggestion.audit import draw_audit
from slrq_infer.suggestion.chosen import suggest

__all__ = ["draw_audit", "suggest"]
