"""The entries of `params.yaml` that name inputs: data sets, FDSN queries and studies."""

# ruff: noqa: RUF012

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    PositiveInt,
    StringConstraints,
    field_validator,
    model_validator,
)

from volclass.ash.settings import BitDepth, ComponentrySettings, Preprocessing
from volclass.core.settings import Settings
from volclass.seismic.detection.settings import DetectionSettings
from volclass.seismic.settings import (
    CatalogueColumn,
    StationSettings,
    SubsetSettings,
    WindowSettings,
)

# GeoNet keeps its last week on a host of its own.
_RECENT_SERVICES = {"service.geonet.org.nz": "https://service-nrt.geonet.org.nz"}
NO_DATA_SET = "none"
NOT_GIVEN = Path("data/inputs/none")
"""An empty folder that stands for an absent input, since DVC needs a path to depend on."""


def _without_login(url: str) -> str:
    if "@" in url:
        raise ValueError("a login does not belong here, where Git keeps it. Put it in ~/.netrc")
    return url


ServiceUrl = Annotated[
    str, StringConstraints(pattern=r"^https?://[^/\s]+"), AfterValidator(_without_login)
]


class Detection(DetectionSettings):
    service: ServiceUrl | None = None
    """An FDSN service to follow. The stations' vertical channels are fetched into `waveforms`."""
    start: date | None = None
    """The first day to fetch from the `service`."""

    @model_validator(mode="after")
    def _check_start(self) -> Self:
        if (self.service is None) != (self.start is None):
            raise ValueError("service and start go together")
        return self


class CatalogueSet(Settings):
    """Write `data/inputs/none` for any of the three inputs that you do not have."""

    catalogue: Path
    """The catalogue file. Without one, `detect` must be set."""
    stations: Path
    """The station file, such as StationXML or a CSV table."""
    waveforms: Path
    """The folder of continuous waveforms, or the list that `downloads.waveforms` writes."""
    subset: SubsetSettings | None
    """Which events and stations belong to the volcano. Without a catalogue it may be `null`."""
    detect: Detection | None = None
    """Also detect events in the waveforms, and match them to the catalogue. `{}` switches it on."""
    labels: tuple[Path, ...] = ()
    """Lists of times with classes, such as Swarm's tags or S-files, to label the events with."""
    columns: dict[CatalogueColumn, str] = {}
    """The catalogue's heading for each column that is not recognised, and for `label`."""
    classes: dict[str, str] = {}
    """The class that each code in `label` stands for. If given, other codes are unlabelled."""
    timezone: str | None = None
    """The zone of times that name none, such as America/Bogota or UTC-5. Unset, they are UTC."""
    channels: tuple[str, ...] = ()
    """The channels to measure, such as HH1 or REF.EH?. By default, the vertical ones."""
    nearest: StationSettings = StationSettings()
    """Which stations measure each event."""
    window: WindowSettings = WindowSettings()
    """How each event is cut and filtered. A model classifies only data with the same window."""

    @property
    def inputs(self) -> tuple[Path, ...]:
        given = self.catalogue, self.stations, self.waveforms, *self.labels
        return tuple(path for path in given if path != NOT_GIVEN)

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if self.catalogue == NOT_GIVEN and not self.detect:
            raise ValueError("without a catalogue, its events must be detected: add `detect: {}`")
        if self.catalogue != NOT_GIVEN and self.subset is None:
            raise ValueError("a catalogue needs a subset, with the volcano's centre")
        if self.detect and (self.waveforms == NOT_GIVEN or self.waveforms.suffix == ".csv"):
            raise ValueError("detect needs a folder or file of continuous waveforms")
        return self


class WaveformSet(Settings):
    path: Path
    """Event files, labelled by subfolders or a labels.csv; or a SEISAN or SeisBench database."""
    waveforms: Path | None = None
    """The folder of the files that a SEISAN database's S-files name, if it is not in `path`."""
    classes: dict[str, str] = {}
    """The class that each of a database's codes stands for. If given, others are unlabelled."""
    channels: tuple[str, ...] = ()
    """The channels to measure. Dips and responses come from a `stations.xml` in the folder."""
    window: WindowSettings = WindowSettings()
    """How each event is cut and filtered. A model classifies only data with the same window."""

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path, self.waveforms) if self.waveforms else (self.path,)


class AshSet(Settings):
    path: Path
    """A folder or zip with a picture of each grain, labelled by subfolders or a labels.csv."""
    added: tuple[Path, ...] = ()
    """Folders of doubtful grains that `ash classify` added. Their content never changes."""
    componentry: ComponentrySettings = ComponentrySettings()
    """The class to watch, and how precisely its share is wanted."""
    bit_depth: BitDepth | None = None
    """The camera's bit depth, for pictures stored in 16 bits. Unset, it is read or inferred."""

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(bit_depth=self.bit_depth)

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path, *self.added)


class OtherSet(Settings):
    """A data set of a type that has no section of its own."""

    type: str
    """The type's name in `volclass.datasets.KINDS`."""
    path: Path
    """Its file or folder."""
    options: dict[str, Any] = {}
    """Any settings that the type reads."""

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)


DataSet = CatalogueSet | WaveformSet | AshSet | OtherSet


class EventQuery(Settings):
    service: ServiceUrl
    """The address of the service, such as https://service.geonet.org.nz."""
    start: date
    """The first day to ask for."""
    end: date | None = None
    """The day at whose start the query ends. Unset, every run asks again, up to that moment."""


class StationQuery(Settings):
    service: ServiceUrl
    """The address of the service, such as https://service.geonet.org.nz."""
    network: str = "*"
    """The network codes to ask for. By default, all."""


class WaveformQuery(Settings):
    service: ServiceUrl
    """The address of the service, such as https://service.geonet.org.nz."""
    windows_per_request: PositiveInt = 60
    """The most windows that one request asks for."""
    recent_service: ServiceUrl | None = None
    """Where the last week's waveforms are, if `service` lacks them. GeoNet's is known."""

    @property
    def address(self) -> str:
        return self.service.partition("://")[2].rstrip("/")

    @property
    def last_week(self) -> str:
        return self.recent_service or _RECENT_SERVICES.get(self.address.lower(), self.service)


class DownloadParams(Settings):
    """FDSN queries, each named after the catalogue that it feeds."""

    events: dict[str, EventQuery]
    """Queries of an event service."""
    stations: dict[str, StationQuery]
    """Queries of a station service, for the channels near the volcano."""
    waveforms: dict[str, WaveformQuery]
    """Queries of a dataselect service, for a window around each event."""


class Study(Settings):
    path: Path
    """The ratings file."""
    scale: tuple[float, float] = (-1, 1)
    """The lowest and highest score. Scores are mapped to -1..1; votes need no scale."""
    rates: str = NO_DATA_SET
    """The data set that the ratings label. With `none`, they train nothing."""
    exclude_raters: tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...] = ()
    """The raters to leave out. An unknown name is an error."""

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.path,)

    @field_validator("scale")
    @classmethod
    def _check_order(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] >= scale[1]:
            raise ValueError("the low end must come first")
        return scale


def record_path(ratings: Path) -> Path:
    """Beside a ratings file that `volclass survey` wrote: where it came from, and what it rates."""
    return ratings.with_suffix(".record.json")
