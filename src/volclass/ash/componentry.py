"""Each class's share of each sample, whether one changes, and that in plain words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, product

import numpy as np
import pandas as pd

from volclass.ash.settings import ComponentrySettings
from volclass.ash.shares import Evidence, change_p_value, one_against_rest
from volclass.core.items import duplicate_groups

SAMPLE_KEYS = ["date", "sample", "size_fraction", "volcano"]
_CHANGE_COLUMNS = ["size_fraction", "earlier", "later", "share_before", "share_after", "p_value"]
# Twice the share of grains that a familiar sample may have marked.
_MANY_UNFAMILIAR = 0.2


@dataclass(frozen=True)
class SampleShares:
    """One size fraction of one sample."""

    date: str
    sample: str
    size_fraction: str
    volcano: str
    grains: int
    checked: int
    unfamiliar: int
    shares: pd.DataFrame
    """By class: `counted` (the raw share of labels), `share`, `low`, `high` and `detected`."""
    evidence: dict[str, Evidence]

    @property
    def title(self) -> str:
        details = ", ".join(filter(None, [self.volcano, self.date, self.size_fraction]))
        return (self.sample or "All grains") + (f" ({details})" if details else "")

    @property
    def is_unfamiliar(self) -> bool:
        return self.unfamiliar > _MANY_UNFAMILIAR * self.grains


@dataclass(frozen=True)
class Componentry:
    samples: list[SampleShares]
    settings: ComponentrySettings

    def table(self) -> pd.DataFrame:
        """A row for each sample and class."""
        return pd.DataFrame(
            {key: getattr(sample, key) for key in [*SAMPLE_KEYS, "grains", "checked"]}
            | {"class": name, **row, "detection_limit": sample.evidence[name].detection_limit()}
            for sample in self.samples
            for name, row in sample.shares.to_dict("index").items()
        )

    def changes(self) -> pd.DataFrame:
        """The watched class from each date to the next, and from the first to the last.

        Only samples of one volcano and size fraction are compared. `p_value` allows for the
        number of comparisons, so that a steady series claims a change at most one time in 20.
        """
        watch = self.settings.watch
        dated = [sample for sample in self.samples if sample.date and watch in sample.evidence]
        rows = [
            (
                before.size_fraction,
                *(f"{sample.sample} ({sample.date})".strip() for sample in (before, after)),
                *(sample.shares.at[watch, "share"] for sample in (before, after)),
                change_p_value(before.evidence[watch], after.evidence[watch]),
            )
            for _, series in groupby(sorted(dated, key=_series), key=_series)
            for before, after in _pairs_in_time(list(series))
        ]
        changes = pd.DataFrame(rows, columns=_CHANGE_COLUMNS)
        p_values = (changes["p_value"] * len(changes)).clip(upper=1)
        return changes.assign(p_value=p_values, changed=p_values < 0.05)


def _series(sample: SampleShares) -> tuple[str, str]:
    return sample.volcano, sample.size_fraction


def _pairs_in_time(samples: list[SampleShares]) -> list[tuple[SampleShares, SampleShares]]:
    days = [list(day) for _, day in groupby(samples, key=lambda sample: sample.date)]
    steps = [*pairwise(days), *([(days[0], days[-1])] if len(days) > 2 else [])]
    return [pair for earlier, later in steps for pair in product(earlier, later)]


def grain_numbers(pictures: pd.DataFrame) -> pd.Series:
    """One number for all pictures that share a sample and `grain`; "" is a grain of its own."""
    named = pictures.filter([*SAMPLE_KEYS, "grain"])
    return pd.Series(duplicate_groups(named, within=SAMPLE_KEYS), pictures.index)


def one_row_a_grain(pictures: pd.DataFrame) -> pd.DataFrame:
    """The first picture of each grain, with `SAMPLE_KEYS` and the `truth` that most views have."""
    numbers = grain_numbers(pictures)
    known = pictures["truth"] != ""
    votes = pictures["truth"][known].groupby(numbers[known]).value_counts().reset_index(level=1)
    truth = votes["truth"][~votes.index.duplicated()]
    keys = pictures.reindex(columns=SAMPLE_KEYS, fill_value="").fillna("")
    pictures = pictures.assign(**keys, truth=numbers.map(truth).astype(str).fillna(""))
    return pictures[~numbers.duplicated()]


def labelled_componentry(pictures: pd.DataFrame, settings: ComponentrySettings) -> Componentry:
    """Of the grains that have a `label` from a person. Intervals hold counting error alone."""
    grains = one_row_a_grain(pictures.assign(truth=pictures["label"]))
    grains = grains[grains["truth"] != ""]
    settings = settings.spelt_as(seen := grains["truth"].unique().tolist())
    # A watched class that nobody saw still has a detection limit.
    classes = sorted({*seen, settings.watch} if settings.belongs_with(seen) else seen)
    perfect = np.eye(len(classes))[None]
    grains = grains.assign(label=grains["truth"], unfamiliar=False)
    return estimate_componentry(grains, classes, perfect, settings)


def estimate_componentry(
    grains: pd.DataFrame,
    classes: Sequence[str],
    confusion: np.ndarray,
    settings: ComponentrySettings,
) -> Componentry:
    """Of a table with a row a grain: `SAMPLE_KEYS`, `label`, `unfamiliar`, and `truth` or ""."""
    samples = []
    for (date, sample, fraction, volcano), rows in grains.groupby(SAMPLE_KEYS):
        labels, truths = rows["label"].to_numpy(), rows["truth"].to_numpy()
        counts = len(rows), int(np.sum(truths != "")), int(rows["unfamiliar"].sum())
        shares = sample_shares(labels, truths, classes, confusion)
        samples.append(SampleShares(date, sample, fraction, volcano, *counts, *shares))
    return Componentry(samples, settings)


def sample_shares(
    labels: np.ndarray, truths: np.ndarray, classes: Sequence[str], confusion: np.ndarray
) -> tuple[pd.DataFrame, dict[str, Evidence]]:
    counts = np.array([np.sum(labels == name) for name in classes])
    evidence = {}
    for position, name in enumerate(classes):
        states = (truths == name, (truths != name) & (truths != ""), truths == "")
        tally = np.array([np.bincount(labels[state] != name, minlength=2) for state in states])
        rates = one_against_rest(confusion, position, counts)
        evidence[name] = Evidence(tally[:2], tally[2], *rates, len(classes))
    estimates = np.array([one.estimate() for one in evidence.values()])
    share = estimates / estimates.sum()
    low, high = np.transpose([one.interval() for one in evidence.values()])
    table = {
        "counted": counts / len(labels),
        "share": share,
        "low": np.minimum(low, share),
        "high": np.maximum(high, share),
        "detected": [one.detected() for one in evidence.values()],
    }
    return pd.DataFrame(table, index=list(classes)), evidence


def _percent(share: float) -> str:
    """Whole percent, and tenths for a trace.

    >>> _percent(0.347), _percent(0.0042), _percent(0)
    ('35%', '0.4%', '0%')
    """
    return f"{share:.1%}" if 0.0005 <= share < 0.0295 else f"{share:.0%}"


def unfamiliar_warnings(componentry: Componentry) -> list[str]:
    return [
        f"{sample.title}: {sample.unfamiliar} of {sample.grains} grains are unlike those that the "
        "model learnt from, so its known errors may not apply. Do not rely on these shares until "
        "you have checked grains yourself."
        for sample in componentry.samples
        if sample.is_unfamiliar
    ]


def share_rows(sample: SampleShares) -> pd.DataFrame:
    shares = sample.shares.map(_percent)
    notes = sample.shares["detected"].map({True: "", False: "not distinguishable from zero"})
    rows = pd.DataFrame(
        {
            "Class": shares.index,
            "Share": shares["share"],
            "95% interval": shares["low"] + " to " + shares["high"],
            "Raw count": shares["counted"],
            "Note": notes,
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
    row = sample.shares.loc[settings.watch]
    limit = sample.evidence[settings.watch].detection_limit()
    verdict = (
        f"is {_percent(row['share'])} ({_percent(row['low'])} to {_percent(row['high'])})"
        if row["detected"]
        else f"is not distinguishable from zero, and may be up to {_percent(row['high'])}"
    )
    doubt = " Many grains are unfamiliar, so even that is in doubt." * sample.is_unfamiliar
    return [
        f"The {settings.watch} share {verdict}.{doubt}",
        "No share would be sure to be detected from this count."
        if math.isnan(limit)
        else f"The detection limit is {_percent(limit)}: a smaller share could well be missed.",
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
            f"({_percent(before)} to {_percent(after)}, {chance})."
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
