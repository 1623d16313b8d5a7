"""Validate a study's ratings, and put them on the scale from -1 to 1."""

from volclass.core.progress import say
from volclass.labels.ratings import checked_ratings
from volclass.labels.ratings_file import read_ratings_file
from volclass.pipeline.expectations import validate
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    study = project.params.ratings[name]
    file = read_ratings_file(project.input_path(study.path), study.scale)
    low, high = (int(end) if end.is_integer() else end for end in map(float, study.scale))
    if not file.cells.empty:
        parameters = {"low": low, "high": high, "study": name}
        validate(project, "ratings", file.cells.astype({"class": str}), study.path, parameters)
    ratings = checked_ratings(file, study.scale).without(study.exclude_raters)
    ratings.save(project.study_dir(name, "ratings") / "ratings.parquet")
    scored = ratings.scored
    say(
        f"{name}: the ratings are valid. Answers: {len(scored):,}; "
        f"raters: {scored['rater'].nunique():,}; batches: {scored['batch'].nunique():,}."
    )
    if study.exclude_raters:
        say(f"Left out, as params.yaml asks: {', '.join(study.exclude_raters)}.")
