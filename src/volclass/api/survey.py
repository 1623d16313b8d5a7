"""The questionnaire and its answers.

`data_set` is a name in `params.yaml`, needed only where several could be meant. `project` is a
folder in the project, by default the current one. `quick` means the gallery for one analyst.
"""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.tables import TableSource
from volclass.pipeline.folder import Project
from volclass.survey import rounds
from volclass.survey.export import export_surveys, import_form
from volclass.survey.forms import ColumnMap
from volclass.survey.progress import Progress, progress_of
from volclass.survey.questionnaire import read_document
from volclass.survey.surveys import Survey

log = logging.getLogger(__name__)


def serve(
    data_set: str | None = None,
    quick: bool = False,
    analyst: str = "analyst",
    host: str = "127.0.0.1",
    port: int | None = None,
    project: Path | str | None = None,
    ready: Callable[[str], None] = log.warning,
) -> None:
    """Serve the questionnaire until interrupted. The first time, freeze the proposed batches.

    Parameters
    ----------
    analyst
        Who labels in quick mode. Each has a secret link that stays the same.
    host, port
        Where to listen; by default on port 7700, or 7701 in quick mode.
    ready
        Called with the link.

    Examples
    --------
    >>> serve(project="demo", ready=print)  # doctest: +SKIP
    http://127.0.0.1:7700/
    """
    from volclass.survey.public_app import public_app
    from volclass.survey.quick_app import private_gallery
    from volclass.survey.web import run_server

    survey = Survey.find(project, data_set, quick)
    port = (7701 if quick else 7700) if port is None else port
    with survey.open() as store:
        texts = survey.questionnaire(store)
        rounds.freeze_first_round(survey, store)
        if quick:
            gallery, folder = private_gallery(survey, store, texts, analyst)
            run_server(gallery, host, port, lambda url: ready(url + folder))
        else:
            run_server(public_app(store, texts, survey.synthetic), host, port, ready)


def add_round(
    data_set: str | None = None,
    uncertain: bool = False,
    items: TableSource | None = None,
    count: int | None = None,
    size: int | None = None,
    quick: bool = False,
    project: Path | str | None = None,
) -> pd.DataFrame:
    """Freeze `count` more batches of `size` items, and return how full each batch is.

    By default they are an audit: a stratified random sample of the items that no audit has yet.
    Only an audit is used to score or calibrate a model.

    Parameters
    ----------
    uncertain
        Take unanswered items that are doubtful and varied. The champion judges that or, until
        there is one, a linear model of the labels so far.
    items
        Take the unanswered items of this table, which has a column item, event, image or file.

    Examples
    --------
    >>> add_round(count=1, size=3, project="demo")[["batch", "selection", "items", "answers"]]
      batch selection  items  answers
    0    b1     audit      3        0
    """
    if uncertain and items is not None:
        raise InputError("Choose either --uncertain or --items.")
    return rounds.add_round(Survey.find(project, data_set, quick), uncertain, items, count, size)


def progress(data_set: str | None = None, project: Path | str | None = None) -> Progress:
    """The learning curve, what 100 more labels would gain, and which classes are short.

    It counts every answer so far, exported or not, and the labels that came with the items.

    Returns
    -------
    Progress
        With `curve`, `gain`, `classes` and `figure()`. Print it for the advice.

    Examples
    --------
    >>> found = progress(project="demo")
    >>> list(found.curve), list(found.classes)
    (['labels', 'macro_f1', 'low', 'high'], ['labels', 'f1', 'short'])
    """
    return progress_of(Survey.find(project, data_set, quick=False))


def export(
    data_set: str | None = None,
    study: str | None = None,
    output: Path | str | None = None,
    project: Path | str | None = None,
) -> pd.DataFrame:
    """Write the answers under `data/ratings/` for `dvc repro`, and return how full each batch is.

    Without `data_set` it exports every survey. Quick mode's labels are a study of their own.

    Parameters
    ----------
    study
        Another name for the study.
    output
        A .csv or .parquet file for a copy of all that is exported.

    Examples
    --------
    >>> _ = add_round(count=1, size=3, project="demo")
    >>> export(project="demo")[["study", "batch", "finished"]]
                     study batch  finished
    0  demo-volcano-survey    b1         0
    """
    return export_surveys(Project.find(project), data_set, study, Path(output) if output else None)


def import_answers(
    file: TableSource,
    column_map: Path | str | Mapping[str, object],
    data_set: str | None = None,
    study: str | None = None,
    replace: bool = False,
    project: Path | str | None = None,
) -> pd.DataFrame:
    """Add a Qualtrics, Google Forms or LimeSurvey export to a study, and count each batch's raters.

    Parameters
    ----------
    file
        A row for each response. It becomes one batch, which a later export of the form updates.
    column_map
        Which column is which, as a YAML file or a dict.
    replace
        Drop the batch's answers that this export lacks.

    Examples
    --------
    >>> form = pd.DataFrame({"id": [1, 2], "Q1_VT": [1, 0.5], "Q1_LP": [-1, 0]})
    >>> columns = {"events": ["e1"], "classes": ["VT", "LP"], "score": "Q{event}_{class}"}
    >>> import_answers(form, columns, project="demo")
      batch  items  raters
    0    b1      1       2
    """
    columns = read_document(column_map, ColumnMap)
    return import_form(Project.find(project), file, columns, data_set, study, replace)
