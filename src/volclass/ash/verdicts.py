"""A componentry in plain words: what was found, how surely, and how many more grains it needs."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from volclass.ash.componentry import Componentry, SampleShares
from volclass.ash.settings import ComponentrySettings
from volclass.ash.shares import Count

CANNOT_TELL = "cannot tell"
_MOST_NAMED = 5


class Advice(NamedTuple):
    reached: bool
    """Whether the wanted margin and detection limit are."""
    text: str


def percent(share: float) -> str:
    """Whole percent, and tenths for a trace.

    >>> percent(0.347), percent(0.0042), percent(0), percent(math.nan)
    ('35%', '0.4%', '0%', 'cannot tell')
    """
    if math.isnan(share):
        return CANNOT_TELL
    return f"{share:.1%}" if 0.0005 <= share < 0.0295 else f"{share:.0%}"


def unfamiliar_warnings(componentry: Componentry) -> list[str]:
    """Shares that rest on checked grains hold however strange the sample is to the model."""
    return [
        f"{sample.title}: {sample.unfamiliar} of {sample.grains} grains are unlike those that the "
        + (
            f"model learnt from. The shares hold, since they rest on your {sample.checked} checks, "
            "but the labels of the other grains may be poor."
            if sample.checked
            else "model learnt from, so its known errors may not apply, and the intervals may be "
            "wrong. Check grains yourself."
        )
        for sample in componentry.samples
        if sample.is_unfamiliar
    ]


def share_rows(sample: SampleShares) -> pd.DataFrame:
    shares = sample.shares.map(percent)
    rows = {
        "Class": shares.index,
        "Share": shares["share"],
        "95% interval": shares["low"] + " to " + shares["high"],
    }
    if 0 < sample.checked < sample.grains:
        alone = shares["checked_share"] + " (" + shares["checked_low"] + " to "
        rows["Checked grains alone"] = alone + shares["checked_high"] + ")"
    if not sample.shares["detected"].all():
        absent = "none seen" if sample.checked else "not distinguishable from zero"
        rows["Note"] = sample.shares["detected"].map({True: "", False: absent})
    return pd.DataFrame(rows)


def counts_line(sample: SampleShares) -> str:
    some = f", of which you checked {sample.checked}" if sample.checked else ", none checked"
    return f"{sample.grains} grains{some if sample.checked < sample.grains else ', all labelled'}"


def watch_lines(sample: SampleShares, settings: ComponentrySettings) -> list[str]:
    """Whether the watched class is there, its detection limit, and how to narrow its interval."""
    if (watch := settings.watch) not in sample.evidence:
        return []
    row, limit = sample.shares.loc[watch], sample.evidence[watch].detection_limit()
    span = f"{percent(row['low'])} to {percent(row['high'])}"
    if math.isnan(row["share"]):
        verdict = (
            f"the model alone cannot tell the {watch} share, which may be anything from {span}"
        )
    elif row["detected"]:
        verdict = f"the {watch} share is {percent(row['share'])} ({span})"
    else:
        verdict = f"no {watch} grain was seen, and the share may be up to {percent(row['high'])}"
    return [
        f"{sample.title}: {verdict}.",
        "No share would be sure to be detected from this count."
        if math.isnan(limit)
        else f"The detection limit is {percent(limit)}: a smaller share could well be missed.",
        advice(sample, settings).text,
    ]


def advice(sample: SampleShares, settings: ComponentrySettings) -> Advice:
    """On the watched class or, in a scheme without it, on the class that needs the most grains.

    The number depends on the share, so it comes with its worst case within the interval.
    """
    watched = sample.shares.loc[[settings.watch]] if settings.watch in sample.evidence else None
    shares = sample.shares if watched is None else watched
    name = (shares["high"] - shares["low"]).idxmax()
    share, low, high = shares.loc[[name], ["share", "low", "high"]].to_numpy()[0]
    margin, goal = settings.margin, f"±{100 * settings.margin:g} points"
    if not isinstance(count := sample.evidence[str(name)], Count) or not count.checked:
        if sample.checked == 0 and max(high - share, share - low) <= margin:
            return Advice(True, f"The wanted margin of {goal} is reached.")
        blank = Count(0, 0, sample.grains)
        fewest, most = (blank.more_for_margin(margin, share) for share in (0, 0.5))
        needed = f"{_number(fewest)} to {_number(most)} grains, depending on the share"
        return Advice(False, f"To reach {goal}, label {needed}.{_short(fewest, most, sample)}")
    likely, most = (count.more_for_margin(margin, p) for p in (share, np.clip(0.5, low, high)))
    unseen = 0
    if (limit := settings.detection_limit) and not count.detected():
        unseen, goal = count.more_for_limit(limit), f"{goal} and a detection limit of {limit:.2%}"
        goal = goal.replace(".00%", "%")
    if not (likely := max(likely, unseen)):
        return Advice(True, f"The wanted margin of {goal} is reached.")
    worst = f", or {_number(most)} if the share is {percent(np.clip(0.5, low, high))}"
    more = f"about {_number(likely)} more{worst * (most > 1.2 * likely)}"
    return Advice(False, f"To reach {goal}, label {more}.{_short(likely, most, sample)}")


def _number(grains: float) -> str:
    return f"{grains:,.0f}" if math.isfinite(grains) else "over 50,000"


def _short(likely: float, most: float, sample: SampleShares) -> str:
    if (left := sample.grains - sample.checked - sample.suggested) >= max(likely, most):
        return ""
    remain = {0: "None is left", 1: "Only 1 is left"}.get(left, f"Only {left:,} are left")
    return f" {remain} here, so that {'will' if likely > left else 'may'} take another scan."


def change_lines(componentry: Componentry) -> list[str]:
    watch, lines = componentry.settings.watch, []
    for change in componentry.changes().to_dict("records"):
        before, after = change["share_before"], change["share_after"]
        fraction = f", {change['size_fraction']}" if change["size_fraction"] else ""
        when = f"From {change['earlier']} to {change['later']}{fraction}"
        spans = [[change[f"{end}_{at}"] for end in ("low", "high")] for at in ("before", "after")]
        shares = f"{percent(before)} to {percent(after)}"
        if math.isnan(before + after):
            if not change["changed"]:
                lines.append(f"{when}, the model alone cannot tell if the {watch} share changed.")
                continue
            before, after = map(sum, spans)
            shares = " to ".join(f"{percent(low)[:-1]}-{percent(high)}" for low, high in spans)
        verdict = (
            f"{'rose' if after > before else 'fell'} by more than chance"
            if change["changed"]
            else "shows no change beyond chance"
        )
        chance = "p < 0.001" if change["p_value"] < 0.001 else f"p = {change['p_value']:.3f}"
        lines.append(f"{when}, the {watch} share {verdict} ({shares}, {chance}).")
    return lines


def not_compared(componentry: Componentry) -> list[str]:
    """Or "no change" would seem to hold for a sample that was never tested."""
    series = [one for one in componentry.series() if one[0].date != one[-1].date]
    compared = {id(sample) for one in series for sample in one}
    left = [sample.title for sample in componentry.samples if id(sample) not in compared]
    if len(componentry.samples) < 2 or not left:
        return []
    rule = "compared only if they have different dates, and the same volcano and size fraction."
    if not series:
        return [f"Samples are {rule}"]
    others = f" and {len(left) - _MOST_NAMED} others" * (len(left) > _MOST_NAMED)
    return [f"Not tested for change: {'; '.join(left[-_MOST_NAMED:])}{others}. Samples are {rule}"]


def as_text(componentry: Componentry) -> str:
    paragraphs = [f"Warning: {warning}" for warning in unfamiliar_warnings(componentry)]
    for sample in componentry.samples:
        heading = f"{sample.title}: {counts_line(sample)}"
        table = share_rows(sample).to_string(index=False)
        paragraphs.append("\n".join([heading, table, *watch_lines(sample, componentry.settings)]))
    changes = "\n".join([*change_lines(componentry), *not_compared(componentry)])
    return "\n\n".join(filter(None, [*paragraphs, changes]))
