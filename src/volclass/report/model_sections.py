"""The report's sections on models, and the figures that MLflow shows too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from volclass.core.files import write_text
from volclass.datasets import open_dataset
from volclass.datasets.dataset import Dataset
from volclass.learn.held_out import HeldOut
from volclass.models import model_folders, trained_models
from volclass.models.card import GROUPING, NARROW_INTERVALS, ModelFolder
from volclass.pipeline.folder import Project
from volclass.pipeline.records import ClassifiedCatalogue, Figures, Reports, Split
from volclass.registry.champions import published_champions
from volclass.report.page import (
    Block,
    DataTable,
    Folded,
    Gallery,
    Heading,
    Notice,
    Paragraph,
    Picture,
    Plot,
    Section,
)
from volclass.report.summary import score_table

_SUSPECTS_SHOWN = 12
_SCORES = (
    "Macro-F1 on held-out items, with 95% confidence intervals. The best model is chosen on the "
    "folds that all models have, apart from the test fold. All folds is cross-validation, which a "
    "fine-tuned network gets only on request. Mixed folds ignore samples and time, as most papers "
    "do, and so flatter a model."
)
_MISTAKES_SHOWN = 12
_TILE_PX = 168
_FOLDS = {
    "cv": "",
    "validation": " of the test fold and the validation fold, on which the model was chosen",
    "test": " of the test fold",
}


def draw_figures(project: Project, name: str) -> None:
    """Draw each model's figures once, and list the labels that the models doubt."""
    dataset, record = open_dataset(project, name), Figures.of(project, name)
    # DVC warns of an output that is empty.
    write_text("", record.folder / ".keep")
    for model in (models := trained_models(project, name)):
        target, plots = record.of_model(model.card.model), list(model_plots(dataset, model))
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
    from volclass.report import model_figures as draw

    card, held_out = model.card, model.held_out().widest()
    # The validation fold chose the model and set its temperature.
    untouched = held_out.of("cv", "test")
    source, test_source = (
        f"{card.title}, {len(part):,} held-out items{_FOLDS[part.rows['split'].iloc[0]]}."
        for part in (held_out, untouched)
    )

    def thumbnails(items: Sequence[str]) -> dict[str, bytes]:
        views = dataset.views(items, full=False)
        return {item: view.pictures["thumbnail"] for item, view in views.items()}

    caption = f"Lines are 95% confidence intervals. {test_source}"
    yield Plot("confusion", draw.confusion_figure(untouched, card.seed), caption)
    caption = f"On the dashed line, confidence can be taken at its word. {test_source}"
    yield Plot("confidence", draw.confidence_figure(untouched), caption)
    if breakdown := draw.breakdown_figure(held_out, card.seed):
        caption = f"Counts are in brackets, and lines are 95% confidence intervals. {source}"
        yield Plot("breakdown", breakdown, caption)
    if not (wrong := held_out.mistakes().head(_MISTAKES_SHOWN)).empty:
        pictures = thumbnails(list(wrong["item"]))
        titles = [f"label {r.label}\n{r.predicted} {r.confidence:.0%}" for r in wrong.itertuples()]
        tiles = draw.tiles_figure([pictures[item] for item in wrong["item"]], titles)
        yield Plot("mistakes", tiles, f"The most confident mistakes. {source}")
    if model.has("explanations"):
        saved, names = model.explanations, list(card.features)
        importance = pd.DataFrame(saved["importance"], names, list(card.classes))
        features = pd.DataFrame(saved["features"], saved["items"].tolist(), names)
        shap_values = saved["shap_values"]
        caption = f"Each class's part in the ten leading features. {card.title}."
        yield Plot("importance", draw.importance_figure(importance, shap_values), caption)
        caption = f"SHAP values of each item; red is a high value of the feature. {card.title}."
        yield Plot("shap", draw.beeswarm_figure(features, shap_values, card.classes), caption)
        figure = draw.dependence_figure(features, shap_values, card.classes, thumbnails)
        caption = f"How each class's leading feature moves its score. {card.title}."
        yield Plot("dependence", figure, caption)
    if model.has("attention"):
        saved = model.attention
        images = [image[..., :3] for image in dataset.images(saved["items"].tolist(), _TILE_PX)]
        tiles = draw.tiles_figure(images, list(saved["labels"]), saved["maps"])
        yield Plot("attention", tiles, f"Where the last block attends. {card.title}.")


def overview(project: Project) -> Section:
    blocks: list[Block] = []
    if not (scores := score_table(project)).empty:
        blocks += [Paragraph(f"{_SCORES} {NARROW_INTERVALS}"), DataTable(scores)]
    blocks += map(Notice, Reports.of(project).published("verdicts").values())
    for name in project.params.data_sets:
        split = Split.of(project, name).summary
        blocks += [Paragraph(note) for note in split.notes]
        if split.obstacle:
            blocks.append(Paragraph(f"{name} has no model yet. {split.obstacle}"))
    for name in project.params.catalogues:
        blocks.append(Paragraph(ClassifiedCatalogue.of(project, name).note))
    return Section(
        "Summary", blocks or [Paragraph("No data set is given, so no model is trained.")]
    )


def models_section(project: Project, name: str) -> Section:
    split, champions = Split.of(project, name).summary, published_champions(project).values()
    figures = Figures.of(project, name)
    blocks: list[Block] = [Paragraph(GROUPING[split.grouped_by])]
    for model in model_folders(project, name):
        if model.has("skipped"):
            blocks.append(Notice(f"No {model.folder.name} model. {model.skipped}"))
    for model in sorted(trained_models(project, name), key=lambda m: m.card not in champions):
        drawn = figures.of_model(model.card.model)
        shown: list[Block] = [*map(Notice, model.card.caveats)]
        shown += [
            Picture(drawn.picture(key).read_bytes(), text) for key, text in drawn.captions.items()
        ]
        if model.has("trials"):
            shown.append(DataTable(model.trials, "The settings that were tried."))
        if model.card in champions:
            blocks += [Heading(f"{model.card.model}, the champion"), *shown]
        else:
            blocks += [Heading(model.card.model), Folded("Show its figures", shown)]
    return Section(f"Models: {name}", blocks + _suspects(project, name), split.synthetic)


def _suspects(project: Project, name: str) -> list[Block]:
    figures = Figures.of(project, name)
    file = figures.path("suspects")
    if (likeliest := figures.suspects.head(_SUSPECTS_SHOWN)).empty:
        return []
    views = open_dataset(project, name).views(list(likeliest["item"]), full=False)
    pictures = [
        Picture(
            views[row.item].pictures["thumbnail"],
            f"Label {row.label}; {row.predicted} {row.confidence:.0%}",
            [row.item],
        )
        for row in likeliest.itertuples()
    ]
    advice = (
        "A confident mistake is often a wrong label. To put the likeliest to experts, if they "
        "have not seen them yet, run: "
        f"volclass survey round {name} --items {file.relative_to(project.root).as_posix()}"
    )
    return [Heading("Labels most likely to be wrong"), Gallery(pictures), Paragraph(advice)]
