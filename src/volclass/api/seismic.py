"""Earthquake catalogues and waveforms, from files or ObsPy's objects, which are never changed."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os.path import commonpath
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pandas as pd
from pydantic import ValidationError

from volclass.core.errors import InputError
from volclass.core.settings import Settings
from volclass.core.synthetic import is_synthetic
from volclass.seismic.activity import COUNTS, Activity
from volclass.seismic.catalogues.classes import named_classes
from volclass.seismic.catalogues.labelled_times import with_labelled_times
from volclass.seismic.catalogues.reading import (
    catalogue_name,
    check_catalogue,
    read_catalogue,
    without_repeats,
)
from volclass.seismic.event_files import EventReader
from volclass.seismic.event_lists import EventList, Events, as_list
from volclass.seismic.faults import Reason
from volclass.seismic.features import FEATURE_NAMES
from volclass.seismic.inventory import station_of
from volclass.seismic.seismicity import describe_subset, subset_events
from volclass.seismic.settings import StationSettings, SubsetSettings, WindowSettings
from volclass.seismic.station_terms import measure_event
from volclass.seismic.windows import Window
from volclass.seismic.xml_files import CatalogueSource, StationSource

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from volclass.models.classifier import Classifier

log = logging.getLogger(__name__)

# The second part is SDS: year, network, station and channel.
_ARCHIVE_PARTS = re.compile(
    r"(/(?i:waveforms?|data|archive|sds|mseed))*(/\d{4}(/\w{1,2}(/\w{1,5}(/\w{3}\.D)?)?)?)?$"
)

_CATALOGUE_COLUMNS = ["event", "time", "latitude", "longitude", "depth_km", "magnitude"]
_Settings = TypeVar("_Settings", bound=Settings)


def detect(
    paths: Events,
    stations: "StationSource | None" = None,
    model: "str | Path | Classifier | None" = None,
    channels: Sequence[str] = (),
    templates: bool = False,
    threshold: float | None = None,
    min_stations: int | None = None,
) -> Activity:
    """Find the events, repeating families and tremor in continuous waveforms, and their RSAM.

    Parameters
    ----------
    paths : path, obspy.Stream, obspy.Trace, or a list of them
        Files in any format, or folders of them, such as an SDS archive.
    stations : path, obspy.Inventory or DataFrame, optional
        Gives responses, and so amplitudes in µm/s. By default a folder's own `stations.xml` does.
    model : path, str or Classifier, optional
        A model's folder, its MLflow URI, or an opened one, to give each event a class.
    channels : str or list of str, optional
        The channels to use, such as HH1 or REF.EH?, in place of the vertical ones.
    templates : bool
        Also search for the members of each family that the trigger missed.
    threshold : float, optional
        How far an event must stand out from the noise, in standard deviations. Higher finds fewer.
    min_stations : int, optional
        How many stations must show an event, if that many are recording.

    Returns
    -------
    Activity
        Its `table()` has a row for each event; `rsam` and `tremor` are DataFrames too.

    Examples
    --------
    >>> import obspy
    >>> found = detect(obspy.read(), stations=obspy.read_inventory())
    >>> found.table()[["event", "amplitude_unit"]].values.tolist()
    [['20090824T002007', 'µm/s']]
    """
    from volclass.seismic.archive import Archive
    from volclass.seismic.detection import detector
    from volclass.seismic.detection.network import Network
    from volclass.seismic.detection.settings import DetectionSettings

    chosen = {"templates": templates, "threshold": threshold, "min_stations": min_stations}
    settings = _checked(DetectionSettings, **{k: v for k, v in chosen.items() if v is not None})
    if model is not None:
        from volclass.api.models import open_classifier

        model = open_classifier("seismic", model)
    reader = EventReader(WindowSettings())
    given = EventList(paths, reader, None, stations, channels, continuous=True)
    network = Network(Archive(given.sources), given.reader.inventory)
    files = [source for source in given.sources if isinstance(source, Path)]
    synthetic = is_synthetic(*{file.parent for file in files})
    activity = detector.detect(network, settings).with_faults(network.archive)
    activity = replace(activity, name=_place_name(files), synthetic=synthetic)
    raw = sorted(activity.rsam["channel"][activity.rsam["unit"] == COUNTS].unique())
    if raw and network.inventory.stations is not None:
        log.info(f"Amplitudes are in counts where there is no response: {', '.join(raw)}.")
    if model is None:
        return activity

    from volclass.models.detections import classify_detections, with_labels

    labels = classify_detections(activity.events, network, model, StationSettings())
    if len(reasons := labels["reason"].value_counts()):
        log.info(f"Not classified: {', '.join(f'{n:,} {why}' for why, n in reasons.items())}.")
    return with_labels(activity, labels, model)


def _place_name(files: Sequence[Path]) -> str:
    """That of their folder, or of the nearest above it that is not an archive's usual part."""
    if not files:
        return ""
    folder = commonpath([file.resolve().parent for file in files])
    return Path(_ARCHIVE_PARTS.sub("", Path(folder).as_posix())).name


def briefing(activity: Activity, path: str | Path) -> None:
    """Write the briefing page of what `detect` found, as one HTML file that needs no network.

    Examples
    --------
    >>> import obspy
    >>> briefing(detect(obspy.read()), "briefing.html")
    >>> "Seismic briefing" in Path("briefing.html").read_text(encoding="utf-8")
    True
    """
    from volclass.core.output import check_outputs
    from volclass.report.briefing import write_briefing

    check_outputs([], [], Path(path))
    write_briefing(activity, Path(path))


def catalogue(
    path: "CatalogueSource | Sequence[CatalogueSource]",
    centre: tuple[float, float],
    radius_km: float = 9.5,
    max_depth_km: float = 20,
    columns: Mapping[str, str] | None = None,
    unique: bool = False,
    timezone: str | None = None,
    labels: "CatalogueSource | Sequence[CatalogueSource]" = (),
) -> pd.DataFrame:
    """The events at a volcano, oldest first. Unlocated ones are kept, and withdrawn ones dropped.

    Parameters
    ----------
    path : path, obspy.Catalog, DataFrame, or a list of them
        A file may be QuakeML, SeisComP XML, Nordic, Swarm's tags, FDSN text, CSV, xlsx or Parquet.
        A folder may hold such files, SEISAN's S-files or QuakeMigrate's .event files.
    centre : (float, float)
        The latitude and longitude of the summit, in degrees.
    radius_km, max_depth_km : float
        Events must be within this distance of the centre, and shallower than this depth.
    columns : mapping, optional
        The heading of any column that is not recognised, as ``{"time": "Fecha"}``.
    unique : bool
        Keep only the last row of an event that is listed twice, as the pipeline does.
    timezone : str, optional
        The zone of times that name none, such as America/Bogota. By default, UTC.
    labels : path, obspy.Catalog, DataFrame, or a list of them, optional
        Times with classes, such as Swarm's tags. Each labels the event nearest to it in time.

    Returns
    -------
    DataFrame
        `event, time, latitude, longitude, depth_km, magnitude, distance_km, type` and, if any
        event has an analyst's class, `label`.

    Examples
    --------
    >>> import obspy
    >>> catalogue(obspy.read_events(), centre=(39.3, 41.0))["magnitude"].tolist()
    [4.3]
    """
    subset = _checked(SubsetSettings, centre=centre, radius_km=radius_km, max_depth_km=max_depth_km)
    events = read_catalogue(sources := as_list(path), columns, timezone)
    check_catalogue(without_repeats(events), names := catalogue_name(sources))
    events["label"] = named_classes(events["label"], {}, "`classes` in params.yaml", names)
    kept = subset_events(events := without_repeats(events) if unique else events, subset)
    tell = log.info if kept["distance_km"].notna().any() else log.warning
    tell(f"{names}: {describe_subset(events, kept, subset)}")
    if repeats := kept["event"].duplicated().sum():
        log.warning(f"{repeats:,} of those rows repeat an event. --unique keeps the last of each.")
    kept = with_labelled_times(kept, as_list(labels), timezone=timezone)
    labelled = kept["label"].ne("")
    if labelled.any():
        counts = kept["label"][labelled].value_counts().head(20)
        log.info(f"Classes: {', '.join(f'{n:,} {label}' for label, n in counts.items())}.")
    return kept[[*_CATALOGUE_COLUMNS, "distance_km", "type", *["label"] * bool(labelled.any())]]


def features(
    paths: Events,
    onset_s: float | None = None,
    length_s: float = 20,
    band_hz: tuple[float, float] = (1, 25),
    stations: "StationSource | None" = None,
    channels: Sequence[str] = (),
) -> pd.DataFrame:
    """The frequency index and the other features of each event.

    Parameters
    ----------
    paths : path, obspy.Stream, obspy.Trace, or a list or dict of them
        Each file, Stream or Trace is one event, named by the file's stem, its position in the
        list, or its key. Folders are searched, and a SEISAN database or a SeisBench data set stands
        for its events. An unusable event is left out, with a warning.
    onset_s : float, optional
        Seconds from the start of each recording. By default the onset is picked.
    length_s, band_hz : float, (float, float)
        The length of the window, and the corners of the band-pass filter.
    stations : path, obspy.Inventory or DataFrame, optional
        Gives dips, units and responses. By default a folder's own `stations.xml` does.
    channels : str or list of str, optional
        The channels to measure, such as HH1 or REF.EH?, in place of the vertical ones.

    Returns
    -------
    DataFrame
        `event`, `station` (such as REF+RSO), and each feature's weighted mean over those stations.

    Examples
    --------
    >>> import obspy
    >>> table = features(obspy.read(), stations=obspy.read_inventory())
    >>> table.loc[0, ["event", "station"]].tolist(), "frequency_index" in table
    (['0', 'RJOB'], True)
    """
    reader = _reader(length_s, band_hz)

    def measure(cuts: list[Window]) -> tuple[str | float, ...]:
        station = "+".join(sorted(station_of(cut.channel) for cut in cuts))
        return station, *measure_event(cuts, reader.window)

    measured = EventList(paths, reader, onset_s, stations, channels).measure(measure)
    rows = [(event, *row) for event, row in measured]
    return pd.DataFrame(rows, columns=["event", "station", *FEATURE_NAMES])


def classify(
    paths: Events,
    model: "str | Path | Classifier | None" = None,
    onset_s: float | None = None,
    stations: "StationSource | None" = None,
    channels: Sequence[str] = (),
) -> pd.DataFrame:
    """The class of each event.

    Parameters
    ----------
    paths, onset_s, stations, channels
        As for `features`. A recording of only noise is left out too, unless `onset_s` is given.
    model : path, str or Classifier, optional
        A model's folder, its MLflow URI, or an opened one. By default, the project's champion.

    Returns
    -------
    DataFrame
        `event`, `label`, a probability for each class, `unfamiliar`, the `onset` (UTC) of what was
        measured, and `model_version`.

    Examples
    --------
    >>> import obspy
    >>> sorted(classify(obspy.read(), model="demo/models/demo-volcano/xgboost"))
    ['HYB', 'LP', 'OT', 'VT', 'event', 'label', 'model_version', 'onset', 'unfamiliar']
    """
    from volclass.api.models import open_classifier
    from volclass.seismic.model_input import SeismicPreprocessor

    model = open_classifier("seismic", model)
    assert isinstance(model.preprocessor, SeismicPreprocessor)
    events = EventList(paths, model.preprocessor.reader, onset_s, stations, channels)
    onsets = {}

    def cut(at: int) -> list[Window]:
        cuts = events.cut(events.sources[at])
        onsets[at] = _timestamp(round(min(one.onset_s for one in cuts), 3))
        return cuts

    found = model.classify([partial(cut, at) for at in range(len(events.sources))])
    events.tell(found.problems)
    onset = pd.Series(onsets).reindex(found.table.index)
    table = found.table.assign(onset=onset, model_version=model.card.model_version)
    return table.rename(index=events.names.__getitem__).reset_index(names="event")


def windows(
    paths: Events,
    onset_s: float | None = None,
    length_s: float = 20,
    band_hz: tuple[float, float] = (1, 25),
    stations: "StationSource | None" = None,
    channels: Sequence[str] = (),
) -> pd.DataFrame:
    """The cut and filtered samples that `features` measures. The parameters are the same.

    Returns
    -------
    DataFrame
        A row for each event and station, the clearest station first: `event, station, channel,
        start, onset` (UTC), `rate_hz`, `snr` (a ratio of power) and `samples`, an array in
        proportion to ground velocity. A recording shorter than the window gives fewer samples.

    Examples
    --------
    >>> import obspy
    >>> row = windows(obspy.read(), onset_s=4.5).iloc[0]
    >>> row["channel"], str(row["start"]), float(row["rate_hz"]), row["samples"].shape
    ('BW.RJOB..EHZ', '2009-08-24 00:20:07+00:00', 50.0, (1000,))
    """
    reader = _reader(length_s, band_hz)
    return pd.DataFrame(
        {
            "event": event,
            "station": station_of(cut.channel),
            "channel": cut.channel,
            "start": _timestamp(cut.start_s),
            "onset": _timestamp(cut.onset_s),
            "rate_hz": float(reader.window.rate_hz),
            "snr": cut.snr,
            "samples": cut.samples,
        }
        for event, cuts in EventList(paths, reader, onset_s, stations, channels).measure(list)
        for cut in cuts
    )


def panel(
    event: Events,
    onset_s: float | None = None,
    length_s: float = 20,
    band_hz: tuple[float, float] = (1, 25),
    stations: "StationSource | None" = None,
    channels: Sequence[str] = (),
) -> "Figure":
    """What a rater sees of one event, at its clearest station. Parameters are as for `features`.

    Examples
    --------
    >>> import obspy
    >>> [axes.get_title("left") for axes in panel(obspy.read()).axes]
    ['Trace', 'Spectrogram (Hz)', 'Onset', 'Spectrum']
    """
    from volclass.seismic.panels import panel_figure

    events = EventList(event, _reader(length_s, band_hz), onset_s, stations, channels)
    if len(events.names) > 1:
        raise InputError(f"A panel shows one event, and {len(events.names)} were given.")
    return events.measure(lambda cuts: panel_figure(cuts[0], events.reader.window))[0][1]


def _timestamp(time_s: float) -> pd.Timestamp:
    return pd.Timestamp(round(time_s * 1e6), unit="us", tz="UTC")


def _reader(length_s: float, band_hz: tuple[float, float]) -> EventReader:
    rate_hz = max(WindowSettings().rate_hz, 2 * band_hz[1])
    window = _checked(WindowSettings, length_s=length_s, band_hz=band_hz, rate_hz=rate_hz)
    return EventReader(window, refuses=[Reason.CONTINUOUS])


def _checked(settings: type[_Settings], **values: object) -> _Settings:
    try:
        return settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(": ".join([*map(str, problem["loc"][:1]), message]) + ".") from None
