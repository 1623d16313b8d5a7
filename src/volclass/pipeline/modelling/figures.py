"""A model folder's figures, and the labels that the models doubt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from volclass.core.output import write_table
from volclass.inference.card import PREDICTIONS_FILE, Card
from volclass.learn.examples import Examples
from volclass.learn.held_out import mistakes, widest
from volclass.pipeline.items.frames import item_frames
from volclass.pipeline.items.views import item_views
from volclass.pipeline.modelling.folders import ATTENTION_FILE, EXPLANATIONS_FILE
from volclass.pipeline.project import Project
from volclass.report.model_explanations import (
    beeswarm_figure,
    dependence_figure,
    importance_figure,
    tiles_figure,
)
from volclass.report.model_scores import breakdown_figure, confidence_figure, confusion_figure
from volclass.report.page import Picture

_MISTAKES_SHOWN = 12
_TILE_PX = 168
_FOLDS = {
    "cv": "",
    "validation": " of the test fold and the validation fold, on which the model was chosen",
    "test": " of the test fold",
}

Thumbnails = Callable[[Sequence[str]], Mapping[str, bytes]]


def model_figures(project: Project, folder: Path) -> Iterator[tuple[str, Picture]]:
    card = Card.load(folder)
    predictions = widest(pd.read_parquet(folder / PREDICTIONS_FILE))
    # The validation fold chose the model and set its temperature.
    untouched = predictions[predictions["split"] != "validation"]
    source, test_source = (
        f"{card.title}, {len(rows):,} held-out items{_FOLDS[rows['split'].iloc[0]]}."
        for rows in (predictions, untouched)
    )

    def thumbnails(items: Sequence[str]) -> dict[str, bytes]:
        views = item_views(project, card.data_set, items, full=False)
        return {item: view.pictures["thumbnail"] for item, view in views.items()}

    caption = f"Lines are 95% limits. {test_source}"
    yield "confusion", Picture(confusion_figure(untouched, card.classes, card.seed), caption)
    caption = f"On the dashed line, confidence can be taken at its word. {test_source}"
    yield "confidence", Picture(confidence_figure(untouched, card.classes), caption)
    if breakdown := breakdown_figure(predictions, card.classes, card.seed):
        caption = f"Counts are in brackets, and lines are 95% limits. {source}"
        yield "breakdown", Picture(breakdown, caption)
    if not (wrong := mistakes(predictions, card.classes).head(_MISTAKES_SHOWN)).empty:
        pictures = thumbnails(list(wrong["item"]))
        titles = [f"label {r.label}\n{r.predicted} {r.confidence:.0%}" for r in wrong.itertuples()]
        tiles = tiles_figure([pictures[item] for item in wrong["item"]], titles)
        yield "mistakes", Picture(tiles, f"The most confident mistakes. {source}")
    if (folder / EXPLANATIONS_FILE).exists():
        yield from _tree_figures(card, folder, thumbnails)
    if (folder / ATTENTION_FILE).exists():
        saved = np.load(folder / ATTENTION_FILE)
        items = pd.read_parquet(project.set_dir(card.data_set, "split") / "items.parquet")
        frames = item_frames(project, card.data_set, items.iloc[saved["rows"]], _TILE_PX)
        tiles = tiles_figure(
            [frame[..., :3] for frame in frames], list(saved["labels"]), saved["maps"]
        )
        yield "attention", Picture(tiles, f"Where the last block attends. {card.title}.")


def _tree_figures(
    card: Card, folder: Path, thumbnails: Thumbnails
) -> Iterator[tuple[str, Picture]]:
    saved = np.load(folder / EXPLANATIONS_FILE)
    falls = pd.DataFrame(saved["falls"], list(card.features), list(card.classes))
    caption = f"Each class's part in the ten leading features. {card.title}."
    yield "importance", Picture(importance_figure(falls, saved["contributions"]), caption)
    features = pd.DataFrame(saved["features"], saved["items"].tolist(), list(card.features))
    caption = f"SHAP values of each item; red is a high value of the feature. {card.title}."
    yield "shap", Picture(beeswarm_figure(features, saved["contributions"], card.classes), caption)
    figure = dependence_figure(features, saved["contributions"], card.classes, thumbnails)
    caption = f"How each class's leading feature moves its score. {card.title}."
    yield "dependence", Picture(figure, caption)


def write_suspect_labels(folders: Sequence[Path], examples: Examples, path: Path) -> None:
    """Items whose label the models, taken together, most firmly reject when it is held out.

    The label is the one that is learnt, so an item leaves the list once raters have corrected it.
    """
    classes = examples.classes
    rows = pd.concat(widest(pd.read_parquet(folder / PREDICTIONS_FILE)) for folder in folders)
    pooled = rows.groupby(["item", "grain"], as_index=False)[[f"p:{c}" for c in classes]].mean()
    learnt = examples.targets.add_prefix("t:").set_axis(examples.items["item"])
    suspects = mistakes(pooled.join(learnt, on="item"), classes).round(3)
    write_table(suspects, path)
    # The report needs the names as they are, and a CSV guards them against spreadsheets.
    write_table(suspects, path.with_suffix(".parquet"))
