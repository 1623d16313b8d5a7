"""A trial of soft against hard labels, from a study's ratings and a data set's features."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.datasets import open_dataset
from volclass.datasets.splitting import match_ratings
from volclass.labels.ratings import Ratings
from volclass.labels.soft import soft_labels
from volclass.learn.examples import duplicate_weights
from volclass.learn.splits import assign_folds, group_items
from volclass.learn.trial_arms import Arms, hard_labels, out_of_fold_logits, score_arms
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import NO_DATA_SET
from volclass.pipeline.params import Params, SoftLabelParams
from volclass.pipeline.records import CheckedRatings, LabelTrial, TrialSummary

log = logging.getLogger(__name__)

_EVENT = ["batch", "event"]
_MIN_AUDITED = 20
# A bootstrap of fewer groups than this gives intervals that are far too narrow.
_MIN_RESAMPLED_GROUPS = 10
ARMS = {"soft": "soft labels", "majority": "the majority's label", "one_rater": "one rater's label"}


def try_labels(project: Project, name: str) -> LabelTrial:
    """Train on a study's soft labels, on its majority's and on one rater's, and compare."""
    if not CheckedRatings.of(project, name).ratings_path.exists():
        known = ", ".join(project.params.ratings)
        raise InputError(f"{name} is not a study that `dvc repro` has checked. Try: {known}.")
    trial, record = _trial(project, name), LabelTrial.of(project, name)
    record.save(scores=trial.scores.round(5), summary=trial.summary)
    mark = " (synthetic)" * project.study_is_synthetic(name)
    log.info(f"{name}{mark}: {trial.summary.obstacle or ' '.join(verdicts(trial.scores))}")
    return record


def cast_votes(ratings: Ratings) -> pd.DataFrame:
    """Each answer's vote, for its highest class; a tie splits it. Some answers cast none."""
    scores = ratings.scored[ratings.classes]
    best = scores.max(axis=1)
    # A rater who moved no slider up from where it rests has chosen nothing.
    moved_up = best > -1 if ratings.form == "one_sided" else best >= 0
    top = scores.eq(best, axis=0)[moved_up | scores.notna().all(axis=1)]
    return top.div(top.sum(axis=1), axis=0)


@dataclass(frozen=True)
class RaterLabels:
    """Every array has a row for each of `items`, and a column for each class."""

    ratings: Ratings
    rated: pd.Series
    """The item that each row of the ratings means; missing where there is none."""

    @cached_property
    def votes(self) -> pd.DataFrame:
        votes = cast_votes(self.ratings)
        return votes[self.rated[votes.index].notna()]

    @cached_property
    def items(self) -> pd.Index:
        """Those that have a vote."""
        return pd.Index(self.rated[self.votes.index].unique(), dtype=str).sort_values()

    def audited_votes(self) -> np.ndarray:
        """Shares of the votes. All zero for an item that was only picked for being doubtful."""
        selection = self.ratings.table.groupby(_EVENT)["selection"].transform("max")
        return self._by_item(self.votes[selection[self.votes.index] != "uncertain"])

    def majority(self, rng: np.random.Generator) -> np.ndarray:
        return hard_labels(self._by_item(self.votes), rng)

    def lone_rater(self, rng: np.random.Generator) -> np.ndarray:
        """Raters queue in a random order, and an item takes the vote of the first who rated it."""
        codes, raters = pd.factorize(self.ratings.table["rater"][self.votes.index])
        queue = self.votes.iloc[rng.permutation(len(raters))[codes].argsort(kind="stable")]
        return hard_labels(self._by_item(queue[~self.rated[queue.index].duplicated()]), rng)

    def soft(self, chosen: np.ndarray, params: SoftLabelParams) -> np.ndarray:
        """The `chosen` rows alone, from their ratings alone: labels are fitted across items."""
        table = self.ratings.scored
        table = table[self.rated[table.index].isin(self.items[chosen])]
        labels = self.label_events(Ratings(table, self.ratings.classes, self.ratings.form), params)
        by_answer = table[_EVENT].join(labels.set_index(_EVENT), on=_EVENT)
        return np.asarray(self._by_item(by_answer[self.ratings.classes])[chosen])

    def label_events(self, ratings: Ratings, params: SoftLabelParams) -> pd.DataFrame:
        return soft_labels(ratings, params.method, params.temperature)

    def _by_item(self, answers: pd.DataFrame) -> np.ndarray:
        means = answers.groupby(self.rated[answers.index]).mean()
        return np.asarray(means.reindex(self.items, fill_value=0), float)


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
    overlap_s: float = 0,
) -> Trial:
    """The tables are indexed by item, and may hold unrated ones.

    The first of `measures` has the features to train on. All of them serve to find duplicates.
    """
    if labels.items.empty:
        return Trial.prevented("The ratings match no item, so there is nothing to train on.")
    votes, rng = labels.audited_votes(), np.random.default_rng(params.seed)
    values = measures[0].loc[labels.items].dropna(axis=1, how="all").to_numpy(float)
    items = items.loc[labels.items].reset_index(names="item")
    items, grouped_by = group_items(items, measures, params.split.folds, overlap_s)
    audited, majority = votes.any(axis=1), labels.majority(rng)
    top = majority.argmax(axis=1)
    if (count := items["duplicate_group"][audited].nunique()) < _MIN_AUDITED or len(set(top)) < 2:
        return Trial.prevented(
            f"A trial takes {_MIN_AUDITED} rated items that were drawn at random, and two classes; "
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

    weights = duplicate_weights(items["duplicate_group"])
    logits = out_of_fold_logits(values, labels_of, weights, folds, params.xgboost, params.seed)
    references = {"votes": votes}
    if true_classes is not None:
        references["truth"] = np.equal.outer(
            true_classes[labels.items].to_numpy(), labels.ratings.classes
        ).astype(float)
    by_group = items["group"][audited].nunique() >= _MIN_RESAMPLED_GROUPS
    clusters = items["group" if by_group else "duplicate_group"].to_numpy()
    scores = {
        name: score_arms(logits, reference, weights * audited, folds, clusters, params.seed)
        for name, reference in references.items()
    }
    summary = TrialSummary(
        items=len(items),
        distinct=items["duplicate_group"].nunique(),
        audited=audited.sum(),
        votes_per_item=round(len(labels.votes) / len(items), 1),
        folds=len(set(folds)),
        grouped_by=grouped_by,
        resampled=grouped_by if by_group else "item",
    )
    return Trial(summary, pd.concat(scores, names=["reference"]).reset_index(0))


def verdicts(scores: pd.DataFrame) -> list[str]:
    """A sentence for each hard arm. One measure decides, so that twelve are not fished in."""
    decisive = scores.query(
        "reference == 'votes' and calibration == 'temperature' and metric == 'log_loss'"
    )
    sentences = []
    for row in decisive[decisive["arm"] != "soft"].to_dict("records"):
        low, high = row["difference_low"], row["difference_high"]
        if low > 0:
            finding = "did better than"
        elif high < 0:
            finding = "did worse than"
        else:
            finding = "cannot be told from"
        sentences.append(
            f"Soft labels {finding} {ARMS[row['arm']]}, whose cross-entropy differs by "
            f"{row['difference']:+.3f} ({low:+.3f} to {high:+.3f})."
        )
    return sentences


def _trial(project: Project, name: str) -> Trial:
    rates = project.params.ratings[name].rates
    if rates == NO_DATA_SET:
        return Trial.prevented(
            f"The ratings match no item: ratings.{name}.rates names no data set."
        )
    dataset = open_dataset(project, rates)
    items, answers = dataset.items(), CheckedRatings.of(project, name).ratings().by_people
    rated = match_ratings(project, name, answers, list(items.index), [])
    ratings = rated.ratings
    labels = RaterLabels(ratings, ratings.table["event"].map(rated.items))
    measures = [dataset.features(), *dataset.duplicate_tables()]
    truth = _true_classes(project, rates)
    # Raters may have been given other classes than the volcano's own.
    known = truth is not None and truth.isin(ratings.classes).all()
    return run_trial(
        labels, items, measures, truth if known else None, project.params, dataset.overlap_s
    )


def _true_classes(project: Project, name: str) -> pd.Series | None:
    """Only a generated volcano has them, beside its catalogue."""
    if name not in project.params.catalogues or not project.set_is_synthetic(name):
        return None
    path = project.input_path(project.params.catalogues[name].catalogue).with_name("truth.csv")
    return pd.read_csv(path, dtype=str, index_col="event")["label"] if path.exists() else None
