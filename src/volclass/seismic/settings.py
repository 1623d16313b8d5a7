"""Which events to take, and how to cut and filter them."""

from volclass.core.settings import Settings


class SubsetSettings(Settings):
    centre: tuple[float, float]
    radius_km: float = 9.5
    max_depth_km: float = 20


class WindowSettings(Settings):
    before_s: float = 0.5
    length_s: float = 20
    band_hz: tuple[float, float] = (1, 25)
    rate_hz: float = 50
