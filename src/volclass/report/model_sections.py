"""The report on models: which to trust, their scores, and each one's figures."""

from collections.abc import Iterator

from volclass.datasets import open_dataset
from volclass.models import model_folders, trained_models
from volclass.models.card import GROUPING, NARROW_INTERVALS, SYNTHETIC_WARNING, Card, ModelFolder
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Figures, Reports, Split
from volclass.registry.published import champion_folder, published_champions, rollback_notes
from volclass.report.model_plots import class_scores, score_plots
from volclass.report.page import (
    Block,
    DataTable,
    Finding,
    Folded,
    Gallery,
    Heading,
    Notice,
    Paragraph,
    Picture,
    Section,
)
from volclass.report.summary import score_table
from volclass.report.wording import noun_of

_SUSPECTS_SHOWN = 12
_SCORES = (
    "Macro-F1 on held-out items, with 95% confidence intervals. The best model is chosen on the "
    "folds that all models have, apart from the test fold. All folds is cross-validation, which a "
    "fine-tuned network gets only on request. Mixed folds ignore samples and time, as most papers "
    "do, and so flatter a model."
)
_UNSEEN = {"sample": "from samples", "time": "from periods", "item": ""}


def model_answers(project: Project) -> list[Finding]:
    """For each kind, the champion and how far to trust it; for each set without a model, why."""
    champions, verdicts = published_champions(project), Reports.of(project).published("verdicts")
    answers = []
    for kind in dict.fromkeys([*champions, *verdicts]):
        trust = [_trust(project, champions[kind])] if kind in champions else []
        notes = [*filter(None, [verdicts.get(kind)]), *rollback_notes(project, kind)]
        answers.append(Finding(kind.capitalize(), " ".join([*trust, *notes]), bool(notes)))
    for name in project.params.data_sets:
        if obstacle := Split.of(project, name).summary.obstacle:
            answers.append(Finding(name, f"No model is trained on it yet. {obstacle}"))
    return answers


def _trust(project: Project, card: Card) -> str:
    split = "cv" if "cv_accuracy" in card.metrics else "test"
    unseen = " ".join(filter(None, [f"{noun_of(card.kind)}s", _UNSEEN[card.grouped_by]]))
    text = f"Champion: {card.title}."
    if f"{split}_accuracy" in card.metrics:
        text += (
            f" On {unseen} that it never saw, it agrees with "
            f"{card.metrics[f'{split}_accuracy']:.0%} of the labels, "
            f"and its macro-F1 is {card.score(split)}."
        )
    if (model := _folder_of(project, card)) and len(scores := class_scores(model).dropna()):
        weakest = scores.loc[scores["f1"].idxmin()]
        text += f" It is weakest on {weakest['class']}, with an F1 of {weakest['f1']:.2f}."
    text += " Expect less on a new sample." * (card.grouped_by == "item")
    return text + f" {SYNTHETIC_WARNING}" * card.synthetic


def _folder_of(project: Project, card: Card) -> ModelFolder | None:
    """Among today's models or, as after a rollback, in the registry."""
    if today := [model for model in trained_models(project) if model.card == card]:
        return today[0]
    stored = champion_folder(project, card.kind)
    return ModelFolder(stored) if stored and ModelFolder(stored).card == card else None


def scores_section(project: Project) -> Iterator[tuple[str, Section]]:
    if not (scores := score_table(project)).empty:
        table = DataTable(scores, f"{_SCORES} {NARROW_INTERVALS}", name="model_scores")
        splits = (Split.of(project, name).summary for name in project.params.data_sets)
        notes = [Paragraph(note) for split in splits for note in split.notes]
        yield "", Section("Scores", [table, *notes])


def earlier_champion_sections(project: Project) -> Iterator[tuple[str, Section]]:
    """Of each champion that is not among today's models."""
    today = [model.card for model in trained_models(project)]
    for kind, card in published_champions(project).items():
        if card not in today:
            blocks: list[Block] = [
                Paragraph(
                    f"{card.title} was trained by an earlier run. {GROUPING[card.grouped_by]}"
                ),
                *map(Notice, card.caveats),
                *(score_plots(model) if (model := _folder_of(project, card)) else []),
            ]
            yield f"{kind}-champion", Section(f"Champion: {kind}", blocks, card.synthetic)


def models_section(project: Project, name: str) -> Section:
    split, champions = Split.of(project, name).summary, list(published_champions(project).values())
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
            version = champions[champions.index(model.card)].version
            blocks += [Heading(f"{model.card.model}, the champion (version {version})"), *shown]
        else:
            blocks.append(Folded(f"The figures of {model.card.model}", shown))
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
