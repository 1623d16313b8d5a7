"""Each model's figures and their numbers, drawn once for the report and for MLflow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from volclass.core.files import write_text
from volclass.datasets import open_dataset
from volclass.datasets.dataset import Dataset
from volclass.learn.bootstrap import interval, resampled_class_f1, resampled_f1
from volclass.learn.held_out import HeldOut
from volclass.learn.metrics import class_f1, confusion, macro_f1, reliability
from volclass.models import trained_models
from volclass.models.card import Card, ModelFolder
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Figures
from volclass.report import model_figures as draw
from volclass.report.figure_files import save_figures
from volclass.report.page import DataTable, Plot
from volclass.report.wording import counted, noun_of

_MISTAKES_SHOWN = 12
_TILE_PX = 168
_BREAKDOWNS = ("sample", "volcano", "eruptive_style")
_MOST_GROUPS = 30
_FOLDS = {
    "cv": "",
    "validation": " of the test fold and the validation fold, on which the model was chosen",
    "test": " of the test fold",
}


def draw_figures(project: Project, name: str) -> None:
    """Draw each model's figures, and list the labels that the models doubt."""
    dataset, record = open_dataset(project, name), Figures.of(project, name)
    # DVC warns of an output that is empty.
    write_text("", record.folder / ".keep")
    for model in (models := trained_models(project, name)):
        target, plots = record.of_model(model.card.model), list(model_plots(dataset, model))
        scores = DataTable(class_scores(model), name="class_f1")
        save_figures([*plots, scores], target.folder, model.card.synthetic)
        target.save(captions={plot.name: plot.caption for plot in plots})
        for plot in plots:
            target.picture(plot.name).write_bytes(plot.image)
    if models:
        record.save(suspects=suspect_labels([m.held_out() for m in models], dataset.split.targets))


def suspect_labels(models: Sequence[HeldOut], targets: pd.DataFrame) -> pd.DataFrame:
    """Items whose label the models, taken together, most firmly reject when it is held out.

    The label is the one that is learnt, so an item leaves the list once raters have corrected it.
    """
    parts = [model.widest() for model in models]
    keys = ["item", "duplicate_group"]
    each = (pd.DataFrame(p.probabilities, pd.MultiIndex.from_frame(p.rows[keys])) for p in parts)
    mean = pd.concat(each).groupby(keys).mean()
    rows = mean.index.to_frame(index=False)
    learnt = targets.loc[rows["item"], parts[0].classes].to_numpy()
    together = replace(parts[0], rows=rows, truth=learnt, probabilities=mean.to_numpy())
    return together.mistakes().round(3)


def model_plots(dataset: Dataset, model: ModelFolder) -> Iterator[Plot]:
    """How a model does on held-out items, and what it goes by."""
    card, held_out = model.card, model.held_out().widest()
    yield from score_plots(model)
    if len(groups := _group_scores(held_out, card.seed)):
        caption = "Counts are in brackets, and lines are 95% confidence intervals. "
        figure = draw.breakdown_figure(groups)
        yield Plot("f1_by_group", figure, caption + _source(card, held_out), groups)
    if not (wrong := held_out.mistakes().head(_MISTAKES_SHOWN)).empty:
        pictures = _thumbnails(dataset, list(wrong["item"]))
        titles = [f"label {r.label}\n{r.predicted} {r.confidence:.0%}" for r in wrong.itertuples()]
        tiles = draw.tiles_figure([pictures[item] for item in wrong["item"]], titles)
        caption = f"The {len(wrong)} most confident mistakes of {_source(card, held_out)}"
        yield Plot("confident_mistakes", tiles, caption, wrong)
    if model.has("explanations"):
        yield from _explanations(dataset, model)
    if model.has("attention"):
        saved = model.attention
        images = [image[..., :3] for image in dataset.images(saved["items"].tolist(), _TILE_PX)]
        tiles = draw.tiles_figure(images, list(saved["labels"]), saved["maps"])
        yield Plot("attention", tiles, f"Where the last block attends. {card.title}.")


def score_plots(model: ModelFolder) -> Iterator[Plot]:
    """Those that need only the model's folder."""
    held_out = _untouched(model)
    classes, source = list(held_out.classes), _source(model.card, held_out)
    counts = pd.DataFrame(confusion(*held_out.arrays), classes, classes)
    cells = counts.stack().rename_axis(["label", "predicted"]).reset_index(name="items")
    figure = draw.confusion_figure(counts, class_scores(model))
    yield Plot("confusion_matrix", figure, f"Lines are 95% confidence intervals. {source}", cells)
    bins = reliability(*held_out.arrays)
    caption = f"On the dashed line, confidence can be taken at its word. {source}"
    yield Plot("reliability", draw.confidence_figure(held_out, bins), caption, bins)


def class_scores(model: ModelFolder) -> pd.DataFrame:
    """Each `class`'s held-out `f1`, with its 95% interval from `low` to `high`."""
    part = _untouched(model)
    low, high = interval(resampled_class_f1(*part.arrays, part.clusters, model.card.seed))
    scores = {"class": part.classes, "f1": class_f1(*part.arrays), "low": low, "high": high}
    return pd.DataFrame(scores)


def _untouched(model: ModelFolder) -> HeldOut:
    """Without the validation fold, which chose the model and set its temperature."""
    return model.held_out().widest().of("cv", "test")


def _distinct(part: HeldOut) -> int:
    """What the scores' weights add up to."""
    return int(part.rows["duplicate_group"].nunique())


def _source(card: Card, part: HeldOut) -> str:
    noun, distinct = f"held-out {noun_of(card.kind)}", _distinct(part)
    text = f"{card.title}, {counted(distinct, noun)}{_FOLDS[part.rows['split'].iloc[0]]}."
    return text + f" They stand for {len(part):,}, as duplicates count once." * (
        distinct < len(part)
    )


def _group_scores(held_out: HeldOut, seed: int) -> pd.DataFrame:
    """Macro-F1 within each sample, volcano and eruptive style, where there are several."""
    rows = []
    for by, groups in held_out.rows.filter(_BREAKDOWNS).items():
        largest = groups.value_counts().index[:_MOST_GROUPS].sort_values()
        for name in largest if len(largest) > 1 else []:
            part = held_out[groups == name]
            low, high = interval(resampled_f1(*part.arrays, part.clusters, seed))
            rows.append((by, name or "unknown", _distinct(part), macro_f1(*part.arrays), low, high))
    return pd.DataFrame(rows, columns=["by", "group", "items", "f1", "low", "high"])


def _thumbnails(dataset: Dataset, items: Sequence[str]) -> dict[str, bytes]:
    views = dataset.views(items, full=False)
    return {item: view.pictures["thumbnail"] for item, view in views.items()}


def _explanations(dataset: Dataset, model: ModelFolder) -> Iterator[Plot]:
    card, saved = model.card, model.explanations
    names, classes, shap_values = list(card.features), list(card.classes), saved["shap_values"]
    features = pd.DataFrame(saved["features"], saved["items"].tolist(), names)
    importance = pd.DataFrame(saved["importance"], names, classes)
    mean_shap = pd.DataFrame(np.abs(shap_values).mean(axis=0).T, names, classes)
    both = {"permutation_importance": importance.stack(), "mean_absolute_shap": mean_shap.stack()}
    yield Plot(
        "permutation_importance",
        draw.importance_figure(importance, mean_shap),
        f"Each class's part in the ten leading features. {card.title}.",
        pd.DataFrame(both).rename_axis(["feature", "class"]).reset_index(),
    )
    rows = pd.MultiIndex.from_product([features.index, classes], names=["item", "class"])
    yield Plot(
        "shap_values",
        draw.beeswarm_figure(features, shap_values, classes),
        f"SHAP values of {counted(len(features), 'training item')}. {card.title}.",
        pd.DataFrame(shap_values.reshape(len(rows), -1), rows, names).round(4).reset_index(),
    )
    leading = {
        name: pd.DataFrame({"feature": top, "value": features[top]}).assign(
            shap_value=shap_values[:, at, names.index(top)]
        )
        for at, (name, top) in enumerate(mean_shap.idxmax().items())
    }
    yield Plot(
        "shap_dependence",
        draw.dependence_figure(leading, lambda items: _thumbnails(dataset, items)),
        f"How each class's leading feature moves its score. {card.title}.",
        pd.concat(leading, names=["class", "item"]).reset_index(),
    )
