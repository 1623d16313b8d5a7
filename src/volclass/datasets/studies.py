"""A study: raters' answers, their agreement, and the soft labels that they give."""

import logging
from typing import get_args

from volclass.labels.agreement import agreement_table, classical_table, pooled_alphas
from volclass.labels.ratings import cautions, scaled_ratings
from volclass.labels.ratings_file import read_ratings_file
from volclass.labels.screening import screen_raters, without_flagged
from volclass.labels.settings import Method
from volclass.labels.soft import label_details, soft_labels
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Agreement, CheckedRatings, SoftLabels

log = logging.getLogger(__name__)


def check_ratings(project: Project, name: str) -> None:
    """Validate a study's ratings, and put them on the scale from -1 to 1."""
    from volclass.pipeline.expectations import validate

    study = project.params.ratings[name]
    file = read_ratings_file(project.input_path(study.path), study.scale)
    low, high = (int(end) if end.is_integer() else end for end in map(float, study.scale))
    if not file.cells.empty:
        parameters = {"low": low, "high": high, "study": name}
        validate(project, "ratings", file.cells.astype({"class": str}), study.path, parameters)
    ratings = scaled_ratings(file, study.scale).without(study.exclude_raters)
    ratings.save(CheckedRatings.of(project, name).ratings_path)
    scored = ratings.by_people.scored
    log.info(
        f"{name}: the ratings are valid. Answers: {len(scored):,}; "
        f"raters: {scored['rater'].nunique():,}; batches: {scored['batch'].nunique():,}."
    )
    if study.exclude_raters:
        log.info(f"Left out, as params.yaml asks: {', '.join(study.exclude_raters)}.")


def measure_agreement(project: Project, name: str) -> None:
    """How well a study's raters agree, and who among them stands apart."""
    ratings = CheckedRatings.of(project, name).ratings().by_people
    record = Agreement.of(project, name)
    table = agreement_table(ratings, project.params.agreement.bootstrap_draws, project.params.seed)
    record.save(table=table)
    record.save(classical=classical_table(ratings))
    medians = table.groupby("class", sort=False)["icc_average"].median().dropna()
    listed = ", ".join(f"{label} {median:.2f}" for label, median in medians.items())
    if table["raters"].max() > 1:
        log.info(f"{name}: median ICC(2,k) is {listed or 'undefined'}.")
    if "krippendorff_alpha" in table:
        alpha = pooled_alphas(ratings)["alpha"].dropna()
        found = f"{alpha.iloc[-1]:.2f}" if alpha.size else "undefined"
        log.info(f"{name}: Krippendorff's alpha of the votes is {found}.")
    raters = screen_raters(ratings)
    record.save(raters=raters)
    record.save(without_flagged=agreement_table(without_flagged(ratings, raters)))
    if flagged := raters.loc[raters["rater_concern"] != "", "rater"].nunique():
        log.warning(
            f"Raters who look careless or reversed: {flagged}. They still count; see the report."
        )


def make_soft_labels(project: Project, name: str) -> None:
    """Soft labels by both methods, and the uncertainty of the chosen one's."""
    ratings, record = CheckedRatings.of(project, name).ratings(), SoftLabels.of(project, name)
    chosen, seed = project.params.soft_labels, project.params.seed
    labels = {m: soft_labels(ratings, m, chosen.temperature) for m in get_args(Method)}
    details = label_details(ratings, chosen.method, chosen.temperature, chosen.rater_draws, seed)
    tables = labels | {"labels": labels[chosen.method], "details": details}
    record.save(**{field: table.set_index(["batch", "event"]) for field, table in tables.items()})
    ratings.save(record.ratings_path)
    log.info(f"{name}: {len(details):,} soft labels by the {chosen.method} method.")
    for note in cautions(ratings, chosen.method):
        log.warning(note)
