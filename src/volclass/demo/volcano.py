"""A synthetic volcano: four months of earthquakes with a swarm, and their seismograms."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from obspy import Stream, Trace, UTCDateTime

from volclass.core.output import write_table
from volclass.seismic.seismicity import KM_PER_DEGREE

_RECORD_S, _LONGEST_RECORD_S = 60, 160
LEAD_S = 12
"""A record begins this long before its event's origin time."""
_P_VELOCITY_KM_S = 4.2
_S_LAG_S_PER_KM = 0.2
_ATTENUATION_S_PER_KM = 0.004
SUMMIT = (-20.0, -150.0)
CLASSES = ("VT", "HYB", "LP", "OT")
_NETWORK = "XX"
_START = pd.Timestamp("2024-01-01", tz="UTC")
_DAYS = 120
_SWARM_DAY, _SWARM_SHARE = 75, 0.35
_SUMMIT_OUTAGE_DAYS = (30, 42)
_OUTSIDE_SHARE = 0.1
_GAP_SHARE, _SILENT_SHARE = 0.03, 0.015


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


SITES = (
    Site("SUMM", "HHZ", 100, 0.6, 0.9, 2300, counts_per_unit=5, tilt=-0.2),
    Site("EAST", "BHZ", 50, 3.8, -1.2, 1500, counts_per_unit=12, tilt=0.25),
    Site("WEST", "HHZ", 125, -3.4, -2.0, 1300, counts_per_unit=3, tilt=0),
)


@dataclass(frozen=True)
class Source:
    brittle: float
    resonant: float
    surficial: float
    """The amplitudes of a fracture, of a ringing crack and of a rockfall, in units of the noise."""
    corner_hz: float
    resonance_hz: float
    rise_s: float
    coda_s: float
    slide_s: float

    @property
    def record_s(self) -> int:
        """How long a trigger would record it, in tens of seconds."""
        slide_s = self.slide_s * (self.surficial > (self.brittle + self.resonant) / 10)
        return min(
            10 * round((LEAD_S + 30 + max(4 * self.coda_s, slide_s)) / 10), _LONGEST_RECORD_S
        )


def write_volcano(folder: Path, events: int, seed: int) -> None:
    """Write `catalogue.csv`, `stations.csv`, `waveforms/` and `truth.csv`.

    There are `events` at the volcano, and a tenth as many again that are too far or too deep.
    """
    rng = np.random.default_rng(seed)
    quakes = _draw_quakes(events, rng)
    catalogue = quakes[["event", "time"]].assign(
        **_coordinates(quakes["east_km"], quakes["north_km"]),
        depth_km=quakes["depth_km"].round(2),
        magnitude=quakes["magnitude"].round(1),
    )
    sites = pd.DataFrame(SITES)
    stations = sites[["code", "channel", "elevation_m"]].rename(columns={"code": "station"})
    stations = stations.assign(
        network=_NETWORK, **_coordinates(sites["east_km"], sites["north_km"])
    )
    write_table(catalogue, folder / "catalogue.csv")
    write_table(stations, folder / "stations.csv")
    write_table(_truth(quakes), folder / "truth.csv")
    _write_waveforms(quakes[quakes["inside"]], folder / "waveforms", rng)


def draw_source(character: float, other: float, size: float, rng: np.random.Generator) -> Source:
    """`character` runs from 0 (VT) through 0.5 (hybrid) to 1 (LP); `other` to 1 (a rockfall).

    A small VT is over in five seconds, and a rockfall may take two minutes.
    """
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
        coda_s=rng.lognormal(np.log(2.4 * (size / 25) ** 0.5), 0.3),
        slide_s=min(rng.lognormal(np.log(55), 0.5), 120),
    )


def seismogram(
    source: Source, site: Site, path_km: float, rng: np.random.Generator, record_s: int = _RECORD_S
) -> np.ndarray:
    """Counts, with wind, the microseism and the digitiser's offset."""
    count = record_s * site.rate_hz
    hz = np.fft.rfftfreq(count, 1 / site.rate_hz).clip(0.01)
    after_p_s = np.arange(count) / site.rate_hz - LEAD_S - path_km / _P_VELOCITY_KM_S
    after_s_s = after_p_s - _S_LAG_S_PER_KM * path_km

    def noise(amplitudes: np.ndarray) -> np.ndarray:
        samples = np.fft.irfft(amplitudes * np.fft.rfft(rng.standard_normal(count)), count)
        return samples / samples.std()

    tone = _peak(hz, source.resonance_hz, 0.1) + 0.35 * _peak(hz, 1.9 * source.resonance_hz, 0.1)
    fracture = 0.7 * _pulse(after_p_s, 0.04, 1.5) + _pulse(after_s_s, 0.15, source.coda_s)
    ringing = _pulse(after_p_s, source.rise_s, 1.7 * source.coda_s)
    # A spindle, on which single blocks strike.
    elapsed = (after_p_s / source.slide_s).clip(0, 1)
    sliding = np.sin(np.pi * elapsed**0.6) ** 2 * np.exp(0.3 * noise(_peak(hz, 0.25, 0.5)))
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


def _draw_quakes(events: int, rng: np.random.Generator) -> pd.DataFrame:
    count = events + round(_OUTSIDE_SHARE * events)
    inside = np.arange(count) < events
    swarm = inside & (rng.random(count) < _SWARM_SHARE)
    day = np.where(
        swarm, _SWARM_DAY + rng.gamma(3, 2, count).clip(0, 30), rng.uniform(0, _DAYS, count)
    )
    # The swarm moves from fracture to resonance as it goes on.
    maturity = ((day - _SWARM_DAY) / 10).clip(0, 1)
    character = rng.beta(
        np.where(swarm, 1 + 3 * maturity, 0.8), np.where(swarm, 2 - maturity, 1.3), count
    )
    other = np.where(rng.random(count) < 0.13, rng.beta(6, 2, count), rng.beta(1, 14, count))
    far = ~inside & (rng.random(count) < 0.7)
    radius_km = np.where(
        far, rng.uniform(11, 25, count), rng.rayleigh(2.6 - 1.6 * swarm).clip(0, 8.5)
    )
    bearing = rng.uniform(0, 2 * np.pi, count)
    shallow_km = (rng.gamma(3, 1.7 - character) * (1 - other) - 1).clip(-1.2, 15)
    # Small events are missed, which bends the Gutenberg-Richter line below completeness.
    magnitude = 0.3 + rng.exponential(1 / np.log(10), count) + rng.normal(0, 0.15, count)
    quakes = pd.DataFrame(
        {
            "day": day,
            "inside": inside,
            "east_km": radius_km * np.sin(bearing),
            "north_km": radius_km * np.cos(bearing),
            "depth_km": np.where(inside | far, shallow_km, rng.uniform(22, 40, count)),
            "magnitude": magnitude,
            "character": character,
            "other": other,
        }
    ).sort_values("day", ignore_index=True)
    # Events keep far enough apart that no two records overlap.
    spacing_s = (_LONGEST_RECORD_S + 20) * np.arange(count)
    seconds = np.maximum.accumulate(quakes["day"] * 86400 - spacing_s) + spacing_s
    return quakes.assign(
        event=[f"demo{number:05d}" for number in range(1, count + 1)],
        time=_START + pd.to_timedelta(np.round(seconds * 100) * 10, unit="ms"),
    )


def _truth(quakes: pd.DataFrame) -> pd.DataFrame:
    closeness = np.exp(-0.5 * ((quakes[["character"]].to_numpy() - [0.15, 0.5, 0.85]) / 0.16) ** 2)
    other = quakes[["other"]].to_numpy()
    shares = np.hstack([(1 - other) * closeness / closeness.sum(axis=1, keepdims=True), other])
    truth = pd.DataFrame(shares, columns=list(CLASSES))
    return pd.concat([quakes["event"], truth.idxmax(axis=1).rename("label"), truth], axis=1)


def _coordinates(east_km: pd.Series, north_km: pd.Series) -> dict[str, pd.Series]:
    degrees_east = east_km / KM_PER_DEGREE / np.cos(np.radians(SUMMIT[0]))
    return {
        "latitude": (SUMMIT[0] + north_km / KM_PER_DEGREE).round(4),
        "longitude": (SUMMIT[1] + degrees_east).round(4),
    }


def _write_waveforms(quakes: pd.DataFrame, folder: Path, rng: np.random.Generator) -> None:
    """A file for each station, of triggered records. The summit station has an outage."""
    streams = {site: Stream() for site in SITES}
    for quake in quakes.to_dict("records"):
        size = 9 * 10 ** (0.6 * quake["magnitude"])
        source = draw_source(quake["character"], quake["other"], size, rng)
        telemetry_down = rng.random() < _SILENT_SHARE
        for site, stream in streams.items():
            if site is SITES[0] and _SUMMIT_OUTAGE_DAYS[0] <= quake["day"] < _SUMMIT_OUTAGE_DAYS[1]:
                continue
            away_km = np.hypot(quake["east_km"] - site.east_km, quake["north_km"] - site.north_km)
            path_km = np.hypot(away_km, quake["depth_km"] + site.elevation_m / 1000)
            counts = seismogram(source, site, path_km, rng, source.record_s)
            trace = _trace(site, quake["time"], counts)
            if telemetry_down or rng.random() < _GAP_SHARE:
                gap = trace.stats.starttime + LEAD_S + rng.uniform(5, 12)
                stream.extend([trace.slice(endtime=gap), trace.slice(gap + 4)])
            else:
                stream.append(trace)
    folder.mkdir(parents=True, exist_ok=True)
    for stream in streams.values():
        stream.write(folder / f"{stream[0].id}.mseed", "MSEED", encoding="STEIM2", reclen=512)


def _trace(site: Site, origin: pd.Timestamp, counts: np.ndarray) -> Trace:
    header = {"network": _NETWORK, "station": site.code, "channel": site.channel}
    start = UTCDateTime(ns=origin.value) - LEAD_S
    return Trace(counts, {**header, "sampling_rate": site.rate_hz, "starttime": start})
