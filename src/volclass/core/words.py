"""Comparing words whatever their case, accents and punctuation."""

import re
import unicodedata

_NO_DECOMPOSITION = str.maketrans({"ð": "d", "þ": "th", "æ": "ae", "ø": "o"})


def plain(text: str) -> str:
    """In lower case, without accents.

    >>> plain("Profondità, Dýpi, Stærð")
    'profondita, dypi, staerd'
    """
    parts = unicodedata.normalize("NFKD", text.casefold().translate(_NO_DECOMPOSITION))
    return "".join(part for part in parts if not unicodedata.combining(part))


def squashed(text: str) -> str:
    """Its `plain` letters and digits alone."""
    return re.sub(r"[\W_]", "", plain(text))
