"""Search and compare five algorithms on a data set's features, and repeat the split."""

import json

import pandas as pd

from volclass.core.files import write_json, write_text
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.learn.comparison.protocol import compare, search_unit, summarise_repeats
from volclass.learn.comparison.search import TRIAL_COLUMNS, best_trials
from volclass.learn.settings import XGBoostSettings
from volclass.pipeline.modelling.label_sources import load_examples
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.modelling.training_inputs import labelled_features
from volclass.pipeline.project import Project


def run(project: Project, name: str) -> None:
    folder, split = project.set_dir(name, "comparison"), SplitSummary.load(project, name)
    if split.obstacle:
        return _skip(project, name, split.obstacle)
    examples = load_examples(project.set_dir(name, "split"))
    training = examples.items.iloc[examples.rows("train")]
    if training["grain"].nunique() < 2:
        return _skip(project, name, "The training rows all show one item, which gives no folds.")
    features = labelled_features(project, name, examples).to_numpy(float)
    found = compare(examples, features, project.params.comparison, project.params.seed)
    units = {"group": split.grouped_by, "grain": "grain"}
    repeats = found.repeats.assign(unit=found.repeats["unit"].map(units))
    write_table(found.trials, folder / "trials.parquet")
    write_table(found.results.round(4), folder / "results.csv")
    write_table(repeats, folder / "repeats.parquet")
    write_table(summarise_repeats(repeats).round(4), folder / "repeats.csv")
    searched = {"searched_items": len(training), "search_unit": units[search_unit(examples)]}
    write_json({"obstacle": "", "items": len(features), **searched}, folder / "summary.json")
    best, mark = found.results.iloc[0], " (synthetic)" * split.synthetic
    say(
        f"{name}{mark}: {best['algorithm']} led the search on {len(training):,} training rows, "
        f"with macro-F1 {best['search_macro_f1']:.2f}. On the test fold it scores "
        f"{best['test_macro_f1']:.2f} ({best['test_low']:.2f} to {best['test_high']:.2f})."
    )
    if params := best_trials(found.trials)["params"].get("xgboost"):
        lines = _params_lines(XGBoostSettings(**json.loads(params)))
        write_text(lines, folder / "xgboost.yaml")
        say(f"The best XGBoost settings found, for params.yaml:\n{lines}")
    return None


def _params_lines(settings: XGBoostSettings) -> str:
    values = settings.model_dump()
    return "xgboost:\n" + "".join(f"  {key}: {json.dumps(values[key])}\n" for key in values)


def _skip(project: Project, name: str, obstacle: str) -> None:
    folder = project.set_dir(name, "comparison")
    trials = pd.DataFrame(columns=list(TRIAL_COLUMNS)).astype(TRIAL_COLUMNS)
    results = pd.DataFrame(
        columns=["algorithm", "strategy", "validation_macro_f1", "test_macro_f1"]
    )
    write_table(trials, folder / "trials.parquet")
    write_table(results, folder / "results.csv")
    write_json({"obstacle": obstacle}, folder / "summary.json")
    say(f"{name}: nothing to compare yet. {obstacle}")
