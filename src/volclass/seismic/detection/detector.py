"""One pass over an archive: from waveforms to a volcano's `Activity`."""

import logging
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.parallel import available_cores, spread
from volclass.seismic.activity import Activity
from volclass.seismic.detection.bands import HOUR_S, MIN_RATE_HZ, split_bands
from volclass.seismic.detection.families import NO_FAMILY, SHAPE_STATIONS, find_families
from volclass.seismic.detection.hours import Hour, analyse_hour
from volclass.seismic.detection.network import Network, Sensed
from volclass.seismic.detection.settings import DetectionSettings
from volclass.seismic.detection.store import Known, Store, open_store
from volclass.seismic.detection.tables import (
    event_ids,
    event_table,
    latest_hour,
    rsam_table,
    span_table,
)
from volclass.seismic.detection.templates import Template, make_templates, search_hour
from volclass.seismic.detection.tremor import find_tremor
from volclass.seismic.inventory import codes_of, station_of

log = logging.getLogger(__name__)

_HOURS_IN_A_JOB, _JOBS_BETWEEN_SAVES = 24, 32
# Each holds an hour of every station.
_MOST_THREADS = 4
_MANY_ALONE = 20


def detect(
    network: Network,
    settings: DetectionSettings,
    cache: Path | None = None,
    recipe: str = "",
    minutes_for_days: float = np.inf,
) -> Activity:
    """With a `cache`, only hours whose samples changed are analysed, and families keep their ids.

    RSAM is by the minute for the last `minutes_for_days`, and by the hour before that.
    """
    network.check()
    with open_store(cache, recipe) as store:
        _analyse(network, settings, store, reusable=cache is not None)
        events, minutes, spans = store.everything()
        families = _families(events, settings, store)
        if settings.templates:
            finds = _search(network, events, families, store)
            families = np.concatenate([families, finds["template"].astype(str)])
            order = (events := np.concatenate([events, finds]))["time_s"].argsort()
            events, families = events[order], families[order]
    network.archive.tell_problems()
    if not len(spans):
        raise InputError(f"No channel has moving ground at {MIN_RATE_HZ} samples a second or more.")
    for sentence in (alone := _seen_alone(events, minutes)):
        log.warning(sentence)
    return Activity(
        event_table(events, families),
        rsam_table(minutes, minutes_for_days),
        find_tremor(minutes),
        span_table(spans),
        network.archive.read,
        faults=alone,
    )


def _seen_alone(events: np.ndarray, minutes: np.ndarray) -> tuple[str, ...]:
    """A sentence on each station that had more rises of its own than there were events."""
    first = latest_hour(minutes["hour"]) - 23
    day, found = (
        minutes[minutes["hour"] >= first],
        np.count_nonzero(events["time_s"] >= first * HOUR_S),
    )
    counts = pd.Series(day["alone"]).groupby([station_of(c.decode()) for c in day["channel"]]).sum()
    return tuple(
        f"In the last day {station} alone showed {count:,} more signals, which may be noise. If it "
        "is the only station near the vent, count them with --min-stations 1."
        for station, count in counts[counts >= max(found, _MANY_ALONE)].nlargest(2).items()
    )


def _analyse(network: Network, settings: DetectionSettings, store: Store, reusable: bool) -> None:
    stamps, known = network.stamps(), store.known()
    store.forget(set(known) - set(stamps))
    stale = [hour for hour in sorted(stamps) if hour not in known or known[hour][0] != stamps[hour]]
    contents = {hour: known[hour].content for hour in stale if hour in known}
    job = partial(_analyse_hours, network, settings, contents if reusable else None)
    count = 0
    for results in _in_jobs(job, stale, "Detecting"):
        for hours, problems in results:
            store.keep((hour, Known(stamps[hour], mark), found) for hour, mark, found in hours)
            network.archive.problems |= problems
            count += sum(found is not None and len(found.spans) > 0 for *_, found in hours)
    if known:
        log.info(f"Hours of new or changed waveforms: {count:,}.")


def _analyse_hours(
    network: Network,
    settings: DetectionSettings,
    contents: Mapping[int, int] | None,
    hours: Sequence[int],
) -> tuple[list[tuple[int, int, Hour | None]], dict]:
    def analyse(hour: int, recordings: list[Sensed]) -> tuple[int, int, Hour | None]:
        content = 0
        if contents is not None:
            for recording, _ in recordings:
                content = zlib.crc32(recording.channel.encode(), content)
                content = zlib.crc32(recording.samples.data, content)
            if contents.get(hour) == content:
                return hour, content, None
        bands = [split_bands(*sensed) for sensed in recordings]
        return hour, content, analyse_hour(hour, bands, settings)

    # On a cluster this is a copy of the archive, so its problems must come back.
    return _on_threads(analyse, network, hours), network.archive.problems


def _families(events: np.ndarray, settings: DetectionSettings, store: Store) -> np.ndarray:
    """Each event's family, which is named after its first member, or ""."""
    stored = np.array(store.families(events), object)
    order = np.argsort(is_new := pd.isna(stored), kind="stable")
    names, new = stored[order], np.count_nonzero(is_new)
    settled = pd.Series(range(len(names) - new)).groupby(names[: len(names) - new]).transform("min")
    settled = settled.where(names[: len(settled)] != "", NO_FAMILY).to_numpy(int)
    # A new network or location code leaves a station's waveforms as they were.
    used, places = np.unique(events["channels"][order, :SHAPE_STATIONS], return_inverse=True)
    sensors = [name and ".".join(codes_of(name.decode())[1::2]).encode() for name in used]
    channels = np.array(sensors, bytes)[places]
    channels[~(shapes := events["shapes"][order]).any(axis=2)] = b""
    numbers = find_families(channels, shapes, settings.min_correlation, settled)
    founded = "F" + event_ids(events["time_s"][order]).to_numpy(object)
    names = np.where(pd.isna(names) | (names == ""), founded, names)
    families = np.where(numbers == NO_FAMILY, "", names[numbers])[order.argsort()]
    changed = families != stored
    store.keep_families(events[changed], families[changed])
    return families


def _search(network: Network, events: np.ndarray, families: np.ndarray, store: Store) -> np.ndarray:
    """What templates find. An hour is searched once, with the families that there are by then."""
    if (hours := store.unsearched()) and (templates := make_templates(network, events, families)):
        known = events[["time_s", "duration_s"]].astype([("time_s", "f8"), ("duration_s", "f4")])
        job = partial(_search_hours, network, templates, known)
        for results in _in_jobs(job, hours, "Searching with templates"):
            store.keep_finds(row for rows in results for row in rows)
    return store.finds()


def _search_hours(
    network: Network, templates: Sequence[Template], known: np.ndarray, hours: Sequence[int]
) -> list[tuple[int, np.ndarray]]:
    def search(hour: int, recordings: list[Sensed]) -> tuple[int, np.ndarray]:
        near = known[np.abs(known["time_s"] / HOUR_S - hour - 0.5) < 0.6]
        return hour, search_hour(hour, [split_bands(*r) for r in recordings], templates, near)

    channels = {channel for template in templates for channel in template.waveforms}
    return _on_threads(search, network, hours, channels)


def _in_jobs(job: Callable[[list[int]], Any], hours: list[int], description: str) -> Iterator[list]:
    """A job for each day, on a cluster if there is one, with a pause now and then to save."""
    days = [list(day) for _, day in groupby(hours, lambda hour: hour // _HOURS_IN_A_JOB)]
    for at in range(0, len(days), _JOBS_BETWEEN_SAVES):
        yield spread(job, days[at : at + _JOBS_BETWEEN_SAVES], description, "one")


def _on_threads(
    work: Callable[[int, list[Sensed]], Any],
    network: Network,
    hours: Sequence[int],
    channels: Iterable[str] = (),
) -> list:
    """One thread reads the hours in order, so that each file is decoded once."""
    threads, results, running = min(available_cores(), _MOST_THREADS), [], deque[Future]()
    with ThreadPoolExecutor(threads) as pool:
        for hour in hours:
            running.append(pool.submit(work, hour, list(network.read(hour, set(channels)))))
            if len(running) >= threads:
                results.append(running.popleft().result())
    return results + [future.result() for future in running]
