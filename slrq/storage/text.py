"""From the bytes of a file that a person saved to its text."""

import chardet

_WESTERN = "cp1252"
# Shares of the best encoding's confidence.
_TIED = 0.9
_CLOSE = 0.65


def decode_text(data: bytes) -> str:
    """The text, in the encoding that chardet ranks first; UnicodeError if that is in doubt.

    A few accents fit several languages, and chardet then often ranks the Western European code
    page just behind a rarer one. It wins a tie, and a close second place is not guessed at.
    """
    ranking = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data) + 1, compat_names=False
    )
    best = ranking[0]
    text = data.decode(best["encoding"] or "utf-8")
    for rival in ranking[1:]:
        if rival["encoding"] == _WESTERN and rival["confidence"] >= _CLOSE * best["confidence"]:
            western = data.decode(_WESTERN)
            if western == text or rival["confidence"] >= _TIED * best["confidence"]:
                return western
            raise UnicodeError(
                f"its letters could be {best['encoding']} or {_WESTERN}; save it as UTF-8"
            )
    return text
