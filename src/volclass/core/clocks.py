"""Month names, clocks and time zones in other languages, respelt for the parser in `cells`."""

import re
import unicodedata
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import pandas as pd

from volclass.core.errors import InputError

_DASHES = dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}\N{HYPHEN}", "-")
_NO_DECOMPOSITION = str.maketrans({"ð": "d", "þ": "th", "æ": "ae", "ø": "o"} | _DASHES)
# Each of these names one offset. CST, PST, IST and the like name several.
_NAMES = {
    -10: "HST",
    -9: "AKST",
    -8: "AKDT",
    -7: "PDT",
    -6: "GALT MDT",
    -5: "COT PET",
    -4: "CLT",
    -3: "CLST ART",
    -1: "AZOT CVT",
    0: "UTC UT GMT TU TUC TMG WET AZOST",
    1: "WEST CET",
    2: "CEST EET",
    3: "EEST",
    4: "RET",
    7: "WIB",
    8: "WITA PHT",
    9: "WIT JST",
    12: "NZST",
    13: "NZDT",
}
ZONE_HOURS = {name: hours for hours, names in _NAMES.items() for name in names.split()}
AMBIGUOUS_ZONES = ["CST", "CDT", "PST", "MST", "EST", "EDT", "AST", "IST", "BST", "ECT"]
_OFFSET = re.compile(r"(?:UTC?|GMT|TU)? ?([+-]) ?(0?\d|1[0-4])(?:[:.,]?([0-5]\d)|[.,](5|75))?")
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


def plain(text: str) -> str:
    """In lower case, without accents, and with one kind of dash.

    >>> plain("Profondità, Dýpi, Stærð")
    'profondita, dypi, staerd'
    """
    parts = unicodedata.normalize("NFKD", text.casefold().translate(_NO_DECOMPOSITION))
    return "".join(part for part in parts if not unicodedata.combining(part))


def squashed(text: str) -> str:
    """Its `plain` letters and digits alone."""
    return re.sub(r"[\W_]", "", plain(text))


def fixed_zone(name: str) -> tzinfo | None:
    """The zone of an abbreviation or an offset, if `name` is one.

    >>> str(fixed_zone("wita")), str(fixed_zone("UTC-5")), fixed_zone("local")
    ('UTC+08:00', 'UTC-05:00', None)
    """
    if (name := plain(name).strip().upper()) in ZONE_HOURS:
        return timezone(timedelta(hours=ZONE_HOURS[name]))
    if not (offset := _OFFSET.fullmatch(name)):
        return None
    ahead = timedelta(hours=float(f"{offset[2]}.{offset[4] or 0}"), minutes=int(offset[3] or 0))
    return timezone(ahead if offset[1] == "+" else -ahead) if ahead else UTC


def named_zone(name: str) -> tzinfo:
    """A `fixed_zone`, or a place's, which follows its summer time."""
    if zone := fixed_zone(name):
        return zone
    try:
        # The database's EST and MST are North America's, which need not be what is meant.
        if "/" in name:
            return ZoneInfo(name.strip())
    except (KeyError, ValueError, OSError):
        pass
    raise InputError(f"{name!r} is not a time zone. Name one like America/Bogota or UTC-5.")


def respelled(text: pd.Series) -> pd.Series:
    """With colons in the clock, English months, and an offset in place of a zone's name.

    >>> respelled(pd.Series(["21 de enero de 2020, 14h05m09s", "3 Agu 2020 14.05 WIB"])).tolist()
    ['21 Jan 2020 14:05:09', '3 Aug 2020 14:05 +07:00']
    """
    text = text.copy()
    if (foreign := text.str.contains(r"[^ -~]")).any():
        text[foreign] = text[foreign].map(plain)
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
