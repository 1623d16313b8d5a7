"""Which events to take, how to cut and filter them, and the versions of the preprocessing.

A model names the version that it was trained with, and is always given that one. So a change to
any output needs a new version, and a switch here that keeps the released ones as they were.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from volclass.core.settings import Settings

USABLE_SHARE_OF_RATE = 0.4
"""Above this share of the sampling rate, a digitiser's own filter shapes the spectrum."""
_MICROSEISM_TOP_HZ = 1.0
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=360)]
CatalogueColumn = Literal[
    "event", "time", "date", "latitude", "longitude", "depth_km", "depth_m", "magnitude",
    "label", "type", "status",
]  # fmt: skip
"""The columns for which a user can name a heading."""


class SubsetSettings(Settings):
    centre: tuple[Latitude, Longitude]
    """The latitude and longitude of the summit, in degrees."""
    radius_km: PositiveFloat = 9.5
    """Events with an epicentre farther from the centre are dropped. Unlocated ones are kept."""
    max_depth_km: float = 20
    """Events at this depth or deeper are dropped."""
    min_magnitude: float | None = None
    """Smaller events are dropped. Unset, the magnitude filters nothing."""


class StationSettings(Settings):
    max_distance_km: PositiveFloat = 30
    """The farthest that a station may be from an event's epicentre."""
    count: PositiveInt = 3
    """How many of the nearest stations with usable data measure each event."""
    p_velocity_km_s: PositiveFloat = 4.5
    """Predicts the P arrival at a station for which the catalogue has no pick."""


class WindowSettings(Settings):
    before_s: NonNegativeFloat = 0.5
    """How many seconds before the onset the window starts."""
    length_s: float = Field(20, ge=2, le=3600)
    """The window's length in seconds. It must hold four periods of the band's low corner."""
    band_hz: tuple[PositiveFloat, PositiveFloat] = (1, 25)
    """The corners of the band-pass filter, an octave or more apart."""
    rate_hz: float = Field(50, gt=0, le=1000)
    """The sampling rate to which every window is resampled; at least twice the high corner."""

    @property
    def samples(self) -> int:
        return round(self.length_s * self.rate_hz)

    @property
    def top_hz(self) -> float:
        """The highest frequency that features use, and that a channel must therefore record."""
        return min(self.band_hz[1], USABLE_SHARE_OF_RATE * self.rate_hz)

    @property
    def core_hz(self) -> float:
        """The band's low corner, raised above the microseism, which would hide an event's shape."""
        return max(self.band_hz[0], min(_MICROSEISM_TOP_HZ, self.top_hz / 4))

    @property
    def enough_s(self) -> float:
        """The least that can be measured: four seconds, and four of the longest waves."""
        return min(max(4, 4 / self.band_hz[0]), self.length_s / 2)

    @property
    def pad_s(self) -> float:
        """How long the filter takes to forget where the data began."""
        return 5 / self.band_hz[0]

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        low_hz, high_hz = self.band_hz
        if high_hz > self.rate_hz / 2 or 2 * low_hz > self.top_hz:
            raise ValueError("band_hz must span an octave or more, and end by half of rate_hz")
        if low_hz * self.length_s < 4:
            raise ValueError("length_s must hold four periods of the band's lowest frequency")
        if self.before_s >= self.length_s / 2:
            raise ValueError("before_s must be under half of length_s")
        return self


@dataclass(frozen=True)
class Preprocessing:
    weights_stations: bool = True
    """By signal-to-noise ratio. Otherwise every station counts alike."""
    finds_flat_tops: bool = True
    """Otherwise only samples that equal the extreme count as clipped."""
    uses_metadata: bool = True
    """Dip, units, response and epoch. Otherwise a channel is what its code says."""
    separates_events: bool = True
    """The window runs from the first arrival to the next event. Otherwise the strongest rules."""
    long_scales: bool = True
    """The whole event is outlined too. Otherwise only its window is described."""
    usual_reach_km: float | None = None
    """What an unset `max_distance_km` meant, if not what it means today."""

    def reach_km(self, nearest: StationSettings) -> float:
        is_set = "max_distance_km" in nearest.model_fields_set
        return nearest.max_distance_km if is_set else self.usual_reach_km or nearest.max_distance_km


VERSIONS = {
    1: Preprocessing(
        weights_stations=False,
        finds_flat_tops=False,
        uses_metadata=False,
        separates_events=False,
        long_scales=False,
        usual_reach_km=10,
    ),
    2: Preprocessing(),
}
VERSION = max(VERSIONS)
"""What new models are trained with."""
CURRENT = VERSIONS[VERSION]
