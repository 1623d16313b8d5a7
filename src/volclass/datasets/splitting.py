"""Joining labels to a data set's items, and dealing those into folds."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.labelled import class_key, match_names
from volclass.core.verdicts import leading_classes
from volclass.datasets.dataset import Dataset, check_class_names
from volclass.datasets.identity import names_since_export, recorded_identities
from volclass.labels.confounding import station_note
from volclass.labels.ratings import COVERED, Ratings
from volclass.labels.sources import LabelSources, RatedItems, spelt_alike, usable_beside
from volclass.learn.splits import MIN_GROUPS, assign_folds, assign_roles, group_items
from volclass.pipeline.folder import Project
from volclass.pipeline.records import SoftLabels, SplitSummary

log = logging.getLogger(__name__)

_MIN_ITEMS = 10


@dataclass(frozen=True)
class Labels:
    sources: LabelSources
    synthetic: bool
    notes: list[str]

    @property
    def truth(self) -> pd.DataFrame:
        """By item and class, from all the ratings."""
        return self.sources.labels(self.sources.items)[1]


def join_labels(dataset: Dataset) -> Labels:
    """The items' own labels, and the ratings of every study of them."""
    project, name, own = dataset.project, dataset.name, dataset.own_labels()
    notes: list[str] = []
    studies, synthetic = [], dataset.synthetic
    for study in (key for key, entry in project.params.ratings.items() if entry.rates == name):
        ratings = SoftLabels.of(project, study).ratings()
        rated = match_ratings(project, study, ratings, list(dataset.items().index), notes)
        if rated.items:
            studies.append(rated)
            synthetic |= project.study_is_synthetic(study)
    if studies:
        own, studies = spelt_alike(own, studies)
        own = usable_beside(own, studies, name, notes)
    settings = project.params.soft_labels
    sources = LabelSources(own, studies, settings.method, settings.temperature)
    check_class_names(sources.classes)
    if "family" in (items := dataset.items()):
        sources = sources.with_agreed_families(items["family"])
    if studies and len(overruled := sources.overruled):
        notes.append(
            f"Raters overrule {len(overruled):,} of the labels that came with {name}: "
            f"{_some_of(list(overruled))}. To change those, change the ratings."
        )
    if "station" in items and len(sources.items):
        likeliest = sources.strata(sources.items)[0].idxmax(axis=1)
        notes += filter(None, [station_note(likeliest, items["station"][likeliest.index])])
    return Labels(sources, synthetic, notes)


def match_ratings(
    project: Project, study: str, ratings: Ratings, items: Sequence[str], notes: list[str]
) -> RatedItems:
    """The answers that are about one of `items`, less what raters said of themselves."""
    answers = ratings.scored[["batch", "event", "rater", "selection", *ratings.classes]]
    events = answers["event"].drop_duplicates()
    matched = pd.Series(match_names(list(events), items), events, dtype=str)
    today = names_since_export(project, study)
    matched = matched.mask(matched.index.isin(today.index), today[today.isin(items)])
    if matched.isna().all():
        notes.append(f"The ratings of {study} match no item, so they train nothing.")
    elif matched.isna().any():
        lost = list(matched.index[matched.isna()])
        notes.append(
            f"{len(lost)} of {len(events)} labels of {study} match no usable item: "
            f"{_some_of(lost)}."
        )
    matched = matched.dropna()
    kept = replace(ratings, table=answers).only(answers["event"].isin(matched.index))
    return RatedItems(kept, matched.to_dict())


def split_items(dataset: Dataset, has_models: bool) -> None:
    """Save the data set's `split`. Too few labels are an error only if it `has_models` to lose."""
    labels, name = join_labels(dataset), dataset.name
    for note in labels.notes:
        log.warning(note)
    facts = _split(dataset, labels.sources)
    if obstacle := facts.get("obstacle"):
        if has_models:
            raise InputError(
                f"{name} has a trained model, but now too little to train one. {obstacle} "
                f"Check its inputs. If that is meant, delete models/{name} and run again."
            )
        log.info(f"{name}: nothing to train yet. {obstacle}")
    summary = SplitSummary(synthetic=labels.synthetic, notes=labels.notes, **facts)
    dataset.split.save(summary=summary, verdicts=_verdicts(dataset, labels.sources))


def _some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + " and others" * (len(names) > 3)


def _verdicts(dataset: Dataset, sources: LabelSources) -> pd.DataFrame:
    """An item that cannot be measured trains nothing, but it keeps its label in the results."""
    project = dataset.project
    usable = sources.labels(sources.items)[0].loc[sources.by_people.index]
    tables = [pd.DataFrame({"label": leading_classes(usable), "time_s": np.nan})]
    spelt = {class_key(name): name for name in sources.classes}
    for study, entry in project.params.ratings.items():
        if entry.rates != dataset.name:
            continue
        record, items = SoftLabels.of(project, study), list(dataset.items().index)
        if (ratings := record.ratings()).scored.empty:
            continue
        matched = list(match_ratings(project, study, ratings, items, []).items)
        labels = record.labels.drop(COVERED, level="batch", errors="ignore")[ratings.classes]
        labels = labels.groupby("event").mean().drop(matched, errors="ignore")
        lost = leading_classes(labels.rename(columns=lambda c: spelt.get(class_key(c), c)))
        times_s = recorded_identities(project.input_path(entry.path)).groupby("name")["time_s"]
        tables.append(lost.to_frame("label").assign(time_s=times_s.first().reindex(lost.index)))
    return pd.concat(tables).reset_index(names="name").astype({"name": str})


def _split(dataset: Dataset, sources: LabelSources) -> dict[str, str]:
    """Save the tables and give the summary's facts, or only its `obstacle`."""
    items = dataset.items().drop(columns="label")
    if (ids := items.index[items.index.isin(sources.items)]).empty:
        return {"obstacle": "No item has a label; `volclass survey serve` collects them."}
    # Unlabelled items may have brought columns of their own, or made a labelled one a family.
    if "family" in items:
        families = items.loc[ids, "family"]
        items["family"] = families.where(families.duplicated(keep=False), "")
    items = items.loc[ids, items.loc[ids].ne("").any()].sort_index(axis=1).reset_index()
    targets, truth = sources.labels(ids)
    if (classes := len(set(targets.to_numpy().argmax(axis=1)))) < 2 or len(items) < _MIN_ITEMS:
        return {
            "obstacle": f"Training takes {_MIN_ITEMS} labelled items and two classes; "
            f"there are {len(items)} and {classes}."
        }
    features, preprocessor = dataset.fit_preprocessor(targets.idxmax(axis=1).set_axis(ids))
    folds, seed = dataset.project.params.split.folds, dataset.project.params.seed
    measures = [features, *dataset.duplicate_tables()]
    items, grouped_by = group_items(items, measures, folds, dataset.overlap_s)
    to_learn, to_score = (table.to_numpy() for table in sources.strata(ids))
    for column, unit in [("fold", "group"), ("mixed_fold", "duplicate_group")]:
        items[column] = assign_folds(to_learn.argmax(axis=1), items[unit].to_numpy(), folds, seed)
    scored = truth.any(axis=1).to_numpy()
    if items["fold"].nunique() < MIN_GROUPS or items["fold"][scored].nunique() < 2:
        return {"obstacle": "Too few distinct items were drawn at random to score a model on."}
    items["role"] = assign_roles(to_learn, to_score, items["fold"].to_numpy())
    split = dataset.split
    split.save(items=items.set_index("item"), targets=targets, truth=truth, features=features)
    split.save_preprocessor(preprocessor)
    if sources.studies:
        sources.save(split.label_sources_folder)
    counts = items["role"].value_counts()
    log.info(
        f"{dataset.name}: {len(items)} labelled items, split by {grouped_by} into "
        f"{counts['train']} to train, {counts['validation']} to validate and "
        f"{counts['test']} to test."
    )
    learnt = targets.set_axis(items["content"]).to_csv(lineterminator="\n")
    return {"grouped_by": grouped_by, "data_hash": content_hash(learnt.encode())}
