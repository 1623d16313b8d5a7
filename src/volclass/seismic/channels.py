"""What a channel's codes say, and which channels to measure."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from volclass.seismic.responses import Motion, Response

# In a SEED code the middle letter is the instrument; HLZ and BLZ are older names of HNZ and BNZ.
_SEED_VERTICAL_VELOCITY = re.compile(r"(?![HB]LZ)(?:.[HLPX ]|.|)Z", re.IGNORECASE)
# SEISAN has A for an accelerometer, and B, S or a digit where SEED has the instrument.
_ACCELEROMETER = re.compile(r".[NG].|[HB]L.|A ?[ZNE]", re.IGNORECASE)
_SEISMOMETER = re.compile(r".[HLPXBS\d ].|.{0,2}|UP|VERT.*", re.IGNORECASE)
# Japan's networks have U or UD for up. A channel without a code is taken to be vertical.
_UPRIGHT = re.compile(r".{0,2}Z|.?U|U-?[DP]\d?|V|VERT.*|", re.IGNORECASE)
_MIN_DIP_DEG = 80
_MOST_LISTED = 12


def codes_of(channel: str) -> tuple[str, str, str, str]:
    """The four codes in a channel's id. Only the station's may hold a dot, as Hi-net's do.

    >>> codes_of("BO.N.AAAH..U")
    ('BO', 'N.AAAH', '', 'U')
    """
    network, _, rest = channel.partition(".")
    station, location, code = rest.rsplit(".", 2)
    return network, station, location, code


def station_of(channel: str) -> str:
    return codes_of(channel)[1]


def is_vertical_velocity(channel: str) -> bool:
    """Whether a channel's code, or its whole id, is SEED's for a seismometer's vertical component.

    >>> [is_vertical_velocity(code) for code in ["NZ.FWVZ.10.HHZ", "EHZ", "HNZ", "HHE", "HDF"]]
    [True, True, False, False, False]
    """
    return _SEED_VERTICAL_VELOCITY.fullmatch(channel.rpartition(".")[2]) is not None


def is_accelerometer(channel: str) -> bool:
    return _ACCELEROMETER.fullmatch(codes_of(channel)[3]) is not None


def is_named(channel: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern fits the channel's code, its station and code, or its whole id.

    >>> [is_named("NZ.WHVZ.10.HH1", [pattern]) for pattern in ["hh1", "WHVZ.HH?", "*.10.*", "HHZ"]]
    [True, True, True, False]
    """
    _, station, _, code = codes_of(channel.upper())
    spellings = code, f"{station}.{code}", channel.upper()
    return any(fnmatchcase(one, pattern.upper()) for one in spellings for pattern in patterns)


def why_not_vertical(channel: str, dip_deg: float | None, response: Response | None) -> str:
    """Why the channel gives no vertical ground velocity, or nothing if it does."""
    code = codes_of(channel)[3]
    if response is None and is_accelerometer(channel):
        return "an accelerometer with no units given"
    if response is None and not _SEISMOMETER.fullmatch(code):
        return "not a seismometer"
    if dip_deg is None:
        return "" if _UPRIGHT.fullmatch(code) else "not vertical"
    return "" if abs(dip_deg) >= _MIN_DIP_DEG else "not vertical by its dip"


def is_last_resort(channel: str, response: Response | None) -> tuple[bool, bool]:
    """Sorts a station's channels: a seismometer first, and one whose code says vertical too."""
    accelerates = response is not None and response.motion is Motion.ACCELERATION
    return accelerates or is_accelerometer(channel), not _UPRIGHT.fullmatch(codes_of(channel)[3])


def describe_channels(reasons: Mapping[str, str]) -> str:
    """Channels by their reason.

    >>> describe_channels({"XX.A..HHN": "not vertical", "XX.A..HHE": "not vertical"})
    'XX.A..HHE, XX.A..HHN (not vertical)'
    """
    parts = []
    for reason in sorted(set(reasons.values())):
        channels = sorted(channel for channel in reasons if reasons[channel] == reason)
        more = f" and {len(channels) - _MOST_LISTED} more" * (len(channels) > _MOST_LISTED)
        parts.append(f"{', '.join(channels[:_MOST_LISTED])}{more} ({reason})")
    return "; ".join(parts)
