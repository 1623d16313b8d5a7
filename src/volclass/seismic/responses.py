"""How a channel's samples depend on the ground's velocity."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

_LENGTH = r"(?:[nuµμmc]?m|met(?:er|re)s?)"
_PER_SECOND = r"/s(?:ec(?:ond)?)?"
# 60 dB, as in ObsPy's `remove_response`.
_WATER_LEVEL = 1e-3


class Motion(IntEnum):
    """How many times the ground's velocity was differentiated."""

    DISPLACEMENT = -1
    VELOCITY = 0
    ACCELERATION = 1


_UNITS = {
    Motion.DISPLACEMENT: _LENGTH,
    Motion.VELOCITY: _LENGTH + _PER_SECOND,
    Motion.ACCELERATION: rf"{_LENGTH}{_PER_SECOND}(?:(?:\*\*|\^)?[2²]|{_PER_SECOND})|g|gal",
}


def motion_of(units: str) -> Motion | None:
    """What the units of a sensor's input measure, if it is ground motion.

    >>> [motion_of(units).name for units in ["nm", "M/S", "M/S**2"]], motion_of("PA")
    (['DISPLACEMENT', 'VELOCITY', 'ACCELERATION'], None)
    """
    units = units.replace(" ", "").lower()
    return next((m for m in Motion if re.fullmatch(f"{_UNITS[m]}|{m.name.lower()}", units)), None)


@dataclass(frozen=True)
class Response:
    """The analogue stages from `motion` to counts. Zeros and poles are in radians per second.

    Digital stages are flat as far as features go, and no feature depends on the gain.
    """

    motion: Motion
    zeros: tuple[complex, ...] = ()
    poles: tuple[complex, ...] = ()

    def to_velocity(self, frequencies_hz: np.ndarray, band_hz: tuple[float, float]) -> np.ndarray:
        """Gains that undo the response; 1 where the sensor is most sensitive in the band."""
        peak = np.abs(self._at(np.geomspace(*band_hz, 50))).max()
        values = self._at(frequencies_hz.clip(1e-9)) / peak
        return np.exp(-1j * np.angle(values)) / np.abs(values).clip(_WATER_LEVEL)

    def _at(self, frequencies_hz: np.ndarray) -> np.ndarray:
        s = 2j * np.pi * frequencies_hz
        above, below = (np.subtract.outer(s, roots).prod(1) for roots in (self.zeros, self.poles))
        return s ** int(self.motion) * above / below


FLAT = Response(Motion.VELOCITY)
