"""The briefing: one page on what a volcano's earthquakes and tremor are doing."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.files import write_text
from volclass.core.plotting import to_png
from volclass.report.briefing_text import findings, rate_table
from volclass.report.page import (
    Block,
    DataTable,
    Findings,
    Gallery,
    Heading,
    Picture,
    Plot,
    Section,
    render_page,
)
from volclass.report.situation import Situation
from volclass.report.timeline import timeline
from volclass.report.waveform_figures import BAND_HZ, event_figure, helicorder
from volclass.report.wording import figures, lasting, listed, the_last, utc
from volclass.seismic.activity import Activity
from volclass.seismic.archive import DAY_S, covered_shares
from volclass.seismic.inventory import station_of
from volclass.seismic.rates import HOUR_S, MINUTE_S, Period

_SHOWN = 3
_FEWEST_TO_CHOOSE_FROM = 12
# In robust standard deviations from the median event.
_ODD = 2.5
_LABELLED_BY = {"people": "labelled by people", "family": "as its family was labelled"}
_SYNTHETIC = "The data or the model is synthetic, so this page says nothing about any volcano."


def write_briefing(activity: Activity, path: Path) -> None:
    situation = Situation(activity)
    table = None if situation.is_empty else rate_table(situation)
    summary: list[Block] = [Findings(findings(situation)), *filter(None, [table])]
    sections = [Section("Summary", summary, activity.synthetic)]
    notices = [_SYNTHETIC] * activity.synthetic
    about = [f"Model: {activity.model}." if activity.model else "No model was used."]
    if len(strays := situation.strays):
        dated = (strays["name"] + strays["time"].dt.strftime(" on %Y-%m-%d")).unique()
        notices.append(f"Left off this page, as the date must be wrong: {listed(list(dated))}.")
    if not situation.is_empty:
        whole = situation.whole
        clock = "%Y-%m-%d %H:%M" + ":%S" * bool(whole.length_s < 10 * MINUTE_S)
        about.insert(0, f"Data from {utc(whole.start_s, clock)} to {utc(whole.end_s, clock)} UTC.")
        if (age_s := time.time() - whole.end_s) > HOUR_S and not activity.synthetic:
            notices.append(f"The data end {lasting(age_s)} before this page was made.")
        parts: dict[str, list[Block]] = {
            "Timeline": [timeline(situation)],
            "Helicorder": list(_helicorder(situation)),
            "Events to look at": list(_notable_events(situation)),
        }
        sections += [Section(title, blocks) for title, blocks in parts.items() if blocks]
    title = "Seismic briefing" + f": {activity.name}" * bool(activity.name)
    write_text(render_page(title, sections, notices, " ".join(about)), Path(path))


def _helicorder(situation: Situation) -> Iterator[Block]:
    spans, read = situation.spans, situation.activity.read
    if read is None or spans.empty:
        return
    end_s = spans["end_s"].max()
    spans = spans[spans["end_s"] > end_s - DAY_S]
    day = Period(max(spans["start_s"].min(), end_s - DAY_S), end_s)
    edges_s = np.array([day.start_s, day.end_s])
    shares = pd.Series({c: covered_shares(own, edges_s)[0] for c, own in spans.groupby("channel")})
    usual = shares.get(situation.channel, 0) >= 0.9 * shares.max()
    channel = situation.channel if usual else shares.idxmax()
    if figure := helicorder(partial(read, channel), day, situation.times_s):
        caption = (
            f"{channel}, {utc(day.start_s)} to {utc(day.end_s)} UTC, in "
            f"{BAND_HZ[0]:g}–{BAND_HZ[1]:g} Hz. A dot marks each event. Large ones are cut off."
        )
        yield Plot("helicorder", figure, caption)


def _notable_events(situation: Situation) -> Iterator[Block]:
    """Those of now, unless they are too few to choose among."""
    events, among = situation.during(situation.now), the_last(situation.now.length_s)
    if len(events) < _FEWEST_TO_CHOOSE_FROM:
        events, among = situation.events, "the whole record"
    sizes = situation.sizes[events.index].dropna()
    largest = pd.Series("", sizes.nlargest(_SHOWN).index)
    # The faintest events seem odd only because noise sways their measurements.
    faint = sizes.index[sizes < sizes.quantile(0.25)]
    oddest = _oddest(situation, events.drop(largest.index.union(faint)))
    for title, reasons in {"largest": largest, "oddest": oddest}.items():
        if len(reasons):
            yield Heading(f"The {title} in {among}")
            yield from _shown(situation, reasons)


def _oddest(situation: Situation, events: pd.DataFrame) -> pd.Series:
    """Why each is odd: the model finds it unfamiliar, or it is far from the median event."""
    every = situation.events
    traits = pd.DataFrame({"index": every["frequency_index"], "length": every["duration_s"]})
    traits["length"] = np.log(traits["length"].where(traits["length"] > 0))
    away = traits - traits.median()
    scores = (away / (1.48 * away.abs().median()).clip(0.05)).loc[events.index].fillna(0)
    kinds = {
        "Unusually low in frequency": -scores["index"],
        "Unusually high in frequency": scores["index"],
        "Unusually long": scores["length"],
    }
    table = pd.DataFrame(kinds)
    if "unfamiliar" in events:
        ahead = table.max(axis=1) + 100
        table["Unlike the model's training data"] = ahead.where(events["unfamiliar"].eq(True), 0)
    worst = table.max(axis=1)
    return table.loc[worst[worst > _ODD].nlargest(_SHOWN).index].idxmax(axis=1)


def _shown(situation: Situation, reasons: pd.Series) -> Iterator[Block]:
    """A picture of each event that has waveforms, and a row of a table for each other."""
    pictures, rows = [], []
    for at, reason in reasons.items():
        event = situation.events.loc[at]
        facts = {"Event": event["event"], **_facts(situation, at), "Why": reason}
        time_s = situation.times_s[at]
        when = utc(time_s, "%Y-%m-%d %H:%M:%S")
        if image := _event_picture(situation, event, time_s):
            lines = [reason, ", ".join(filter(None, _facts(situation, at).values()))]
            pictures.append(Picture(image, when, [*filter(None, lines), f"Event {event['event']}"]))
        else:
            rows.append({"Time (UTC)": when} | facts)
    if pictures:
        yield Gallery(pictures, width_px=280)
    if rows:
        table = pd.DataFrame(rows)
        yield DataTable(table.loc[:, table.ne("").any()])


def _facts(situation: Situation, at: int) -> dict[str, str]:
    event = situation.events.loc[at]
    magnitude, amplitude = event.get("magnitude", np.nan), event["amplitude"]
    kind, index = situation.types[at], event["frequency_index"]
    if (source := event.get("labelled_by")) in _LABELLED_BY:
        kind += f" ({_LABELLED_BY[source]})"
    elif kind in situation.activity.classes:
        kind += f" {event[kind]:.0%}"
    where = f" at {station_of(channel)}" if (channel := event["amplitude_channel"]) else ""
    peak = f"{figures(amplitude)} {event['amplitude_unit']}{where}" if amplitude > 0 else ""
    return {
        "Type": kind if len(situation.colours) > 1 else "",
        "Magnitude": f"M {magnitude:z.1f}" if pd.notna(magnitude) else "",
        "Amplitude": f"at least {peak} (clipped)" if peak and event["clipped"] == 1 else peak,
        "Frequency index": f"FI {index:z.2f}" if pd.notna(index) else "",
        "Family": f"family {event['family']}" if event["family"] else "",
    }


def _event_picture(situation: Situation, event: pd.Series, time_s: float) -> bytes | None:
    read, channel = situation.activity.read, event["amplitude_channel"] or situation.channel
    length_s = np.clip(1.3 * np.nan_to_num(event["duration_s"]), 25, 180)
    recording = read and channel and read(channel, time_s - length_s / 5, time_s + length_s)
    return to_png(event_figure(recording, time_s)) if recording else None
