"""What every training stage writes beside its model."""

from pathlib import Path
from typing import Any

import numpy as np

from volclass.core.files import write_text
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.inference.card import PREDICTIONS_FILE, PREPROCESSING, Card
from volclass.inference.description import describe, with_limits
from volclass.learn.evaluation import Evaluation
from volclass.learn.examples import Examples
from volclass.learn.held_out import score_splits
from volclass.learn.novelty import fit_familiarity
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.modelling.training_inputs import copy_carried_files
from volclass.pipeline.project import Project

CHEAP_CROSS_VALIDATIONS = ("cv", "grain_cv")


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
    copy_carried_files(project, name, folder)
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
        preprocessing=PREPROCESSING[project.kind(name)],
        window=project.window(name),
        **particulars,
    )
    write_text(describe(card), folder / "README.md")
    card.save(folder)
    say(f"{card.title}: macro-F1 {with_limits(card, 'validation')} on validation data.")
