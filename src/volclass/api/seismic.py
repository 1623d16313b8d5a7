"""`volclass seismic`."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import pandas as pd
from pydantic import ValidationError

from volclass.core.errors import InputError
from volclass.core.parallel import map_items
from volclass.core.settings import Settings
from volclass.seismic.catalogues.reading import check_catalogue, read_catalogue, without_repeats
from volclass.seismic.event_files import ChannelNotes, EventReader, find_event_files
from volclass.seismic.features import FEATURE_NAMES
from volclass.seismic.inventory import FOLDER_STATIONS_FILE, Inventory, station_of
from volclass.seismic.onset import NO_EVENT
from volclass.seismic.seismicity import describe_subset, subset_events
from volclass.seismic.settings import SubsetSettings, WindowSettings
from volclass.seismic.station_terms import measure_event
from volclass.seismic.stations import read_stations
from volclass.seismic.windows import Reason

log = logging.getLogger(__name__)


_CATALOGUE_COLUMNS = ["event", "time", "latitude", "longitude", "depth_km", "magnitude"]
_PROBLEMS_SHOWN = 20
_Settings = TypeVar("_Settings", bound=Settings)


def catalogue(
    path: Path,
    centre: tuple[float, float],
    radius_km: float = 9.5,
    max_depth_km: float = 20,
    columns: Mapping[str, str] | None = None,
    unique: bool = False,
    timezone: str | None = None,
) -> pd.DataFrame:
    """The events at a volcano, oldest first. Those without a location are kept.

    The columns are `event, time, latitude, longitude, depth_km, magnitude, distance_km, type`.
    `columns` gives the file's heading for any that is not recognised, as {"time": "Fecha"}.
    With `unique`, an event that the file lists twice keeps only its last row, as in the pipeline.
    `timezone`, such as America/Bogota, is that of times that name none. Withdrawn events are
    dropped.
    """
    subset = _checked(SubsetSettings, centre=centre, radius_km=radius_km, max_depth_km=max_depth_km)
    rows = read_catalogue(path, columns, timezone)
    distinct = without_repeats(rows)
    check_catalogue(distinct, path)
    events = distinct if unique else rows
    kept = subset_events(events, subset)
    log.info(f"{path}: {describe_subset(events, kept, subset)}")
    if repeats := kept["event"].duplicated().sum():
        log.warning(
            f"{repeats:,} of those rows repeat an event. --unique keeps the last row of each."
        )
    return kept[[*_CATALOGUE_COLUMNS, "distance_km", "type"]]


def features(
    paths: Sequence[Path],
    onset_s: float | None = None,
    length_s: float = 20,
    band_hz: tuple[float, float] = (1, 25),
    stations: Path | None = None,
    channels: Sequence[str] = (),
) -> pd.DataFrame:
    """`event` (the file's stem), `station` and the features of each event file.

    `onset_s` counts from the start of each recording; without it the onset is picked. `stations`
    gives dips, units and responses; by default a folder's own `stations.xml` does. `channels`
    names those to measure, such as HH1, in place of the vertical ones. A file that cannot be
    measured is named on standard error, with the reason, and left out.
    """
    rate_hz = max(WindowSettings().rate_hz, 2 * band_hz[1])
    window = _checked(WindowSettings, length_s=length_s, band_hz=band_hz, rate_hz=rate_hz)
    files = _event_files(paths)
    reader = EventReader(window, refuses=[Reason.CONTINUOUS])
    reader = _as_asked(reader, paths, onset_s, stations, channels)
    quiet = []

    def measure(file: Path) -> tuple[str | float, ...] | InputError:
        try:
            cuts = reader.cut(file)
        except InputError as error:
            return error.with_traceback(None)
        if cuts[0].snr == NO_EVENT:
            quiet.append(file)
        station = "+".join(sorted(station_of(cut.channel) for cut in cuts))
        return station, *measure_event(cuts, window)

    results = map_items(measure, files, "Measuring events")
    problems = {at: str(error) for at, error in enumerate(results) if isinstance(error, InputError)}
    _tell_problems(files, problems, reader)
    if quiet:
        log.warning(
            f"Measured, though no event shows: {len(quiet)} of the files, such as {min(quiet)}."
        )
    rows = [
        (event, *result)
        for event, result in zip(_event_names(files), results, strict=True)
        if not isinstance(result, InputError)
    ]
    return pd.DataFrame(rows, columns=["event", "station", *FEATURE_NAMES])


def classify(
    paths: Sequence[Path],
    model: str | None = None,
    onset_s: float | None = None,
    stations: Path | None = None,
    channels: Sequence[str] = (),
) -> pd.DataFrame:
    """`event, label`, a probability for each class, and `unfamiliar`, for each event file.

    `model` is a model's folder or MLflow URI; by default it is this project's champion. The rest
    is as for `features`. A file that cannot be measured is named on standard error, with the
    reason, and left out. So is one with no event in it, unless `onset_s` is given.
    """
    from volclass.api.models import open_classifier
    from volclass.seismic.model_input import SeismicPreprocessor

    files = _event_files(paths)
    classifier = open_classifier("seismic", model)
    reader = cast(SeismicPreprocessor, classifier.preprocessor).reader
    reader = _as_asked(reader, paths, onset_s, stations, channels)
    classified = classifier.classify([partial(reader.cut, file) for file in files])
    _tell_problems(files, classified.problems, reader)
    table = classified.table.copy()
    table.insert(0, "event", pd.Series(_event_names(files))[table.index])
    return table.reset_index(drop=True)


def _as_asked(
    reader: EventReader,
    paths: Sequence[Path],
    onset_s: float | None,
    stations: Path | None,
    channels: Sequence[str],
) -> EventReader:
    if onset_s is not None and not onset_s >= 0:
        raise InputError("The onset counts from the start of the recording, so it is 0 or more.")
    beside = [file for path in paths if (file := Path(path, FOLDER_STATIONS_FILE)).is_file()]
    tables = [read_stations(file) for file in ([stations] if stations else beside)]
    if tables and not reader.steps.uses_metadata:
        log.warning("This model was trained without dips and responses, so it is given none.")
    elif beside and not stations:
        log.info(f"Dips and responses are from {', '.join(map(str, beside))}.")
    inventory = Inventory(
        pd.concat(tables) if tables else None, channels or reader.inventory.named, reader.inventory
    )
    return replace(reader, inventory=inventory, onset_s=onset_s, notes=ChannelNotes())


def _checked(settings: type[_Settings], **values: Any) -> _Settings:
    try:
        return settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(": ".join([*map(str, problem["loc"][:1]), message]) + ".") from None


def _event_files(paths: Sequence[Path]) -> list[Path]:
    if not (files := find_event_files(paths)):
        raise InputError(f"There are no waveform files in {', '.join(map(str, paths))}.")
    return files


def _event_names(files: Sequence[Path]) -> list[str]:
    """Each file's stem, or its path where two files share a stem."""
    uses = Counter(file.stem for file in files)
    return [file.stem if uses[file.stem] == 1 else file.as_posix() for file in files]


def _tell_problems(files: Sequence[Path], problems: Mapping[int, str], reader: EventReader) -> None:
    lines = [f"{files[at]}: {problem}" for at, problem in problems.items()][:_PROBLEMS_SHOWN]
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines)} more.")
    if len(problems) == len(files):
        raise InputError("\n".join(lines))
    if problems:
        log.info("\n".join([f"Left out {len(problems)} of {len(files)} files:", *lines]))
    if reader.notes:
        reader.notes.tell()
