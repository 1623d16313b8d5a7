"""A trial of soft against hard labels, from ratings and a data set's features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volclass.learn.examples import view_weights
from volclass.learn.label_trial import Arms, out_of_fold_logits, score_arms
from volclass.learn.splits import assign_folds
from volclass.pipeline.modelling.grouping import group_items
from volclass.pipeline.modelling.label_trial_summary import TrialSummary
from volclass.pipeline.modelling.rater_labels import RaterLabels
from volclass.pipeline.params.schema import Params
from volclass.seismic.settings import WindowSettings

MIN_AUDITED = 20
# A bootstrap of fewer groups than this gives limits that are far too narrow.
_MIN_RESAMPLED_GROUPS = 10


@dataclass(frozen=True)
class Trial:
    summary: TrialSummary
    scores: pd.DataFrame

    @classmethod
    def prevented(cls, obstacle: str) -> "Trial":
        columns = ["reference", "calibration", "arm", "metric", "value", "difference"]
        return cls(TrialSummary(obstacle=obstacle), pd.DataFrame(columns=columns))


def run_trial(
    labels: RaterLabels,
    items: pd.DataFrame,
    measures: Sequence[pd.DataFrame],
    true_classes: pd.Series | None,
    params: Params,
    window: WindowSettings | None = None,
) -> Trial:
    """The tables are indexed by item, and may hold unrated ones.

    The first of `measures` has the features to train on. All of them serve to find duplicates.
    """
    if labels.items.empty:
        return Trial.prevented("The ratings match no item, so there is nothing to train on.")
    votes, rng = labels.audited_votes(), np.random.default_rng(params.seed)
    values = measures[0].loc[labels.items].dropna(axis=1, how="all").to_numpy(float)
    items = items.loc[labels.items].reset_index(names="item")
    items, grouped_by = group_items(items, measures, params.split.folds, window)
    audited, majority = votes.any(axis=1), labels.majority(rng)
    top = majority.argmax(axis=1)
    if (count := items["grain"][audited].nunique()) < MIN_AUDITED or len(set(top)) < 2:
        return Trial.prevented(
            f"A trial takes {MIN_AUDITED} rated items that were drawn at random, and two classes; "
            f"there are {count} and {len(set(top))}."
        )
    folds = assign_folds(top, items["group"].to_numpy(), params.split.folds, params.seed)
    lone = [labels.lone_rater(rng) for _ in range(params.label_trial.lone_raters)]

    def labels_of(train: np.ndarray) -> Arms:
        return {
            "soft": [labels.soft(train, params.soft_labels)],
            "majority": [majority[train]],
            "one_rater": [draw[train] for draw in lone],
        }

    weights = view_weights(items["grain"])
    logits = out_of_fold_logits(values, labels_of, weights, folds, params.xgboost, params.seed)
    references = {"votes": votes}
    if true_classes is not None:
        references["truth"] = np.equal.outer(
            true_classes[labels.items].to_numpy(), labels.ratings.classes
        ).astype(float)
    by_group = items["group"][audited].nunique() >= _MIN_RESAMPLED_GROUPS
    clusters = items["group" if by_group else "grain"].to_numpy()
    scores = {
        name: score_arms(logits, reference, weights * audited, folds, clusters, params.seed)
        for name, reference in references.items()
    }
    summary = TrialSummary(
        items=len(items),
        distinct=items["grain"].nunique(),
        audited=audited.sum(),
        votes_per_item=round(len(labels.votes) / len(items), 1),
        folds=len(set(folds)),
        grouped_by=grouped_by,
        resampled=grouped_by if by_group else "grain",
    )
    return Trial(summary, pd.concat(scores, names=["reference"]).reset_index(0))
