"""QuakeMigrate's output: a .event file for each event, and a .picks file for each in picks/."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.tables import decoded_text
from volclass.seismic.catalogues.headings import CatalogueTable, own_table

SUFFIX = ".event"
_HEADINGS = {"time": "DT", "latitude": "Y", "longitude": "X", "depth": "Z"}
# No local grid is 100 km deep, and none locates events to 15 m, or only to 15 km.
_MOST_DEPTH_KM, _MOST_ERROR_KM = 100, 15
# Its automatic picker sometimes takes a burst of noise.
_MOST_RESIDUAL_S = 0.5


def quakemigrate_table(
    name: Path, paths: Sequence[Path], columns: Mapping[str, str]
) -> CatalogueTable:
    """The files do not say whether the grid was in km or metres, so `columns` may."""
    rows, errors = [], []
    for path in paths:
        for row in _rows(path) or [{}]:
            if missing := [heading for heading in _HEADINGS.values() if not row.get(heading)]:
                raise InputError(f"{path} has no {missing[0]}, which QuakeMigrate always writes.")
            known = {"event": row.get("EventID") or path.stem, "magnitude": row.get("ML") or ""}
            rows.append(known | {ours: row[theirs] for ours, theirs in _HEADINGS.items()})
            rows[-1]["p_picks"] = _p_picks(path)
            errors.append(row.get("GAU_ErrZ") or row.get("LocalGaussian_ErrZ"))
    cells = pd.DataFrame(rows, columns=["event", *_HEADINGS, "magnitude", "p_picks"], dtype=str)
    deepest = pd.to_numeric(cells["depth"], errors="coerce").abs().max()
    usual_error = pd.to_numeric(pd.Series(errors), errors="coerce").median()
    in_metres = deepest > _MOST_DEPTH_KM or usual_error > _MOST_ERROR_KM
    seems, other = ("depth_m", "depth_km") if in_metres else ("depth_km", "depth_m")
    depth = other if columns.get(other) else seems
    source = own_table(name, cells.rename(columns={"depth": depth}))
    if not columns.get(depth):
        source.notes.append(f"Z was taken as {depth}. If it is not, pass --column {other}=Z.")
    return source


def _rows(path: Path) -> list[dict[str, str]]:
    try:
        return list(csv.DictReader(filter(None, map(str.strip, decoded_text(path)))))
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table: {error}.") from None


def _p_picks(event_file: Path) -> str:
    beside = event_file.with_suffix(".picks")
    places = [beside, event_file.absolute().parents[1] / "picks" / beside.name]
    picks = []
    for row in next((_rows(path) for path in places if path.is_file()), []):
        station, picked = row.get("Station") or row.get("Name"), row.get("PickTime") or "-1"
        if row.get("Phase") == "P" and picked != "-1":
            try:
                residual = pd.Timestamp(picked) - pd.Timestamp(row["ModelledTime"])
            except (KeyError, ValueError, TypeError):
                raise InputError(f"{beside.name}: the P pick at {station} is no time.") from None
            if abs(residual.total_seconds()) <= _MOST_RESIDUAL_S:
                picks.append(f"{station}={picked}")
    return ";".join(picks)
