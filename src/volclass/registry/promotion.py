"""Registering versions, and moving the champion's alias forward and back."""

import pandas as pd
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from volclass.core.errors import InputError
from volclass.inference.card import PREDICTIONS_FILE, Card
from volclass.inference.description import describe
from volclass.registry.contest import Verdict, judge
from volclass.registry.runs import Candidate
from volclass.registry.store import CHAMPION, Store


def challenge(store: Store, candidate: Candidate, run: Run, tolerance: float) -> str:
    """Register the candidate, promote it if it deserves that, and say what happened."""
    name = candidate.card.kind
    holder = store.champion(name)
    _notice_manual_rollback(store, holder)
    version = _register_once(store, candidate, run)
    title = f"{candidate.card.title}, version {version.version},"
    if holder and holder.version == version.version:
        return f"{title} is the {name} champion."
    verdict = _verdict(store, candidate, version, holder, tolerance)
    store.client.set_model_version_tag(name, version.version, "verdict", verdict.reason)
    if not verdict.promote:
        return f"{title} does not replace the {name} champion: {verdict.reason}."
    if holder:
        store.client.set_model_version_tag(name, version.version, "replaced", holder.version)
    _crown(store, version)
    return f"{title} is the new {name} champion: {verdict.reason}."


def roll_back(store: Store, name: str) -> ModelVersion:
    """Bring back the champion before this one. This one is not promoted again."""
    if (holder := store.champion(name)) is None:
        raise InputError(f"There is no {name} champion yet.")
    standing = {str(v.version): v for v in store.versions(name) if "rolled_back" not in v.tags}
    if (earlier := standing.get(holder.tags.get("replaced", ""))) is None:
        raise InputError(f"There was no {name} champion before version {holder.version}.")
    store.client.set_model_version_tag(name, holder.version, "rolled_back", "true")
    _crown(store, earlier)
    return earlier


def _verdict(
    store: Store,
    candidate: Candidate,
    version: ModelVersion,
    holder: ModelVersion | None,
    tolerance: float,
) -> Verdict:
    if holder is None:
        return Verdict(True, "it is the best on validation data")
    if "rolled_back" in version.tags:
        return Verdict(False, "it was rolled back")
    folder = store.folder(holder)
    card = Card.load(folder)
    if card.synthetic == candidate.card.synthetic and (
        holder.tags.get("preprocessing") != candidate.preprocessing
    ):
        return Verdict(True, "the champion was trained with other preprocessing code")
    return judge(
        (candidate.card, pd.read_parquet(candidate.folder / PREDICTIONS_FILE)),
        (card, pd.read_parquet(folder / PREDICTIONS_FILE)),
        tolerance,
    )


def _register_once(store: Store, candidate: Candidate, run: Run) -> ModelVersion:
    card, client = candidate.card, store.client
    for version in store.versions(card.kind):
        if version.tags.get("model_hash") == candidate.hash:
            # Today's code has just made this same model, so it suits today's preprocessing.
            client.set_model_version_tag(
                card.kind, version.version, "preprocessing", candidate.preprocessing
            )
            return version
    if not client.search_registered_models(f"name = '{card.kind}'"):
        client.create_registered_model(card.kind)
    tags = {key: run.data.tags[key] for key in ("model_hash", "data_hash", "synthetic")}
    return client.create_model_version(
        card.kind,
        run.data.tags["model_uri"],
        run.info.run_id,
        tags | {"preprocessing": candidate.preprocessing},
        description=describe(card),
        model_id=run.data.tags["model_uri"].removeprefix("models:/"),
    )


def _crown(store: Store, version: ModelVersion) -> None:
    # Emptied first, so that a crash between these steps does not pass for a rollback by hand.
    store.client.set_registered_model_tag(version.name, "last_crowned", "")
    store.client.set_registered_model_alias(version.name, CHAMPION, version.version)
    store.client.set_registered_model_tag(version.name, "last_crowned", version.version)


def _notice_manual_rollback(store: Store, holder: ModelVersion | None) -> None:
    """Someone who moved the alias away from our last choice, in MLflow's UI, rolled that back."""
    if holder is None:
        return
    ours = store.client.get_registered_model(holder.name).tags.get("last_crowned")
    if ours != str(holder.version):
        for version in store.versions(holder.name):
            if str(version.version) == ours:
                store.client.set_model_version_tag(holder.name, ours, "rolled_back", "true")
        _crown(store, holder)
