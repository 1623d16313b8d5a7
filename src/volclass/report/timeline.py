"""The data of a briefing's panels, which `timeline.js` draws with Plotly on one time axis."""

import base64
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.plotting import ACCENT, INK, MUTED, PALETTE
from volclass.report.briefing_text import band_name
from volclass.report.page import Timeline
from volclass.report.situation import Situation
from volclass.seismic.activity import RSAM_BANDS_HZ
from volclass.seismic.archive import DAY_S, covered_shares
from volclass.seismic.rates import HOUR_S, MINUTE_S, MOST_BINS, STEPS_S, Period

# RSAM and uptime keep every minute of the last days. Earlier ones share so many bins.
_BY_MINUTE_S = 2 * DAY_S
_EARLIER_BINS = 3000
_FAMILIES = 8


def timeline(situation: Situation) -> Timeline:
    """Every event is in it, so that counts can be binned anew at each zoom."""
    edges_s = _edges_s(situation.whole)
    names = list(situation.colours)
    data = {
        "whole": [situation.whole.start_s, situation.whole.end_s],
        "now": situation.now.start_s if situation.before else None,
        "opening": _opening_s(situation),
        "steps": STEPS_S,
        "mostBins": MOST_BINS,
        "colours": {"ink": INK, "muted": MUTED, "accent": ACCENT},
        # Plotly reads tags in its labels.
        "types": [{"name": escape(n), "colour": situation.colours[n]} for n in names],
        "time": _packed(situation.times_s, "f8"),
        "type": _packed(pd.Index(names).get_indexer(situation.types), "i2"),
        "size": _sizes(situation),
        "otherSize": _size_dots(situation, by_magnitude=situation.magnitudes is None),
        "index": _known(situation.events["frequency_index"]),
        "families": _families(situation),
        "edges": _packed(edges_s, "f8"),
        "tremor": situation.tremor[["start_s", "end_s"]].to_numpy().tolist(),
        "rsam": _rsam(situation, edges_s),
        "uptime": [
            {"name": escape(name), "percent": _percent(own, edges_s)}
            for name, own in situation.station_spans.items()
        ],
        "watched": _percent(situation.spans, edges_s) if situation.detected else None,
    }
    caption = "Times are UTC. Drag across a panel to zoom."
    if data["size"]:
        caption += " Energy is a share of all that is in view, and goes by "
        by_magnitude = situation.magnitudes is not None
        caption += "magnitude." if by_magnitude else "amplitude squared times duration."
    if situation.events["clipped"].eq(True).any():
        caption += " A clipped event was larger than its triangle shows."
    if situation.before:
        caption += " The dotted line is where “now” begins."
    return Timeline(data, caption)


def _opening_s(situation: Situation) -> float:
    """Where the first view starts. In a long record, today would be too narrow to see."""
    whole, compared = situation.whole, situation.before or situation.now
    return (
        compared.start_s if whole.length_s > 3 * (whole.end_s - compared.start_s) else whole.start_s
    )


def _edges_s(whole: Period) -> np.ndarray:
    first_s = whole.start_s // MINUTE_S * MINUTE_S
    fine_s = max(first_s, (whole.end_s - _BY_MINUTE_S) // DAY_S * DAY_S)
    # A project keeps only a row an hour of RSAM that is over a week old.
    least_s = max((fine_s - first_s) / _EARLIER_BINS, HOUR_S * (whole.length_s > 7 * DAY_S))
    step_s = next((s for s in STEPS_S if s >= least_s), STEPS_S[-1])
    earlier_s = np.arange(first_s // step_s * step_s, fine_s, step_s).clip(first_s)
    return np.append(earlier_s, np.arange(fine_s, whole.end_s + MINUTE_S, MINUTE_S))


def _sizes(situation: Situation) -> dict[str, Any] | None:
    dots, energy = _size_dots(situation, situation.magnitudes is not None), situation.energies
    return dots and dots | {"energy": _packed((energy / energy.sum()).fillna(0), "f4")}


def _size_dots(situation: Situation, by_magnitude: bool) -> dict[str, Any] | None:
    if by_magnitude:
        values = _known(situation.events.get("magnitude", pd.Series()))
        return values and {"title": "Magnitude", "log": False, "values": values}
    values, clipped = _known(situation.amplitudes), situation.events["clipped"].eq(True)
    title = escape(f"Peak amplitude ({situation.unit}{'; ▲ clipped' * bool(clipped.any())})")
    return values and {
        "title": title,
        "log": True,
        "values": values,
        "clipped": _packed(clipped, "i1"),
    }


def _families(situation: Situation) -> dict[str, Any] | None:
    """A row each for the busiest now and the largest ever, and one for all the rest."""
    family = situation.events["family"]
    if (sizes := family[family != ""].value_counts()).empty:
        return None
    recent = family[situation.now.holds(situation.times_s) & (family != "")].value_counts()
    chosen = list(dict.fromkeys([*recent.index[: _FAMILIES // 2], *sizes.index]))[:_FAMILIES]
    names = list(family[family.isin(chosen)].unique())
    rows = pd.Index(names).get_indexer(family).astype(float)
    rows[rows < 0] = len(names)
    rows[family == ""] = np.nan
    others = [f"{len(sizes) - len(names):,} other families"] * (len(sizes) > len(names))
    return {"names": [*map(escape, names), *others], "rows": _packed(rows, "f4")}


def _rsam(situation: Situation, edges_s: np.ndarray) -> dict[str, Any] | None:
    if (rsam := situation.activity.rsam).empty:
        return None
    bins = len(edges_s) - 1
    minutes = rsam["time"].to_numpy("datetime64[s]").astype(np.int64)
    places = (np.searchsorted(edges_s, minutes, "right") - 1).clip(0, bins - 1)
    channel, channels = pd.factorize(rsam["channel"], sort=True)
    unit, units = pd.factorize(rsam["unit"])
    # A channel whose response is known for only part of the time is two series.
    series = channel * len(units) + unit
    size, cells = len(channels) * len(units) * bins, series * bins + places
    means = {}
    for band in RSAM_BANDS_HZ:
        values = rsam[band].to_numpy()
        known = values > 0
        total, count = (np.bincount(cells, w, size) for w in (np.where(known, values, 0), known))
        means[band] = (total / np.where(count, count, np.nan)).reshape(-1, bins)
    found = np.flatnonzero(np.bincount(series))
    shown = found[np.argsort(channels[found // len(units)] != situation.channel, kind="stable")]
    colours = [PALETTE[5], PALETTE[2], PALETTE[0]]
    return {
        "bands": [
            {"name": band_name(band), "colour": colour}
            for band, colour in zip(RSAM_BANDS_HZ, colours, strict=True)
        ],
        "series": [
            {
                "name": f"{channels[at // len(units)]} ({units[at % len(units)]})",
                "bands": [_packed(means[band][at], "f4") for band in RSAM_BANDS_HZ],
            }
            for at in shown
        ],
    }


def _percent(spans: pd.DataFrame, edges_s: np.ndarray) -> dict[str, str]:
    return _packed(np.round(100 * covered_shares(spans, edges_s)), "i1")


def _known(values: pd.Series) -> dict[str, str] | None:
    return _packed(values, "f4") if values.notna().any() else None


def _packed(values: Any, dtype: str) -> dict[str, str]:
    content = np.asarray(values).astype(f"<{dtype}").tobytes()
    return {"dtype": dtype, "base64": base64.b64encode(content).decode()}
