"""Whether to go on labelling, judged from the answers as they stand, without the pipeline."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.labelled import class_key
from volclass.datasets.identity import current_names, identities, names_since_export
from volclass.labels.confounding import station_note
from volclass.learn.active import FURTHER_LABELS, LearningCurve, learning_curve
from volclass.survey.answers import questionnaire_ratings, quick_ratings, rated_classes
from volclass.survey.database import frozen_items
from volclass.survey.families import still_to_label
from volclass.survey.surveys import Survey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_SCORED, _LEAST_TO_STOP = 20, 60
_ENOUGH_IN_A_CLASS = 30
_GOOD_F1 = 0.85
_WORTHWHILE_GAIN = 0.01
_NEARLY_ALL = 0.9


def labels_so_far(survey: Survey) -> pd.DataFrame:
    """By item, its likeliest `label`, and whether it may be `scored`: it was not chosen by doubt.

    Answers go first, then the items' own labels, and then those that the last run was scored on.
    """
    dataset, parts, exported = survey.dataset, [], list[str]()
    for other in (Survey(survey.project, survey.name, quick) for quick in (True, False)):
        if other.has_begun():
            parts.append(_answers(other))
            if other.study in survey.project.params.ratings:
                exported += list(names_since_export(survey.project, other.study))
    items = dataset.items()
    parts.append(items.loc[items["label"] != "", ["label"]].assign(scored=True))
    if dataset.split.has("truth"):
        # An answer that was exported may since have been taken back.
        truth = dataset.split.truth.drop(exported, errors="ignore")
        truth = truth[truth.any(axis=1)]
        parts.append(pd.DataFrame({"label": truth.idxmax(axis=1), "scored": True}))
    labels = pd.concat(parts)
    labels = labels[~labels.index.duplicated() & labels.index.isin(items.index)].sort_index()
    spelt = labels["label"].groupby(labels["label"].map(class_key)).transform("first")
    return labels.assign(label=spelt).astype({"scored": bool})


def _answers(survey: Survey) -> pd.DataFrame:
    with survey.open() as store:
        ratings = questionnaire_ratings(store, classes := sorted(rated_classes(store)))
        names = current_names(frozen_items(store), identities(survey.project, survey.name))
    ratings = ratings[ratings[classes].notna().any(axis=1)]
    if ratings.empty:
        return pd.DataFrame({"label": [], "scored": []})
    items = ratings["event"].map(names)
    label = ratings[classes].fillna(-1).groupby(items).mean().idxmax(axis=1)
    return label.to_frame("label").assign(
        scored=ratings["selection"].eq("audit").groupby(items).any()
    )


@dataclass(frozen=True)
class Progress:
    """How far the labels of a data set have come. `str` gives the advice in words.

    Attributes
    ----------
    classes : pandas.DataFrame
        By class, the number of `labels`, the `f1` on held-out items, and whether it is `short`.
    unlabelled : int
        How many items have no label yet.
    """

    classes: pd.DataFrame
    unlabelled: int
    _curve: LearningCurve
    _half_done: bool
    _warning: str = ""

    @property
    def curve(self) -> pd.DataFrame:
        """`labels`, and `macro_f1` with a 95% confidence interval from `low` to `high`."""
        scores, sizes = self._curve.scores, self._curve.sizes.round().astype(int)
        low, high = np.quantile(scores[1:], [0.025, 0.975], axis=0)
        return pd.DataFrame({"labels": sizes, "macro_f1": scores[0], "low": low, "high": high})

    @property
    def gain(self) -> float:
        """The macro-F1 that another 100 labels would probably add."""
        return self._curve.gain

    @property
    def advice(self) -> list[str]:
        curve, short = self.curve, self.classes[self.classes["short"]]
        last, gain = curve.iloc[-1], round(self.gain, 2)
        told = [
            f"With {self._curve.labels:,} labels, a linear model scores a macro-F1 of "
            f"{last['macro_f1']:.2f} ({last['low']:.2f} to {last['high']:.2f}) on held-out items.",
            f"Another {FURTHER_LABELS} would probably add "
            + (f"about {gain:.2f}." if gain >= _WORTHWHILE_GAIN else "less than 0.01."),
        ]
        if len(short):
            listed = ", ".join(f"{name} ({count})" for name, count in short["labels"].items())
            told.append(f"Short of labels: {listed}.")
        if not self.unlabelled:
            told.append("Every item has a label, so any more must come from new data.")
        elif self._half_done:
            told.append(
                "Finish the gallery's sample before you trust this: like items come together, "
                "so a part of it is not a fair sample."
            )
        elif len(short):
            told.append("An uncertain round looks for more of those.")
        elif self._curve.labels < _LEAST_TO_STOP:
            told.append(f"Go on to {_LEAST_TO_STOP} labels, as fewer say little.")
        elif gain <= _WORTHWHILE_GAIN:
            told.append("No class is short, so you can stop.")
        else:
            told.append("No class is short, but the score is still rising.")
        return [*told, *filter(None, [self._warning])]

    def __str__(self) -> str:
        points = ", ".join(f"{row.labels}: {row.macro_f1:.2f}" for row in self.curve.itertuples())
        return "\n".join([f"Macro-F1 by number of labels: {points}.", *self.advice])

    def figure(self) -> "Figure":
        """The learning curve, with its confidence interval and where it seems to be going."""
        from volclass.core.plotting import ACCENT, new_figure, styled

        curve, labels = self.curve, self._curve.labels
        onward = np.linspace(curve["labels"].iloc[-1], labels + FURTHER_LABELS)
        expected = self._curve.expected(onward)
        expected += curve["macro_f1"].iloc[-1] - expected[0]
        with styled():
            axes = (figure := new_figure(6, 3.2)).subplots()
            axes.fill_between(curve["labels"], curve["low"], curve["high"], alpha=0.15, linewidth=0)
            axes.plot(curve["labels"], curve["macro_f1"], "o-", label="Measured, with 95% interval")
            axes.plot(onward, expected, "--", color=ACCENT, label="Expected")
            axes.axvline(labels, color="grey", linewidth=0.8, label="Labels so far")
            axes.set(xlabel="Labels", ylabel="Macro-F1", xlim=0, ylim=(0, 1.02))
            axes.legend(loc="lower right")
        return figure


def progress_of(survey: Survey) -> Progress:
    """Whole samples, periods and families are held out, as when a model is scored."""
    from volclass.learn.splits import assign_folds, group_items

    labels, dataset, params = labels_so_far(survey), survey.dataset, survey.project.params
    counts, scored = labels["label"].value_counts(), labels["scored"].to_numpy()
    if len(counts) < 2 or scored.sum() < _LEAST_SCORED:
        raise InputError(
            f"A learning curve takes {_LEAST_SCORED} labels from an audit, and two classes; "
            f"{survey.name} has {scored.sum()} and {len(counts)}."
        )
    items, features = dataset.items().loc[labels.index], dataset.features().loc[labels.index]
    targets = pd.get_dummies(labels["label"], dtype=float)
    listed = items.rename_axis("item").reset_index()
    grouped, _ = group_items(listed, [features], params.split.folds, dataset.overlap_s)
    codes = targets.to_numpy().argmax(axis=1)
    folds = assign_folds(codes, grouped["group"].to_numpy(), params.split.folds, params.seed)
    if len(set(folds)) < 2:
        raise InputError(f"The labelled items of {survey.name} are all alike. Label some others.")
    curve = learning_curve(features.to_numpy(), targets.to_numpy(), scored, folds, params.seed)
    classes = pd.DataFrame({"labels": counts[targets.columns], "f1": curve.class_f1})
    few = classes["labels"] < max(_ENOUGH_IN_A_CLASS, classes["labels"].mean() / 3)
    classes["short"] = few & ~classes["f1"].ge(_GOOD_F1)
    warning = station_note(labels["label"], items["station"]) if "station" in items else ""
    classes = classes.sort_values("labels").rename_axis("class")
    unlabelled = dataset.items().index.difference(labels.index)
    left = still_to_label(dataset.items(), labels.index, unlabelled)
    is_half_done = not left.empty and _is_half_done(survey)
    return Progress(classes, len(unlabelled), curve, is_half_done, warning)


def _is_half_done(survey: Survey) -> bool:
    """Whether an audit in the gallery has been begun, and much of it is left."""
    if not (gallery := Survey(survey.project, survey.name, quick=True)).has_begun():
        return False
    with gallery.open() as store:
        sizes = gallery.fill(store).set_index("batch")["items"]
        audited = quick_ratings(store, [*rated_classes(store)]).query("selection == 'audit'")
    # Two analysts may have labelled the same items.
    labelled = audited.groupby("batch")["event"].nunique()
    return bool((labelled < _NEARLY_ALL * sizes[labelled.index]).any())
