"""Join labels to items, and deal them into folds."""

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import content_hash
from volclass.core.progress import say
from volclass.learn.examples import Examples
from volclass.learn.splits import MIN_GROUPS, assign_folds, assign_roles
from volclass.pipeline.modelling.folders import trained_folders
from volclass.pipeline.modelling.grouping import group_items, read_likeness
from volclass.pipeline.modelling.labelling import Labels, join_labels
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.modelling.training_inputs import measure_labelled, save_training_inputs
from volclass.pipeline.project import Project

MIN_ITEMS = 10


def run(project: Project, name: str) -> None:
    items = pd.read_parquet(project.set_dir(name, "features") / "items.parquet")
    labels = join_labels(project, name, items)
    summary = SplitSummary(synthetic=labels.synthetic, notes=tuple(labels.notes))
    for note in labels.notes:
        say(note)
    try:
        summary = summary.model_copy(update=_split(project, name, items, labels))
    except _TooLittle as obstacle:
        if trained_folders(project, name):
            raise InputError(
                f"{name} has a trained model, but now too little to train one. {obstacle} "
                f"Check its inputs. If that is meant, delete models/{name} and run again."
            ) from None
        summary = summary.model_copy(update={"obstacle": str(obstacle)})
        say(f"{name}: nothing to train yet. {obstacle}")
    summary.save(project, name)


class _TooLittle(Exception):
    pass


def _described(items: pd.DataFrame) -> pd.DataFrame:
    """The same table, whatever columns the unlabelled items brought with them."""
    items = items.drop(columns=["label", *items.filter(regex="^share:")])
    items = items.loc[:, items.ne("").any()].sort_index(axis=1)
    # Grouping renames the grains.
    return items.assign(named_grain=items.get("grain", ""))


def _split(project: Project, name: str, items: pd.DataFrame, labels: Labels) -> dict[str, str]:
    labelled = items["item"].isin(labels.sources.items)
    if not labelled.any():
        raise _TooLittle("No item has a label; `volclass survey serve` collects them.")
    items = _described(items[labelled].reset_index(drop=True))
    ids = pd.Index(items["item"])
    targets, truth = (table.reset_index(drop=True) for table in labels.sources.labels(ids))
    top = targets.to_numpy().argmax(axis=1)
    if len(items) < MIN_ITEMS or len(set(top)) < 2:
        raise _TooLittle(
            f"Training takes {MIN_ITEMS} labelled items and two classes; "
            f"there are {len(items)} and {len(set(top))}."
        )
    features, carried = measure_labelled(project, name, list(items["item"]))
    measures = [features, *read_likeness(project, name, ids)]
    folds, seed = project.params.split.folds, project.params.seed
    items, grouped_by = group_items(items, measures, folds, project.window(name))
    to_learn, to_score = (table.to_numpy() for table in labels.sources.strata(ids))
    for column, unit in [("fold", "group"), ("grain_fold", "grain")]:
        items[column] = assign_folds(to_learn.argmax(axis=1), items[unit].to_numpy(), folds, seed)
    if items["fold"].nunique() < MIN_GROUPS or items["fold"][truth.any(axis=1)].nunique() < 2:
        raise _TooLittle("Too few distinct items were drawn at random to score a model on.")
    items["role"] = assign_roles(to_learn, to_score, items["fold"].to_numpy())
    Examples(items, targets, truth).save(project.set_dir(name, "split"))
    labels.sources.save(project.set_dir(name, "split"))
    save_training_inputs(project, name, features, carried)
    counts = items["role"].value_counts()
    say(
        f"{name}: {len(items)} labelled items, split by {grouped_by} into {counts['train']} to "
        f"train, {counts['validation']} to validate and {counts['test']} to test."
    )
    learnt = pd.concat([items["content"], targets], axis=1).to_csv(index=False, lineterminator="\n")
    return {"grouped_by": grouped_by, "data_hash": content_hash(learnt.encode())}
