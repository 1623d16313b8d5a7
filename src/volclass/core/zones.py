"""Time zones, as catalogues and people name them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from volclass.core.errors import InputError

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
_OFFSET = re.compile(r"(?:UTC?|GMT|TU)? ?([+\-\N{MINUS SIGN}]) ?(0?\d|1[0-4])(?::?([0-5]\d))?")


def fixed_zone(name: str) -> tzinfo | None:
    """The zone of an abbreviation or an offset, if `name` is one.

    >>> str(fixed_zone("wita")), str(fixed_zone("UTC-5")), fixed_zone("local")
    ('UTC+08:00', 'UTC-05:00', None)
    """
    if (name := name.strip().upper()) in ZONE_HOURS:
        return timezone(timedelta(hours=ZONE_HOURS[name]))
    if not (offset := _OFFSET.fullmatch(name)):
        return None
    ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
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
