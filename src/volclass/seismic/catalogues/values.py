"""Coordinates, depths and magnitudes, however a table spells them."""

import numpy as np
import pandas as pd

from volclass.core.cells import without_thousands
from volclass.core.errors import InputError
from volclass.seismic.catalogues.headings import CatalogueTable, Heading, how_to_name

_NO_MAGNITUDE = [-9, -9.9, -9.99, -99, -99.9, -999, -9999, 9.9, 9.99, 99, 99.9, 99.99, 999]
_NO_DEPTH = [-99, -99.9, -999, -999.9, -9999, 999, 999.9, 9999]
# The letters of the positive and the negative side. O is oeste, ouest or ovest, and L is leste.
_SIDES = {"latitude": ("N|LU", "S|LS"), "longitude": ("E|L|BT", "W|O|BB")}
_SIDE_COLUMNS = {"latitude": "north_south", "longitude": "east_west"}
_NUMBER = r"\d+(?:[.,]\d+)?"
_DECORATED = r"[^\d.,+-]"
_SCALE = r"\(?M[A-Za-z_]{0,5}(?:\([A-Za-z]+\))?\)?|SR"


def coordinates(source: CatalogueTable) -> tuple[pd.Series, pd.Series]:
    """Latitude and longitude, in degrees north and east."""
    found = {axis: source.heading(axis) for axis in _SIDES}
    cells = {axis: source.text(axis) for axis in _SIDES}
    if not any(found.values()) and (both := source.heading("position")):
        pair = r"^(.*?[\dA-Z°])(?: *[/;] *|,? +|,)([^\sA-Z°].*)$"
        for group, axis in enumerate(_SIDES, start=1):
            found[axis] = both
            cells[axis] = source.cells(both).str.replace(pair, rf"\{group}", regex=True)
    if len(lacking := [axis for axis in _SIDES if not found[axis]]) == 1:
        raise InputError(
            f"{source.table.path} has only one of latitude and longitude under a heading that is "
            f"recognised. Name the other as {how_to_name(lacking[0])}."
        )
    latitude, longitude = (_degrees(source, axis, found[axis], cells[axis]) for axis in _SIDES)
    return latitude, longitude


def bare_lengths(
    source: CatalogueTable, cells: pd.Series, in_metres: bool
) -> tuple[pd.Series, pd.Series]:
    """Depths or elevations without units and thousands marks, and which of them are in metres."""
    metres = pd.Series(in_metres, index=cells.index)
    if cells.str.contains(_DECORATED).any():
        metres = cells.str.contains(r"(?i)\d ?m$") | metres & ~cells.str.contains(r"(?i)km")
        # A letter after the depth says how the locator fixed it.
        cells = cells.str.replace(r"(?i)(\d) ?(?:km|m)? ?(?:[fg*]|\(f\w*\))?$", r"\1", regex=True)
    if metres.any():
        cells = cells.mask(metres, without_thousands(cells, source.text("latitude")))
    return cells, metres


def _degrees(
    source: CatalogueTable, axis: str, heading: Heading | None, cells: pd.Series
) -> pd.Series:
    if heading is None:
        return _unknown(source)
    source.note_choice(axis, heading, source.candidates(axis))
    if side := source.heading(_SIDE_COLUMNS[axis]):
        letters = source.cells(side)
        cells = cells.mask(letters.str.isalpha() & cells.str.contains(r"\d$"), cells + letters)
    if cells.str.contains(_DECORATED).any():
        degrees, has_side = _lettered_degrees(source, axis, heading, cells)
    else:
        degrees, has_side = source.numbers(heading, cells), pd.Series(False, index=cells.index)
    if not heading.is_south_or_west(axis):
        return degrees
    # Some write 152 under "°W" and some -152, but both in one column cannot mean the same.
    if (minus := degrees.lt(0) & ~has_side).any() and (degrees.gt(0) & ~has_side).any():
        problem = f"{heading.text} names a hemisphere, but its values have both signs."
        raise source.table.error(int(minus.idxmax()), f"{problem} Take it out of the heading.")
    return degrees.where(has_side, -degrees.abs())


def _lettered_degrees(
    source: CatalogueTable, axis: str, heading: Heading, cells: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Such as 7.54 LS, W 152.7 or 19°25'30"N; and where a letter gave the side."""
    positive, negative = _SIDES[axis]
    side = f"{positive}|{negative}"
    parts = (
        cells.str.upper()
        .str.replace("\N{MINUS SIGN}", "-")
        .str.extract(
            rf"^({side})? ?([+-])?({_NUMBER})(?:[°º: ]+({_NUMBER})(?:['′’: ]+({_NUMBER}))?)?"
            rf"[°º'′’\"″” ]*({side})?$"
        )
        .fillna("")
    )
    letter = parts[0] + parts[5]
    is_negative = letter.str.fullmatch(negative)
    minutes, seconds = (source.numbers(heading, parts[part]).fillna(0) for part in (3, 4))
    # What is malformed or contradicts itself goes on whole, to be refused as no number.
    sound = parts[2].ne("") & (parts[0].eq("") | parts[5].eq("")) & (minutes < 60) & (seconds <= 60)
    sound &= ~(parts[1].eq("-") & letter.ne("") & ~is_negative)
    sound &= parts[3].eq("") | parts[2].str.isdigit()
    degrees = source.numbers(heading, parts[2].where(sound, cells)) + minutes / 60 + seconds / 3600
    return degrees.mask(sound & (is_negative | parts[1].eq("-")), -degrees), letter.ne("")


def _depth_headings(source: CatalogueTable) -> dict[str, list[Heading]]:
    """The columns that may give `depth_km`, and those that may give `depth_m`."""
    if named := [name for name in ("depth_km", "depth_m") if name in source.mapped]:
        return {name: source.candidates(name) for name in named}
    found = source.candidates("depth")
    in_metres = [heading for heading in found if heading.unit("depth") == "m"]
    return {"depth_km": [one for one in found if one not in in_metres], "depth_m": in_metres}


def depths_km(source: CatalogueTable) -> pd.Series:
    depths = _unknown(source)
    for name, found in _depth_headings(source).items():
        if not found:
            continue
        source.note_choice(name, found[0], found)
        cells, metres = bare_lengths(source, source.cells(found[0]), name == "depth_m")
        numbers = source.numbers(found[0], cells)
        depths = depths.fillna(numbers.mask(numbers.isin(_NO_DEPTH)).mask(metres, numbers / 1000))
    return depths


def magnitudes(source: CatalogueTable) -> pd.Series:
    """From the likeliest column that has any, since scales must not be mixed."""
    found = source.candidates("magnitude")
    for heading in found:
        cells = source.table.cells[heading.text]
        if cells.str.contains(_DECORATED).any():
            cells = cells.str.replace(rf"(?i)^(?:{_SCALE}) ?[=:]? ?([\d.+-])", r"\1", regex=True)
            cells = cells.str.replace(rf"(?i)(\d) ?(?:{_SCALE})$", r"\1", regex=True)
        numbers = source.numbers(heading, cells)
        if (numbers := numbers.mask(numbers.isin(_NO_MAGNITUDE))).notna().any():
            source.note_choice("magnitude", heading, found)
            return numbers
    return _unknown(source)


def _unknown(source: CatalogueTable) -> pd.Series:
    return pd.Series(np.nan, index=source.table.cells.index)
