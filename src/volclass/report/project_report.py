"""One HTML report, with the metrics and plots that DVC shows."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence

from matplotlib.figure import Figure

from volclass.core.plotting import ACCENT
from volclass.datasets import open_dataset
from volclass.models import trained_models
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Reports
from volclass.report.model_sections import model_plots, models_section, overview
from volclass.report.page import Block, Folded, Picture, Plot, Section, render_page
from volclass.report.summary import dvc_metrics, summary

log = logging.getLogger(__name__)

_SYNTHETIC = (
    "Parts marked as synthetic come from generated data. They show how volclass works, and say "
    "nothing about any volcano or about accuracy on real data."
)


def write_report(project: Project) -> None:
    record = Reports.of(project)
    sections = [overview(project), *(section for _, section in _sections(project))]
    notices = [_SYNTHETIC] if any(section.synthetic for section in sections) else []
    record.save(
        page=render_page("volclass report", sections, notices), metrics=dvc_metrics(project)
    )
    (plots := record.plots_folder).mkdir(exist_ok=True)
    for section in sections:
        stem = re.sub(r"\W+", "-", section.title.lower() + " synthetic" * section.synthetic)
        for number, picture in enumerate(_figures(section.blocks), start=1):
            (plots / f"{stem}-{number:02}.png").write_bytes(picture.image)
    log.info(f"\n{summary(project)}\n")


def report_figures(project: Project) -> dict[str, Figure]:
    """Each by its data set or study, its model if any, and its subject."""
    parts = [(name, s.blocks, s.synthetic) for name, s in _sections(project, with_models=False)]
    for card, model in ((model.card, model) for model in trained_models(project)):
        plots = list(model_plots(open_dataset(project, card.data_set), model))
        parts.append((f"{card.data_set}/{card.model}", plots, card.synthetic))
    figures = {}
    for name, blocks, synthetic in parts:
        for plot in (block for block in _figures(blocks) if isinstance(block, Plot)):
            figures[f"{name}/{plot.name}"] = plot.figure
            if synthetic:
                plot.figure.text(1, 0, "Synthetic data", ha="right", va="bottom", size=7, c=ACCENT)
    return figures


def _sections(project: Project, with_models: bool = True) -> Iterator[tuple[str, Section]]:
    """With the name of its data set or study. A part's libraries load only if it is there."""
    params = project.params
    for name in params.event_sets:
        from volclass.report.event_sections import catalogue_section, event_files_section

        section: Callable = catalogue_section if name in params.catalogues else event_files_section
        yield name, section(open_dataset(project, name))
    for name in params.ratings:
        from volclass.report.study import study_section

        yield name, study_section(project, name)
    for name in params.ash:
        from volclass.report.ash_shares import ash_section

        yield name, ash_section(open_dataset(project, name))
    for name in params.data_sets:
        if with_models and trained_models(project, name):
            yield name, models_section(project, name)
    if params.comparison.sets or params.label_trial.studies:
        from volclass.report.experiments import comparison_section, label_trial_section

        yield from ((n, comparison_section(project, n)) for n in params.comparison.sets)
        yield from ((n, label_trial_section(project, n)) for n in params.label_trial.studies)


def _figures(blocks: Sequence[Block]) -> Iterator[Picture | Plot]:
    for block in blocks:
        if isinstance(block, Folded):
            yield from _figures(block.blocks)
        elif isinstance(block, Picture | Plot) and block.image.startswith(b"\x89PNG"):
            yield block
