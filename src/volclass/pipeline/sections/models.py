"""The report's sections on models."""

from pathlib import Path

import pandas as pd

from volclass.core.files import read_json
from volclass.inference.card import TRIALS_FILE, Card
from volclass.inference.description import GROUPING, NARROW_LIMITS
from volclass.pipeline.champion import published_champions
from volclass.pipeline.items.views import item_views
from volclass.pipeline.modelling.folders import (
    SKIPPED_FILE,
    SUSPECTS_FILE,
    figures_dir,
    model_folders,
    trained_folders,
)
from volclass.pipeline.modelling.split_summary import SplitSummary
from volclass.pipeline.project import Project
from volclass.pipeline.scores import score_table
from volclass.report.page import (
    Block,
    DataTable,
    Folded,
    Gallery,
    Heading,
    Notice,
    Paragraph,
    Picture,
    Section,
)

_SUSPECTS_SHOWN = 12
_SCORES = (
    "Macro-F1 on held-out items, with 95% limits. The best model is chosen on the folds that all "
    "models have, apart from the test fold. All folds is cross-validation, which a tuned network "
    "gets only on request. Mixed folds ignore samples and time, as most papers do, and so flatter "
    "a model."
)


def overview(project: Project) -> Section:
    blocks: list[Block] = []
    if not (scores := score_table(project)).empty:
        blocks += [Paragraph(f"{_SCORES} {NARROW_LIMITS}"), DataTable(scores)]
    blocks += map(Notice, project.verdicts().values())
    for name in project.params.data_sets:
        split = SplitSummary.load(project, name)
        blocks += [Paragraph(note) for note in split.notes]
        if split.obstacle:
            blocks.append(Paragraph(f"{name} has no model yet. {split.obstacle}"))
    for name in project.params.catalogues:
        blocks.append(Paragraph(_text(project.classified_dir(name) / "note.txt")))
    return Section(
        "Summary", blocks or [Paragraph("No data set is given, so no model is trained.")]
    )


def section(project: Project, name: str) -> Section:
    split, champions = SplitSummary.load(project, name), published_champions(project).values()
    blocks: list[Block] = [Paragraph(GROUPING[split.grouped_by])]
    for folder in model_folders(project, name):
        if (folder / SKIPPED_FILE).exists():
            blocks.append(Notice(f"No {folder.name} model. {_text(folder / SKIPPED_FILE)}"))
    cards = {folder: Card.load(folder) for folder in trained_folders(project, name)}
    for folder in sorted(cards, key=lambda folder: cards[folder] not in champions):
        shown: list[Block] = [*map(Notice, cards[folder].caveats), *_pictures(project, folder)]
        if (folder / TRIALS_FILE).exists():
            shown.append(
                DataTable(pd.read_parquet(folder / TRIALS_FILE), "The settings that were tried.")
            )
        if cards[folder] in champions:
            blocks += [Heading(f"{folder.name}, the champion"), *shown]
        else:
            blocks += [Heading(folder.name), Folded("Show its figures", shown)]
    blocks += _suspects(project, name) if cards else []
    return Section(f"Models: {name}", blocks, split.synthetic)


def _suspects(project: Project, name: str) -> list[Block]:
    file = project.set_dir(name, "figures") / SUSPECTS_FILE
    if (likeliest := pd.read_parquet(file.with_suffix(".parquet")).head(_SUSPECTS_SHOWN)).empty:
        return []
    views = item_views(project, name, list(likeliest["item"]), full=False)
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


def _pictures(project: Project, folder: Path) -> list[Picture]:
    figures = figures_dir(project, folder)
    return [
        Picture((figures / f"{key}.png").read_bytes(), caption)
        for key, caption in read_json(figures / "captions.json").items()
    ]


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8").strip()
