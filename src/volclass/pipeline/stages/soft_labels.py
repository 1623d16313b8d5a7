"""Soft labels by both methods, and the uncertainty of the chosen one's."""

from typing import get_args

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.labels.cautions import cautions
from volclass.labels.settings import Method
from volclass.labels.soft import label_details, soft_labels
from volclass.pipeline.project import Project
from volclass.pipeline.studies import study_ratings


def run(project: Project, name: str) -> None:
    ratings, folder = study_ratings(project, name), project.soft_labels_dir(name)
    chosen = project.params.soft_labels
    for method in get_args(Method):
        labels = soft_labels(ratings, method, chosen.temperature)
        write_table(labels, folder / f"{method}.csv")
        if method == chosen.method:
            write_table(labels, folder / "soft_labels.csv")
    details = label_details(
        ratings, chosen.method, chosen.temperature, chosen.rater_draws, project.params.seed
    )
    write_table(details, folder / "details.csv")
    # The split makes each fit's labels again, and DVC cannot look up a data set's studies.
    ratings.save(folder / "ratings.parquet")
    say(f"{name}: {len(details):,} soft labels by the {chosen.method} method.")
    for note in cautions(ratings, chosen.method):
        say(note)
