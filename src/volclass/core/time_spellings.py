"""Rewriting dates and clocks in English, Spanish, Italian, French, Portuguese and Indonesian."""

import pandas as pd

from volclass.core.words import plain
from volclass.core.zones import ZONE_HOURS

CLOCK = r"\d{1,2}(?::\d\d?| ?[hH] ?\d\d|\.\d\d(?:$|[^\d.]|\.\d\d(?:$|[^\d])))"
"""How a time of day begins: 14:05, 14h05 or 14.05."""

_MONTHS = {
    "Jan": "jan|ene|gen",
    "Feb": "feb|fev|peb",
    "Mar": "mar|mrt",
    "Apr": "apr|abr|avr",
    "May": "may|mai|mag|mei",
    "Jun": "jun|juin|giu",
    "Jul": "jul|juil|lug",
    "Aug": "aug|ago|aou|agu|agt|ags",
    "Sep": "sep|set",
    "Oct": "oct|okt|ott|out",
    "Nov": "nov|nop",
    "Dec": "dec|dic|dez|des",
}
_WEEKDAYS = (
    "lun|mar|mie|mer|jue|jeu|gio|vie|ven|sab|sam|dom|dim|se[glnx]|ter|qu[ai]|rab|kam|jum|min"
)
_DATE = r"(?:\d{1,4}[/.-]\d{1,2}[/.-]\d{1,4}|\d{8}|\d{1,2}[ -][A-Za-z]{3}[ -]\d{2,4})"
_WORDS = [
    (r"(\d\d?:\d\d[\d:.]*(?: [a-z]+| [+-]\d{4})?) (\d{4})$", r"\2 \1"),
    (r"(\d)z utc$", r"\1z"),
    (rf"^(?:{_WEEKDAYS})[a-z'-]*\.?,? (?:le )?(\d\d?(?:er)? [a-z]|\d+[/.-])", r"\1"),
    (r"^le |\b(?:a las?|a|as|alle(?: ore)?|ore|at|pukul|pkl\.?|jam) (\d\d?[:.h ])", r"\1"),
    (r"(\d)(?:er|o) |(\d) del? ", r"\1\2 "),
    (r"([a-z]\.?) del? (\d)", r"\1 \2"),
    (r"(\d) ?([ap])\.? ?m\b\.?", r"\1 \2m"),
    (r"(\d) ?h ?(\d\d?) ?(?:min|mn|m|') ?(\d\d?(?:[.,]\d+)?) ?(?:s\b|\"|'')?", r"\1:\2:\3"),
    (r"(\d) ?h ?(\d\d)(?: ?(?:min|mn|m)\b)?", r"\1:\2"),
    (r"(:\d\d(?:[.,]\d+)?) ?(?:horas|hrs?|hs|h)\b\.?", r"\1"),
]
_PUNCTUATION = [
    (r"\s+", " "),
    (rf"^({_DATE})-(\d\d?:)", r"\1 \2"),
    (r"(\d)(?: - ?| ?[,|_] | ?_)(\d\d?[:.]\d\d)", r"\1 \2"),
    (rf"^({_DATE}[ Tt]\d\d?)\.(\d\d)[.:](\d\d)", r"\1:\2:\3"),
    (rf"^({_DATE}[ Tt]\d\d?)\.(\d\d)\b", r"\1:\2"),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (r"^(\d{8}) ?(\d{6}(?:\.\d+)?)\b", r"\1T\2"),
]
# The parser reads UTC-8 as POSIX does, as eight hours ahead.
_OFFSETS = [
    (r"\s*\(?(?:utc|ut|gmt|tu) ?([+-]\d[\d:]*)\)?$", r" \1"),
    (r" ([+-])(\d)(:\d\d)?$", r" \g<1>0\2\3"),
]


def respelled(text: pd.Series) -> pd.Series:
    """With colons in the clock, English months, and an offset in place of a zone's name.

    >>> respelled(pd.Series(["21 de enero de 2020, 14h05m09s", "3 Agu 2020 14.05 WIB"])).tolist()
    ['21 Jan 2020 14:05:09', '3 Aug 2020 14:05 +07:00']
    """
    text = text.copy()
    if (foreign := text.str.contains(r"[^ -~]")).any():
        text[foreign] = text[foreign].map(plain).str.replace("\N{MINUS SIGN}", "-")
    if (worded := text.str.contains(r"[A-SU-Ya-z]|TU")).any():
        text[worded] = _in_english(text[worded].str.lower())
    return _replaced(text, _PUNCTUATION)


def _in_english(text: pd.Series) -> pd.Series:
    text = _replaced(text, _WORDS + _OFFSETS)
    last_words = text.str.replace(r"^.*?([a-z]*)\)?$", r"\1", regex=True).unique()
    for name in set(last_words) & {name.lower() for name in ZONE_HOURS}:
        offset = f"{ZONE_HOURS[name.upper()]:+03}:00"
        text = text.str.replace(rf"([\d ]|[ap]m) ?\(?{name}\)?$", rf"\1 {offset}", regex=True)
    for month, starts in _MONTHS.items():
        text = text.str.replace(rf"(^|[\d /.-])(?:{starts})[a-z]*\.?", rf"\1{month}", regex=True)
    return _replaced(text, [(r"(\d)t(\d)", r"\1T\2"), (r"(\d ?)z$", r"\1Z")])


def _replaced(text: pd.Series, rules: list[tuple[str, str]]) -> pd.Series:
    for pattern, spelling in rules:
        text = text.str.replace(pattern, spelling, regex=True)
    return text
