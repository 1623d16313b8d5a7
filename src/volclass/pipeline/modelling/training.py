"""What every training stage writes beside its model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.files import write_text
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.inference.card import PREDICTIONS_FILE, Card
from volclass.inference.description import describe, with_limits
from volclass.learn.evaluation import Evaluation
from volclass.learn.examples import Examples
from volclass.learn.held_out import score_splits
from volclass.learn.novelty import fit_familiarity
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.project import Project

CHEAP_CROSS_VALIDATIONS = ("cv", "grain_cv")


def labelled_features(project: Project, name: str, examples: Examples) -> pd.DataFrame:
    """The features of the `examples`, without any that the data set's band does not allow."""
    features = pd.read_parquet(project.set_dir(name, "features") / "features.parquet")
    return features.set_index("item").loc[examples.items["item"]].dropna(axis=1, how="all")


def finish_model(
    project: Project,
    folder: Path,
    examples: Examples,
    evaluation: Evaluation,
    vectors: np.ndarray,
    caveats: tuple[str, ...] = (),
    **particulars: Any,
) -> None:
    """Add predictions, the familiar `vectors` and, last, a card with the model's `particulars`."""
    name, seed = folder.parent.name, project.params.seed
    summary = SplitSummary.load(project, name)
    write_table(evaluation.predictions, folder / PREDICTIONS_FILE)
    labels = examples.targets.to_numpy().argmax(axis=1)
    fit_familiarity(vectors, labels, examples.items["grain"].to_numpy(), seed).save(folder)
    counts = np.bincount(labels, minlength=len(examples.classes))
    groups = examples.items.groupby("role")["group"].unique()
    card = Card(
        kind=project.kind(name),
        model=folder.name,
        data_set=name,
        data_hash=summary.data_hash,
        synthetic=summary.synthetic,
        classes=tuple(examples.classes),
        items=len(examples.items),
        class_items=dict(zip(examples.classes, counts.tolist(), strict=True)),
        grouped_by=summary.grouped_by,
        groups={} if summary.grouped_by == "grain" else groups.map(sorted).to_dict(),
        caveats=caveats,
        seed=seed,
        temperature=evaluation.temperature,
        metrics=score_splits(evaluation.predictions, examples.classes, seed),
        window=project.window(name),
        **particulars,
    )
    write_text(describe(card), folder / "README.md")
    card.save(folder)
    say(f"{card.title}: macro-F1 {with_limits(card, 'validation')} on validation data.")
