"""Training a model of any family on a data set of any kind."""

import json
import logging
import shutil
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from volclass.core.files import write_text
from volclass.datasets.dataset import Dataset
from volclass.learn.examples import Examples, Inputs, duplicate_weights
from volclass.learn.held_out import HeldOut, evaluate, selection_scores
from volclass.learn.metrics import log_loss, permutation_importance, softmax
from volclass.learn.neighbours import fit_neighbours
from volclass.models import planned_model
from volclass.models.average import AverageModel
from volclass.models.card import Card, ModelFolder
from volclass.models.family import Model, UntrainableError
from volclass.models.reasons import save_exemplars

log = logging.getLogger(__name__)

_EXPLAINED_ITEMS = 1000


@dataclass(frozen=True)
class _Trained:
    model: Model
    held_out: HeldOut
    temperature: float
    features: tuple[str, ...]
    caveats: tuple[str, ...]


def train_model(dataset: Dataset, name: str) -> None:
    """Evaluate a model, refit it on every item, and write its folder."""
    project, split, started = dataset.project, dataset.split, time.time()
    folder = ModelFolder(project.model_dir(dataset.name, name))
    if name == "frozen" and not _is_fine_tuned(ModelFolder(project.model_dir(dataset.name, "vit"))):
        # DVC warns of an output that is empty.
        write_text("", folder.folder / ".keep")
        return
    try:
        if split.summary.obstacle:
            raise UntrainableError(split.summary.obstacle)
        examples = split.examples()
        trained = (_average if name == "average" else _best)(dataset, name, examples, folder)
    except UntrainableError as reason:
        folder.save(skipped=str(reason))
        log.warning(f"{dataset.name}: no {name} model. {reason}")
        return

    trained.held_out.save(folder.held_out_path)
    save_exemplars(dataset, examples, trained.model.seed, folder.folder)
    if split.preprocessor_folder.exists():
        shutil.copytree(split.preprocessor_folder, folder.folder, dirs_exist_ok=True)
    preprocessor = dataset.preprocessor()
    card = Card(
        **_data_facts(dataset, examples),
        model=name,
        family=project.params.plan_of(name)[0],
        settings=trained.model.settings,
        caveats=trained.caveats,
        seed=trained.model.seed,
        temperature=trained.temperature,
        metrics=trained.held_out.scores(trained.model.seed),
        preprocessing=preprocessor.version,
        preprocessor=preprocessor.settings,
        features=trained.features,
    )
    folder.save(timing={"started": started, "seconds": time.time() - started})
    folder.save(description=card.describe(preprocessor.describe()), card=card)
    log.info(f"{card.title}: macro-F1 {card.score('validation')} on validation data.")


def _best(dataset: Dataset, name: str, examples: Examples, folder: ModelFolder) -> _Trained:
    """Of a family's candidates."""
    project, caveats = dataset.project, tuple[str, ...]()
    untrained = planned_model(project, name)
    scratch = project.state_dir / "checkpoints" / dataset.name / name
    candidates = untrained.candidates(project.root, project.cache_dir, scratch)
    for candidate in candidates:
        examples, more = candidate.unseen(examples)
        caveats = caveats or more
    features = dataset.split.features.dropna(axis=1, how="all")
    given = Inputs(
        features if untrained.takes_features else features[[]],
        dataset.images(list(features.index), untrained.image_px) if untrained.image_px else None,
        examples.items,
    )
    trials = [_Trial(model, model.prepare(given), examples) for model in candidates]
    scores = [f1 for f1, _ in selection_scores([trial.held_out for trial in trials])]
    if len(trials) > 1:
        folder.save(trials=_trials_table(candidates, scores))
    best = trials[int(np.argmax(scores))]
    names = tuple(given.features.columns)
    return _Trained(best.refit(folder), best.held_out, best.temperature, names, caveats)


def _average(dataset: Dataset, _: str, examples: Examples, folder: ModelFolder) -> _Trained:
    project = dataset.project
    names = project.params.averaged_on(dataset.name)
    folders = (ModelFolder(project.model_dir(dataset.name, name)) for name in names)
    members = [member for member in folders if member.has("card")]
    model = AverageModel.of(members, project.params.seed)
    model.save(folder.folder)
    caveats = max((member.card.caveats for member in members), key=len)
    return _Trained(model, *model.evaluate(examples), model.features, caveats)


class _Trial:
    """One candidate, evaluated."""

    held_out: HeldOut
    _last_fit: Model | None
    """That on the training folds, unless it is a network, which is too large to keep."""

    def __init__(self, model: Model, inputs: Inputs, examples: Examples) -> None:
        self._model, self._inputs, self._examples = model, inputs, examples
        self._weights = duplicate_weights(examples.items["duplicate_group"])
        self.held_out, self.temperature = evaluate(examples, self._predict, model.cross_validations)

    def refit(self, folder: ModelFolder) -> Model:
        """Fit on every item, and save the model with what explains it."""
        inputs, examples = self._inputs, self._examples
        targets = examples.targets_of(np.arange(len(examples.items)))
        model = self._model.fit(inputs, targets, self._weights)
        folder.folder.mkdir(parents=True, exist_ok=True)
        model.save(folder.folder)
        model.finish(folder, inputs, examples)
        vectors, labels = model.vectors(inputs), examples.targets.to_numpy().argmax(axis=1)
        groups = examples.items["duplicate_group"].to_numpy()
        fit_neighbours(vectors, labels, groups, model.seed).save(folder.folder)
        explained = np.random.default_rng(model.seed).permutation(len(vectors))[:_EXPLAINED_ITEMS]
        if (shap_values := model.explain(vectors[explained])) is not None:
            fitted = self._last_fit or self._fit(examples.rows("train"))
            if not (curves := self._curves(fitted)).empty:
                folder.save(curves=curves)
            explanations = {
                "importance": self._importance(fitted),
                "items": inputs.features.index.to_numpy(str)[explained],
                "features": vectors[explained],
                "shap_values": shap_values,
            }
            folder.save(explanations=explanations)
        return model

    def _fit(self, rows: np.ndarray) -> Model:
        targets = self._examples.targets_of(rows)
        return self._model.fit(self._inputs.take(rows), targets, self._weights[rows])

    def _predict(self, train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        fitted = self._fit(train)
        self._last_fit = None if fitted.image_px else fitted
        return fitted.logits(fitted.vectors(self._inputs.take(held_out)))

    def _curves(self, fitted: Model) -> pd.DataFrame:
        examples, losses = self._examples, {}
        for role in ("train", "validation"):
            rows = examples.rows(role)
            labels = examples.targets.to_numpy()[rows]
            staged = fitted.staged_logits(fitted.vectors(self._inputs.take(rows)))
            losses[f"{role}_log_loss"] = {
                step: log_loss(labels, softmax(logits), self._weights[rows])
                for step, logits in staged.items()
            }
        return pd.DataFrame(losses).reset_index(names="step")

    def _importance(self, fitted: Model) -> np.ndarray:
        examples = self._examples
        rows = examples.rows("validation", "test")
        truth = examples.truth.to_numpy()[rows]
        vectors, weights = fitted.vectors(self._inputs.take(rows)), examples.scoring_weights[rows]
        return permutation_importance(fitted.logits, vectors, truth, weights, fitted.seed)


def _is_fine_tuned(model: ModelFolder) -> bool:
    return model.has("card") and bool(model.card.settings.model_dump()["epochs"])


def _trials_table(candidates: list[Model], scores: list[float]) -> pd.DataFrame:
    names, settings = zip(*(model.trial() for model in candidates), strict=True)
    table = {"algorithm": names, "trial": range(len(names)), "validation_macro_f1": scores}
    return pd.DataFrame(table | {"params": list(map(json.dumps, settings))})


def _data_facts(dataset: Dataset, examples: Examples) -> dict[str, Any]:
    summary, classes = dataset.split.summary, examples.classes
    counts = np.bincount(examples.targets.to_numpy().argmax(axis=1), minlength=len(classes))
    groups = examples.items.groupby("role")["group"].unique()
    return {
        "kind": dataset.kind,
        "data_set": dataset.name,
        "data_hash": summary.data_hash,
        "synthetic": summary.synthetic,
        "classes": classes,
        "items": len(examples.items),
        "class_items": dict(zip(classes, counts.tolist(), strict=True)),
        "grouped_by": summary.grouped_by,
        "groups": {} if summary.grouped_by == "item" else groups.map(sorted).to_dict(),
    }
