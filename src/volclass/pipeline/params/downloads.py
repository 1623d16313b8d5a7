"""FDSN queries."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, PositiveInt, StringConstraints

from volclass.core.settings import Settings

# GeoNet keeps its last week on a host of its own.
_RECENT_SERVICES = {"service.geonet.org.nz": "https://service-nrt.geonet.org.nz"}


def _without_login(url: str) -> str:
    if "@" in url:
        raise ValueError("a login does not belong here, where Git keeps it. Put it in ~/.netrc")
    return url


ServiceUrl = Annotated[
    str, StringConstraints(pattern=r"^https?://[^/\s]+"), AfterValidator(_without_login)
]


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
    stations: dict[str, StationQuery]
    waveforms: dict[str, WaveformQuery]
