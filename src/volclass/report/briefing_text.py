"""The sentences with which a briefing opens, and the table of rates behind them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtr

from volclass.report.page import DataTable, Finding
from volclass.report.situation import NOT_CLASSIFIED, NOT_MEASURED, Situation
from volclass.report.wording import counted, figures, lasting, listed, the_last, utc
from volclass.seismic.activity import RSAM_BANDS_HZ, Activity
from volclass.seismic.archive import DAY_S
from volclass.seismic.inventory import epoch_seconds, station_of
from volclass.seismic.rates import HOUR_S, MINUTE_S, Period, RateChange, rate_change, recorded_s

_FEWEST_SIZES = 5
# Stricter than 5%, since one event's size is not independent of the last one's.
_SIZE_P_VALUE = 0.01
_SILENT_S = 15 * MINUTE_S
_ONGOING_S = 5 * MINUTE_S
_GOOD_UPTIME = 0.9
_NOTABLE_RSAM = 1.5
_ALIKE = 1.25
_LEADING_CHANNEL = 0.2


def findings(situation: Situation) -> list[Finding]:
    """What the volcano is doing. A subject of which nothing is known is passed over."""
    if situation.is_empty:
        return [Finding("Rate", "There are no events and no waveforms.")]
    subjects = (_later_catalogue, _rate, _by_type, _sizes, _families, _tremor, _stations)
    return [finding for subject in subjects if (finding := subject(situation))]


def _later_catalogue(situation: Situation) -> Finding | None:
    """Rates of detections end with the waveforms, and would hide a swarm that came after them."""
    if not (situation.times_s[situation.catalogued] > situation.now.end_s + HOUR_S).any():
        return None
    alone = Situation(Activity(situation.events[situation.catalogued]))
    later = "The next lines cover only the waveforms, which end earlier."
    return Finding("Catalogue", f"{_rate(alone).text} {later}", True)


def _rate(situation: Situation) -> Finding:
    now, before, spans = situation.now, situation.before, situation.watched
    times_s = situation.times_s[situation.counted]
    count, seen_s = int(now.holds(times_s).sum()), _seen_s(situation.watched, now)
    text = f"{counted(count, 'event') if count else 'No events'} in {the_last(now.length_s)}"
    text += f" to {utc(now.end_s)} UTC" + ", where the catalogue ends" * (
        spans is None and count > 0
    )
    if seen_s < _GOOD_UPTIME * now.length_s:
        text += f", of which {lasting(seen_s)} were recorded"
    if not before or not (change := rate_change(times_s, now, before, spans)):
        return Finding("Rate", f"{text}. There is too little earlier data to compare with.")
    if not change.now and not change.before:
        return Finding("Rate", f"{text}, nor in the {lasting(before.length_s)} before.")
    unit_s, per = _unit(now)
    rates = [figures(n / s * unit_s) for n, s in _sides(change)]
    text += f": {rates[0]} {per}" * (rates[0] != f"{count:,}")
    text += f", against {rates[1]} {per} in the {lasting(before.length_s)} before. "
    if change.rose or change.fell:
        text += f"The rate has {'risen' if change.rose else 'fallen'}, to {_ratio(change)}."
    else:
        text += f"That is no clear change, at {_ratio(change)}."
    if now.length_s >= 6 * HOUR_S:
        latest = Period(now.end_s - (HOUR_S if now.length_s <= DAY_S else DAY_S), now.end_s)
        burst = rate_change(times_s, latest, Period(now.start_s, latest.start_s), spans, 0.99)
        if burst and burst.rose:
            text += f" It is rising now: {burst.now:,} of them came in {the_last(latest.length_s)}."
            return Finding("Rate", text, True)
    return Finding("Rate", text, change.rose)


def _ratio(change: RateChange) -> str:
    if not change.before:
        return f"at least {figures(change.low)} times the earlier rate, with 95% confidence"
    high = figures(change.high) if change.high < 1000 else "over 1,000"
    low = figures(change.low) if change.low >= 0.01 else "0"
    return f"{figures(change.ratio)} times the earlier rate (95% CI {low} to {high})"


def _typed_alike(situation: Situation, before: Period) -> bool:
    """Whether as many events have a type now as before. If not, every type would seem to change."""
    typed = ~situation.types.isin([NOT_MEASURED, NOT_CLASSIFIED])
    shares = pd.Series(
        typed[situation.counted & period.holds(situation.times_s)].mean()
        for period in (situation.now, before)
    )
    return bool(_ALIKE * shares.min() >= shares.max() > 0)


def _changes_by_type(situation: Situation) -> dict[str, RateChange]:
    """Their intervals hold together with 95% confidence, so that none stands out by luck."""
    if not (before := situation.before) or not _typed_alike(situation, before):
        return {}
    level = 1 - 0.05 / len(situation.colours)
    changes = {}
    for name in situation.colours:
        times_s = situation.times_s[situation.counted & situation.types.eq(name).to_numpy()]
        if change := rate_change(times_s, situation.now, before, situation.watched, level):
            changes[name] = change
    return changes


def _by_type(situation: Situation) -> Finding | None:
    counts, true = situation.counts_now, situation.true_counts_now
    if not counts.drop([NOT_MEASURED, NOT_CLASSIFIED], errors="ignore").any():
        return None
    present = [
        f"{count:,} {name}" + (f" ({_range(true, name)})" if name in true.index else "")
        for name, count in counts[counts > 0].items()
    ]
    sentences = [f"{listed(present, len(present))}."]
    changes = _changes_by_type(situation)
    clear = {
        name: change
        for name, change in changes.items()
        if (change.rose or change.fell) and name not in (NOT_MEASURED, NOT_CLASSIFIED)
    }
    sentences += [_type_change(situation, name, change) for name, change in clear.items()]
    if changes and not clear:
        sentences.append("No type has clearly changed.")
    elif situation.before and not _typed_alike(situation, situation.before):
        sentences.append(
            "They are not compared, as another share of the earlier events has a type."
        )
    sources = situation.during(situation.now).get("labelled_by", pd.Series())
    if given := sources.isin(["people", "family"]).sum():
        sentences.append(f"People labelled {given:,} of them, or their families.")
    if len(true):
        sentences.append("In brackets is the true number, given the model's mistakes (95% CI).")
    if not situation.activity.classes:
        sentences.append("These types are provisional: they go by the frequency index alone.")
    elif unfamiliar := int(situation.during(situation.now)["unfamiliar"].eq(True).sum()):
        sentences.append(f"Unlike anything that the model was trained on: {unfamiliar:,}.")
    return Finding("Types", " ".join(sentences), any(change.rose for change in clear.values()))


def _type_change(situation: Situation, name: str, change: RateChange) -> str:
    (unit_s, per), true = _unit(situation.now), situation.true_counts_now
    now, before = (figures(n / s * unit_s) for n, s in _sides(change))
    subject = name if situation.activity.classes else name.capitalize()
    text = f"{subject} {'rose' if change.rose else 'fell'} from {before} to {now} {per}"
    # A swarm of one class brings false labels of every other.
    if change.rose and name in true.index and true.at[name, "low"] <= change.now / change.ratio:
        return f"{text}, though mislabelled events of other classes could explain that."
    return f"{text}."


def _range(true: pd.DataFrame, name: str) -> str:
    return f"{true.at[name, 'low']:,}–{true.at[name, 'high']:,}"


def rate_table(situation: Situation) -> DataTable | None:
    if not (changes := _changes_by_type(situation)) or not (before := situation.before):
        return None
    unit_s, per = _unit(situation.now)
    rows = []
    for name, change in changes.items():
        now_rate, before_rate = (n / s * unit_s for n, s in _sides(change))
        verdict = "rose" if change.rose else "fell" if change.fell else "not clear"
        rows.append((name, verdict, change.now, change.before, now_rate, before_rate))
    columns = ["Type", "Change", "Now", "Before", f"Now, {per}", f"Before, {per}"]
    caption = (
        f"Now is {the_last(situation.now.length_s)}, and before is the "
        f"{lasting(before.length_s)} until then. "
        + (
            "Rates count only the time in which some station was recording. "
            if situation.detected
            else "Rates take the catalogue to be equally complete throughout. "
        )
        + "A change must be more than the earlier counts' own scatter would give by chance."
    )
    table = pd.DataFrame(rows, columns=columns)
    if len(true := situation.true_counts_now):
        ranges = [_range(true, name) if name in true.index else None for name in changes]
        table.insert(3, "Truly now", ranges)
    return DataTable(table, caption, decimals=1)


def _sizes(situation: Situation) -> Finding | None:
    sizes, by_magnitude = situation.sizes, situation.magnitudes is not None
    subject = "Magnitudes" if by_magnitude else "Amplitudes"
    sizes = sizes.where(situation.counted)
    now = sizes[situation.now.holds(situation.times_s)].dropna()
    if now.empty:
        return None

    def size(value: float) -> str:
        return f"M {value:z.1f}" if by_magnitude else f"{figures(value)} {situation.unit}"

    largest = f"The largest was {size(now.max())}, at {utc(situation.times_s[now.idxmax()])}"
    before = sizes[situation.before.holds(situation.times_s)] if situation.before else now[:0]
    if (before := before.dropna()).size:
        largest += f"; before, {size(before.max())}"
    if min(len(now), len(before)) < _FEWEST_SIZES:
        return Finding(subject, f"Too few events to tell a trend. {largest}.")
    if not by_magnitude and (station := _unsteady_station(situation)):
        why = f"{station}, which gives many of them, recorded more of one period than of the other"
        return Finding(subject, f"No trend is given, since {why}. {largest}.")
    score = rank_sum_score(now, before)
    clear = 2 * ndtr(-abs(score)) < _SIZE_P_VALUE
    trend = "No clear change" if not clear else "Growing" if score > 0 else "Shrinking"
    # In a swarm the median often falls while large events grow no rarer.
    if clear and score < 0 and _now_over_before(situation, sizes >= before.median()) >= 1:
        trend = "More small events"
    medians = f"the median is {size(now.median())}, against {size(before.median())}"
    energy = figures(_now_over_before(situation, situation.energies))
    text = f"{trend}: {medians}. {largest}. Energy came at {energy} times the earlier rate."
    return Finding(subject, text, clear and score > 0)


def _unsteady_station(situation: Situation) -> str:
    """An amplitude is the network's peak, so losing or gaining a near station mimics a trend."""
    periods = [*filter(None, situation.periods)]
    channels = situation.events["amplitude_channel"][situation.amplitudes.notna()]
    for period in periods:
        shares = channels[period.holds(situation.times_s[channels.index])].value_counts(True)
        for channel in shares.index[shares > _LEADING_CHANNEL]:
            if len(own := situation.spans[situation.spans["channel"] == channel]):
                seen = [_seen_s(own, p) / max(1, _seen_s(situation.watched, p)) for p in periods]
                if max(seen) > _ALIKE * min(seen):
                    return station_of(channel)
    return ""


def _now_over_before(situation: Situation, values: pd.Series) -> float:
    """Of the rate at which they add up."""
    late, early = (
        values[situation.counted & period.holds(situation.times_s)].sum()
        / max(1, _seen_s(situation.watched, period))
        for period in filter(None, situation.periods)
    )
    return float(late / early)


def rank_sum_score(first: pd.Series, second: pd.Series) -> float:
    """Mann and Whitney's z, positive if `first` is the larger. SciPy's takes a second to import."""
    ranks = pd.concat([first, second]).rank()
    variance = len(first) * len(second) * ranks.var() / len(ranks)
    excess = (ranks.iloc[: len(first)] - ranks.mean()).sum()
    return float(excess / np.sqrt(variance)) if variance else 0.0


def _families(situation: Situation) -> Finding | None:
    events, recent = situation.events, situation.during(situation.now)
    if recent.empty or (events["family"].eq("").all() and not situation.detected):
        return None
    active = recent.loc[recent["family"] != "", "family"].value_counts()
    if active.empty:
        return Finding("Families", "None of these events repeats another.")
    text = (
        f"{active.sum():,} of the {len(recent):,} events belong to "
        f"{counted(len(active), 'repeating family', 'repeating families')}; "
        f"the busiest is {active.index[0]}, with {active.iloc[0]:,}."
    )
    if not situation.before:
        return Finding("Families", text)
    earlier = events.loc[situation.times_s <= situation.now.start_s, "family"].unique()
    new = active.drop(earlier, errors="ignore")
    named = [f"{name} ({counted(count, 'event')})" for name, count in new.items()]
    text += f" New: {listed(named)}." if named else " None is new."
    return Finding("Families", text, bool(new.gt(2).any()))


def _tremor(situation: Situation) -> Finding | None:
    tremor, now = situation.activity.tremor, situation.now
    if tremor.empty and situation.activity.rsam.empty:
        return None
    starts_s, ends_s = epoch_seconds(tremor["start"]), epoch_seconds(tremor["end"])
    if (recent := ends_s > now.start_s).any():
        last = int(ends_s.argmax())
        episode, start = tremor.iloc[last], utc(starts_s[last])
        when = (
            f"Going on since {start}"
            if ends_s[last] >= now.end_s - _ONGOING_S
            else f"From {start}, for {lasting(ends_s[last] - starts_s[last])}"
        )
        text = (
            f"{when}: RSAM at {figures(episode['rise'])} times its usual level, above all in "
            f"{band_name(episode['band'])}, at {counted(episode['stations'], 'station')}."
        )
        if recent.sum() > 1:
            text += f" It is the last of {recent.sum()} episodes in {the_last(now.length_s)}."
    else:
        text = f"No episode in {the_last(now.length_s)}."
        text += f" The last ended at {utc(ends_s.max())}." if len(tremor) else ""
    return Finding("Tremor", " ".join([text, *_rsam_change(situation)]), bool(recent.any()))


def band_name(column: str) -> str:
    return "{:g}–{:g} Hz".format(*RSAM_BANDS_HZ[column]) if column in RSAM_BANDS_HZ else column


def _rsam_change(situation: Situation) -> Iterator[str]:
    """A slow rise is no episode, and would otherwise go unsaid."""
    if not (before := situation.before):
        return
    rsam = situation.activity.rsam
    rsam = rsam[rsam["time"] >= pd.Timestamp(before.start_s, unit="s", tz="UTC")]
    is_now = epoch_seconds(rsam["time"]) >= situation.now.start_s
    late, early = (
        part.groupby(["channel", "unit"])[list(RSAM_BANDS_HZ)].median()
        for part in (rsam[is_now], rsam[~is_now])
    )
    ratios = (late / early.where(early > 0)).median()
    if ratios.max() >= _NOTABLE_RSAM:
        yield (
            f"Median RSAM in {band_name(ratios.idxmax())} is {figures(ratios.max())} times "
            f"that of the {lasting(before.length_s)} before."
        )


def _stations(situation: Situation) -> Finding | None:
    if not situation.station_spans:
        return None
    now, uptime = situation.now, situation.uptime(situation.now)
    last_s = pd.Series({name: own["end_s"].max() for name, own in situation.station_spans.items()})
    down = last_s[last_s < now.end_s - min(_SILENT_S, now.length_s / 4)].sort_values()[::-1]
    patchy = uptime[uptime < _GOOD_UPTIME].drop(down.index, errors="ignore").sort_values()
    parts = []
    if len(down):
        silent = [f"{name} since {utc(time_s)}" for name, time_s in down.items()]
        parts.append(f"No waveforms from {len(down)} of {len(uptime)}: {listed(silent)}.")
    if len(patchy):
        shares = [f"{name} recorded {share:.0%}" for name, share in patchy.items()]
        parts.append(f"In {the_last(now.length_s)}, {listed(shares)}.")
    if situation.detected and (before := situation.before):
        # The mean number at work, while any was.
        late, early = (
            situation.uptime(period).sum()
            * period.length_s
            / max(1, _seen_s(situation.watched, period))
            for period in (now, before)
        )
        if min(late, early) > 0 and max(late, early) > _ALIKE * min(late, early):
            parts.append(
                f"On average {figures(late)} were recording, against {figures(early)} before, so "
                f"{'fewer' if late < early else 'more'} small events may be found."
            )
    fine = {1: f"{uptime.index[0]} is", 2: "Both are"}.get(len(uptime), f"All {len(uptime)} are")
    return Finding("Stations", " ".join(parts) or f"{fine} recording.", len(down) > 0)


def _seen_s(spans: pd.DataFrame | None, period: Period) -> float:
    return float(recorded_s(spans, np.array([period.start_s, period.end_s]))[0])


def _sides(change: RateChange) -> list[tuple[int, float]]:
    return [(change.now, change.now_s), (change.before, change.before_s)]


def _unit(period: Period) -> tuple[float, str]:
    if period.length_s > 30 * DAY_S:
        return 30 * DAY_S, "a month"
    return (HOUR_S, "an hour") if period.length_s < DAY_S else (DAY_S, "a day")
