"""FDSN queries."""

from datetime import date
from typing import Annotated

from pydantic import PositiveInt, StringConstraints

from volclass.core.settings import Settings

ServiceUrl = Annotated[str, StringConstraints(pattern=r"^https?://[^/\s]+")]


class EventQuery(Settings):
    service: ServiceUrl
    start: date
    end: date | None = None
    """Without one, every run asks again for the events up to that moment."""


class StationQuery(Settings):
    service: ServiceUrl
    network: str = "*"


class WaveformQuery(Settings):
    service: ServiceUrl
    windows_per_request: PositiveInt = 60


class DownloadParams(Settings):
    """FDSN queries, each named after the catalogue that it feeds."""

    events: dict[str, EventQuery]
    stations: dict[str, StationQuery]
    waveforms: dict[str, WaveformQuery]
