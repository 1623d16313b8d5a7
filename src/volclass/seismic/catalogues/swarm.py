"""Tags of USGS Swarm, and other lists of times that have no header.

Swarm writes a line for each tag: `2009-03-20 17:23:22,REF EHZ AV --,LP`.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import dropwhile
from pathlib import Path

import pandas as pd

from volclass.core.files import write_text
from volclass.core.output import iso_times
from volclass.core.tables import leading_rows, read_headless_table
from volclass.seismic.catalogues.headings import CatalogueTable, headings_for

_TIME = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})[T ]+\d\d?:\d\d[^,;|\t]*"
)
_CHANNEL = re.compile(
    r"|\w{2,6}([ $_.])\w{2,3}\1\w{1,2}(?:\1[\w-]{0,2})?|\w*\.\w+\.[\w-]*\.\w{2,3}"
)
_CLASS = re.compile(r"[^\d\s][^,;|\t]*")
_SAME_EVENT = pd.Timedelta(seconds=3)


def headless_table(path: Path) -> CatalogueTable | None:
    """A file whose first row has a time, and at most a channel and a class beside it."""
    rows = leading_rows(path) if path.is_file() and path.suffix.lower() != ".parquet" else []
    names = next(filter(None, map(_columns, rows)), None)
    # A row such as "Date:, 2024-03-20 10:00" may stand above a header.
    if names is None or any(map(_is_header, rows)):
        return None
    names += ["label"] * ("label" not in names)
    mapped = {name: name for name in names if name != "time"}
    if "channel" in names:
        names[names.index("time")] = "time (UTC)"
    return CatalogueTable(read_headless_table(path, names), mapped)


def without_second_channels(events: pd.DataFrame, channels: pd.Series) -> pd.DataFrame:
    """An analyst may tag one event on several helicorders. The first tag stands for them all."""
    ordered = events.assign(channel=channels).sort_values("time", kind="stable")
    before = ordered.shift()
    again = (ordered["time"] - before["time"] <= _SAME_EVENT) & ordered["label"].eq(before["label"])
    return events.drop(ordered.index[again & ordered["channel"].ne(before["channel"])])


def write_tags(times: pd.Series, channels: Sequence[str], labels: pd.Series, path: Path) -> None:
    """A tag for each event. `channels` are ids such as AV.REF..EHZ."""
    from volclass.seismic.inventory import codes_of

    @cache
    def cells(channel: str, label: str) -> str:
        network, station, location, code = codes_of(channel)
        # Swarm knows no quotes, and a spreadsheet would run a cell that begins with a sign.
        both = [f"{station} {code} {network} {location or '--'}", label]
        return ",".join(re.sub(r"[,\s]+", " ", cell).lstrip("=+-@ ") for cell in both)

    tags = sorted(zip(iso_times(times).tolist(), channels, labels.tolist(), strict=True))
    write_text("".join(f"{at[:10]} {at[11:19]},{cells(*rest)}\n" for at, *rest in tags), path)


def _is_header(row: Sequence[str]) -> bool:
    names_time = any(headings_for(unit, row) for unit in ("time", "date", "year"))
    return names_time and not any(_TIME.match(cell.strip()) for cell in row)


def _columns(row: Sequence[str]) -> list[str]:
    """What each cell is, or nothing if the row is no tag."""
    patterns = {"time": _TIME, "channel": _CHANNEL, "label": _CLASS}
    names = [
        next((name for name, form in patterns.items() if form.fullmatch(cell.strip())), "")
        for cell in dropwhile(lambda cell: not cell.strip(), reversed(row))
    ][::-1]
    return names if "time" in names and all(names) and len(set(names)) == len(names) else []
