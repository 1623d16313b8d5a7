"""Synthetic triggered files as a network writes them: raw, of any length, at some stations."""

from dataclasses import replace

import numpy as np
from obspy import Stream, Trace

from tests.seismic.signals import START
from volclass.demo.volcano import LEAD_S, Site, draw_source, seismogram

RATE_HZ = 75
SITES = [Site(f"S{at}", "SHZ", RATE_HZ, 0, 0, 0, 3 + at, 0.1 * at - 0.35) for at in range(8)]
CHARACTERS = {"VT": (0.1, 0), "hybrid": (0.5, 0), "LP": (0.9, 0), "rockfall": (0.5, 1)}
CLASSES = [*CHARACTERS, "LP-rockfall"]


def triggered(label, number, rng, length_s=None):
    """Day `number`'s event. The rockfall after an LP has an onset of its own."""
    size = rng.lognormal(np.log(40), 0.5)
    parts = [draw_source(*CHARACTERS[name], size, rng) for name in label.split("-")]
    length_s = length_s or np.clip(max(p.record_s for p in parts) * rng.uniform(0.4, 2), 20, 250)
    first, delay = round(RATE_HZ * (LEAD_S - rng.uniform(2, 8))), RATE_HZ * rng.integers(3, 12)
    record_s = 10 * round(max(length_s, parts[-1].record_s) / 10 + 2)
    stream, start = Stream(), START + 86400 * number
    for at in sorted(rng.choice(len(SITES), rng.integers(3, 9), replace=False)):
        for axis in "ZNE" if at % 2 else "Z":
            site = replace(SITES[at], tilt=SITES[at].tilt - 0.1 * (axis != "Z"))
            waves = (seismogram(part, site, 2 + at / 2, rng, record_s) for part in parts)
            counts = sum(np.roll(wave, delay * later) for later, wave in enumerate(waves))
            header = {"station": site.code, "channel": f"SH{axis}", "starttime": start}
            kept = counts[first:][: round(RATE_HZ * length_s)]
            stream += Trace(kept, header | {"sampling_rate": RATE_HZ})
    return stream


def write_triggers(folder, count, seed):
    """In a folder per class. The first of each class is 20 s long, and the second 250 s."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        turn, place = divmod(number, len(CLASSES))
        stream = triggered(CLASSES[place], number, rng, {0: 20, 1: 250}.get(turn))
        (folder / CLASSES[place]).mkdir(parents=True, exist_ok=True)
        stream.write(folder / CLASSES[place] / f"{seed}-{number}.mseed", "MSEED")
    return folder
