"""Choosing the items of a round, and freezing them with their pictures."""

import logging
from collections.abc import Sequence

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.labelled import class_key, match_paths
from volclass.core.tables import TableSource, read_table
from volclass.datasets.identity import current_names, distinct_items, identities
from volclass.learn.active import doubt, fit_quickly, varied_choice
from volclass.learn.clusters import alike
from volclass.learn.metrics import softmax
from volclass.pipeline.params import BatchParams
from volclass.pipeline.records import ProposedBatches
from volclass.survey.batches import centred_ranks, stratified_batches, stratifier
from volclass.survey.database import (
    FrozenItem,
    Selection,
    Store,
    batch_sizes,
    freeze,
    frozen_items,
    item_uses,
)
from volclass.survey.families import families_of, still_to_label
from volclass.survey.progress import labels_so_far
from volclass.survey.surveys import Survey

log = logging.getLogger(__name__)

_MAX_ITEMS = 5000
Batches = list[list[str]]
_ITEMS_PER_CLUSTER = 16


def add_round(
    survey: Survey, uncertain: bool, items: TableSource | None, count: int | None, size: int | None
) -> pd.DataFrame:
    """Freeze an audit, the least certain items or the listed `items`. Returns each batch's fill."""
    usual = survey.usual_round(uncertain)
    shape = BatchParams(count=count or usual.count, size=size or usual.size)
    with survey.open() as store:
        if items is not None:
            ranked = _listed_items(survey, items)
            chosen = _unanswered(survey, store, ranked)[: count and count * shape.size]
            batches = _dealt(chosen, shape.size)
            if left := len(ranked) - sum(map(len, batches)):
                why = "answered, waiting in an uncertain batch, a second view, or past --count"
                log.warning(f"Left out {left} items: {why}.")
        elif uncertain:
            batches = _dealt(_doubtful_items(survey, store, shape.count * shape.size), shape.size)
        else:
            batches = audit_batches(survey, store, shape)
        is_audit = items is None and not uncertain
        _freeze_round(survey, store, batches, "audit" if is_audit else "uncertain")
        fill = survey.fill(store)
    log.info(_place_in_queue(survey, fill[: -len(batches)]))
    return fill


def freeze_first_round(survey: Survey, store: Store) -> None:
    """If there is no round yet: what the `batches` stage proposed, or else an audit."""
    if not batch_sizes(store):
        batches = _proposed_batches(survey) or audit_batches(survey, store, survey.usual_round())
        _freeze_round(survey, store, batches, "audit")


def audit_batches(survey: Survey, store: Store, shape: BatchParams) -> Batches:
    """Drawn as if there had been no uncertain round, which would have taken the hard items.

    Quick mode draws only items without a label of their own, for as long as there are any.
    """
    audited = item_uses(store).query("selection == 'audit'")
    # The gallery shows a family's members together, so that the analyst sees whether they agree.
    items = survey.dataset.items().drop(columns=["family"] * survey.quick, errors="ignore")
    pool = distinct_items(items, _names_today(survey, store, audited.index))
    unlabelled = pool[items["label"][pool].eq("")]
    features = survey.dataset.features()
    values = stratifier(features.loc[unlabelled if survey.quick and len(unlabelled) else pool])
    seed = survey.project.params.seed + audited["batch"].nunique()
    return _as_lists(stratified_batches(values, shape.count, shape.size, seed))


def _place_in_queue(survey: Survey, older: pd.DataFrame) -> str:
    """When raters will meet a new round, given how full the `older` batches are."""
    waiting = older.loc[older["finished"] == 0, "batch"]
    names = ", ".join(waiting[:10]) + ", ..." * (len(waiting) > 10)
    if survey.quick:
        unfinished = f" Still unfinished, under the links at its top: {names}." if names else ""
        return f"The gallery, `{survey.command}`, now opens at this round.{unfinished}"
    told = f"The questionnaire, `{survey.command}`, offers this round next."
    if names:
        told += (
            f" Each of its batches gets a rater before the older ones that nobody has finished "
            f"({names}), and then all fill evenly. A rater first finishes the batch that they have."
        )
    if older.empty and Survey(survey.project, survey.name, quick=True).has_begun():
        told += " For a round in the gallery, pass --quick."
    return told


def _proposed_batches(survey: Survey) -> Batches:
    proposed = ProposedBatches.of(survey.project, survey.name)
    if survey.quick or not proposed.has("batches"):
        return []
    batches = proposed.batches
    if not batches["event"].isin(identities(survey.project, survey.name).index).all():
        raise InputError(f"The batches of {survey.name} are out of date. Run `dvc repro` first.")
    return _as_lists(batches)


def _as_lists(batches: pd.DataFrame) -> Batches:
    return [list(events) for _, events in batches.groupby("batch", sort=False)["event"]]


def _doubtful_items(survey: Survey, store: Store, count: int) -> list[str]:
    """The `count` unanswered items that are most worth a label: doubtful, and varied."""
    labels, items = labels_so_far(survey), survey.dataset.items()
    features = survey.dataset.features()
    probabilities = _probabilities(survey, labels["label"])
    probabilities = probabilities[probabilities.index.isin(items.index)]
    counts = labels["label"].map(class_key).value_counts()
    counts = counts.reindex(map(class_key, probabilities.columns), fill_value=0)
    doubts = pd.Series(doubt(probabilities.to_numpy(), counts.to_numpy()), probabilities.index)
    ranked = pd.Index(_unanswered(survey, store, list((-doubts).sort_values(kind="stable").index)))
    ranked = still_to_label(items, labels.index, ranked)
    points = pd.DataFrame(centred_ranks(features), features.index)
    known, unknown = points.loc[labels.index].to_numpy(), points.loc[ranked].to_numpy()
    return list(ranked[varied_choice(unknown, doubts[ranked].to_numpy(), known, count)])


def _probabilities(survey: Survey, labels: pd.Series) -> pd.DataFrame:
    """The champion's or, until there is one for these items, a linear model's."""
    from volclass.registry.champions import predict_items

    try:
        return predict_items(survey.dataset).probabilities
    except InputError as error:
        if labels.nunique() < 2:
            raise InputError(f"{error} Label an audit first, with two classes or more.") from None
    features, targets = survey.dataset.features(), pd.get_dummies(labels, dtype=float)
    model = fit_quickly(features.loc[labels.index].to_numpy(), targets.to_numpy())
    return pd.DataFrame(softmax(model.logits(features.to_numpy())), features.index, targets.columns)


def _listed_items(survey: Survey, source: TableSource) -> list[str]:
    """The items that a table names, by id, path or file name, in its order."""
    table = read_table(source, {"item": ["event", "image", "file"]}, ["item"])
    names, items = table.cells["item"], list(survey.dataset.items().index)
    matches = match_paths(list(names), items)
    if None in matches:
        row = names.index[matches.index(None)]
        raise table.error(row, f"{names[row]!r} is not one item of the data set {survey.name}.")
    return list(dict.fromkeys(filter(None, matches)))


def _unanswered(survey: Survey, store: Store, ranked: Sequence[str]) -> list[str]:
    """Being frozen is no answer. Only an uncertain batch that nobody has begun keeps its items."""
    items = survey.dataset.items()
    uses = item_uses(store).query("scored or (selection == 'uncertain' and not begun)")
    taken = _names_today(survey, store, uses.index)
    fresh = set(distinct_items(items.loc[list(dict.fromkeys([*taken, *ranked]))], taken))
    return [item for item in ranked if item in fresh]


def _dealt(chosen: list[str], size: int) -> Batches:
    """Like cards, into equal batches."""
    count = -(-len(chosen) // size)
    return [chosen[start::count] for start in range(count)]


def _names_today(survey: Survey, store: Store, numbers: pd.Index) -> list[str]:
    today = identities(survey.project, survey.name)
    return list(current_names(frozen_items(store).loc[numbers], today).dropna())


def _freeze_round(survey: Survey, store: Store, batches: Batches, selection: Selection) -> None:
    names = [item for batch in batches for item in batch]
    if not names:
        if identities(survey.project, survey.name).empty:
            raise InputError(f"{survey.name} has no measured items. The report says why.")
        why = (
            "they are all in an audit already"
            if selection == "audit"
            else "they all have an answer, or wait in an uncertain batch that nobody has begun"
        )
        raise InputError(
            f"{survey.name} has no items for this round: {why}. "
            f"`{survey.command}` offers the batches that hold them."
        )
    if len(names) > _MAX_ITEMS:
        raise InputError(f"A round of {len(names)} items is over the limit of {_MAX_ITEMS}.")
    today = identities(survey.project, survey.name)
    dataset = survey.dataset
    views = dataset.analyst_views(names, full=False) if survey.quick else dataset.views(names)
    frozen = (
        [
            FrozenItem(item, today["content"][item], today["time_s"][item], views[item], cluster)
            for item, cluster in _clusters(survey, batch).items()
        ]
        for batch in batches
    )
    freeze(store, list(frozen), selection)
    log.info(f"Froze {len(names)} items of {survey.name} with their pictures ({selection}).")


def _clusters(survey: Survey, batch: list[str]) -> dict[str, int]:
    """For the gallery, each item's cluster from 0: the families, and then the rest by features."""
    if not survey.quick:
        return dict.fromkeys(batch, 0)
    items = survey.dataset.items()
    families = families_of(items[items.index.isin(batch)])
    sizes = families.value_counts()
    groups = [list(families.index[families == family]) for family in sizes.index[sizes > 1]]
    grouped = {item for group in groups for item in group}
    rest = [item for item in batch if item not in grouped]
    ranks = centred_ranks(survey.dataset.features().loc[rest])
    groups += [[rest[row] for row in rows] for rows in alike(ranks, _ITEMS_PER_CLUSTER)]
    return {item: number for number, group in enumerate(groups) for item in group}
