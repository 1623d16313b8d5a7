"""Writing our surveys' answers, or another tool's, as a study. No other file is replaced."""

import json
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from volclass.core.errors import InputError
from volclass.core.files import read_json, replacing, text_hash, write_json
from volclass.core.labelled import match_names
from volclass.core.output import check_outputs, write_output, write_table
from volclass.core.tables import TableSource, read_table
from volclass.datasets.identity import current_names, identities, recorded_identities
from volclass.pipeline.editing import set_param
from volclass.pipeline.folder import Project
from volclass.pipeline.input_params import NO_DATA_SET, Study, record_path
from volclass.survey.answers import questionnaire_ratings, quick_ratings
from volclass.survey.database import Store, frozen_items, store_id
from volclass.survey.families import covered_ratings
from volclass.survey.forms import ColumnMap, rater_name, read_wide
from volclass.survey.progress import progress_of
from volclass.survey.surveys import Survey, begun_surveys, choose_data_set

log = logging.getLogger(__name__)

_IMPORTED = "import"


def export_surveys(
    project: Project, data_set: str | None, study: str | None, output: Path | None
) -> pd.DataFrame:
    """Write each begun survey's answers as a study. Returns how full each batch is."""
    studies = [project.input_path(entry.path) for entry in project.params.ratings.values()]
    check_outputs([output], studies, of_ratings=True)
    name = choose_data_set(project, data_set) if data_set or study or output else None
    surveys = [survey for survey in begun_surveys(project) if name in (None, survey.name)]
    if not surveys:
        raise InputError("No survey has begun. Start one with `volclass survey serve`.")
    tables, fills = [], []
    for survey in surveys:
        with survey.open() as store:
            named = study and study + "-quick" * survey.quick
            file = _StudyFile(project, named or survey.study, survey.name, store_id(store))
            ratings, rated = _stored_ratings(survey, store)
            if len(ratings) or file.path.exists():
                file.write(ratings, rated)
            else:
                log.warning(f"{file.study} has no answers yet.")
            tables.append(ratings)
            fills.append(survey.fill(store).assign(study=file.study))
    if output:
        write_output(pd.concat(tables), output)
    for survey in {survey.name: survey for survey in surveys}.values():
        # Too few answers for a curve are no fault of the export.
        with suppress(InputError):
            log.info(f"{survey.name}: {progress_of(survey)}")
    return pd.concat(fills, ignore_index=True)


def import_form(
    project: Project,
    export: TableSource,
    columns: ColumnMap,
    data_set: str | None,
    study: str | None,
    replace: bool,
) -> pd.DataFrame:
    """Add another tool's export to a study. Returns each batch's counts of items and raters."""
    ratings, events = read_wide(export, columns), list(columns.events.values())
    name = choose_data_set(project, data_set) if data_set else _rated_data_set(project, events)
    usual = f"{name}-imported" if name in project.params.data_sets else "imported"
    target = _StudyFile(project, study or usual, name, _IMPORTED)
    merged = _import_batch(target, ratings, events, columns.batch, replace)
    counts = merged.groupby("batch").agg(items=("event", "nunique"), raters=("rater", "nunique"))
    return counts.reset_index()


@dataclass(frozen=True)
class _StudyFile:
    project: Project
    study: str
    rates: str
    source: str
    """The id of the store that the answers come from, or _IMPORTED."""

    @property
    def params(self) -> Study:
        return Study(path=Path("data/ratings", f"{self.study}.csv"), rates=self.rates)

    @property
    def path(self) -> Path:
        return self.project.input_path(self.params.path)

    def check_ours(self) -> None:
        """Refuse to take over another study's name, or a file that anyone else made or edited."""
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", self.study):
            raise InputError("A study's name is a letter, then letters, digits, - and _.")
        entry = self.project.params.ratings.get(self.study, self.params)
        if any(getattr(entry, k) != getattr(self.params, k) for k in ("path", "scale", "rates")):
            raise InputError(
                f"params.yaml has another study named {self.study}. Pass --study NAME."
            )
        if not self.path.exists():
            return
        record = read_json(record_path(self.path)) if record_path(self.path).is_file() else {}
        if record.get("source") != self.source or text_hash(self.path) not in record["sha256"]:
            raise InputError(
                f"{self.params.path} was edited, or holds answers from elsewhere, so it was left "
                "as it is. Move it away, or pass --study NAME."
            )

    def write(self, ratings: pd.DataFrame, rated: pd.DataFrame) -> None:
        """Write the ratings and the `rated` items' identities, and register the study."""
        self.check_ours()
        items = json.loads(rated.to_json(orient="records"))
        record = {"source": self.source, "items": items}
        with replacing(self.path) as draft:
            write_table(ratings, draft)
            # Until the new file is in place either may be found, should the power fail.
            hashes = [text_hash(path) for path in (draft, self.path) if path.exists()]
            write_json({"sha256": hashes} | record, record_path(self.path))
        write_json({"sha256": hashes[:1]} | record, record_path(self.path))
        if self.study not in self.project.params.ratings:
            entry = {"path": self.params.path, "scale": [-1, 1], "rates": self.rates}
            set_param(self.project.root, ["ratings", self.study], entry)
        log.info(
            f"Wrote {len(ratings)} answers to {self.params.path}. Run `dvc repro` for their labels."
        )


def _stored_ratings(survey: Survey, store: Store) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The answers under the ids that their items have today, and those items' identities."""
    read = quick_ratings if survey.quick else questionnaire_ratings
    ratings = read(store, classes := list(survey.questionnaire(store).classes))
    rated = frozen_items(store).loc[ratings["event"].unique()]
    today = identities(survey.project, survey.name)
    names = current_names(rated, today)
    distinct = ~rated.duplicated(["name", "content"])
    if gone := names[distinct].isna().sum():
        log.warning(f"{gone} rated items are not in {survey.name} now, so they train nothing.")
    reused = rated.groupby("name")["content"].transform("nunique") > 1
    taken = rated["name"].isin(today.index) | reused
    apart = rated["name"].mask(taken, rated["name"] + "~" + rated["content"].str[:8])
    rated["name"] = names.fillna(apart)
    ratings, rated = ratings.assign(event=ratings["event"].map(rated["name"])), rated[distinct]
    if survey.quick and len(today):
        covered = covered_ratings(ratings, survey.dataset.items(), classes)
        if len(covered):
            log.info(f"The labels of families cover {len(covered):,} more of their events.")
            return pd.concat([ratings, covered]), pd.concat([rated, today.loc[covered["event"]]])
    return ratings, rated


def _rated_data_set(project: Project, events: list[str]) -> str:
    """The data set that has the most of `events`, or none."""
    known = {
        name: sum(map(bool, match_names(events, list(identities(project, name).index))))
        for name in [NO_DATA_SET, *project.params.data_sets]
    }
    return max(known, key=known.__getitem__)


def _import_batch(
    file: _StudyFile, ratings: pd.DataFrame, events: list[str], batch: str | None, replace: bool
) -> pd.DataFrame:
    """Add one form's `ratings` to the study, or bring them up to date. Returns all its ratings."""
    file.check_ours()
    today = identities(file.project, file.rates)
    matches = dict(zip(events, match_names(events, list(today.index)), strict=True))
    if unknown := [event for event, match in matches.items() if match is None]:
        log.warning(
            f"{len(unknown)} events, such as {unknown[0]}, are no measured item, so train nothing."
        )
    ratings = ratings.assign(event=[matches[event] or event for event in ratings["event"]])
    if ratings.duplicated(keys := ["event", "rater"]).any():
        raise InputError("Two of the map's events are the same item.")
    earlier, rated = ratings.assign(batch="")[:0], today[today.index.isin(ratings["event"])]
    if file.path.exists():
        earlier = read_table(file.path, {}, ["batch", "event", "rater"]).cells
        rated = pd.concat([recorded_identities(file.path), rated]).drop_duplicates("name")
    batch = batch or _batch_of(earlier, {matches[event] or event for event in events})
    same = earlier["batch"] == batch
    # Each form numbers its responses from 1.
    ratings["rater"] = [rater_name(f"{batch}/{rater}") for rater in ratings["rater"]]
    renamed = _same_answers(earlier[same], ratings)
    shared = set(earlier["rater"][~same])
    earlier.loc[same, "rater"] = earlier["rater"][same].replace(
        {old: new for old, new in renamed.items() if old in shared}
    )
    ratings["rater"] = ratings["rater"].replace(
        {new: old for old, new in renamed.items() if old not in shared}
    )
    kept = earlier.set_index(keys).index.isin(ratings.set_index(keys).index)
    if (lost := (same & ~kept).sum()) and not replace:
        raise InputError(
            f"Batch {batch} of {file.study} has {lost} answers that this export lacks. If it is "
            "another form, give it its own `batch` in the map; to drop them, pass --replace."
        )
    merged = pd.concat([earlier[~same], ratings.assign(batch=batch)], ignore_index=True)
    merged = merged[["batch", *merged.columns.drop("batch")]].sort_values("batch", kind="stable")
    file.write(merged, rated)
    return merged


def _same_answers(earlier: pd.DataFrame, ratings: pd.DataFrame) -> dict[str, str]:
    """For each earlier rater whose name is not in `ratings`, a new name with all their scores.

    Params may name a rater, so the name is kept however the form was exported or first imported.
    """
    classes = ratings.select_dtypes(float).columns.intersection(earlier.columns)

    def scores(table: pd.DataFrame, others: pd.DataFrame) -> dict[str, set[tuple]]:
        table = table[~table["rater"].isin(others["rater"])].set_index(["rater", "event"])
        given = table[classes].apply(pd.to_numeric, errors="coerce").round(6).stack().dropna()
        by_rater: dict[str, set[tuple]] = {rater: set() for rater, _ in table.index}
        for (rater, *place), score in given.items():
            by_rater[rater].add((*place, score))
        return by_rater

    old, new, found = scores(earlier, ratings), scores(ratings, earlier), {}
    for rater in sorted(old, key=lambda rater: -len(old[rater])):
        if fits := [name for name, given in new.items() if old[rater] <= given]:
            found[rater] = min(fits, key=lambda name: len(new[name]))
            del new[found[rater]]
    return found


def _batch_of(earlier: pd.DataFrame, events: set[str]) -> str:
    """The batch that has these events already, or else a new one."""
    for batch, rated in earlier.groupby("batch")["event"]:
        if set(rated) <= events:
            return str(batch)
    names = (f"b{number}" for number in range(1, len(earlier) + 2))
    return next(name for name in names if name not in set(earlier["batch"]))
