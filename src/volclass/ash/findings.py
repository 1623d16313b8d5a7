"""A componentry in plain words, the same in the terminal and on a page."""

import math

import pandas as pd

from volclass.ash.componentry import Componentry, SampleShares
from volclass.ash.settings import ComponentrySettings

# Twice the share of grains that a familiar sample may have marked.
_MANY_UNFAMILIAR = 0.2


def percent(share: float) -> str:
    """Whole percent, and tenths for a trace.

    >>> percent(0.347), percent(0.0042), percent(0)
    ('35%', '0.4%', '0%')
    """
    return f"{share:.1%}" if 0.0005 <= share < 0.0295 else f"{share:.0%}"


def unfamiliar_warnings(componentry: Componentry) -> list[str]:
    return [
        f"{sample.title}: {sample.unfamiliar} of {sample.grains} grains are unlike those that the "
        "model learnt from, so its known errors may not apply. Do not rely on these shares until "
        "you have checked grains yourself."
        for sample in componentry.samples
        if _is_unfamiliar(sample)
    ]


def _is_unfamiliar(sample: SampleShares) -> bool:
    return sample.unfamiliar > _MANY_UNFAMILIAR * sample.grains


def share_rows(sample: SampleShares) -> pd.DataFrame:
    shares = sample.shares.map(percent)
    rows = pd.DataFrame(
        {
            "Class": shares.index,
            "Share": shares["share"],
            "95% interval": shares["low"] + " to " + shares["high"],
            "Raw count": shares["counted"],
            "Note": sample.shares["detected"].map(
                {True: "", False: "not distinguishable from zero"}
            ),
        }
    )
    return rows if sample.checked < sample.grains else rows.drop(columns="Raw count")


def counts_line(sample: SampleShares) -> str:
    some = f", of which you checked {sample.checked}" if sample.checked else ""
    return f"{sample.grains} grains{some if sample.checked < sample.grains else ', all labelled'}"


def watch_lines(sample: SampleShares, settings: ComponentrySettings) -> list[str]:
    """Whether the watched class is there, its detection limit, and how to narrow its interval."""
    if settings.watch not in sample.evidence:
        return []
    row, limit = (
        sample.shares.loc[settings.watch],
        sample.evidence[settings.watch].detection_limit(),
    )
    verdict = (
        f"is {percent(row['share'])} ({percent(row['low'])} to {percent(row['high'])})"
        if row["detected"]
        else f"is not distinguishable from zero, and may be up to {percent(row['high'])}"
    )
    doubt = " Many grains are unfamiliar, so even that is in doubt." * _is_unfamiliar(sample)
    return [
        f"The {settings.watch} share {verdict}.{doubt}",
        "No share would be sure to be detected from this count."
        if math.isnan(limit)
        else f"The detection limit is {percent(limit)}: a smaller share could well be missed.",
        _margin_line(sample, settings),
    ]


def _margin_line(sample: SampleShares, settings: ComponentrySettings) -> str:
    evidence, goal = sample.evidence[settings.watch], f"±{100 * settings.margin:g} points"
    checks = evidence.more_checked(settings.margin)
    if checks == 0:
        return f"The interval is already within {goal}."
    if math.isnan(checks):
        return f"No practical number of grains would reach {goal}."
    line = f"To reach {goal}, label about {checks:,.0f} more grains yourself"
    if sample.checked == sample.grains:
        return f"{line}."
    if math.isnan(more := evidence.more_classified(settings.margin)):
        return f"{line}. Classifying more would not do it: the model's confusion is the limit."
    return f"{line}, or classify about {more:,.0f} more."


def change_lines(componentry: Componentry) -> list[str]:
    watch, lines = componentry.settings.watch, []
    for change in componentry.changes().to_dict("records"):
        before, after = change["share_before"], change["share_after"]
        verdict = (
            f"{'rose' if after > before else 'fell'} by more than chance"
            if change["changed"]
            else "shows no change beyond chance"
        )
        chance = "p < 0.001" if change["p_value"] < 0.001 else f"p = {change['p_value']:.3f}"
        fraction = f", {change['size_fraction']}" if change["size_fraction"] else ""
        lines.append(
            f"From {change['earlier']} to {change['later']}{fraction}, the {watch} share {verdict} "
            f"({percent(before)} to {percent(after)}, {chance})."
        )
    if not lines and len(componentry.samples) > 1:
        return [
            "Samples are compared only if labels.csv dates them and their size fractions match."
        ]
    return lines


def as_text(componentry: Componentry) -> str:
    paragraphs = [f"Warning: {warning}" for warning in unfamiliar_warnings(componentry)]
    for sample in componentry.samples:
        heading = f"{sample.title}: {counts_line(sample)}"
        table = share_rows(sample).to_string(index=False)
        paragraphs.append("\n".join([heading, table, *watch_lines(sample, componentry.settings)]))
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(change_lines(componentry))]))
