"""The sentences with which a briefing opens, and the table of rates behind them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from volclass.report.disturbances import TREMOR
from volclass.report.page import DataTable, Finding
from volclass.report.situation import NOT_CLASSIFIED, NOT_MEASURED, Situation
from volclass.report.trends import (
    BACKGROUND,
    FEWEST_SIZES,
    NOT_COMPARABLE,
    NOTABLE_RSAM,
    by_period,
    chief_cause,
    has_tremor_now,
    now_over_before,
    seen_s,
    size_trend,
    size_trend_stands,
    verdict_on,
)
from volclass.report.wording import counted, figures, lasting, listed, the_last, utc
from volclass.seismic.activity import RSAM_BANDS_HZ, Activity
from volclass.seismic.archive import DAY_S
from volclass.seismic.rates import HOUR_S, MINUTE_S, Period, RateChange, rate_change

_SILENT_S = 15 * MINUTE_S
_ONGOING_S = 5 * MINUTE_S
_GOOD_UPTIME = 0.9
_ALIKE = 1.25
_CHANGED = "stopped, started or changed channel"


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
    count, recorded = int(now.holds(times_s).sum()), seen_s(situation.watched, now)
    text = f"{counted(count, 'event') if count else 'No events'} in {the_last(now.length_s)}"
    text += f" to {utc(now.end_s)} UTC" + ", where the catalogue ends" * (
        spans is None and count > 0
    )
    if recorded < _GOOD_UPTIME * now.length_s:
        text += f", of which {lasting(recorded)} were recorded"
    if not before or not (change := rate_change(times_s, now, before, spans)):
        return Finding("Rate", f"{text}. There is too little earlier data to compare with.")
    if not change.now and not change.before:
        return Finding("Rate", f"{text}, nor in the {lasting(before.length_s)} before.")
    unit_s, per = _unit(now)
    rates = [figures(n / s * unit_s) for n, s in _sides(change)]
    text += f": {rates[0]} {per}" * (rates[0] != f"{count:,}")
    text += f", against {rates[1]} {per} in the {lasting(before.length_s)} before. "
    doubted = verdict_on(situation, situation.counted, change) == NOT_COMPARABLE
    cause = chief_cause(situation)
    if change.rose:
        text += f"The rate has risen, to {_ratio(change)}."
        if doubted and cause != BACKGROUND:
            why = _since(situation, "hides some events and can pass for others")
            text += f" That ratio is unsure, {why}."
    elif change.fell and doubted and (cause != TREMOR or has_tremor_now(situation)):
        why = _since(situation, "hides small events")
        text += f"That is {_ratio(change)}, but need not be a lull, {why}."
    elif change.fell:
        text += f"The rate has fallen, to {_ratio(change)}."
    else:
        text += f"That is no clear change, at {_ratio(change)}."
    if now.length_s >= 6 * HOUR_S:
        latest = Period(now.end_s - (HOUR_S if now.length_s <= DAY_S else DAY_S), now.end_s)
        burst = rate_change(times_s, latest, Period(now.start_s, latest.start_s), spans, 0.99)
        if burst and burst.rose:
            text += f" It is rising now: {burst.now:,} of them came in {the_last(latest.length_s)}."
            return Finding("Rate", text, True)
    return Finding("Rate", text, change.rose)


def _since(situation: Situation, effect: str) -> str:
    if (cause := chief_cause(situation)) in (TREMOR, BACKGROUND):
        return f"since {cause} {effect}"
    return f"since {cause} {_CHANGED}, and each sensor sees events differently"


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


def _changes_by_type(situation: Situation) -> dict[str, tuple[RateChange, str]]:
    """With verdicts. The intervals hold together at 95%, so that none stands out by luck."""
    if not (before := situation.before) or not _typed_alike(situation, before):
        return {}
    level = 1 - 0.05 / len(situation.colours)
    changes = {}
    for name in situation.colours:
        own = situation.counted & situation.types.eq(name).to_numpy()
        times_s = situation.times_s[own]
        if change := rate_change(times_s, situation.now, before, situation.watched, level):
            changes[name] = change, verdict_on(situation, own, change, level)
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
    verdicts = {n: v for n, (_, v) in changes.items() if n not in (NOT_MEASURED, NOT_CLASSIFIED)}
    clear = [name for name, verdict in verdicts.items() if verdict in ("rose", "fell")]
    sentences += [_type_change(situation, name, changes[name][0]) for name in clear]
    if doubted := [name for name, verdict in verdicts.items() if verdict == NOT_COMPARABLE]:
        why = _since(situation, "hides some types and can pass for others")
        sentences.append(f"No trend is given for {listed(doubted)}, {why}.")
    elif changes and not clear:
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
    return Finding("Types", " ".join(sentences), "rose" in verdicts.values())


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
    changes = {name: both for name, both in changes.items() if both[0].now or both[0].before}
    for name, (change, verdict) in changes.items():
        now_rate, before_rate = (n / s * unit_s for n, s in _sides(change))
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
    sizes, clipped = sizes.where(situation.counted), situation.clipped
    now, before = by_period(situation, sizes)
    if now.empty:
        return None

    def size(own: pd.Series, quantile: float) -> str:
        value = own.quantile(quantile)
        text = f"M {value:z.1f}" if by_magnitude else f"{figures(value)} {situation.unit}"
        # A clipped event at or below it may truly lie above it.
        bounded = clipped[own.index[own <= own.quantile(quantile, "higher")]].any()
        return f"at least {text}" if bounded else text

    facts = f"The largest was {size(now, 1)}, at {utc(situation.times_s[now.idxmax()])}"
    facts += f"; before, {size(before, 1)}." if len(before) else "."
    if len(now) < 0.9 * (count := situation.counts_now.sum()):
        facts += f" This rests on {len(now):,} of the {count:,} events."
    units = situation.events["amplitude_unit"][situation.events["amplitude"] > 0]
    if not by_magnitude and (others := set(units) - {situation.unit}):
        facts += f" Those in {others.pop()} are left out, as only some channels have a response."
    late, early = (clipped[own.index] for own in (now, before))
    if late.any() or early.any():
        facts += f" Clipped, so larger than measured: {late.sum():,} of {len(late):,}"
        facts += f", against {early.sum():,} of {len(early):,} before." if len(early) else "."
    if min(len(now), len(before)) < FEWEST_SIZES:
        return Finding(subject, f"Too few events in one period to tell a trend. {facts}")
    medians = f"median is {size(now, 0.5)}, against {size(before, 0.5)}"
    trend, growing = size_trend(situation, sizes)
    if not by_magnitude and not size_trend_stands(situation, sizes, growing):
        why = _since(situation, "hides small events and adds to the peaks of the rest")
        return Finding(subject, f"No trend is given, {why}. The {medians}. {facts}")
    bound = ["", "at least ", "at most ", "roughly "][late.any() + 2 * early.any()]
    energy = f"{bound}{figures(now_over_before(situation, situation.energies))} times"
    text = f"{trend}: the {medians}. {facts} Energy came to {energy} the earlier rate."
    return Finding(subject, text, growing > 0)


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
    # Late data can leave a family with one member.
    new = active[active > 1].drop(earlier, errors="ignore")
    named = pd.Series({name: f"{name} ({counted(n, 'event')})" for name, n in new.items()})
    sure = new.index.isin(events["family"][situation.in_known_family])
    text += f" New: {listed(list(named[sure]))}." if sure.any() else " None is new." * new.empty
    members = events["family"].isin(new.index[~sure]) & ~situation.undisturbed
    if members.any() and situation.disturbances:
        cause = pd.Series(situation.disturbances.at(situation.times_s[members])).mode()[0]
        text += (
            f" Seen in tremor, whose tone can pass for a family: {listed(list(named[~sure]))}."
            if cause == TREMOR
            else f" {(~sure).sum():,} may only seem new, since {cause} {_CHANGED}."
        )
    return Finding("Families", text, bool(new[sure].gt(2).any()))


def _tremor(situation: Situation) -> Finding | None:
    tremor, now = situation.tremor, situation.now
    if tremor.empty and situation.activity.rsam.empty:
        return None
    starts_s, ends_s = tremor["start_s"].to_numpy(), tremor["end_s"].to_numpy()
    # An episode needs two stations, unless only one is recording.
    alone = tremor["stations"].eq(1).to_numpy() & (len(situation.station_spans) > 1)
    if (recent := (ends_s > now.start_s) & ~alone).any():
        last = int(np.where(recent, ends_s, -np.inf).argmax())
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
        if ends_s[last] >= now.end_s - _ONGOING_S:
            text += " It hides small events. A dense swarm looks the same: try `--templates`."
    else:
        text = f"No episode in {the_last(now.length_s)}."
        text += f" The last ended at {utc(ends_s[~alone].max())}." if not alone.all() else ""
    notable = bool(recent.any())
    if (lone := (ends_s > now.start_s) & alone).any():
        goes_on = ends_s[lone].max() >= now.end_s - _ONGOING_S
        text = text.replace("No episode", "No confirmed episode") + (
            f" While only one station was recording, its RSAM was raised for "
            f"{lasting((ends_s - starts_s)[lone].sum())}, by up to "
            f"{figures(tremor['rise'][lone].max())} times{', and still is' * bool(goes_on)}. "
            "One station cannot tell tremor from local noise."
        )
        notable |= bool(goes_on)
    return Finding("Tremor", " ".join([text, *_rsam_change(situation)]), notable)


def band_name(column: str) -> str:
    return "{:g}–{:g} Hz".format(*RSAM_BANDS_HZ[column]) if column in RSAM_BANDS_HZ else column


def _rsam_change(situation: Situation) -> Iterator[str]:
    """A slow rise is no episode, and would otherwise go unsaid."""
    if situation.before and (ratios := situation.rsam_ratios).max() >= NOTABLE_RSAM:
        yield (
            f"Median RSAM in {band_name(ratios.idxmax())} is {figures(ratios.max())} times "
            f"that of the {lasting(situation.before.length_s)} before."
        )


def _stations(situation: Situation) -> Finding | None:
    if not situation.station_spans:
        return None
    now, uptime = situation.now, situation.uptime(situation.now)
    last_s = pd.Series({name: own["end_s"].max() for name, own in situation.station_spans.items()})
    down = last_s[last_s < now.end_s - min(_SILENT_S, now.length_s / 4)].sort_values()[::-1]
    patchy = uptime[uptime < _GOOD_UPTIME].drop(down.index, errors="ignore").sort_values()
    faults = list(situation.activity.faults)
    if dead := situation.dead_stations:
        faults.append(f"Far quieter than before, so perhaps a dead sensor: {listed(dead)}.")
    parts = faults.copy()
    if len(down):
        silent = [f"{name} since {utc(time_s)}" for name, time_s in down.items()]
        parts.append(f"No waveforms from {len(down)} of {len(uptime)}: {listed(silent)}.")
    if len(patchy):
        shares = [f"{name} recorded {share:.0%}" for name, share in patchy.items()]
        shares = [share.replace(" 0%", " under 1%") for share in shares]
        parts.append(f"In {the_last(now.length_s)}, {listed(shares)}.")
    if situation.detected and (before := situation.before):
        # The mean number at work, while any was.
        late, early = (
            situation.uptime(period).sum()
            * period.length_s
            / max(1, seen_s(situation.watched, period))
            for period in (now, before)
        )
        if min(late, early) > 0 and max(late, early) > _ALIKE * min(late, early):
            parts.append(
                f"The mean number at work was {figures(late)}, against {figures(early)} before, so "
                f"{'fewer' if late < early else 'more'} small events may be found."
            )
    fine = {1: f"{uptime.index[0]} is", 2: "Both are"}.get(len(uptime), f"All {len(uptime)} are")
    return Finding("Stations", " ".join(parts) or f"{fine} recording.", bool(len(down) or faults))


def _sides(change: RateChange) -> list[tuple[int, float]]:
    return [(change.now, change.now_s), (change.before, change.before_s)]


def _unit(period: Period) -> tuple[float, str]:
    if period.length_s > 30 * DAY_S:
        return 30 * DAY_S, "a month"
    return (HOUR_S, "an hour") if period.length_s < DAY_S else (DAY_S, "a day")
