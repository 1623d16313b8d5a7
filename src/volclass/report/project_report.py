"""A project's report and briefings, their figures as files, and what DVC compares."""

import shutil
from collections.abc import Callable, Iterator

from matplotlib.figure import Figure

from volclass.core.files import write_text
from volclass.datasets import open_dataset
from volclass.models import trained_models
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Figures, Reports
from volclass.report.figure_files import mark_synthetic, save_dvc_plots, save_figures, unfolded
from volclass.report.model_plots import model_plots
from volclass.report.model_sections import (
    earlier_champion_sections,
    model_answers,
    models_section,
    scores_section,
)
from volclass.report.page import (
    Block,
    Findings,
    Heading,
    Link,
    Paragraph,
    Plot,
    Section,
    render_page,
)
from volclass.report.summary import dvc_metrics

_SYNTHETIC = (
    "Parts marked as synthetic come from generated data. They show how volclass works, and say "
    "nothing about any volcano or about accuracy on real data."
)


def write_report(project: Project) -> None:
    record = Reports.of(project)
    # DVC warns of an output that is empty.
    for folder in (record.briefings_folder, record.figures_folder, record.plots_folder):
        write_text("", folder / ".keep")
    data, experiments = list(_data_sections(project)), list(_experiment_sections(project))
    models = [*scores_section(project), *earlier_champion_sections(project)]
    models += [
        (name, models_section(project, name))
        for name in project.params.data_sets
        if trained_models(project, name)
    ]
    for name, section in (named := [*data, *models, *experiments]):
        save_figures(section.blocks, record.figures_folder / name, section.synthetic)
    for card in (model.card for model in trained_models(project)):
        drawn = Figures.of(project, card.data_set).of_model(card.model).folder
        target = record.figures_folder / card.data_set / card.model
        shutil.copytree(
            drawn, target, ignore=shutil.ignore_patterns("*.png", "*.json"), dirs_exist_ok=True
        )
    save_dvc_plots(record.figures_folder, record.plots_folder)
    _write_briefings(project, record)
    sections = [section for _, section in named]
    notices = [_SYNTHETIC] if any(section.synthetic for section in sections) else []
    page = render_page("volclass report", [_opening(project, sections), *sections], notices)
    record.save(page=page, metrics=dvc_metrics(project))


def report_figures(project: Project) -> dict[str, Figure]:
    """Each by its data set or study, its model if any, and its subject."""
    sections = [*_data_sections(project), *_experiment_sections(project)]
    parts = [(name, section.blocks, section.synthetic) for name, section in sections]
    for card, model in ((model.card, model) for model in trained_models(project)):
        plots = list(model_plots(open_dataset(project, card.data_set), model))
        parts.append((f"{card.data_set}/{card.model}", plots, card.synthetic))
    figures = {}
    for name, blocks, synthetic in parts:
        for plot in (block for block in unfolded(blocks) if isinstance(block, Plot)):
            figures[f"{name}/{plot.name}"] = plot.figure
            if synthetic:
                mark_synthetic(plot)
    return figures


def _opening(project: Project, sections: list[Section]) -> Section:
    blocks: list[Block] = []
    for section in (section for section in sections if section.answers):
        blocks += [Heading(section.title + " (synthetic)" * section.synthetic)]
        blocks += [Findings(section.answers), *(b for b in section.blocks if isinstance(b, Link))]
    if answers := model_answers(project):
        blocks += [Heading("Which model to trust"), Findings(answers)]
    return Section("Summary", blocks or [Paragraph("No data set or study is given yet.")])


def _write_briefings(project: Project, record: Reports) -> None:
    for name in project.params.catalogues:
        from volclass.datasets.catalogued import CataloguedEvents
        from volclass.report.briefing import write_briefing
        from volclass.report.event_sections import classified_activity

        write_briefing(
            classified_activity(CataloguedEvents.of(project, name)), record.briefing(name)
        )


def _data_sections(project: Project) -> Iterator[tuple[str, Section]]:
    """With the name of its data set or study. A part's libraries load only if it is there."""
    params = project.params
    for name in params.event_sets:
        from volclass.report.event_files_section import event_files_section
        from volclass.report.event_sections import catalogue_section

        section: Callable = catalogue_section if name in params.catalogues else event_files_section
        yield name, section(open_dataset(project, name))
    for name in params.ash:
        from volclass.report.ash_shares import ash_section

        yield name, ash_section(open_dataset(project, name))
    for name in params.ratings:
        from volclass.report.study import study_section

        yield name, study_section(project, name)


def _experiment_sections(project: Project) -> Iterator[tuple[str, Section]]:
    params = project.params
    if params.comparison.sets or params.label_trial.studies:
        from volclass.report.experiments import comparison_section, label_trial_section

        yield from ((n, comparison_section(project, n)) for n in params.comparison.sets)
        yield from ((n, label_trial_section(project, n)) for n in params.label_trial.studies)
