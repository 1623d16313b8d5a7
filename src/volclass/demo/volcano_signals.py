"""Synthetic seismograms: bands of noise under envelopes, seen through a path and a site."""

from dataclasses import dataclass

import numpy as np

RECORD_S = 60
LEAD_S = 12
"""A record begins this long before its event's origin time."""

_P_VELOCITY_KM_S = 4.2
_S_LAG_S_PER_KM = 0.2
_ATTENUATION_S_PER_KM = 0.004


@dataclass(frozen=True)
class Site:
    code: str
    channel: str
    rate_hz: int
    east_km: float
    north_km: float
    elevation_m: float
    counts_per_unit: float
    tilt: float
    """The site multiplies amplitudes by frequency to this power: its station term."""


@dataclass(frozen=True)
class Source:
    brittle: float
    resonant: float
    surficial: float
    """The amplitudes of a fracture, of a ringing crack and of a slide, in units of the noise."""
    corner_hz: float
    resonance_hz: float
    rise_s: float
    coda_s: float


def draw_source(character: float, other: float, size: float, rng: np.random.Generator) -> Source:
    """`character` runs from 0 (VT) through 0.5 (hybrid) to 1 (LP); `other` from 0 to 1."""
    character = float(np.clip(character + rng.normal(0, 0.12), 0, 1))
    other = float(np.clip(other + rng.normal(0, 0.12), 0, 1))
    volcanic = size * (1 - other)
    return Source(
        brittle=volcanic * (0.03 + np.cos(np.pi / 2 * character) ** 2),
        resonant=volcanic * (0.03 + 0.8 * np.sin(np.pi / 2 * character) ** 1.5),
        surficial=size * other * 0.5,
        corner_hz=rng.lognormal(np.log(9 - 3 * character), 0.18),
        resonance_hz=rng.lognormal(np.log(3.2 - 1.4 * character), 0.22),
        rise_s=rng.lognormal(np.log(0.4 + 1.8 * character**2), 0.35),
        coda_s=rng.lognormal(np.log(2.8), 0.25),
    )


def seismogram(source: Source, site: Site, path_km: float, rng: np.random.Generator) -> np.ndarray:
    """`RECORD_S` of counts, with wind, the microseism and the digitiser's offset."""
    count = RECORD_S * site.rate_hz
    hz = np.fft.rfftfreq(count, 1 / site.rate_hz).clip(0.01)
    after_p_s = np.arange(count) / site.rate_hz - LEAD_S - path_km / _P_VELOCITY_KM_S
    after_s_s = after_p_s - _S_LAG_S_PER_KM * path_km

    def noise(amplitudes: np.ndarray) -> np.ndarray:
        samples = np.fft.irfft(amplitudes * np.fft.rfft(rng.standard_normal(count)), count)
        return samples / samples.std()

    tone = _peak(hz, source.resonance_hz, 0.1) + 0.35 * _peak(hz, 1.9 * source.resonance_hz, 0.1)
    fracture = 0.7 * _pulse(after_p_s, 0.04, 1.5) + _pulse(after_s_s, 0.15, source.coda_s)
    ringing = _pulse(after_p_s, source.rise_s, 1.7 * source.coda_s)
    sliding = _pulse(after_p_s, 5 + 3 * source.rise_s, 3 * source.coda_s) ** 2
    ground = (
        source.brittle * fracture * noise(_peak(hz, source.corner_hz, 0.4))
        + source.resonant * ringing * noise(tone + 0.4 * _peak(hz, source.resonance_hz, 0.55))
        + source.surficial * sliding * noise(_peak(hz, 0.6 * source.corner_hz, 0.6))
    )
    path = np.exp(-np.pi * hz * _ATTENUATION_S_PER_KM * path_km) * 8 / (3 + path_km)
    background = rng.lognormal(0, 0.3) * noise(1 / (1 + hz / 3)) + 8 * noise(_peak(hz, 0.17, 0.2))
    spectrum = np.fft.rfft(ground) * path + np.fft.rfft(background)
    anti_alias = 1 / (1 + (hz / (0.45 * site.rate_hz)) ** 40)
    recorded = np.fft.irfft(spectrum * (hz.clip(1, 25) / 5) ** site.tilt * anti_alias, count)
    return np.round(site.counts_per_unit * (recorded + 40)).astype(np.int32)


def _peak(hz: np.ndarray, centre_hz: float, log_width: float) -> np.ndarray:
    return np.exp(-0.5 * (np.log(hz / centre_hz) / log_width) ** 2)


def _pulse(elapsed_s: np.ndarray, rise_s: float, decay_s: float) -> np.ndarray:
    elapsed_s = elapsed_s.clip(0)
    envelope = -np.expm1(-elapsed_s / rise_s) * np.exp(-elapsed_s / decay_s)
    return envelope / envelope.max()
