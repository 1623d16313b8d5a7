"""Training XGBoost on a data set's features."""

from pathlib import Path

import numpy as np

from volclass.learn.boosting import BoostedTrees, fit_trees
from volclass.learn.evaluation import evaluate
from volclass.learn.examples import view_weights
from volclass.learn.importance import permutation_importance
from volclass.pipeline.modelling.folders import EXPLANATIONS_FILE
from volclass.pipeline.modelling.label_sources import load_examples
from volclass.pipeline.modelling.training import CHEAP_CROSS_VALIDATIONS, finish_model
from volclass.pipeline.modelling.training_inputs import labelled_features
from volclass.pipeline.project import Project

_EXPLAINED_ITEMS = 1000


def train_trees(project: Project, name: str, folder: Path) -> None:
    examples = load_examples(project.set_dir(name, "split"))
    table = labelled_features(project, name, examples)
    features, truth = table.to_numpy(float), examples.truth.to_numpy()
    weights = view_weights(examples.items["grain"])
    settings, seed = project.params.xgboost, project.params.seed

    def fit(rows: np.ndarray) -> BoostedTrees:
        return fit_trees(features[rows], examples.targets_of(rows), weights[rows], settings, seed)

    evaluation = evaluate(
        examples, lambda train, rows: fit(train).logits(features[rows]), CHEAP_CROSS_VALIDATIONS
    )
    rows = examples.rows("validation", "test")
    falls = permutation_importance(
        fit(examples.rows("train")).logits,
        features[rows],
        truth[rows],
        (weights * truth.any(axis=1))[rows],
        seed,
    )
    everything = np.arange(len(features))
    trees = fit(everything)
    folder.mkdir(parents=True, exist_ok=True)
    trees.save(folder)
    explained = np.random.default_rng(seed).permutation(everything)[:_EXPLAINED_ITEMS]
    np.savez(
        folder / EXPLANATIONS_FILE,
        falls=falls,
        items=table.index.to_numpy(str)[explained],
        features=features[explained],
        contributions=trees.contributions(features[explained])[..., :-1],
    )
    finish_model(
        project,
        folder,
        examples,
        evaluation,
        features,
        xgboost=settings,
        features=tuple(table.columns),
    )
