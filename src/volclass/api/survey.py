"""The questionnaire and its answers. Each function works on the project that holds `project`."""

import logging
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.output import check_outputs, write_output
from volclass.pipeline.folder import Project
from volclass.pipeline.params import BatchParams
from volclass.survey import rounds
from volclass.survey.export import (
    IMPORTED,
    StudyFile,
    import_batch,
    rated_data_set,
    stored_ratings,
)
from volclass.survey.forms import ColumnMap, read_wide
from volclass.survey.frozen import batch_sizes, frozen_items
from volclass.survey.questionnaire import read_document
from volclass.survey.ratings import batch_fill
from volclass.survey.store import Store, store_id
from volclass.survey.surveys import Survey, begun_surveys, choose_data_set

log = logging.getLogger(__name__)


def serve(
    data_set: str | None = None,
    quick: bool = False,
    analyst: str = "analyst",
    host: str = "127.0.0.1",
    port: int | None = None,
    project: Path | None = None,
    ready: Callable[[str], None] = log.info,
) -> None:
    """Serve the questionnaire until interrupted, and call `ready` with its link.

    The first time, it freezes the proposed batches. With `quick` it serves instead the gallery in
    which `analyst` labels items alone, at a secret link that stays the same.
    """
    from volclass.survey.public_app import public_app
    from volclass.survey.quick_app import behind_secret, link_secret, quick_app
    from volclass.survey.web import run_server

    survey = _survey(project, data_set, quick)
    port = (7701 if quick else 7700) if port is None else port
    synthetic = survey.project.set_is_synthetic(survey.name)
    with survey.open() as store:
        texts = survey.questionnaire(store)
        if not batch_sizes(store):
            batches = rounds.proposed_batches(survey) or rounds.audit_batches(
                survey, store, survey.usual_round()
            )
            rounds.freeze_round(survey, store, batches, "audit")
        if not quick:
            run_server(public_app(store, texts, synthetic), host, port, ready)
            return

        def draw(item: int) -> bytes | None:
            with survey.open() as own_store:
                return rounds.draw_main(survey, frozen_items(own_store).loc[[item]])

        secret = link_secret(survey.key_path, analyst)
        app = behind_secret(quick_app(store, texts, synthetic, analyst, draw), secret)
        run_server(app, host, port, lambda url: ready(f"{url}{secret}/"))


def add_round(
    data_set: str | None = None,
    uncertain: bool = False,
    items: Path | None = None,
    count: int | None = None,
    size: int | None = None,
    quick: bool = False,
    project: Path | None = None,
) -> pd.DataFrame:
    """Freeze `count` more batches of `size` items; return how full each batch is.

    They are a stratified audit of the items that no audit has yet. Or they are items without an
    answer: with `uncertain` those that the champion is least sure of, or those in the table
    `items`. Only an audit is used to score or calibrate a model.
    """
    if uncertain and items:
        raise InputError("Choose either --uncertain or --items.")
    survey = _survey(project, data_set, quick)
    usual = survey.usual_round(uncertain)
    shape = BatchParams(count=count or usual.count, size=size or usual.size)
    with survey.open() as store:
        if items:
            ranked = rounds.listed_items(survey, Path(items))
            shape = BatchParams(count=count or len(ranked) or 1, size=shape.size)
            batches = rounds.dealt_batches(survey, store, ranked, shape)
            if left := len(ranked) - sum(map(len, batches)):
                why = "answered, waiting in an uncertain batch, a second view, or past --count"
                log.warning(f"Left out {left} items: {why}.")
        elif uncertain:
            ranked = rounds.least_sure_items(survey)
            batches = rounds.dealt_batches(survey, store, ranked, shape)
        else:
            batches = rounds.audit_batches(survey, store, shape)
        rounds.freeze_round(survey, store, batches, "uncertain" if uncertain or items else "audit")
        fill = _fill(survey, store)
    log.warning(_place_in_queue(survey, fill[: -len(batches)]))
    return fill


def export(
    data_set: str | None = None,
    study: str | None = None,
    output: Path | None = None,
    project: Path | None = None,
) -> pd.DataFrame:
    """Write the answers under `data/ratings/`, as studies that `dvc repro` turns into labels.

    Without `data_set` it exports every survey. Quick mode's labels are a study of their own.
    `output` gets a copy of all that was exported. Returns how full each batch is.
    """
    found = Project.find(project)
    studies = [found.input_path(entry.path) for entry in found.params.ratings.values()]
    check_outputs([output], studies, of_ratings=True)
    name = choose_data_set(found, data_set) if data_set or study or output else None
    surveys = [survey for survey in begun_surveys(found) if name in (None, survey.name)]
    if not surveys:
        raise InputError("No survey has begun. Start one with `volclass survey serve`.")
    tables, fills = [], []
    for survey in surveys:
        with survey.open() as store:
            named = study and study + "-quick" * survey.quick
            file = StudyFile(found, named or survey.study, survey.name, store_id(store))
            ratings, rated = stored_ratings(survey, store)
            if len(ratings) or file.path.exists():
                file.write(ratings, rated)
            else:
                log.warning(f"{file.study} has no answers yet.")
            tables.append(ratings)
            fills.append(_fill(survey, store).assign(study=file.study))
    if output:
        write_output(pd.concat(tables), Path(output))
    return pd.concat(fills, ignore_index=True)


def import_answers(
    file: Path,
    column_map: Path,
    data_set: str | None = None,
    study: str | None = None,
    replace: bool = False,
    project: Path | None = None,
) -> pd.DataFrame:
    """Add a wide export from Qualtrics, Google Forms or LimeSurvey to a study, as one batch.

    `column_map` is a YAML file that says which column is which. A later export of the same form
    updates its batch, but drops no answer unless `replace` is set. Returns each batch's counts.
    """
    found = Project.find(project)
    columns = read_document(Path(column_map), ColumnMap)
    ratings, events = read_wide(Path(file), columns), list(columns.events.values())
    name = choose_data_set(found, data_set) if data_set else rated_data_set(found, events)
    usual = f"{name}-imported" if name in found.params.data_sets else "imported"
    target = StudyFile(found, study or usual, name, IMPORTED)
    merged = import_batch(target, ratings, events, columns.batch, replace)
    counts = merged.groupby("batch").agg(items=("event", "nunique"), raters=("rater", "nunique"))
    return counts.reset_index()


def _survey(project: Path | None, data_set: str | None, quick: bool) -> Survey:
    found = Project.find(project)
    return Survey(found, choose_data_set(found, data_set), quick)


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


def _fill(survey: Survey, store: Store) -> pd.DataFrame:
    fill = batch_fill(store, "q" if survey.quick else "b")
    return fill.assign(study=survey.study)[["study", *fill]]
