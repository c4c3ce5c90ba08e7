"""What a person may answer in place of a class, in a table that `slrq suggest` wrote."""

from slrq.labels.vocabulary import word_set, words_of

CANNOT_TELL = "cannot tell"
NOT_A_LEAF = "not a leaf"

SPELLINGS = {
    CANNOT_TELL: word_set("""
        cannottell canttell cannotsay cantsay couldnottell dontknow donotknow
        unsure notsure uncertain unclear
    """),
    NOT_A_LEAF: word_set("notaleaf notleaf noleaf nonleaf"),
}


def non_class_answer(label: str) -> str:
    """`CANNOT_TELL` or `NOT_A_LEAF`, however it was typed. Empty for any other label."""
    letters = "".join(words_of(label))
    return next((answer for answer, spellings in SPELLINGS.items() if letters in spellings), "")
