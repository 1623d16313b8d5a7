"""Which events a project's catalogue holds, and which stations may measure them."""

import logging
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from volclass.core.cells import is_empty
from volclass.core.errors import InputError
from volclass.pipeline.expectations import validate
from volclass.pipeline.folder import Project
from volclass.pipeline.records import CheckedCatalogue
from volclass.seismic.catalogues.reading import read_catalogue, without_repeats
from volclass.seismic.catalogues.times import DATES_ALONE, are_dates
from volclass.seismic.seismicity import describe_subset, subset_events
from volclass.seismic.stations import read_stations

log = logging.getLogger(__name__)


def gather_events(project: Project, name: str) -> None:
    """Validate the catalogue, keep the events at the volcano, and read the stations."""
    params, key = project.params.catalogues[name], f"catalogues.{name}.classes"
    if params.classes and "label" not in params.columns:
        raise InputError(f"{key} needs columns.label to name a heading.")
    path = project.input_path(params.catalogue)
    rows = read_catalogue(path, params.columns, params.timezone)
    events = without_repeats(rows)
    events["label"] = _labels(events["label"], params.classes, key, path)
    half_located = events["latitude"].isna() != events["longitude"].isna()
    validate(project, "catalogue", events.assign(half_located=half_located), path)
    if len(events) > 1 and are_dates(events["time"]):
        raise InputError(f"No window can be cut, since {path} has {DATES_ALONE}")
    kept = subset_events(events, params.subset)
    stations = read_stations(project.input_path(params.stations))
    CheckedCatalogue.of(project, name).save(events=kept, stations=stations)
    log.info(f"{name}: {describe_subset(events, kept, params.subset)}")
    if repeats := len(rows) - len(events):
        log.warning(f"{repeats:,} rows repeat an event; the last row of each was used.")


def _labels(codes: pd.Series, classes: Mapping[str, str], key: str, path: Path) -> pd.Series:
    """The class of each code, or "". NA is no label, unless `classes` lists it."""
    blank = is_empty(codes)
    if not classes:
        if words := [word for word in codes[blank].unique() if word.isalpha()]:
            log.warning(
                f"{path}: {words[0]} was taken as no label. If it is a class, list it in {key}."
            )
        return codes.mask(blank, "")
    any_case = {code.casefold(): label for code, label in classes.items()}
    labels = codes.map(classes).fillna(codes.str.casefold().map(any_case))
    if labels.isna().all() and (found := sorted(set(codes[~blank]))):
        raise InputError(f"{key} has none of the codes in {path}: {', '.join(found[:20])}.")
    return labels.fillna("").astype(str)
