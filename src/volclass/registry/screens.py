"""What MLflow's UI shows: each run's verdict, the table of runs, and links that open on them."""

import json
import time
from collections.abc import Mapping, Sequence
from urllib.parse import quote, urlencode

from mlflow.entities import Metric, Run, RunTag
from mlflow.entities.model_registry import ModelVersion

from volclass.registry.store import Store

_CROWN = "Champion: "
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


def mark_registered_runs(store: Store, kind: str) -> None:
    """Copy to each version's run where it stands in the registry."""
    champion, versions = store.champion(kind), store.versions(kind)
    found = store.client.search_runs([store.experiment_id(kind)], "tags.registered = 'true'")
    runs = {run.info.run_id: run for run in found}
    for version in versions:
        if run := runs.pop(version.run_id, None):
            is_champion = champion is not None and champion.version == version.version
            _mark_standing(store, run, _standing(version, versions, is_champion), is_champion)
            mark_run(store, run, {"version": str(version.version)})
    for run in runs.values():
        _mark_standing(store, run, "deleted from the registry", False)


def _mark_standing(store: Store, run: Run, verdict: str, is_champion: bool) -> None:
    # The name is all that the plain table of runs and the head of a comparison show.
    name = _CROWN * is_champion + run.info.run_name.removeprefix(_CROWN)
    tags = {"verdict": verdict, "champion": str(is_champion).lower(), "mlflow.runName": name}
    mark_run(store, run, tags)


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
