"""The comparison of five algorithms on a data set's features, with repeated splits."""

import json
import logging

import pandas as pd

from volclass.core.errors import InputError
from volclass.learn.comparison.protocol import compare, search_unit, summarise_repeats
from volclass.learn.comparison.search import TRIAL_COLUMNS, best_trials
from volclass.learn.settings import GroupedBy, XGBoostSettings
from volclass.pipeline.folder import Project
from volclass.pipeline.records import AlgorithmComparison, ComparisonSummary, Split

log = logging.getLogger(__name__)

_RESULT_COLUMNS = ["algorithm", "strategy", "validation_macro_f1", "test_macro_f1"]


def compare_algorithms(project: Project, name: str) -> AlgorithmComparison:
    record, split = AlgorithmComparison.of(project, name), Split.of(project, name)
    if not split.has("summary"):
        known = ", ".join(project.params.data_sets)
        raise InputError(f"{name} is not a data set that `dvc repro` has split. Try: {known}.")
    if not (obstacle := split.summary.obstacle):
        examples = split.examples()
        training = examples.items.iloc[examples.rows("train")]
        if training["duplicate_group"].nunique() < 2:
            obstacle = "The training rows all show one item, which gives no folds."
    if obstacle:
        record.save(
            trials=pd.DataFrame(columns=TRIAL_COLUMNS),
            results=pd.DataFrame(columns=_RESULT_COLUMNS),
            summary=ComparisonSummary(obstacle=obstacle),
        )
        log.info(f"{name}: nothing to compare yet. {obstacle}")
        return record
    features = split.features.dropna(axis=1, how="all").to_numpy(float)
    found = compare(examples, features, project.params.comparison, project.params.seed)
    units: dict[str, GroupedBy] = {"group": split.summary.grouped_by, "duplicate_group": "item"}
    repeats = found.repeats.assign(unit=found.repeats["unit"].map(units))
    record.save(
        trials=found.trials,
        results=found.results.round(4),
        repeats=repeats,
        repeat_means=summarise_repeats(repeats, examples.classes).round(4),
        summary=ComparisonSummary(
            items=len(features),
            searched_items=len(training),
            search_unit=units[search_unit(examples)],
            classes=examples.classes,
        ),
    )
    best, mark = found.results.iloc[0], " (synthetic)" * split.summary.synthetic
    log.info(
        f"{name}{mark}: {best['algorithm']} led the search on {len(training):,} training rows, "
        f"with macro-F1 {best['search_macro_f1']:.2f}. On the test fold it scores "
        f"{best['test_macro_f1']:.2f} ({best['test_low']:.2f} to {best['test_high']:.2f})."
    )
    if params := best_trials(found.trials)["params"].get("xgboost"):
        values = XGBoostSettings(**json.loads(params)).model_dump()
        lines = "\n".join(["xgboost:", *(f"  {key}: {json.dumps(values[key])}" for key in values)])
        record.save(best_xgboost=lines)
        log.info(f"The best XGBoost settings found, for params.yaml:\n{lines}")
    return record
