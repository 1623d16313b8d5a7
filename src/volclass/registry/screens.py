"""What MLflow's UI shows: each run's verdict, the table of runs, and links that open on them."""

import json
import time
from collections.abc import Mapping, Sequence
from urllib.parse import quote, urlencode

from mlflow.entities import Metric, Run, RunTag
from mlflow.entities.model_registry import ModelVersion

from volclass.registry.store import Store

_CROWN = "Champion: "
_BEFORE_VERDICT = " — "
_VERSIONS_HEADING = "\n#### Verdicts"
_VERSIONS_LISTED = 5
_VIEW = "volclass"
_COLUMN_WIDTHS = {
    "tags.`verdict`": 420,
    "metrics.`selection_macro_f1`": 165,
    "metrics.`test_macro_f1`": 130,
    "tags.`version`": 90,
}
# Otherwise a new browser opens on the pages for language models.
_TRAINING_PAGES = {"workflowType": "machine_learning"}


def mark_run(
    store: Store, run: Run, tags: Mapping[str, str], metrics: Mapping[str, float] | None = None
) -> None:
    """Write only what differs, so that a store in which nothing has happened stays untouched."""
    now_ms = int(time.time() * 1000)
    new_tags = [RunTag(key, text) for key, text in tags.items() if run.data.tags.get(key) != text]
    new_metrics = [
        Metric(key, round(value, 6), now_ms, 0)
        for key, value in (metrics or {}).items()
        if run.data.metrics.get(key) != round(value, 6)
    ]
    if new_tags or new_metrics:
        store.client.log_batch(run.info.run_id, new_metrics, tags=new_tags)


def verdict_tags(run: Run, verdict: str, is_champion: bool = False) -> dict[str, str]:
    """With a new name, which is all that the plain table and the head of a comparison show."""
    title = run.info.run_name.removeprefix(_CROWN).partition(_BEFORE_VERDICT)[0]
    return {
        "verdict": verdict,
        "champion": str(is_champion).lower(),
        # MLflow's column holds 250 characters.
        "mlflow.runName": f"{_CROWN * is_champion}{title}{_BEFORE_VERDICT}{verdict}"[:250],
    }


def mark_registered_runs(store: Store, kind: str) -> None:
    """Copy to each version's run where it stands, and to the registry's page who leads."""
    champion, versions = store.champion(kind), store.versions(kind)
    found = store.client.search_runs([store.experiment_id(kind)], "tags.registered = 'true'")
    runs, lines = {run.info.run_id: run for run in found}, list[str]()
    for version in versions:
        is_champion = champion is not None and champion.version == version.version
        verdict = _standing(version, versions, is_champion)
        if run := runs.pop(version.run_id, None):
            tags = verdict_tags(run, verdict, is_champion) | {"version": str(version.version)}
            mark_run(store, run, tags)
        if is_champion or len(lines) < _VERSIONS_LISTED:
            # As code, since a verdict may quote a class's name.
            said = " ".join(verdict.replace("`", " ").split())
            lines.append(f"- Version {version.version}{', **champion**' * is_champion}: `{said}`")
    for run in runs.values():
        mark_run(store, run, verdict_tags(run, "deleted from the registry"))
    if versions:
        before = store.client.get_registered_model(kind).description or ""
        own = before.partition(_VERSIONS_HEADING)[0]
        if (text := "\n".join([own + _VERSIONS_HEADING, *lines])) != before:
            store.client.update_registered_model(kind, text)


def _standing(
    version: ModelVersion, newest_first: Sequence[ModelVersion], is_champion: bool
) -> str:
    verdict = str(version.tags.get("verdict", "promoted" if is_champion else "not judged"))
    if is_champion:
        return verdict
    if version.tags.get("rolled_back"):
        return "rolled back by a person"
    for later in newest_first:
        follows = later.tags.get("replaced", "").split(",")[0] == str(version.version)
        if follows and not later.tags.get("rolled_back"):
            how = later.tags.get("verdict", "promoted")
            return f"replaced by version {later.version}, which was {how}"
    return verdict


def save_runs_view(store: Store, kind: str) -> None:
    """A saved view, as the UI's Views menu makes. One that a person has changed is left alone."""
    experiment = store.client.get_experiment(store.experiment_id(kind))
    if (key := f"mlflow.sharedViewState.{_VIEW}") not in experiment.tags:
        state = {
            "orderByKey": "tags.`champion`",
            "orderByAsc": False,
            "selectedColumns": [*_COLUMN_WIDTHS, "attributes.`Dataset`"],
            "columnOrder": ["attributes.`Run Name`", *_COLUMN_WIDTHS],
            "columnWidths": _COLUMN_WIDTHS | {"attributes.`Run Name`": 330},
        }
        view = {
            "name": "Verdicts",
            "createdAt": int(time.time() * 1000),
            "state": json.dumps(state),
        }
        store.client.set_experiment_tag(experiment.experiment_id, key, json.dumps(view))


def page_links(store: Store, kind: str, contenders: Sequence[Run]) -> dict[str, str]:
    """What follows the server's address. `contenders` are today's runs, the best first."""
    experiment, champion = store.experiment_id(kind), store.champion(kind)
    ids = [champion.run_id] if champion else []
    pair = list(dict.fromkeys([*ids, *(run.info.run_id for run in contenders)]))[:2]
    links = {"runs": _link(f"experiments/{experiment}/runs", viewStateShareKey=_VIEW)}
    if len(pair) == 2:
        runs, experiments = (json.dumps(of, separators=(",", ":")) for of in (pair, [experiment]))
        links["comparison"] = _link("compare-runs", runs=runs, experiments=experiments)
    return links | {"registry": _link(f"models/{quote(kind)}")}


def _link(page: str, **query: str) -> str:
    return f"#/{page}?{urlencode(query | _TRAINING_PAGES)}"
