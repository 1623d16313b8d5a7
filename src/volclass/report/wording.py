"""Times, numbers and nouns as pages put them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_NOUNS = {"ash": "grain", "seismic": "event"}


def noun_of(kind: str) -> str:
    return _NOUNS.get(kind, "item")


def utc(time_s: float, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return f"{pd.Timestamp(round(time_s * 1000), unit='ms'):{pattern}}"


def lasting(length_s: float) -> str:
    """A length of time, in the unit that suits it.

    >>> [lasting(length_s) for length_s in (45, 3600, 24_120, 86_400, 604_800)]
    ['45 seconds', '1 hour', '6.7 hours', '24 hours', '7 days']
    """
    units = [("year", 31_536_000, 2), ("day", 86_400, 2), ("hour", 3600, 1)]
    units += [("minute", 60, 1), ("second", 1, 0)]
    name, unit_s = next((name, s) for name, s, least in units if length_s >= 0.999 * least * s)
    number = figures(length_s / unit_s)
    return f"{number} {name}" + "s" * (number != "1")


def figures(value: float) -> str:
    """To two significant figures, or to the unit.

    >>> [figures(value) for value in (0.0123, 2.0, 9.96, 1126.4)]
    ['0.012', '2', '10', '1,126']
    """
    if abs(value) >= 9.95:
        return f"{value:,.0f}"
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def the_last(length_s: float) -> str:
    return f"the last {lasting(length_s).removeprefix('1 ')}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """As in a sentence.

    >>> listed(["a"]), listed(["a", "b", "c"]), listed(["a", "b", "c"], 2)
    ('a', 'a, b and c', 'a, b and 1 more')
    """
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
