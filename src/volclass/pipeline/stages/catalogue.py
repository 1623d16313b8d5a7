"""Validate a catalogue, keep the events at the volcano, and read its stations."""

from volclass.core.errors import InputError
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.expectations import validate
from volclass.pipeline.project import Project
from volclass.seismic.catalogue import DATES_ALONE, are_dates, read_catalogue, without_repeats
from volclass.seismic.stations import read_stations
from volclass.seismic.subset import describe_subset, subset_events


def run(project: Project, name: str) -> None:
    params = project.params.catalogues[name]
    path = project.input_path(params.catalogue)
    rows = read_catalogue(path, {str(key): value for key, value in params.columns.items()})
    events = without_repeats(rows)
    if params.classes:
        if "label" not in params.columns:
            raise InputError(f"catalogues.{name}.classes needs columns.label to name a heading.")
        codes, found = events["label"], set(events["label"]) - {""}
        any_case = {code.casefold(): label for code, label in params.classes.items()}
        labels = codes.map(params.classes).fillna(codes.str.casefold().map(any_case))
        if found and labels.isna().all():
            listed = ", ".join(sorted(found)[:20])
            raise InputError(
                f"catalogues.{name}.classes has none of the codes in {path}: {listed}."
            )
        events["label"] = labels.fillna("").astype(str)
    half_located = events["latitude"].isna() != events["longitude"].isna()
    validate(project, "catalogue", events.assign(half_located=half_located), path)
    if len(events) > 1 and are_dates(events["time"]):
        raise InputError(f"No window can be cut, since {path} has {DATES_ALONE}")
    kept = subset_events(events, params.subset)
    folder = project.set_dir(name, "catalogue")
    write_table(kept, folder / "events.parquet")
    write_table(read_stations(project.input_path(params.stations)), folder / "stations.parquet")
    say(f"{name}: {describe_subset(events, kept, params.subset)}")
    if repeats := len(rows) - len(events):
        say(f"{repeats:,} rows repeat an event; the last row of each was used.")
