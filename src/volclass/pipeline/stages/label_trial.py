"""Train on a study's soft labels, on its majority's and on one rater's, and compare."""

import pandas as pd

from volclass.core.files import write_json
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.modelling.grouping import read_likeness
from volclass.pipeline.modelling.label_trial import Trial, run_trial
from volclass.pipeline.modelling.label_trial_summary import verdicts
from volclass.pipeline.modelling.labelling import match_ratings
from volclass.pipeline.modelling.rater_labels import RaterLabels
from volclass.pipeline.params.ratings import NO_DATA_SET
from volclass.pipeline.project import Project
from volclass.pipeline.studies import study_ratings
from volclass.pipeline.surveys.items import read_measured


def run(project: Project, name: str) -> None:
    trial, folder = _trial(project, name), project.study_dir(name, "label_trial")
    write_table(trial.scores.round(5), folder / "scores.csv")
    write_json(trial.summary.model_dump(), folder / "summary.json")
    mark = " (synthetic)" * project.study_is_synthetic(name)
    say(f"{name}{mark}: {trial.summary.obstacle or ' '.join(verdicts(trial.scores))}")


def _trial(project: Project, name: str) -> Trial:
    rates = project.params.ratings[name].rates
    if rates == NO_DATA_SET:
        return Trial.prevented(
            f"The ratings match no item: ratings.{name}.rates names no data set."
        )
    items, features = (read_measured(project, rates, table) for table in ("items", "features"))
    rated = match_ratings(project, name, study_ratings(project, name), list(items.index), [])
    ratings = rated.ratings
    labels = RaterLabels(ratings, ratings.table["event"].map(rated.items))
    measures = [features, *read_likeness(project, rates, labels.items)]
    truth = _true_classes(project, rates)
    # Raters may have been given other classes than the volcano's own.
    known = truth is not None and truth.isin(ratings.classes).all()
    return run_trial(
        labels, items, measures, truth if known else None, project.params, project.window(rates)
    )


def _true_classes(project: Project, name: str) -> pd.Series | None:
    """Only a generated volcano has them, beside its catalogue."""
    if name not in project.params.catalogues or not project.set_is_synthetic(name):
        return None
    path = project.input_path(project.params.catalogues[name].catalogue).with_name("truth.csv")
    return pd.read_csv(path, dtype=str, index_col="event")["label"] if path.exists() else None
